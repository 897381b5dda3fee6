"""Datasets, splits and labels, and holding rows out. Nothing here reads a file or runs a model."""
