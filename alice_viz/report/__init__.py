"""Documents that open offline."""
