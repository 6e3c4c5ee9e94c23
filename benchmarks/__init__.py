"""Measurements of speed, memory and faults. Run each from the checkout as `python -m benchmarks.NAME`."""
