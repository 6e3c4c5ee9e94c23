"""A conversation and its replies, in the one form that every wire format is translated into."""
