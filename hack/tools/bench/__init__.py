"""Benchmarks. Each target is a ratio or a count, taken in one run."""
