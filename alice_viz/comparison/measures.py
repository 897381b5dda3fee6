"""What is measured of each model on each split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from alice_viz.evaluation.calibration import ece
from alice_viz.evaluation.ranking import augrc
from alice_viz.text import amount

SCE_BINS = 8
"""As in the article's curves."""
SMALLEST_PROBABILITY = 1e-15
"""Keeps the log loss finite where a forest gives the true class exactly 0."""


@dataclass(frozen=True)
class Measure:
    """``weight`` is its usual part in the recommendation."""

    title: str
    meaning: str
    higher_is_better: bool = False
    weight: int = 1
    form: str = ".3f"


MEASURES = {
    "accuracy": Measure("Accuracy", "The share of test rows that get the right class.", True, 3),
    "sce": Measure(
        "SCE", "Static calibration error: the gap between each class's probability and its frequency.", weight=2
    ),
    "ece": Measure("ECE", "The gap between the confidence in the answer and how often it is right."),
    "log_loss": Measure("Log loss", "Minus the log of the true class's probability, on average.", weight=2),
    "augrc": Measure(
        "AUGRC",
        "The share of rows that are accepted and wrong, over all thresholds on the model's own confidence.",
        weight=2,
        form=".4f",
    ),
    "seconds": Measure("Fit time (s)", "Seconds to train, without any compilation.", form=".3g"),
    "waic": Measure("WAIC", "−2 (LPPD − P): the expected loss on new rows, from the training rows alone.", form=".1f"),
    "loo": Measure("PSIS-LOO", "The same by leave-one-out, which is the more robust of the two.", weight=0, form=".1f"),
}
REGRESSION_MEASURES = {
    "mae": Measure("MAE", "The mean size of the error, in the label's units.", weight=3),
    "rmse": Measure("RMSE", "The root of the mean squared error, in which large errors count for more.", weight=2),
    "coverage": Measure(
        "Certified coverage",
        "The share of test rows that are trusted at the certified threshold, or 0 where none is certified.",
        True,
        weight=2,
        form=".1%",
    ),
    "seconds": MEASURES["seconds"],
}
ALL_MEASURES = MEASURES | REGRESSION_MEASURES
DIAGNOSTICS = {
    "lppd": Measure("WAIC's LPPD", "The log pointwise predictive density of the training rows.", form=".1f"),
    "p_waic": Measure("WAIC's P", "The effective number of parameters.", form=".1f"),
    "loo_unreliable": Measure("Rows with Pareto k > 0.7", "Rows for which PSIS-LOO is unreliable.", form=".1f"),
    "r_hat": Measure("Largest R-hat", "Near 1 when the chains agree."),
    "ess": Measure("Smallest effective sample", "How many independent draws the chains are worth.", form=",.0f"),
    "divergences": Measure("Divergences", "Steps at which the sampler lost the posterior's shape.", form=".1f"),
}
NO_DRAWS = "a single fit has no posterior draws"
FOR_CLASSIFIERS = "SCE, log loss, WAIC and the Bayesian models are for classifiers, and do not apply to a regression."


def measures_in(splits: pd.DataFrame) -> dict[str, Measure]:
    """Those of the task that this table of splits is of."""
    return REGRESSION_MEASURES if "mae" in splits else MEASURES


def measure_words(name: str, value: float, unit: str = "", *, signed: bool = False, digits: int = 4) -> str:
    """``unit`` is the label's. A difference is ``signed``."""
    if name in ("mae", "rmse"):
        return "+" * (signed and value > 0) + amount(value, unit, 3 if signed else digits)
    if name == "coverage":
        return f"{100 * value:+.1f} points" if signed else f"{value:.1%}"
    return f"{value:+.3g}" if signed else f"{value:{(ALL_MEASURES | DIAGNOSTICS)[name].form}}"


def class_bins(probabilities: np.ndarray, labels: np.ndarray, bins: int = SCE_BINS) -> np.ndarray:
    """3 × K × bins: the rows, their summed probability of the class, and how many are of it. 1 is in the last bin."""
    n_classes = probabilities.shape[1]
    cells = (np.minimum((probabilities * bins).astype(int), bins - 1) + bins * np.arange(n_classes)).ravel()
    weights = (None, probabilities.ravel(), (labels[:, None] == np.arange(n_classes)).ravel())
    return np.array([np.bincount(cells, part, n_classes * bins) for part in weights]).reshape(3, n_classes, bins)


def sce(probabilities: np.ndarray, labels: np.ndarray, bins: int = SCE_BINS) -> float:
    """Nixon et al. 2019: |frequency − mean probability| in each bin, weighted by its rows, averaged over classes."""
    _, expected, observed = class_bins(probabilities, labels, bins)
    return float(np.abs(observed - expected).sum() / probabilities.size)


def on_test_rows(probabilities: np.ndarray, predictions: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    rows, right = np.arange(len(labels)), predictions == labels
    confidence = probabilities[rows, predictions]
    return {
        "accuracy": float(right.mean()),
        "sce": sce(probabilities, labels),
        "ece": ece(confidence, right).value,
        "log_loss": float(-np.log(np.maximum(probabilities[rows, labels], SMALLEST_PROBABILITY)).mean()),
        "augrc": augrc(confidence, right).value,
    }
