"""`compare`: models on the same splits of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from alice_viz.bounds import checked_number
from alice_viz.comparison.candidates import candidates
from alice_viz.comparison.outcome import Comparison
from alice_viz.comparison.study import SPLITS, TEST_SHARE, Study
from alice_viz.data.holdout import HoldoutRules
from alice_viz.io.frames import table_of


def compare(
    models: Sequence[Any] | Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    splits: int = SPLITS,
    test_share: float = TEST_SHARE,
    seed: int = 0,
) -> Comparison:
    """Train and measure every model on the same repeated, stratified splits.

    Parameters
    ----------
    models : sequence, or mapping of names to models
        2 to 12 scikit-learn classifiers, which are cloned, or texts such as "fit:forest".
    X : data frame or array of shape (n, d)
        The inputs.
    y : array-like of shape (n,)
        The labels.
    splits : int
        How many splits.
    test_share : float
        The share of the rows that each split tests on.
    seed : int
        Decides the splits, and seeds the "fit:" models.

    Returns
    -------
    Comparison
        The measures of each split, their summary, and the differences between the models.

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
    count = int(checked_number("The number of splits", splits, 2, 10_000))
    study = Study(table_of(X, y, "the table"), candidates(models), test_share, given=(X, y))
    return study.run(count, HoldoutRules(seed).seed, resumable=False)
