"""One adapter for each wire format that callers speak. All of them run the same turn."""
