"""Tool calls: the guard that admits them, and the recovery of calls written as text."""
