"""Both methods at every layer, fitted together and addressed by name."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from alice_viz import scratch
from alice_viz.arrays import Memo, blocks, no_memo
from alice_viz.competence.calibrated import Calibrated, fit_calibrations, fit_witnesses
from alice_viz.competence.factors import Factors
from alice_viz.competence.paper import PaperLayer, fit_paper_layer
from alice_viz.split import Split
from alice_viz.workers import on_workers


@dataclass(frozen=True)
class Scorer:
    """A view is a layer's position or, for the calibrated method, the number of layers for all together."""

    paper: tuple[PaperLayer, ...]
    calibrated: Calibrated | None

    def factors(self, split: Split, method: str, views: Sequence[int]) -> list[Factors]:
        """The factors of new rows, whose classes and layers are in the training rows' order."""
        layers, probabilities, predictions = list(split.features.values()), split.probabilities, split.predictions
        # With a single layer, all layers together are that layer.
        distinct = sorted({view if len(layers) > 1 else 0 for view in views})
        width = 4 * len(split.classes) + sum(layer.shape[1] for layer in layers)
        parts = (
            ([layer[rows] for layer in layers], probabilities[rows], predictions[rows])
            for rows in blocks(len(split), width)
        )
        results: list[Factors] = []
        start = 0
        for found in on_workers(_score_block, (self, method, distinct), parts):
            if len(found[0].familiarity) == len(split):
                results = found
                continue
            results = results or [_room_for(len(split), like) for like in found]
            for result, part in zip(results, found, strict=True):
                for name, values in vars(part).items():
                    if values is not None:
                        getattr(result, name)[start : start + len(values)] = values
            start += len(found[0].familiarity)
        return [results[distinct.index(view if len(layers) > 1 else 0)] for view in views]


def _score_block(
    shared: tuple[Scorer, str, list[int]], block: tuple[list[np.ndarray], np.ndarray, np.ndarray]
) -> list[Factors]:
    (scorer, method, views), layers = shared, block[0]
    if method == "paper":
        return [scorer.paper[view].factors(layers[view]) for view in views]
    assert scorer.calibrated is not None
    return scorer.calibrated.factors(*block, views)


def _room_for(n_rows: int, like: Factors) -> Factors:
    classes = scratch.empty((n_rows, like.classes.shape[1]), np.float64)
    return Factors(np.empty(n_rows), classes, None if like.novelty is None else np.empty(n_rows))


def fit_scorer(
    train: Split,
    tuning: Split,
    *,
    calibrated: bool = True,
    tied: bool = True,
    own_class: bool = False,
    memo: Memo = no_memo,
    report: Callable[[str], None] = lambda step: None,
) -> Scorer:
    """Fit every layer. ``report`` is told of each step as it begins."""
    with _one_thread_for_scipy():
        paper = []
        for name in train.features:
            report(f"Fitting layer {name}")
            paper.append(fit_paper_layer(train, tuning, name, tied=tied, own_class=own_class, memo=memo))
        if not calibrated:
            return Scorer(tuple(paper), None)
        report("Fitting all layers together")
        probes = [layer.probe for layer in paper]
        witnesses = memo(fit_witnesses, list(train.features.values()), train.probabilities, train.labels, probes)
        rows = (list(tuning.features.values()), tuning.probabilities, tuning.predictions, tuning.labels)
        return Scorer(tuple(paper), Calibrated(witnesses, memo(fit_calibrations, witnesses, *rows)))


@cache
def _scipy_threads() -> ThreadpoolController:
    everything = ThreadpoolController()
    return everything.select(filepath=[lib["filepath"] for lib in everything.info() if "scipy.libs" in lib["filepath"]])


@contextmanager
def _one_thread_for_scipy() -> Iterator[None]:
    """SciPy's wheel brings a BLAS of its own, whose idle threads fight NumPy's at every optimiser step."""
    with _scipy_threads().limit(limits=1):
        yield
