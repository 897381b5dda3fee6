"""Analysing, scoring new rows, certifying and monitoring."""
