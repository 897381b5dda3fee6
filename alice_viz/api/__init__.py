"""The public functions and classes (docs/python.md)."""
