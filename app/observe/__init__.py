"""Logs and metrics. Both read a turn's record, and neither holds a prompt, an answer or a key."""
