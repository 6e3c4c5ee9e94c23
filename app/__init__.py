"""meshgate: ask several models at once, return one arbitrated answer."""

__version__ = "0.2.0"
