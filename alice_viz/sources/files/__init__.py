"""Users' files in, rows out: tables, images and datasets by name."""
