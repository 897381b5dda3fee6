"""Each factor and each metric through the network."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alice_viz.competence.factors import METHODS
from alice_viz.competence.settings import view_names
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import mean
from alice_viz.tables.estimators import Evidence
from alice_viz.tables.groups import group_codes
from alice_viz.tables.metrics import METRICS, as_row, deltas_of, measure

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
MEASURES = FACTORS | METRICS


def factor_values(view: Assessment, name: str) -> np.ndarray:
    """One number for each row. The indicator and the probe have K, and are read at the probe's likeliest class."""
    if name == "within":
        likeliest = view.factors.classes.argmax(axis=1)[:, None]
        errors = view.by_blocks(lambda rows, table: np.take_along_axis(table, likeliest[rows], axis=1)[:, 0])
        return (errors < view.settings.delta).astype(float)
    if name == "certainty":
        return view.factors.classes.max(axis=1)
    return view.scores if name == "score" else view.factors.familiarity


def through_layers(evidence: Evidence, measures: tuple[str, ...]) -> pd.DataFrame:
    """A row for each method, layer and measure. Metrics need labelled evidence."""
    deltas, settings, rows = deltas_of(evidence), evidence.view.settings, []
    for method in METHODS:
        for layer in view_names(evidence.record.layers, method):
            view = evidence.under(replace(settings, method=method, layer=layer)).view
            rows += [_measured(view, name, deltas) | {"method": method, "layer": layer} for name in measures]
    return _ordered(rows, "method")


def through_layers_by_class(evidence: Evidence, name: str, by: str) -> pd.DataFrame:
    """One measure under the method in use, with a row for each class and layer."""
    deltas, settings, rows = deltas_of(evidence), evidence.view.settings, []
    classes, codes = group_codes(evidence.view.split, by)
    members = {classes[code]: np.flatnonzero(codes == code) for code in np.unique(codes)}
    for layer in view_names(evidence.record.layers, settings.method):
        view = evidence.under(replace(settings, layer=layer)).view
        rows += [
            _measured(view.take(part), name, deltas) | {"class": key, "layer": layer} for key, part in members.items()
        ]
    return _ordered(rows, "class")


def _measured(view: Assessment, name: str, deltas: np.ndarray) -> dict[str, object]:
    if name in FACTORS:
        return as_row(mean(factor_values(view, name)), measure=name)
    return as_row(*measure(name, lambda delta: view.at(delta=delta).scores, view, deltas), measure=name)


def _ordered(rows: list[dict[str, object]], first: str) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    return table[[first, "layer", *table.columns[:-2]]]
