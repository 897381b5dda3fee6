"""Measurements of quality and speed. docs/benchmarks.md has the commands and the current figures."""
