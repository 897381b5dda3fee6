"""How work is done: blocks, threads, a cluster, worker processes, progress and the cache."""
