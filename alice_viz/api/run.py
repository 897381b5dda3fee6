"""The public way to make, store and use a run (docs/python.md)."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alice_viz.competence.settings import DEFAULT_CONFIDENCE, Settings, warn_of_idle_options
from alice_viz.competence.training import DensityOptions
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.split import Split
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.lazy import lazy
from alice_viz.pipeline.certificate import Certificate, certify_run, save_certificate
from alice_viz.pipeline.extraction import as_split, model_digest
from alice_viz.pipeline.monitoring import BatchSummary, batches
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.tables.rows import score_table
from alice_viz.text import listed

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

_SETTINGS = ("method", "layer", "error", "delta", "k", "epsilon")

_MODEL_IN_USE = threading.RLock()
"""Reading a network's layers puts hooks on it, so threads take turns. Scoring itself changes nothing."""

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Run:
    """A finished analysis. Make one with `analyze` or `load_run`.

    The methods take the same keyword settings as the commands: ``method``, ``layer``, ``error``, ``delta``,
    ``k`` and ``epsilon``. ``error`` may also be a K × K cost matrix [true, predicted], or a function of n true
    column numbers and n × K probabilities. No setting refits anything.

    ``data`` is a Split, a file's path as for `alice-viz score`, or raw input for the model, with or without labels. It
    defaults to the run's test rows. A run that holds its model also takes a data frame, or one row as a dictionary.
    Several threads may score with one Run.
    """

    _record: Record
    _model: Any = None

    def __repr__(self) -> str:
        return f"Run({len(self._record.test):,} test rows, {len(self.classes)} classes, layers: {listed(self.layers)})"

    @property
    def classes(self) -> tuple[str, ...]:
        """The model's classes, in the order of its output's columns."""
        return self._record.classes

    @property
    def layers(self) -> tuple[str, ...]:
        """The layers' names, from the first to the penultimate."""
        return tuple(self._record.layers)

    def score(self, data: Any = None, *, model: Any = None, **settings: Any) -> pd.DataFrame:
        """A row for each input, in input order: its prediction, competence, familiarity and trust decision."""
        return score_table(self._assess(data, model, settings))

    def metrics(self, data: Any = None, *, model: Any = None, **settings: Any) -> pd.DataFrame:
        """mAP, AUROC, AUGRC, ECE and Brier score with intervals, for ALICE, its ablations and the baselines.

        The baselines are stored for the test rows, so other data gets softmax alone.
        """
        from alice_viz.tables.estimators import RunRows
        from alice_viz.tables.metrics import estimator_metrics

        assessment = self._assess(data, model, settings)
        if not assessment.labelled.any():
            raise InputError(
                f"{assessment.split.source} has no labels to measure against. Give labelled rows, or use monitor."
            )
        return estimator_metrics(
            RunRows(self._record, assessment.take(assessment.labelled), "test" if data is None else None)
        )

    def figure(self, name: str = "scores", **settings: Any) -> Figure:
        """One of the dashboard's charts of the test rows: scores, map, layers, ablations, reliability or risk."""
        from plotly.graph_objects import Figure

        from alice_viz.figures.catalogue import named_figure

        return Figure(named_figure(name, self._record, self._assess(None, None, settings)))

    def threshold(
        self, risk: float, *, confidence: float = DEFAULT_CONFIDENCE, save: bool = False, **settings: Any
    ) -> Certificate:
        """The loosest ε that keeps errors among trusted inputs under ``risk``, with that confidence.

        ``save`` makes it the run's operating point, which then replaces the default settings.
        """
        if settings.get("epsilon") is not None:
            logger.warning("epsilon has no effect: it is what is being found.")
        chosen = self._settings(settings)
        certificate = certify_run(self._record, chosen, risk, confidence)
        if save and certificate.epsilon is not None:
            save_certificate(self._record, chosen, certificate)
        return certificate

    def monitor(self, data: Any = None, *, model: Any = None, **settings: Any) -> BatchSummary:
        """The expected competent share of a batch, with a range, and what has moved. It reads no label."""
        [batch] = batches(self._record, None if data is None else self._split(data, model), "batch")
        return batch.summary(self._record, self._settings(settings))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Store the run as a folder, for `load_run` and `alice-viz serve`."""
        self._record = storage.save(self._record, Path(path), overwrite=overwrite)

    def _settings(self, given: dict[str, Any]) -> Settings:
        if unknown := [name for name in given if name not in _SETTINGS]:
            raise TypeError(f"Unknown setting {unknown[0]!r}. The settings are: {listed(_SETTINGS)}.")
        settings = self._record.settings(**given)
        warn_of_idle_options(settings, delta=given.get("delta"), k=given.get("k"))
        return settings

    def _assess(self, data: Any, model: Any, given: dict[str, Any]) -> Assessment:
        settings = self._settings(given)
        return self._record.on_test(settings) if data is None else self._record.on(self._split(data, model), settings)

    def _split(self, data: Any, model: Any) -> Split:
        if isinstance(data, Split):
            return data
        record = self._record
        if isinstance(data, str | os.PathLike) and model is None:
            from alice_viz.pipeline.new_rows import read_new_rows

            with _MODEL_IN_USE:
                return read_new_rows(record, Path(data), self._stored_model)
        if model is None and self._model is None and self._stored_model:
            from alice_viz.io.frames import is_table, table_of
            from alice_viz.pipeline.new_rows import text_inputs, through

            if is_table(data):
                # A Series is one row of a frame, unless the model reads a single column.
                table = dict(data) if getattr(data, "ndim", 2) == 1 and len(record.test.inputs) > 1 else data
                return through(record, self._stored_model, table_of(table, None, "the table", text_inputs(record)))
        with _MODEL_IN_USE:
            if model is not None and record.provenance.model.get("digest") not in (None, model_digest(model)):
                raise InputError("This is not the model that the run was made with. Give that model, or analyse again.")
            model = self._model if model is None else model
            return as_split(data, model, layers=list(record.test.layers), classes=self.classes, progress=False)

    @lazy
    def _stored_model(self) -> Any:
        """The model that the run holds, if it reads a table. One that reads images is loaded for each file."""
        from alice_viz.pipeline.new_rows import model_of

        return model_of(self._record) if self._record.test.inputs else None


def analyze(
    train: Any,
    validation: Any = None,
    test: Any = None,
    *,
    model: Any = None,
    layers: Sequence[str] | None = None,
    classes: Sequence[Any] | None = None,
    unseen: bool = False,
    seed: int = 0,
    group: str | None = None,
    time: str | None = None,
    covariance: str = "tied",
    cdf: str = "all",
    progress: bool = True,
) -> Run:
    """Fit both methods at every layer, and score the test rows.

    Parameters
    ----------
    train, validation, test : each a Split, an array file's path or, with ``model``, a Dataset, a DataLoader
        or a pair (inputs, labels). Validation rows must be new to the model. Missing splits are held out.
    model, layers, classes : as in `extract`.
    unseen : states that the model has not seen the rows of ``train``, where they are the only labelled ones.
    seed, group, time : how rows are held out: at random, keeping a column's groups together, or by its time.
    covariance : for the paper's method, "tied" across classes or "per-class".
    cdf : for the paper's method, over "all" training rows as published, or over each "own-class".
    """
    from alice_viz.pipeline.analysis import analyze_splits

    if model is None and (layers is not None or classes is not None):
        logger.warning("layers and classes have no effect without a model.")
    splits = [
        None if data is None else as_split(data, model, layers=layers, classes=classes, progress=progress)
        for data in (train, validation, test)
    ]
    if splits[0] is None:
        raise InputError("The training rows are missing. Give them as the first argument.")
    described = {} if model is None else {"name": type(model).__name__, "digest": model_digest(model)}
    rules = HoldoutRules(seed, group, time)
    record = analyze_splits(
        splits[0], *splits[1:], rules=rules, unseen=unseen, density=DensityOptions(covariance, cdf), model=described
    )
    return Run(record, model)


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a stored run. It needs neither the model nor the data."""
    return Run(storage.load(Path(path)))
