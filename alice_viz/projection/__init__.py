"""Two-dimensional pictures of a layer."""
