"""Which model to ship: several trained on one table, or several stored runs on the same rows."""
