"""The analysis pipeline, the stored run, the cache and background jobs."""
