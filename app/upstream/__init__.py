"""Talking to model servers. Their wire formats and quirks stop here."""
