"""Runs turns: the I/O around the core's decisions."""
