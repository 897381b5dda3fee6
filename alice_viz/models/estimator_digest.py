"""A digest of what a scikit-learn estimator has learnt. Runs store it, so it must not change."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alice_viz.execution.digest import digest

_LEARNT_IN_PRIVATE = ("_predictors", "_Booster", "_fit_X", "_y", "_tfidf")


def estimator_digest(estimator: Any) -> str:
    return digest(_learnt(estimator, depth=20))


def _learnt(value: Any, depth: int) -> Any:
    """The numbers and text that an estimator holds, in a form that is equal in every process."""
    if isinstance(value, np.ndarray) and value.dtype.names:  # padding between fields is arbitrary
        return [value[name] for name in value.dtype.names]
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value
    if hasattr(value, "save_raw"):  # XGBoost's and LightGBM's trees live outside Python
        return value.get_dump()
    if hasattr(value, "model_to_string"):
        return value.model_to_string().partition("end of trees")[0]
    if isinstance(value, bytes | bytearray | str | int | float | np.generic):
        return str(value)
    if depth == 0 or value is None or callable(value):
        return None
    if isinstance(value, Mapping):
        # Estimators cache things and note their library's version under names with a leading underscore.
        keys = [key for key in value if key in _LEARNT_IN_PRIVATE or not str(key).startswith("_")]
        return {str(key): _learnt(value[key], depth - 1) for key in sorted(keys, key=str)}
    if isinstance(value, list | tuple | np.ndarray):
        return [_learnt(item, depth - 1) for item in value]
    try:
        return _learnt(value.__getstate__(), depth - 1)
    except TypeError:
        return None
