"""Configuration: what may be set, and how it is read from a file, the environment and flags."""
