"""Whether a batch is drawn like the validation rows. None of this enters a row's own score."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from alice_viz.competence.probe import fit_standardiser
from alice_viz.data.opinions import MIRROR, TREES
from alice_viz.data.split import Split, answered
from alice_viz.evaluation.moved_columns import MovedColumn
from alice_viz.execution.workers import own_threads
from alice_viz.text import listed, percent

FOLDS = 5
MOST_ROWS = 10_000
"""The detectors read at most this many rows of a batch and of the validation rows, evenly spaced."""
FEWEST_ROWS = 30
"""Below this, a batch is too small to learn how it differs, and only each row's own novelty is used."""
SIGNIFICANT = 3.5
"""Standard errors. It is high because several cuts and detectors are tried."""
NOTABLE_SHARE, NOTABLE_CLASS_CHANGE = 0.05, 0.1
_DOUBTFUL_SHARE = 0.2
_WIDEST_OPINION = 256


@dataclass(frozen=True)
class Sample:
    """Rows as the detectors see them: whitened points, novelty scores and predicted classes."""

    points: np.ndarray
    novelty: np.ndarray
    predictions: np.ndarray


@dataclass(frozen=True)
class Unfamiliar:
    """The least share of a batch that is not drawn like the validation rows of the same predicted class."""

    share: float
    error: float

    @property
    def significant(self) -> bool:
        return self.share > SIGNIFICANT * self.error

    @property
    def notable(self) -> bool:
        return self.significant and self.share >= NOTABLE_SHARE


@dataclass(frozen=True)
class Shift:
    """How some rows differ from those of a certificate. No label and no setting has a part in it.

    ``read`` is how many independent rows the smaller side gave the detectors.
    """

    read: int
    unfamiliar: Unfamiliar
    layers: dict[str, Unfamiliar]
    columns: tuple[MovedColumn, ...]
    confidence_change: str | None
    classes_before: np.ndarray
    classes_now: np.ndarray
    classes_moved: np.ndarray
    class_mix_changed: bool
    opinions: dict[str, Unfamiliar]
    is_regression: bool = False

    @property
    def inputs_moved(self) -> bool:
        return self.unfamiliar.notable

    def cause(self, rows: str) -> str | None:
        """Why a promise about inputs like the validation rows has stopped applying, if it has."""
        if self.inputs_moved:
            part = "All" if self.unfamiliar.share == 1 else f"At least {percent(self.unfamiliar.share)}"
            return f"{part} of {rows} are unlike the validation rows"
        if moved := [repr(column.name) for column in self.columns if column.is_input]:
            noun, verb = ("input", "has") if len(moved) == 1 else ("inputs", "have")
            return f"Among {rows}, the model's {noun} {listed(moved, 3)} {verb} moved"
        if name := next((name for name, found in self.opinions.items() if found.notable), None):
            return f"Among {rows}, the features of the second opinion ({name}) have moved"
        if self.is_regression and (self.class_mix_changed or self.confidence_change):
            how = f" ({self.confidence_change})" if self.confidence_change else ""
            return f"Among {rows}, the model's predictions have moved{how}"
        if self.class_mix_changed:
            return f"The mix of predicted classes among {rows} is not the validation rows'"
        return self.confidence_change and f"Among {rows}, the model's confidence has moved ({self.confidence_change})"

    @property
    def doubt(self) -> str | None:
        """Why it means little that no shift was found."""
        if self.read < FEWEST_ROWS:
            return f"Looking for a shift takes {FEWEST_ROWS} independent rows on each side, and one has {self.read}"
        if self.unfamiliar.share >= _DOUBTFUL_SHARE:
            return f"{percent(self.unfamiliar.share)} of the rows look unfamiliar, but among so few that may be chance"
        return None

    @property
    def moved_layer(self) -> str | None:
        """The first layer that shows nearly as much of the shift as any does."""
        moved = {name: found.share for name, found in self.layers.items() if found.significant}
        if not self.inputs_moved or not moved:
            return None
        return next(name for name, share in moved.items() if share >= 0.8 * max(moved.values()))


def evenly(n_rows: int) -> np.ndarray:
    """The rows that the detectors read."""
    return np.linspace(0, n_rows - 1, min(n_rows, MOST_ROWS)).round().astype(int)


@own_threads()
def unfamiliar_share(reference: Sample, batch: Sample) -> Unfamiliar:
    """Tell the batch from the reference rows, and count how many of it are missing from the familiar end.

    If a share s of the batch is foreign, at least 1 − s times as many of its rows as of the reference's
    lie under any cut (Storey 2002; Blanchard et al. 2010). The reference is weighted to the batch's
    predicted classes, so a change in the class mix alone counts for nothing.
    """
    n_classes = max(reference.predictions.max(), batch.predictions.max()) + 1
    before, now = (np.bincount(sample.predictions, minlength=n_classes) for sample in (reference, batch))
    weights = ((now + 0.5) / (before + 0.5 * before.sum() / now.sum()))[reference.predictions]
    weights /= weights.sum()
    effective = 1 / (1 / len(batch.novelty) + weights @ weights)

    detectors = [(reference.novelty, batch.novelty)]
    if min(len(reference.novelty), len(batch.novelty)) >= FEWEST_ROWS:
        detectors.append(_discriminant_scores(reference, batch, weights))
    candidates = []
    for known, new in detectors:
        order = np.argsort(known)
        below = np.r_[0, np.cumsum(weights[order])]
        for cut in (0.5, 0.8, 0.95):
            edge = known[order][min(int(np.searchsorted(below[1:], cut)), len(known) - 1)] + 1e-9
            expected = min(float(weights[known <= edge].sum()), 1.0)
            error = math.sqrt((1 - expected + 1 / effective) / expected / effective)
            candidates.append(Unfamiliar(max(0.0, 1 - float(np.mean(new <= edge)) / expected), error))
    return max(candidates, key=lambda found: found.share - 2 * found.error)


def unfamiliar_opinions(reference: Split, batch: Split) -> dict[str, Unfamiliar]:
    """Of the second opinions with features of their own, which can move while the model's layers stay."""
    found = {}
    for name in reference.opinions.keys() - {MIRROR, TREES}:
        standardise, width = fit_standardiser(reference.opinions[name]), reference.opinions[name].shape[1]
        points = [standardise(split.opinions[name]).astype(np.float64) for split in (reference, batch)]
        if width > _WIDEST_OPINION:
            mixing = np.random.default_rng(0).normal(0, width**-0.5, (width, _WIDEST_OPINION))
            points = [part @ mixing for part in points]
        samples = (
            Sample(part, np.sqrt(np.square(part).mean(axis=1)), split.predictions)
            for part, split in zip(points, (reference, batch), strict=True)
        )
        found[name] = unfamiliar_share(*samples)
    return dict(sorted(found.items()))


def _discriminant_scores(reference: Sample, batch: Sample, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's discriminant between the two, each row scored by folds that do not hold it."""
    # Clipped, or a few wild rows would decide the direction.
    features = [np.column_stack([s.points, s.novelty]).clip(-8, 8).astype(np.float64) for s in (reference, batch)]
    folds = [sample.novelty.argsort(kind="stable").argsort() % FOLDS for sample in (reference, batch)]
    row_weights = [weights, np.full(len(batch.novelty), 1 / len(batch.novelty))]
    centre = weights @ features[0]
    features = [values - centre for values in features]
    scatter = sum((values * weight[:, None]).T @ values for values, weight in zip(features, row_weights, strict=True))
    # The scatter does not know which row is whose, so one inverse serves all folds.
    precision = np.linalg.inv(scatter + 0.05 * np.eye(len(centre)))
    scores = [np.empty(len(values)) for values in features]
    for fold in range(FOLDS):
        means = [
            np.average(values, axis=0, weights=weight * (part != fold))
            for values, weight, part in zip(features, row_weights, folds, strict=True)
        ]
        direction = precision @ (means[1] - means[0])
        for result, values, part in zip(scores, features, folds, strict=True):
            result[part == fold] = values[part == fold] @ direction
    return scores[0], scores[1]


def decisions(split: Split) -> np.ndarray:
    """Those that name a class, if any do."""
    return split.predictions[answered(split)] if answered(split).any() else split.predictions


def class_changes(
    before: np.ndarray, now: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Both sets of predicted shares, the classes that moved (most first), and whether the mix has changed."""
    old, new = (np.bincount(predictions, minlength=n_classes) / len(predictions) for predictions in (before, now))
    pooled = (old * len(before) + new * len(now)) / (len(before) + len(now))
    variance = (pooled + 1 / len(now)) * (1 / len(before) + 1 / len(now))
    squares = np.square(new - old) / variance
    order = np.argsort(-np.abs(new - old), kind="stable")
    moved = order[(squares / np.maximum(1 - pooled, 1e-9))[order] > SIGNIFICANT**2]
    changed = chdtrc(n_classes - 1, squares.sum()) < 1e-3 and np.abs(new - old).sum() / 2 >= NOTABLE_CLASS_CHANGE
    return old, new, moved, bool(changed)
