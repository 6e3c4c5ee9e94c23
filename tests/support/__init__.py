"""Scripted model servers and gateways for tests and benchmarks."""
