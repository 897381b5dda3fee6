"""One input: its three factors, its scores through the layers, and its nearest training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alice_viz.competence.gaussians import squared_distances
from alice_viz.competence.methods import layer_choices
from alice_viz.evaluation.assessment import Assessment
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows


def class_terms(one: Assessment, most: int = 6) -> pd.DataFrame:
    """The sum in the formula for a single row: its likeliest classes, and whether each is within tolerance."""
    probe, split = one.factors.classes[0], one.split
    named = np.isin(np.arange(len(probe)), [split.predictions[0], split.labels[0]])
    order = np.argsort(-(probe + named), kind="stable")[:most]
    order = order[np.argsort(-probe[order], kind="stable")]
    columns = {
        "probe": probe,
        "model": split.probabilities[0],
        "error_if_true": one.table[0],
        "within": one.within[0],
    }
    return pd.DataFrame(
        {"class": np.array(split.classes)[order]} | {name: values[order] for name, values in columns.items()}
    )


def layer_scores(record: Record, one: Assessment) -> pd.DataFrame:
    """A single test row's score and familiarity for each method and layer."""
    run_rows, rows = RunRows(record, one, "test"), []
    for method in record.methods:
        for layer in layer_choices(record.layers, method):
            at = run_rows.under(replace(one.settings, method=method, layer=layer)).assessment
            rows.append(
                {
                    "method": method,
                    "layer": layer,
                    "score": at.scores[0],
                    "familiarity": at.factors.familiarity[0],
                }
            )
    return pd.DataFrame(rows)


def nearest(point: np.ndarray, points: np.ndarray, count: int) -> np.ndarray:
    """The positions of the points nearest to one point, from the nearest on."""
    return np.argsort(squared_distances(point[None], points)[0], kind="stable")[:count]
