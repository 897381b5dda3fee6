"""The score as published, at one layer."""

from dataclasses import dataclass

import numpy as np

from alice_viz.arrays import Memo, no_memo
from alice_viz.competence.density import Density, fit_density
from alice_viz.competence.factors import Factors
from alice_viz.competence.probe import Probe, fit_probe
from alice_viz.exceptions import InputError
from alice_viz.split import Split

RECIPE = 2
"""Raised whenever the same data would be fitted to other scores."""
COVARIANCES, CDFS = ("tied", "per-class"), ("all", "own-class")


@dataclass(frozen=True)
class PaperLayer:
    """One layer's Gaussians and probe."""

    density: Density
    probe: Probe

    def factors(self, layer: np.ndarray) -> Factors:
        return Factors(self.density.familiarity(layer), np.exp(self.probe.log_probabilities(layer)))


def paper_options(covariance: str, cdf: str) -> tuple[bool, bool]:
    """The options by name, as ``tied`` and ``own_class``."""
    if covariance not in COVARIANCES or cdf not in CDFS:
        raise InputError(
            f"covariance is {covariance!r} and cdf is {cdf!r}. Choose one of {COVARIANCES} and one of {CDFS}."
        )
    return covariance == "tied", cdf == "own-class"


def fit_paper_layer(
    train: Split,
    tuning: Split,
    name: str,
    *,
    tied: bool = True,
    own_class: bool = False,
    memo: Memo = no_memo,
) -> PaperLayer:
    """Fit on the training rows. The tuning rows only choose the probe's regularisation."""
    layer, n_classes = train.features[name], len(train.classes)
    return PaperLayer(
        memo(fit_density, layer, train.predictions, train.labels, n_classes, tied, own_class),
        memo(fit_probe, layer, train.labels, tuning.features[name], tuning.labels, n_classes),
    )
