"""Measures the targets. `make bench` runs these; docs/accuracy.md holds their figures."""
