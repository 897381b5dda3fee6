"""Each factor and each metric through the network."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alice_viz.competence.factors import without_familiarity
from alice_viz.competence.methods import layer_choices
from alice_viz.data.split import Split, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import mean
from alice_viz.tables.amounts import mean_amount
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.groups import group_codes, group_nouns
from alice_viz.tables.metrics import as_row, deltas_of, measure, metrics_of

FACTORS = {
    "score": ("Competence score", "The estimated probability that the model's error is within tolerance."),
    "familiarity": ("Familiarity", "p(D|x): how much the input is like the training rows."),
    "within": (
        "Within tolerance",
        "Whether the error would be under δ if the probe's likeliest class were true.",
    ),
    "certainty": (
        "Probe's certainty",
        "p(c|x, D) of the probe's likeliest class. It is low where classes overlap.",
    ),
}
SPREAD = "spread"
REGRESSION_FACTORS = {
    "score": FACTORS["score"],
    "familiarity": FACTORS["familiarity"],
    "within": ("Within tolerance", "The share of the label's equally likely values at which the error is under δ."),
    SPREAD: (
        "Spread",
        "How far the label's likely values lie from their middle, in its units, like a standard deviation.",
    ),
}


def factors_of(split: Split) -> dict[str, tuple[str, str]]:
    """Each one's title and explanation."""
    return REGRESSION_FACTORS if split.scale else FACTORS


def measures_of(split: Split) -> dict[str, tuple[str, str]]:
    return factors_of(split) | metrics_of(split)


def factor_values(assessment: Assessment, name: str) -> np.ndarray:
    """One number for each row. The indicator and the probe have K, and are read at the probe's likeliest class.

    All lie in [0, 1] but a regression's spread, which is in the label's units.
    """
    if (values := assessment.factors.values) and name == SPREAD:
        return values.width * scale_of(assessment.split).spread
    if values and name == "within":
        factors, delta = assessment.factors, assessment.settings.delta
        return assessment.by_blocks(lambda rows, table: without_familiarity(factors.take(rows), table < delta))
    if name == "within":
        likeliest = assessment.factors.classes.argmax(axis=1)[:, None]
        errors = assessment.by_blocks(lambda rows, table: np.take_along_axis(table, likeliest[rows], axis=1)[:, 0])
        return (errors < assessment.settings.delta).astype(float)
    if name == "certainty":
        return assessment.factors.classes.max(axis=1)
    return assessment.scores if name == "score" else assessment.factors.familiarity


def by_layer(run_rows: RunRows, measures: tuple[str, ...]) -> pd.DataFrame:
    """A row for each method, layer and measure. Metrics need labelled rows."""
    deltas, settings, rows = deltas_of(run_rows), run_rows.assessment.settings, []
    for method in run_rows.record.methods:
        for layer in layer_choices(run_rows.record.layers, method):
            assessment = run_rows.under(replace(settings, method=method, layer=layer)).assessment
            rows += [_measured(assessment, name, deltas) | {"method": method, "layer": layer} for name in measures]
    return _ordered(rows, "method")


def by_layer_and_class(run_rows: RunRows, name: str, by: str) -> pd.DataFrame:
    """One measure under the method in use, with a row for each class or range and layer."""
    noun, _ = group_nouns(run_rows.record.test)
    deltas, settings, rows = deltas_of(run_rows), run_rows.assessment.settings, []
    classes, codes = group_codes(run_rows.assessment.split, by)
    members = {classes[code]: np.flatnonzero(codes == code) for code in np.unique(codes)}
    for layer in layer_choices(run_rows.record.layers, settings.method):
        assessment = run_rows.under(replace(settings, layer=layer)).assessment
        rows += [
            _measured(assessment.take(part), name, deltas) | {noun: key, "layer": layer}
            for key, part in members.items()
        ]
    return _ordered(rows, noun)


def _measured(assessment: Assessment, name: str, deltas: np.ndarray) -> dict[str, object]:
    if name == SPREAD:
        return as_row(mean_amount(factor_values(assessment, name)), measure=name)
    if name in FACTORS:
        return as_row(mean(factor_values(assessment, name)), measure=name)
    return as_row(*measure(name, lambda delta: assessment.at(delta=delta).scores, assessment, deltas), measure=name)


def _ordered(rows: list[dict[str, object]], first: str) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    return table[[first, "layer", *table.columns[:-2]]]
