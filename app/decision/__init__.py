"""Every decision of a turn, as pure functions of what has arrived and what time it is."""
