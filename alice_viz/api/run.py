"""`Run` and `load_run`: using and storing a finished analysis."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alice_viz.api.dashboard import Dashboard, follow_save, open_dashboard
from alice_viz.api.new_data import NewData
from alice_viz.competence.settings import DEFAULT_CONFIDENCE, Settings, warn_of_idle_options
from alice_viz.exceptions import InputError
from alice_viz.execution.cluster import connected
from alice_viz.execution.files import check_output, write_file
from alice_viz.io.reading import is_path, is_sharded
from alice_viz.models.base import Model
from alice_viz.pipeline.asked_intervals import asked_rule
from alice_viz.pipeline.batches import batches, rows_of_saved_point
from alice_viz.pipeline.certificate import Certificate, certify_run, save_certification
from alice_viz.pipeline.gate import asked_promise, check_run
from alice_viz.pipeline.given_settings import typed_settings
from alice_viz.pipeline.monitoring import BatchSummary, summarise
from alice_viz.pipeline.status import warn_unless_certified
from alice_viz.pipeline.timeline import keep
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.tables.rows import score_table
from alice_viz.tables.scored import scored_rows
from alice_viz.text import listed

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from alice_viz.api.explanation import Explanation

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Run:
    """A finished analysis. Make one with `analyze` or `load_run`.

    The methods take the commands' settings as keywords. One that is left out comes from the saved operating point, or
    else is the default of docs/commands.md. No setting refits anything. Where the saved certificate does not apply, a
    warning says why.

    - ``method`` is "calibrated" or "paper": the way in which the score is estimated.
    - ``layer`` is one of `layers`, or "all" of them together.
    - ``error`` is "zero-one", "cross-entropy", "mse", "top-k" or "distributional", a K × K cost matrix
      [true, predicted] or a table of one, or a function of n true column numbers and n × K probabilities.
      A regression's is "absolute", "relative", or a function of n true and n predicted values.
    - ``delta`` is the error tolerance δ. The model is competent where its error is below it. A regression's is in the
      label's units, or under "relative" error a share of the label, such as 0.1.
    - ``k`` is for "top-k" error.
    - ``epsilon`` is the trust threshold ε. An input is trusted where its score is above it.

    ``data`` is a Split, a path as for `alice-viz score`, or the model's raw input, alone or as a pair with its labels.
    A run that was made from a table takes a data frame, or one row as a dictionary. For raw input, a loaded run that
    does not hold its model needs it again:

    - ``model`` is a torch module, a scikit-learn estimator or a text as for `analyze`.
    - ``weights`` is its checkpoint, for "torchvision:NAME" or "timm:NAME".
    - ``allow_pickle`` lets a .pkl or .joblib model load, which runs the code in it.

    Threads may share a Run. In a notebook it shows as its verdict and a small map. Once its folder is deleted, or holds
    another analysis, it refuses to save an operating point or a batch there.

    Attributes
    ----------
    task : str
        "classification" or "regression".
    classes : tuple of str
        The model's classes, in the order of its output's columns. A regression has none.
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
        kind = f"{len(self.classes)} classes" if self.classes else self.task
        return f"Run({len(self._record.test):,} test rows, {kind}, layers: {listed(self.layers)})"

    def _repr_html_(self) -> str:
        from alice_viz.report.notebook import run_html

        return run_html(self._record)

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return self._record.task

    @property
    def classes(self) -> tuple[str, ...]:
        """The model's classes, in the order of its output's columns. A regression has none."""
        return () if self._record.scale else self._record.classes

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
        level: float | None = None,
    ) -> pd.DataFrame:
        """Score each input, and decide whether to trust the model on it.

        Parameters
        ----------
        data : path, data frame, dict, Split or the model's own input, optional
            The rows, with or without labels; see `Run`. By default the test rows.
        model, weights, allow_pickle : optional
            The run's model again, for raw input to a loaded run that does not hold it; see `Run`.
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.
        findings : bool
            Add each row's failure ``region`` (its id, or empty), ``map_x`` and ``map_y``, and an image's attributes.
        level : float, optional
            For a regression, the share of labels that the intervals hold, on inputs like the validation rows. By
            default 0.9, and then a run with too few certifying rows leaves the intervals out with a warning.

        Returns
        -------
        pandas.DataFrame
            The table of `alice-viz score`: a row for each input in order, indexed from 0, with ``prediction``,
            ``competence``, ``familiarity``, ``trusted``, a regression's ``interval_low`` and ``interval_high``, and
            the rows' own columns.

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
        rule = asked_rule(self._record, settings, level)
        assessment = self._new(model, weights, allow_pickle).assessed(data, settings).assessment
        return scored_rows(self._record, assessment, rule, typed=True, findings=findings)[0]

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

        The baselines are stored for the test rows, so other data gets softmax alone, or a regression's conformal one.

        Parameters
        ----------
        data : path, data frame, dict, Split or the model's own input, optional
            The rows, with or without labels; see `Run`. By default the test rows.
        model, weights, allow_pickle : optional
            The run's model again, for raw input to a loaded run that does not hold it; see `Run`.
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.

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
        from alice_viz.tables.metrics import estimator_metrics

        settings = self._settings(method, layer, error, delta, k, epsilon)
        rows = self._new(model, weights, allow_pickle).assessed(data, settings)
        assessment = rows.assessment
        if not assessment.labelled.any():
            raise InputError(
                f"{assessment.split.source} has no labels to measure against. Give labelled rows, or use monitor."
            )
        return estimator_metrics(rows.take(assessment.labelled))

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
        projection: str | None = None,
        colour: str | None = None,
        by: str | None = None,
        measure: str | None = None,
        data: Any = None,
    ) -> Figure:
        """Draw one of the dashboard's charts.

        Parameters
        ----------
        name : str
            "scores", "plane", "map", "panels", "regions", "risk", "groups", "timeline", "layer_shift", "class_shift",
            "reliability", "ablations", "calibration", "precision", "layers", "layer_metrics", "layer_classes",
            "imbalance" or "classes". A regression has "predictions" too, and "range_shift", "layer_ranges" and "ranges"
            in place of the three of classes. docs/python.md says what each shows.
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.
        projection : {"competence", "nca", "pca", "umap"}, optional
            For "map" and "panels". All but the first are of one ``layer``. UMAP compiles for minutes on first use.
        colour : str, optional
            For "map": "score", "region", "trusted", "error", "familiarity", "within", "certainty", "label",
            "prediction" or a column. A regression has "spread" in place of "certainty".
        by : str, optional
            For "groups": "label", "prediction" or a column. For the three charts of batches: a column of times.
        measure : str, optional
            For "layer_classes": "score", "familiarity", "within", "certainty", "map", "auroc", "augrc", "ece" or
            "brier".
        data : as for `monitor`, optional
            For "timeline", "layer_shift" and "class_shift". By default the saved batches, or else the test rows.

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
        >>> run.figure("map", colour="label", projection="pca").write_html("map.html")
        """
        from plotly.graph_objects import Figure

        from alice_viz.figures.catalogue import Drawing, named_figure

        settings = self._settings(method, layer, error, delta, k, epsilon)
        assessment = self._record.on_test(settings)
        warn_unless_certified(self._record, settings, assessment)
        rows = self._new().batch(data)
        return Figure(named_figure(name, Drawing(self._record, assessment, projection, colour, by, measure, rows)))

    def regions(
        self,
        *,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
    ) -> pd.DataFrame:
        """List the groups of test rows on which the model fails for one cause, and what to do about each.

        Parameters
        ----------
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.

        Returns
        -------
        pandas.DataFrame
            The fields and order of `alice-viz regions --json`: a row for each region, with its ``id``, ``name``,
            ``cause``, ``rows``, ``failures``, ``why`` and ``remedy``. One that is not ``confirmed`` may be noise.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits(as_frame=True).frame
        >>> train, test = digits[:900].query("target != 7"), digits[900:]
        >>> run = alice_viz.analyze(train, test=test, target="target", model="fit:logistic")
        >>> run.regions().query("confirmed")["usually_is"].iloc[0]
        '7'
        """
        from alice_viz.tables.regions import region_frame, regions_of

        settings = self._settings(method, layer, error, delta, k, epsilon)
        return region_frame(regions_of(self._record, self._record.on_test(settings)))

    def region_rows(
        self,
        region: str,
        *,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
    ) -> pd.DataFrame:
        """Give the test rows of one failure region.

        Parameters
        ----------
        region : str
            Its ``id`` or ``name`` in `regions`, under the same settings.
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.

        Returns
        -------
        pandas.DataFrame
            The export of the region's card: the columns of `score`, and each row's ``label`` and ``outcome``.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits(as_frame=True).frame
        >>> train, test = digits[:900].query("target != 7"), digits[900:]
        >>> run = alice_viz.analyze(train, test=test, target="target", model="fit:logistic")
        >>> largest = run.regions().iloc[0]
        >>> len(run.region_rows(largest["id"])) == int(largest["rows"])
        True
        """
        from alice_viz.tables.regions import regions_of

        settings = self._settings(method, layer, error, delta, k, epsilon)
        found = regions_of(self._record, self._record.on_test(settings))
        return score_table(found.rows_of(found.named(region)), labels=True, typed=True)

    def explain(
        self,
        row: Any,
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
    ) -> Explanation:
        """Say why one input scores as it does.

        Parameters
        ----------
        row : int, str, dict, Series, image, Split or the model's own input
            A test row's number, as in the column ``row`` of `score`, or its id as text: 23 is a number, and "23" an
            id. Or else one new input, with or without the axis of a batch.
        model, weights, allow_pickle : optional
            The run's model again, for raw input to a loaded run that does not hold it; see `Run`.
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.

        Returns
        -------
        Explanation
            One sentence, the three factors, the scores by layer and the nearest training rows.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.explain(0).trusted, run.explain(wine.drop(columns="target").iloc[0] * 9).trusted
        (True, False)
        """
        from alice_viz.api.explanation import explained
        from alice_viz.api.one_row import one_row

        settings = self._settings(method, layer, error, delta, k, epsilon)
        return explained(one_row(self._new(model, weights, allow_pickle), row, settings))

    def health(
        self,
        *,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
    ) -> pd.DataFrame:
        """Check whether the run itself can be believed, as the Overview does.

        Parameters
        ----------
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.

        Returns
        -------
        pandas.DataFrame
            A row for each check: its ``name``, its ``status`` ("passed", "failed" or "could not check") and ``detail``.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> list(run.health().columns)
        ['name', 'status', 'detail']
        """
        from alice_viz.tables.health import checks_of, health_table

        settings = self._settings(method, layer, error, delta, k, epsilon)
        return health_table(checks_of(self._record, self._record.on_test(settings)))

    def suspect_labels(self, split: str = "all", *, kind: str = "wrong label", n: int | None = None) -> pd.DataFrame:
        """List the labels that are probably wrong, from the likeliest down. No row vouches for its own label.

        It is for classes, and refuses a regression.

        Parameters
        ----------
        split : {"all", "train", "validation", "test"}
            The rows to list.
        kind : {"wrong label", "no class"}
            Rows that seem to be of another class, or rows that are unlike every class, whatever their label.
        n : int, optional
            List this many of the likeliest, however unlikely they are. A run keeps at least 500 of each split. By
            default the list is about as long as the number of labels that are expected to be wrong.

        Returns
        -------
        pandas.DataFrame
            The ``split`` and the ``row`` within it, the ``file_row`` in the data that you gave, the ``label``, the
            ``suggested_label``, the ``probability`` that the label is wrong, and the rows' own columns.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> wine.loc[3, "target"] = 2
        >>> run = alice_viz.analyze(wine, target="target", model="fit:forest")
        >>> run.suspect_labels().loc[0, ["file_row", "label", "suggested_label"]].to_dict()
        {'file_row': 3, 'label': '2', 'suggested_label': '0'}
        """
        from alice_viz.pipeline.label_check import suspects_of
        from alice_viz.tables.suspects import suspect_list

        found = suspect_list(self._record, suspects_of(self._record), split, kind, None if n is None else _count(n))
        for limit in found.limits:
            logger.warning("%s", limit)
        return found.table(typed=True)

    def to_label(
        self,
        n: int = 100,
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
        """Pick the rows that are most worth labelling: doubtful ones that are unlike each other.

        They are among the rows without a label or, if all have one, among all rows.

        Parameters
        ----------
        n : int
            How many, at most.
        data : path, data frame, dict, Split or the model's own input, optional
            The rows to pick from; see `Run`. By default the test rows.
        model, weights, allow_pickle : optional
            The run's model again, for raw input to a loaded run that does not hold it; see `Run`.
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.

        Returns
        -------
        pandas.DataFrame
            The columns of `score`, with the most useful row first.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> len(run.to_label(5, wine.drop(columns="target")))
        5
        """
        from alice_viz.tables.next_steps import labelling_list

        count = _count(n)
        settings = self._settings(method, layer, error, delta, k, epsilon)
        rows = self._new(model, weights, allow_pickle).assessed(data, settings).assessment
        return score_table(rows.take(labelling_list(self._record, rows, count)), typed=True)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        no_inputs: bool = False,
        overwrite: bool = False,
        method: str | None = None,
        layer: str | None = None,
        error: Any = None,
        delta: float | None = None,
        k: int | None = None,
        epsilon: float | None = None,
    ) -> None:
        """Write the report of `alice-viz report`: one HTML file that opens offline, for readers new to the method.

        Parameters
        ----------
        path : path
            An .html file.
        no_inputs : bool
            Leave out images, texts, ids and the values of columns.
        overwrite : bool
            Replace a file that is there.
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> run.report("wine.html")
        """
        from alice_viz.report.run_report import report_html

        check_output(Path(path), (".html", ".htm"), overwrite=overwrite)
        assessment = self._record.on_test(self._settings(method, layer, error, delta, k, epsilon))
        write_file(Path(path), report_html(self._record, assessment, raw=not no_inputs).encode())

    def serve(self, *, port: int | None = None, height: int = 800) -> Dashboard:
        """Start the dashboard on this run, without blocking. In Jupyter it shows under the cell.

        Parameters
        ----------
        port : int, optional
            On this machine's loopback address. By default a free one.
        height : int
            Of the frame in a notebook, in pixels.

        Returns
        -------
        Dashboard
            With its ``url`` and ``stop()``. It also stops when Python does.

        Examples
        --------
        >>> import alice_viz
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).frame
        >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
        >>> with run.serve() as dashboard:
        ...     print(dashboard.url.startswith("http://"))
        True
        """
        return open_dashboard(self._record, port=port, height=height)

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
        method, layer, error, delta, k : optional
            The settings, such as the error tolerance δ; see `Run`.
        epsilon : float, optional
            Has no effect, as it is what is being found.
        by : str, optional
            "predicted" or a column. Each of its groups gets an ε of its own, and all hold together.
        max_missed : mapping of class to float, optional
            The largest share of a class's true rows that may be trusted and wrong. Not for a regression.
        validation : path, data frame, Split or the model's own input, optional
            Newly labelled rows, or a saved batch's name, to certify on in place of the run's own. Nothing is fitted.
            By default the rows that certified the saved operating point.
        labels : path, data frame or mapping of ids to labels, optional
            Labels that came apart from the rows. They are joined by id.
        model, weights, allow_pickle : optional
            The run's model again, for raw input to a loaded run that does not hold it; see `Run`.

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
        if save:
            self._record.notes.check()
        settings = self._settings(method, layer, error, delta, k, epsilon)
        promise = asked_promise(self._record, risk, confidence, by, max_missed)
        rows = self._new(model, weights, allow_pickle).batch(validation, labels)
        made = certify_run(self._record, settings, promise, rows or rows_of_saved_point(self._record))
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
            The largest share of a class's true rows that may be trusted and wrong. Not for a regression.
        labels : path, data frame or mapping of ids to labels, optional
            Labels that came apart from the rows. They are joined by id.
        model, weights, allow_pickle : optional
            The run's model again, for raw input to a loaded run that does not hold it; see `Run`.
        method, layer, error, delta, k : optional
            The settings, such as the error tolerance δ; see `Run`.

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
        rows = self._new(model, weights, allow_pickle).batch(data, labels)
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
        scheduler: str | None = None,
    ) -> BatchSummary:
        """Estimate on what share of a batch the model is competent, and find what has moved.

        Parameters
        ----------
        data : path, data frame, dict, Split or the model's own input, optional
            The rows, with or without labels; see `Run`. By default the test rows.
        model, weights, allow_pickle : optional
            The run's model again, for raw input to a loaded run that does not hold it; see `Run`.
        method, layer, error, delta, k, epsilon : optional
            The settings, such as the error tolerance δ and the trust threshold ε; see `Run`.
        labels : path, data frame or mapping of ids to labels, optional
            Labels that came apart from the rows. They are joined by id.
        save : bool or str
            Keep the batch with the stored run, for the timeline. A text is its name.
        scheduler : str, optional
            The address of a Dask cluster that reads, runs and scores a folder of shards or images.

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
        if save:
            self._record.notes.check()
        with connected(scheduler, spare=is_sharded(data)):
            rows = self._new(model, weights, allow_pickle).batch(data, labels)
            if save and rows is None:
                raise InputError("The test rows are stored already. Give the batch that is to be saved.")
            own_name = rows.source if rows is not None and save and is_path(data) else "batch"
            [batch] = batches(self._record, rows, save if isinstance(save, str) else own_name)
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
        before, self._record = self._record, storage.save(self._record, Path(path), overwrite=overwrite)
        follow_save(before, self._record)

    def _settings(
        self,
        method: str | None,
        layer: str | None,
        error: Any,
        delta: float | None,
        k: int | None,
        epsilon: float | None,
    ) -> Settings:
        given = {"method": method, "layer": layer, "error": error, "delta": delta, "k": k, "epsilon": epsilon}
        settings = typed_settings(self._record, self._record.settings, **given)
        warn_of_idle_options(settings, delta=delta, k=k)
        return settings

    def _new(self, model: Any = None, weights: Any = None, allow_pickle: bool = False) -> NewData:
        return NewData(self._record, self._model, model, weights, allow_pickle)


def _count(n: Any) -> int:
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
        raise InputError("n is how many rows to list. Give a whole number from 1, such as 100.")
    return int(n)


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
