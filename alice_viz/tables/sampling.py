"""The rows that stand in for a large run, where a figure would take too long on all of them."""

import numpy as np

WHOLE_UP_TO, SAMPLE = 30_000, 10_000


def sampled(n_rows: int) -> np.ndarray:
    """The positions of all rows or, past WHOLE_UP_TO, of a seeded random sample. Pages say when they use one."""
    if n_rows <= WHOLE_UP_TO:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, SAMPLE, replace=False))


def sample_note(sample: int, whole: int) -> str:
    return f"Measured on a random {sample:,} of the {whole:,} rows." if sample < whole else ""
