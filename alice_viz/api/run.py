"""`Run` and `load_run`: using and storing a finished analysis."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alice_viz.competence.settings import DEFAULT_CONFIDENCE, Settings, warn_of_idle_options
from alice_viz.data.split import Split
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.execution.progress import reporting
from alice_viz.io.reading import is_path
from alice_viz.models.base import Model, ModelOptions
from alice_viz.pipeline.batches import batches, rows_of_saved_point
from alice_viz.pipeline.certificate import Certificate, certify_run, save_certification
from alice_viz.pipeline.gate import asked_promise, check_run
from alice_viz.pipeline.monitoring import BatchSummary, summarise
from alice_viz.pipeline.new_rows import named_model, read_new_rows
from alice_viz.pipeline.opinions import Pass, with_runs_opinions
from alice_viz.pipeline.status import warn_unless_certified
from alice_viz.pipeline.timeline import keep, labelled, saved_rows
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.tables.rows import score_table
from alice_viz.text import listed

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure


_MODEL_IN_USE = threading.RLock()
"""A user's model, and the code that loads it, may not be safe for threads, so they take turns. Scoring itself is."""

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Run:
    """A finished analysis. Make one with `analyze` or `load_run`.

    The methods take the commands' settings as keywords. One that is left out comes from the saved operating point, or
    else is the default of docs/commands.md. No setting refits anything. ``error`` is "zero-one", "cross-entropy",
    "mse", "top-k" or "distributional", a K × K cost matrix [true, predicted] or a table of one, or a function of n
    true column numbers and n × K probabilities. Where the saved certificate does not apply, a warning says why.

    ``data`` is a Split, a path as for `alice-viz score`, or the model's raw input, alone or as a pair with its labels.
    A run that was made from a table takes a data frame, or one row as a dictionary. Threads may share a Run.

    Attributes
    ----------
    classes : tuple of str
        The model's classes, in the order of its output's columns.
    layers : tuple of str
        The layers' names, from the first to the penultimate.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine(as_frame=True).frame
    >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
    >>> run.classes, run.layers
    (('0', '1', '2'), ('input',))
    """

    _record: Record
    _model: Model | None = None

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

    def score(
        self,
        data: Any = None,
        *,
        model: Any = None,
        weights: str | os.PathLike[str] | None = None,
        allow_pickle: bool = False,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
        findings: bool = False,
    ) -> pd.DataFrame:
        """Score each input, and decide whether to trust the model on it.

        Parameters
        ----------
        data : path, data frame, dict, Split or the model's own input, optional
            The rows, with or without labels; see `Run`. By default the test rows.
        model : torch module, scikit-learn classifier or str, optional
            The run's model again, for raw input to a loaded run that does not hold it.
        weights : path, optional
            Its checkpoint, for "torchvision:NAME" or "timm:NAME".
        allow_pickle : bool
            Load a .pkl or .joblib model, which runs the code in it.
        method : {"calibrated", "paper"}, optional
            The way in which the score is estimated.
        layer : str, optional
            One of `layers`, or "all" of them together.
        error : str, array of shape (K, K) or callable, optional
            What counts as the model's error; see `Run`.
        delta : float, optional
            The error tolerance δ. The model is competent where its error is below it.
        k : int, optional
            For "top-k" error.
        epsilon : float, optional
            The trust threshold ε. An input is trusted where its score is above it.
        findings : bool
            Add each row's failure ``region`` (its id, or empty), ``map_x`` and ``map_y``, and an image's attributes.

        Returns
        -------
        pandas.DataFrame
            The table of `alice-viz score`: a row for each input in order, indexed from 0, with ``prediction``,
            ``competence``, ``familiarity``, ``trusted`` and the rows' own columns.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.score(wine.head(2), epsilon=0.5)[["prediction", "trusted"]]
          prediction  trusted
        0          0     True
        1          0     True
        """
        settings = self._settings(method, layer, error, delta, k, epsilon)
        assessment = self._assess(self._split(data, model, weights, allow_pickle), settings)
        warn_unless_certified(self._record, settings, assessment)
        if not findings:
            return score_table(assessment, typed=True)
        from alice_viz.tables.row_findings import finding_columns

        return score_table(assessment, typed=True, findings=finding_columns(self._record, settings, assessment.split))

    def metrics(
        self,
        data: Any = None,
        *,
        model: Any = None,
        weights: str | os.PathLike[str] | None = None,
        allow_pickle: bool = False,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
    ) -> pd.DataFrame:
        """Measure on labelled rows how well ALICE, its ablations and the baselines find the model's failures.

        The baselines are stored for the test rows, so other data gets softmax alone.

        Parameters
        ----------
        data : path, data frame, dict, Split or the model's own input, optional
            The rows, with or without labels; see `Run`. By default the test rows.
        model : torch module, scikit-learn classifier or str, optional
            The run's model again, for raw input to a loaded run that does not hold it.
        weights : path, optional
            Its checkpoint, for "torchvision:NAME" or "timm:NAME".
        allow_pickle : bool
            Load a .pkl or .joblib model, which runs the code in it.
        method : {"calibrated", "paper"}, optional
            The way in which the score is estimated.
        layer : str, optional
            One of `layers`, or "all" of them together.
        error : str, array of shape (K, K) or callable, optional
            What counts as the model's error; see `Run`.
        delta : float, optional
            The error tolerance δ. The model is competent where its error is below it.
        k : int, optional
            For "top-k" error.
        epsilon : float, optional
            The trust threshold ε. An input is trusted where its score is above it.

        Returns
        -------
        pandas.DataFrame
            A row for each estimator and metric (mAP, AUROC, AUGRC, ECE, Brier score), with the value and its interval,
            or the reason why it is not defined.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> "alice-calibrated" in set(run.metrics(error="cross-entropy")["estimator"])
        True
        """
        from alice_viz.tables.estimators import RunRows
        from alice_viz.tables.metrics import estimator_metrics

        settings = self._settings(method, layer, error, delta, k, epsilon)
        assessment = self._assess(self._split(data, model, weights, allow_pickle), settings)
        if not assessment.labelled.any():
            raise InputError(
                f"{assessment.split.source} has no labels to measure against. Give labelled rows, or use monitor."
            )
        return estimator_metrics(
            RunRows(self._record, assessment.take(assessment.labelled), "test" if data is None else None)
        )

    def figure(
        self,
        name: str = "scores",
        *,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
    ) -> Figure:
        """Draw one of the dashboard's charts of the test rows.

        Parameters
        ----------
        name : {"scores", "map", "layers", "ablations", "reliability", "risk"}
            The chart.
        method : {"calibrated", "paper"}, optional
            The way in which the score is estimated.
        layer : str, optional
            One of `layers`, or "all" of them together.
        error : str, array of shape (K, K) or callable, optional
            What counts as the model's error; see `Run`.
        delta : float, optional
            The error tolerance δ. The model is competent where its error is below it.
        k : int, optional
            For "top-k" error.
        epsilon : float, optional
            The trust threshold ε. An input is trusted where its score is above it.

        Returns
        -------
        plotly.graph_objects.Figure
            To ``show()``, restyle or save.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.figure("map").write_html("map.html")
        """
        from plotly.graph_objects import Figure

        from alice_viz.figures.catalogue import named_figure

        settings = self._settings(method, layer, error, delta, k, epsilon)
        assessment = self._record.on_test(settings)
        warn_unless_certified(self._record, settings, assessment)
        return Figure(named_figure(name, self._record, assessment))

    def threshold(
        self,
        risk: float | None = None,
        *,
        confidence: float = DEFAULT_CONFIDENCE,
        save: bool = False,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
        by: str | None = None,
        max_missed: Mapping[Any, float] | None = None,
        validation: Any = None,
        labels: Any = None,
        model: Any = None,
        weights: str | os.PathLike[str] | None = None,
        allow_pickle: bool = False,
    ) -> Certificate:
        """Certify the loosest ε that keeps the errors among trusted inputs under a risk.

        Parameters
        ----------
        risk : float, optional
            The largest share of trusted inputs that may fail, such as 0.02. By default the saved operating point's.
        confidence : float
            The probability with which that holds.
        save : bool
            Make it the run's operating point, which then replaces the default settings.
        method : {"calibrated", "paper"}, optional
            The way in which the score is estimated.
        layer : str, optional
            One of `layers`, or "all" of them together.
        error : str, array of shape (K, K) or callable, optional
            What counts as the model's error; see `Run`.
        delta : float, optional
            The error tolerance δ. The model is competent where its error is below it.
        k : int, optional
            For "top-k" error.
        epsilon : float, optional
            Has no effect, as it is what is being found.
        by : str, optional
            "predicted" or a column. Each of its groups gets an ε of its own, and all hold together.
        max_missed : mapping of class to float, optional
            The largest share of a class's true rows that may be trusted and wrong.
        validation : path, data frame, Split or the model's own input, optional
            Newly labelled rows, or a saved batch's name, to certify on in place of the run's own. Nothing is fitted.
            By default the rows that certified the saved operating point.
        labels : path, data frame or mapping of ids to labels, optional
            Labels that came apart from the rows. They are joined by id.
        model : torch module, scikit-learn classifier or str, optional
            The run's model again, for raw input to a loaded run that does not hold it.
        weights : path, optional
            Its checkpoint, for "torchvision:NAME" or "timm:NAME".
        allow_pickle : bool
            Load a .pkl or .joblib model, which runs the code in it.

        Returns
        -------
        Certificate
            Where nothing can be certified, its ``epsilon`` is None and its ``reason`` says why.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.threshold(0.3).epsilon is None, run.threshold(0.001).epsilon is None
        (False, True)
        """
        if epsilon is not None:
            logger.warning("epsilon has no effect: it is what is being found.")
        settings = self._settings(method, layer, error, delta, k, epsilon)
        promise = asked_promise(self._record, risk, confidence, by, max_missed)
        rows = self._rows(validation, labels, model, weights, allow_pickle) or rows_of_saved_point(self._record)
        made = certify_run(self._record, settings, promise, rows)
        if save and made.point is not None:
            save_certification(self._record, made)
        return made.certificate

    def check(
        self,
        data: Any = None,
        *,
        risk: float | None = None,
        confidence: float | None = None,
        min_coverage: float = 0.0,
        by: str | None = None,
        max_missed: Mapping[Any, float] | None = None,
        labels: Any = None,
        model: Any = None,
        weights: str | os.PathLike[str] | None = None,
        allow_pickle: bool = False,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
    ) -> Certificate:
        """Check a promise against labelled rows, as the gate `alice-viz check` does.

        Parameters
        ----------
        data : path, data frame, Split or the model's own input, optional
            The labelled rows, or a saved batch's name. By default the test rows.
        risk : float, optional
            As for `threshold`. By default the saved operating point is checked.
        confidence : float, optional
            By default the saved operating point's, or else 0.9.
        min_coverage : float
            The least share of the rows that must be trusted.
        by : str, optional
            "predicted" or a column. Each of its groups gets an ε of its own, and all hold together.
        max_missed : mapping of class to float, optional
            The largest share of a class's true rows that may be trusted and wrong.
        labels : path, data frame or mapping of ids to labels, optional
            Labels that came apart from the rows. They are joined by id.
        model : torch module, scikit-learn classifier or str, optional
            The run's model again, for raw input to a loaded run that does not hold it.
        weights : path, optional
            Its checkpoint, for "torchvision:NAME" or "timm:NAME".
        allow_pickle : bool
            Load a .pkl or .joblib model, which runs the code in it.
        method : {"calibrated", "paper"}, optional
            The way in which the score is estimated.
        layer : str, optional
            One of `layers`, or "all" of them together.
        error : str, array of shape (K, K) or callable, optional
            What counts as the model's error; see `Run`.
        delta : float, optional
            The error tolerance δ. The model is competent where its error is below it.
        k : int, optional
            For "top-k" error.

        Returns
        -------
        Certificate
            Measured on these rows, with ``passed``.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.check(risk=0.3).passed, run.check(wine.assign(target=0), risk=0.3).status
        (True, 'contradicted')
        """
        settings = self._settings(method, layer, error, delta, k, None)
        promise = asked_promise(self._record, risk, confidence, by, max_missed)
        rows = self._rows(data, labels, model, weights, allow_pickle)
        return check_run(self._record, settings, promise, rows, min_coverage)[0]

    def monitor(
        self,
        data: Any = None,
        *,
        model: Any = None,
        weights: str | os.PathLike[str] | None = None,
        allow_pickle: bool = False,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
        labels: Any = None,
        save: bool | str = False,
    ) -> BatchSummary:
        """Estimate on what share of a batch the model is competent, and find what has moved.

        Parameters
        ----------
        data : path, data frame, dict, Split or the model's own input, optional
            The rows, with or without labels; see `Run`. By default the test rows.
        model : torch module, scikit-learn classifier or str, optional
            The run's model again, for raw input to a loaded run that does not hold it.
        weights : path, optional
            Its checkpoint, for "torchvision:NAME" or "timm:NAME".
        allow_pickle : bool
            Load a .pkl or .joblib model, which runs the code in it.
        method : {"calibrated", "paper"}, optional
            The way in which the score is estimated.
        layer : str, optional
            One of `layers`, or "all" of them together.
        error : str, array of shape (K, K) or callable, optional
            What counts as the model's error; see `Run`.
        delta : float, optional
            The error tolerance δ. The model is competent where its error is below it.
        k : int, optional
            For "top-k" error.
        epsilon : float, optional
            The trust threshold ε. An input is trusted where its score is above it.
        labels : path, data frame or mapping of ids to labels, optional
            Labels that came apart from the rows. They are joined by id.
        save : bool or str
            Keep the batch with the stored run, for the timeline. A text is its name.

        Returns
        -------
        BatchSummary
            The expected competent share with its range, the observed one where there are labels, and any shift.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.monitor(wine.drop(columns="target") * 3).shifted
        True
        """
        settings = self._settings(method, layer, error, delta, k, epsilon)
        rows = self._rows(data, labels, model, weights, allow_pickle)
        if save and rows is None:
            raise InputError("The test rows are stored already. Give the batch that is to be saved.")
        name = (
            save if isinstance(save, str) else rows.source if rows is not None and save and is_path(data) else "batch"
        )
        [batch] = batches(self._record, rows, name)
        if save:
            keep(self._record, batch)
        return summarise(self._record, batch, settings)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Store the run as a folder, for `load_run` and `alice-viz serve`.

        Parameters
        ----------
        path : path
            The folder. It must be new or empty, or hold a run.
        overwrite : bool
            Replace a run that is there, and keep what people added to it.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.save("wine-run")
        """
        self._record = storage.save(self._record, Path(path), overwrite=overwrite)

    def _settings(
        self,
        method: str | None,
        layer: str | None,
        error: Any,
        delta: float | None,
        k: int | None,
        epsilon: float | None,
    ) -> Settings:
        settings = self._record.settings(method=method, layer=layer, error=error, delta=delta, k=k, epsilon=epsilon)
        warn_of_idle_options(settings, delta=delta, k=k)
        return settings

    def _assess(self, split: Split | None, settings: Settings) -> Assessment:
        return self._record.on_test(settings) if split is None else self._record.on(split, settings)

    def _rows(self, data: Any, labels: Any, model: Any, weights: Any, allow_pickle: bool) -> Split | None:
        """`_split`, which may also be a saved batch, with the labels that came apart from it."""
        split = saved_rows(self._record, data) or self._split(data, model, weights, allow_pickle)
        if split is None and labels is not None:
            raise InputError("There are labels, but no rows to join them to. Give the rows too.")
        return None if split is None else labelled(self._record, [self._record.aligned(split)], labels)[0]

    def _split(self, data: Any, model: Any, weights: str | os.PathLike[str] | None, allow_pickle: bool) -> Split | None:
        """None stands for the test rows."""
        if data is None or isinstance(data, Split):
            return None if data is None else with_runs_opinions(self._record, Pass(data))
        options = ModelOptions(None if weights is None else Path(weights), allow_pickle=allow_pickle)
        reads_its_own_table = model is None and self._record.files and self._record.test.inputs
        with nullcontext() if reads_its_own_table else _MODEL_IN_USE, reporting(is_path(data)):
            used = named_model(self._record, model, options) or self._model
            return read_new_rows(self._record, data, used, prefer_images=is_path(model))


def run_record(run: Run) -> Record:
    return run._record


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a stored run. It needs neither the model nor the data.

    Parameters
    ----------
    path : path
        A folder that `Run.save` or `alice-viz analyze` wrote, in this release or an earlier one.

    Returns
    -------
    Run
        With the scores that it was stored with.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine(as_frame=True).frame
    >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
    >>> run.save("wine-run")
    >>> alice_viz.load_run("wine-run").score().equals(run.score())
    True
    """
    return Run(storage.load(Path(path)))
