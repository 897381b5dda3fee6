"""`compare`: models on the same splits of a table, or runs on their test rows."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, overload

from alice_viz.api.run_comparison import RunComparison, compared_runs, is_a_run
from alice_viz.bounds import checked_number
from alice_viz.comparison.candidates import candidates, common_task
from alice_viz.comparison.outcome import Comparison
from alice_viz.comparison.stored_runs import USUAL_RISK
from alice_viz.comparison.study import SPLITS, TEST_SHARE
from alice_viz.comparison.table_studies import study_of
from alice_viz.competence.settings import DEFAULT_CONFIDENCE
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.tasks import REGRESSION, checked_task
from alice_viz.exceptions import InputError
from alice_viz.io.frames import table_of

logger = logging.getLogger(__name__)


@overload
def compare(
    models: Sequence[Any] | Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    splits: int = ...,
    test_share: float = ...,
    seed: int = ...,
    risk: float = ...,
    confidence: float = ...,
    error: Any = ...,
    delta: float | None = ...,
    task: str | None = ...,
) -> Comparison: ...
@overload
def compare(
    models: Sequence[Any] | Mapping[str, Any],
    *,
    risk: float = ...,
    confidence: float = ...,
    method: str | None = ...,
    layer: str | None = ...,
    error: Any = ...,
    delta: float | None = ...,
    k: int | None = ...,
) -> RunComparison: ...
def compare(
    models: Sequence[Any] | Mapping[str, Any],
    X: Any = None,
    y: Any = None,
    *,
    splits: int = SPLITS,
    test_share: float = TEST_SHARE,
    seed: int = 0,
    risk: float = USUAL_RISK,
    confidence: float = DEFAULT_CONFIDENCE,
    method: str | None = None,
    layer: str | None = None,
    error: Any = None,
    delta: float | None = None,
    k: int | None = None,
    task: str | None = None,
) -> Comparison | RunComparison:
    """Train and measure models on the same repeated, stratified splits, or set finished runs side by side.

    Parameters
    ----------
    models : sequence, or mapping of names to models or runs
        2 to 12 scikit-learn estimators, which are cloned, or texts such as "fit:forest". Or else runs, or their
        folders, that share their test rows, with the earlier one first.
    X : data frame or array of shape (n, d), optional
        For models, the inputs.
    y : array-like of shape (n,), optional
        For models, the labels.
    splits : int
        How many splits.
    test_share : float
        The share of the rows that each split tests on.
    seed : int
        Decides the splits, and seeds the "fit:" models.
    risk, confidence : float
        For runs and for regressors, the promise at which each one's coverage is certified.
    method, layer, error, delta, k : optional
        For runs, the settings; see `Run`. Saved operating points are passed over, as they may differ.
        Regressors take ``error`` and ``delta`` too. All are judged at one δ: by default the first one's.
    task : {"classification", "regression"}, optional
        For models. By default a regression if one of them is a regressor. Labels that look like amounts ask for it.

    Returns
    -------
    Comparison or RunComparison
        For models, the measures of each split, their summary, and the differences between the models.
        For runs, each one's measures, and whether and where one is worse.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> comparison = alice_viz.compare({"linear": "fit:logistic", "guess": DummyClassifier()}, X, y, splits=5)
    >>> len(comparison.splits)
    10
    """
    settings = {"method": method, "layer": layer, "error": error, "delta": delta, "k": k}
    if is_a_run(models):
        models, X, y = [run for run in (models, X, y) if run is not None], None, None
    given = models.values() if isinstance(models, Mapping) else models if isinstance(models, list | tuple) else ()
    if any(map(is_a_run, given)):
        if X is not None or y is not None or (splits, test_share, seed) != (SPLITS, TEST_SHARE, 0):
            logger.warning("X, y, splits, test_share and seed have no effect on runs, which have their own test rows.")
        if checked_task(task):
            logger.warning("task has no effect on runs, which have their own.")
        return compared_runs(models, risk, confidence, settings)
    if X is None or y is None:
        raise InputError("Models are compared on a table: give X and y. Or give a list of runs, or of their folders.")
    chosen = candidates(models)
    task = common_task(chosen, task)
    if task == REGRESSION:
        if (method, layer, k) != (None, None, None):
            logger.warning("method, layer and k have no effect on models: they are for runs.")
    elif any(value is not None for value in settings.values()) or (risk, confidence) != (
        USUAL_RISK,
        DEFAULT_CONFIDENCE,
    ):
        logger.warning("risk, confidence and the settings have no effect on models: they are for runs.")
    count = int(checked_number("The number of splits", splits, 2, 10_000))
    judging = {"error": error, "delta": delta, "risk": risk, "confidence": confidence}
    study = study_of(table_of(X, y, "the table"), chosen, test_share, task, judging, given=(X, y))
    return study.run(count, HoldoutRules(seed).seed, resumable=False)
