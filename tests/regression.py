"""A made-up regression whose failures are known.

The model is too low by 30 where `size` is above 1.2, as it misses a bend there. Labels are four times as noisy where
`zone` is "coast". `idle` bears on nothing.
"""

from functools import cache

import numpy as np
import pandas as pd

from alice_viz.data.split import Split
from alice_viz.execution.cache import no_memo
from alice_viz.pipeline.analysis import analyze_splits
from alice_viz.pipeline.maps import with_competence_map

INPUTS = ["size", "age", "idle", "zone"]


def made_up_log(n_rows, seed=0):
    """The inputs, the model's `prediction` and the label `price`."""
    rng = np.random.default_rng(seed)
    size, age, idle, noise = rng.normal(size=(4, n_rows))
    zone = rng.choice(["coast", "town", "hills"], n_rows, p=[0.2, 0.5, 0.3])
    prediction = 200 + 40 * size - 20 * age
    price = prediction + 30 * (size > 1.2) + np.where(zone == "coast", 20, 5) * noise
    return pd.DataFrame(
        {"size": size, "age": age, "idle": idle, "zone": zone, "prediction": prediction, "price": price}
    )


def as_split(log, labelled=True):
    return Split.from_arrays(
        predictions=log["prediction"],
        labels=log["price"] if labelled else None,
        layers={"input": np.column_stack([log[INPUTS[:3]], *(log["zone"] == zone for zone in ("coast", "town"))])},
        meta={name: log[name] for name in INPUTS},
        task="regression",
    )


def made_up_splits(sizes=(1200, 800, 800), seed=0):
    return [as_split(made_up_log(size, 3 * seed + part)) for part, size in enumerate(sizes)]


@cache
def made_up_run():
    """A Record. Its notes are shared, so save a copy before certifying."""
    return with_competence_map(analyze_splits(*made_up_splits(), memo=no_memo), no_memo)
