"""Both methods at every layer, fitted together and addressed by name."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from threadpoolctl import ThreadpoolController

from alice_viz.arrays import Memo, no_memo
from alice_viz.competence.calibrated import Calibrated, fit_calibrations, fit_witnesses
from alice_viz.competence.factors import Factors
from alice_viz.competence.paper import PaperLayer, fit_paper_layer
from alice_viz.split import Split


@dataclass(frozen=True)
class Scorer:
    """A view is a layer's position or, for the calibrated method, the number of layers for all together."""

    paper: tuple[PaperLayer, ...]
    calibrated: Calibrated | None

    def factors(self, split: Split, method: str, views: Sequence[int]) -> list[Factors]:
        """The factors of new rows, whose classes and layers are in the training rows' order."""
        layers = list(split.features.values())
        if method == "paper":
            return [self.paper[view].factors(layers[view]) for view in views]
        assert self.calibrated is not None
        return self.calibrated.factors(layers, split.probabilities, split.predictions, views)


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
