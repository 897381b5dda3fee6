"""The stored run: a reader for each format, the writer, and what people add."""
