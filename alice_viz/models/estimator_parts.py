"""What lies inside a fitted estimator: its wrappers and steps, its categories, and its decision threshold."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

_THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
_COMMITTEES = (
    *("OneVsRestClassifier", "OneVsOneClassifier", "VotingClassifier", "StackingClassifier"),
    *("VotingRegressor", "StackingRegressor"),
)


def unwrapped(model: Any, *, wrappers: bool = True) -> tuple[Any, list[Any]]:
    """The estimator at the end of pipelines, searches and other ``wrappers``, and the steps before it."""
    steps = []
    while True:
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif wrappers and (inner := _wrapped(model)) is not None:
            model = inner
        elif hasattr(model, "steps"):
            steps += [_Steps(model.steps[:-1])] if len(model.steps) > 1 else []
            model = model.steps[-1][1]
        else:
            return model, steps


def is_regressor(model: Any) -> bool:
    """As scikit-learn's own test has it, which fails on objects that are not built on its classes."""
    last = unwrapped(model, wrappers=False)[0]
    if _is(last, "FrozenEstimator", "BaseSearchCV"):
        return is_regressor(last.estimator)
    return _is(last, "RegressorMixin") or getattr(last, "_estimator_type", None) == "regressor"


def count_outputs(regressor: Any) -> int:
    """The numbers that it gives for a row, as far as it tells before it is run."""
    last = unwrapped(regressor)[0]
    if _is(last, "MultiOutputRegressor", "RegressorChain"):
        return len(last.estimators_)
    if _is(last, "LinearModel") and np.ndim(getattr(last, "coef_", ())) == 2:
        return len(last.coef_)
    return int(getattr(last, "n_outputs_", 1))


def reads_texts(model: Any) -> bool:
    """Whether its first step is one of scikit-learn's vectorisers of texts, or a union that starts with one."""
    first = next(iter(unwrapped(model)[1]), None)
    while parts := getattr(first, "steps", None) or getattr(first, "transformer_list", None):
        first = parts[0][1]
    return hasattr(first, "build_analyzer")


@dataclass(frozen=True)
class _Steps:
    """A pipeline's steps as it runs them to predict. One that only resamples the training rows is passed over."""

    steps: Sequence[tuple[str, Any]]

    def transform(self, data: Any) -> Any:
        for _, step in self.steps:
            data = step.transform(data) if hasattr(step, "transform") else data
        return data


def _wrapped(model: Any) -> Any:
    """Of several members that each read the same input, the first stands for all."""
    if _is(model, *_THRESHOLDS, "SelfTrainingClassifier"):
        return getattr(model, "estimator_", model.estimator)
    if _is(model, "FrozenEstimator"):
        return model.estimator
    if _is(model, "CalibratedClassifierCV"):
        return model.calibrated_classifiers_[0].estimator
    if _is(model, "TransformedTargetRegressor"):
        return getattr(model, "regressor_", None)
    if _is(model, *_COMMITTEES):
        return next((member for member in getattr(model, "estimators_", ()) if hasattr(member, "steps")), None)
    return None


def own_threshold(model: Any) -> float | None:
    """The probability from which a wrapper's threshold should give the second class, if it has one."""
    model = unwrapped(model, wrappers=False)[0]
    given = getattr(model, "best_threshold_", getattr(model, "threshold", None)) if _is(model, *_THRESHOLDS) else None
    if given is None or isinstance(given, str):
        return None
    is_probability = hasattr(model, "predict_proba") and model.response_method != "decision_function"
    threshold = float(given if is_probability else expit(given))
    positive = getattr(model, "pos_label", None)
    return 1 - threshold + 2e-12 if positive is not None and positive == model.classes_[0] else threshold


def known_categories(part: Any, names: Sequence[str], depth: int = 12) -> dict[str, Sequence[Any]]:
    """The categories that the encoders anywhere inside have learnt. ``names`` are the columns that come in."""
    if depth == 0 or not (hasattr(part, "fit") or isinstance(part, list | tuple) or _is(part, "_CalibratedClassifier")):
        return {}
    names = [str(name) for name in getattr(part, "feature_names_in_", names)]
    if len(learnt := vars(part).get("categories_", ()) if hasattr(part, "fit") else ()) == len(names) > 0:
        return dict(
            zip(
                names,
                ((pd.Index(values) if values.dtype.kind == "M" else values).tolist() for values in learnt),
                strict=True,
            )
        )
    if isinstance(part, list | tuple):
        inside = [(item, names) for item in part[:20]]
    elif _is(part, "ColumnTransformer") and hasattr(part, "transformers_"):
        inside = [(step, _selected(names, columns)) for _, step, columns in _transformers(part)]
    else:
        inside = [(value, names) for value in vars(part).values()]
    found: dict[str, Sequence[Any]] = {}
    for item, columns in inside:
        found = known_categories(item, columns, depth - 1) | found
    return found


def tree_categories(model: Any, names: Sequence[str], texts: Collection[str]) -> dict[str, Sequence[Any]]:
    """Those of LightGBM or XGBoost, which take them as pandas's categories. ``texts`` are the columns of text."""
    if getattr(model, "enable_categorical", False) and hasattr(booster := model.get_booster(), "get_categories"):
        # Before 3.1, XGBoost went by their codes and kept no names.
        stored = booster.get_categories(export_to_arrow=True).to_arrow() if "c" in (booster.feature_types or ()) else []
        return {
            name: values.to_pylist() for name, (_, values) in zip(names, stored, strict=False) if values is not None
        }
    if not (lists := getattr(getattr(model, "booster_", None), "pandas_categorical", None)):
        return {}
    # LightGBM lists the categories of ordered columns too, but not their positions.
    features = model.booster_.dump_model(num_iteration=1)["feature_infos"]
    if len(names) != model.booster_.num_feature():
        return {}
    marked = {
        name
        for name, feature in zip(names, model.booster_.feature_name(), strict=True)
        if features.get(feature, {}).get("values")
    }
    marked |= {names[at] for at in model.booster_.params.get("categorical_column", ()) if isinstance(at, int)}
    for columns in (marked, marked | set(texts)):
        if len(columns) == len(lists):
            return dict(zip((name for name in names if name in columns), lists, strict=True))
    return {}


def dropped_columns(model: Any) -> set[str]:
    """The columns that a pipeline was fitted with and that its first step throws away."""
    steps = unwrapped(model)[1]
    first = steps[0].steps[0][1] if steps and hasattr(model, "steps") else None
    if first is None or not _is(first, "ColumnTransformer") or not hasattr(first, "feature_names_in_"):
        return set()
    names = [str(name) for name in first.feature_names_in_]
    read = (_selected(names, columns) for _, step, columns in _transformers(first) if step != "drop")
    return set(names) - set(chain.from_iterable(read))


def _transformers(columns: Any) -> list[tuple[str, Any, Any]]:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # on how the remainder is listed
        return [
            (name, step, list(which) if name == "remainder" else which) for name, step, which in columns.transformers_
        ]


def _selected(names: Sequence[str], columns: Any) -> list[str]:
    """A ColumnTransformer takes names, positions, a mask or a slice."""
    column = pd.Series(list(names), index=list(names), dtype=object)
    first = columns.start or columns.stop if isinstance(columns, slice) else next(iter(np.atleast_1d(columns)), 0)
    try:
        picked = column.loc[columns] if isinstance(first, str) else column.iloc[columns]
    except (KeyError, IndexError):  # an earlier step has changed the columns
        return []
    return [picked] if isinstance(picked, str) else picked.tolist()


def _is(model: Any, *kinds: str) -> bool:
    """By name, as importing these classes would take longer than scoring a row."""
    return any(kind.__name__ in kinds for kind in type(model).__mro__)
