"""Every decision of a turn, as pure functions. Nothing here does I/O or reads a clock."""
