"""Models and datasets in, a Split out."""
