"""One input: its three factors, its scores through the layers, its nearest training rows, and why."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alice_viz.competence.factors import without_familiarity
from alice_viz.competence.gaussians import squared_distances
from alice_viz.competence.known_values import new_cells
from alice_viz.competence.methods import layer_choices
from alice_viz.data.arrangement import CROSS_FITTED, UNCALIBRATED
from alice_viz.data.split import answered, numbers, prediction_names, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.pipeline.places import space_points
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.likely_values import value_words, values_cause
from alice_viz.text import percent

NEIGHBOURS = 6
_FAMILIAR = 0.5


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


def layer_scores(run_rows: RunRows) -> pd.DataFrame:
    """A single row's score and familiarity for each method and layer."""
    record, one, rows = run_rows.record, run_rows.assessment, []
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


def nearest_rows(run_rows: RunRows, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions and distances of the training rows nearest to a single row. ``known`` is their `space_points`."""
    record, one = run_rows.record, run_rows.assessment
    point = space_points(record, one.split, one.settings.layer)
    distances = np.sqrt(squared_distances(point, known)[0])
    rows = np.argsort(distances, kind="stable")[: NEIGHBOURS + 1]
    if run_rows.part and record.provenance.design in (CROSS_FITTED, UNCALIBRATED):  # it may be among them itself
        rows = rows[record.train.source_rows[rows] != one.split.source_rows[0]]
    return rows[:NEIGHBOURS], distances[rows[:NEIGHBOURS]]


def probe_share(one: Assessment) -> float:
    """The probe's probability of the classes or values within tolerance. The score is this times the familiarity."""
    return float(without_familiarity(one.factors, one.within)[0])


def why(one: Assessment) -> str:
    """One sentence: the decision, and the factor that has most to do with it. No label is read."""
    return f"{decision(one)}: {cause(one)}."


def decision(one: Assessment) -> str:
    return f"{'Trusted' if one.trusted[0] else 'Not trusted'}, with a score of {one.scores[0]:.3f}"


def unusual_cells(run_rows: RunRows) -> str | None:
    """A single row's values that no training row has."""
    new = new_cells(run_rows.record.results.scorer.known, run_rows.assessment.split)
    return new and new.replace(" in 1 row", "")


def cause(one: Assessment) -> str:
    if not np.isfinite(threshold := np.ravel(one.thresholds)[0]) or threshold >= 1:
        return f"nothing {'in its group ' * bool(one.settings.groups)}is trusted at this threshold"
    if one.split.scale:
        says = f"the model says {value_words(scale_of(one.split), numbers(one.split)[0][0])}"
        return f"{says}, {_unfamiliar(one) or values_cause(one, probe_share(one))}"
    split, probe, within = one.split, one.factors.classes[0], one.within[0]
    said, share = prediction_names(split)[0], probe_share(one)
    if not answered(split)[0]:
        return f"the model's answer, {str(said)!r}, is none of its classes"
    says = f"the model says {str(said)!r}"
    if not within.any():
        return f"{says}, but so unsurely that its error would reach δ whichever class were true"
    if unfamiliar := _unfamiliar(one):
        return f"{says}, {unfamiliar}"
    if one.trusted[0] and share >= 0.5:
        return f"{says}, the input is familiar, and the probe gives the classes within tolerance {percent(share)}"
    rival = int(np.where(within, -1, probe).argmax())
    other = f"{split.classes[rival]!r} ({percent(probe[rival])})"
    if rival == split.predictions[0]:
        return f"{says}, and even if that is true ({percent(probe[rival])}), it is too unsure for this δ"
    if rival == probe.argmax():
        return f"{says}, but the probe finds {other} likelier"
    return f"{says}, but the probe leaves {percent(1 - share)} to classes outside tolerance, most of all to {other}"


def _unfamiliar(one: Assessment) -> str | None:
    """If that is the main cause. A regression's values spread out on a strange input, which is then no other cause."""
    familiarity = one.factors.familiarity[0]
    is_least = familiarity < probe_share(one) or (bool(one.split.scale) and familiarity < _FAMILIAR)
    if is_least and (familiarity < _FAMILIAR or not one.trusted[0]):
        return f"but the input is unusual beside the rows that are known (familiarity {familiarity:.2f})"
    return None
