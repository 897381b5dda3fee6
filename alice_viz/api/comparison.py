"""The public way to compare models on a table (docs/python.md)."""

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
    models : scikit-learn classifiers, which are cloned, or texts such as "fit:forest"; in a list, or by name.
    X, y : a data frame or an n × d array, and n labels.
    """
    count = int(checked_number("The number of splits", splits, 2, 10_000))
    study = Study(table_of(X, y, "the table"), candidates(models), test_share, given=(X, y))
    return study.run(count, HoldoutRules(seed).seed, resumable=False)
