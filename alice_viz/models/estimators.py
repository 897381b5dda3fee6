"""scikit-learn classifiers, regressors and their kin, as objects, from a file or from a function."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.columns import find_column, require_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names
from alice_viz.data.layers import INPUT_LAYER
from alice_viz.data.tasks import CLASSIFICATION, REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.io.frames import as_frame
from alice_viz.io.unsupported import MULTI_LABEL, SEVERAL_OUTPUTS
from alice_viz.models.base import RECIPE, Layer, Model, Outputs, first_line
from alice_viz.models.estimator_digest import estimator_digest
from alice_viz.models.estimator_parts import (
    count_outputs,
    dropped_columns,
    is_regressor,
    known_categories,
    reads_texts,
    tree_categories,
    unwrapped,
)
from alice_viz.models.estimator_pass import estimator_pass, regressor_pass
from alice_viz.models.input_columns import as_matrix, text_column, unnamed_columns
from alice_viz.models.pandas_frames import (
    as_categories,
    first_that_works,
    pandas_frames,
    under_their_headers,
    written_texts,
)
from alice_viz.models.predictors import Predictor


@dataclass(eq=False)
class Estimator(Model):
    """``prepare`` is the user's own preprocessing, if any. Given the task regression, a function will do."""

    estimator: Any
    prepare: Callable[[Any], Any] | None = None
    recipe: int = RECIPE

    def __post_init__(self) -> None:
        if is_regressor(self.estimator):
            _require_regressor(self.estimator)
            self.task = REGRESSION
        elif self.task == REGRESSION and _only_predicts(self.estimator):
            self.estimator, self.prepare = Predictor.of(self.estimator), self.prepare or _unchanged
        else:
            _require_classifier(self.estimator)
            self.task, self.classes = CLASSIFICATION, class_names(self.estimator.classes_, len(self.estimator.classes_))

    def digest(self) -> str:
        return estimator_digest(self.estimator)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        if rows.native is not None:
            return self._pass(self._as_fitted(rows.native), layers)

        def outputs(data: Any) -> Outputs:
            return self._pass(self._prepared(data), layers)

        attempts, inputs = self._input(rows)
        return replace(first_that_works(attempts, outputs, lambda found: found.scores), inputs=inputs)

    def layers(self) -> list[Layer]:
        return estimator_layers(self.estimator)

    def _pass(self, data: Any, layers: Sequence[str] | None) -> Outputs:
        if self.task == REGRESSION:
            return regressor_pass(self.estimator, data, layers)
        return estimator_pass(self.estimator, data, layers, wrappers=self.recipe > 1)

    def _as_fitted(self, data: Any) -> Any:
        """One row becomes a frame. A vectoriser gets a table's texts, or it would read the columns' names."""
        is_row = isinstance(data, Mapping | pd.Series)
        names = list(getattr(self.estimator, "feature_names_in_", ()))
        if is_row and names and all(name in data for name in names):
            return as_frame(dict(data))[names]
        if not (isinstance(data, Mapping | pd.DataFrame) and reads_texts(self.estimator)):
            return data
        if (frame := as_frame(data)).shape[1] != 1:
            raise InputError(f"The model reads texts, and this has {frame.shape[1]} columns. Give the texts' column.")
        return frame.iloc[:, 0]

    def _prepared(self, data: Any) -> Any:
        try:
            return self.prepare(data) if self.prepare else data
        except Exception as error:  # the user's own code
            raise InputError(
                f"The model's preprocessing failed ({type(error).__name__}: {first_line(error)}). It is given a data "
                "frame of rows, or the images as arrays, and should return what the estimator reads."
            ) from error

    def _input(self, rows: Dataset) -> tuple[Iterable[Any], Sequence[str]]:
        """The forms that the estimator may have been fitted on (pixels, named columns, texts or bare numbers)."""
        if rows.images:
            images = [np.asarray(rows.images.image(row)) for row in range(len(rows))]
            if len({image.shape for image in images}) > 1 and not self.prepare:
                raise InputError(
                    "The images differ in size or colour, and this model reads their pixels as they are. "
                    "Make them alike."
                )
            stacked = rows.images.array[rows.images.positions] if rows.images.array is not None else images
            return [stacked if self.prepare else np.reshape(stacked, (len(rows), -1))], ()
        if self.prepare:
            return under_their_headers(rows, pandas_frames(rows, rows.offered, {})), rows.offered
        wanted = [str(name) for name in getattr(self.estimator, "feature_names_in_", ())]
        if wanted and wanted[0] != "Column_0":  # LightGBM makes such names up
            return self._named_columns(rows, wanted)
        if not hasattr(self.estimator, "n_features_in_"):
            name = text_column(rows)
            return [written_texts(rows, name)], [name]
        names = unnamed_columns(rows, self.estimator.n_features_in_)
        if any(rows.columns[name].dtype.kind in "OM" for name in names) and unwrapped(self.estimator)[1]:
            frames = pandas_frames(rows, names, known_categories(self.estimator, names))
            return (frame.to_numpy() for frame in frames), names
        return [as_matrix(rows, names)], names

    def _named_columns(self, rows: Dataset, wanted: Sequence[str]) -> tuple[Iterable[pd.DataFrame], list[str]]:
        dropped, (classifier, steps) = dropped_columns(self.estimator), unwrapped(self.estimator)
        read = [given for given in wanted if given not in dropped]
        names = {given: require_column(rows.columns, given, "that the model reads") for given in read}

        def outer(name: object) -> str:
            """Behind a pipeline's steps, a column that was passed through has their names before its own."""
            return str(name) if name in names else find_column(read, [str(name).rpartition("__")[2]]) or str(name)

        inner = list(map(outer, getattr(classifier, "feature_names_in_", ()))) if steps else wanted
        texts = [given for given, name in names.items() if rows.columns[name].dtype == object]
        of_trees = {
            given: values for given, values in tree_categories(classifier, inner, texts).items() if given in names
        }
        learnt = {outer(name): values for name, values in known_categories(self.estimator, wanted).items()} | of_trees
        known = {names[given]: values for given, values in learnt.items() if given in names}

        def as_fitted(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
            frame = frame.set_axis(read, axis=1)
            if steps or not of_trees:  # a step may be what makes the categories
                yield frame
            if of_trees:
                yield frame.assign(**{given: as_categories(frame[given], values) for given, values in of_trees.items()})

        frames = pandas_frames(rows, list(names.values()), known)
        return chain.from_iterable(map(as_fitted, frames)), list(names.values())


def _unchanged(data: Any) -> Any:
    return data


def _only_predicts(given: Any) -> bool:
    """Whether it is a function or the like, which does not say what its numbers mean."""
    is_estimator = hasattr(given, "classes_") or hasattr(given, "get_params") or type(given).__name__ == "Booster"
    return not is_estimator and Predictor.of(given) is not None


def _require_regressor(estimator: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    kind = type(estimator).__name__
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(
            f"This {kind} is not fitted. Call its fit first, or give a model such as fit:forest."
        ) from None
    if (count := count_outputs(estimator)) > 1:
        raise InputError(f"This {kind} gives {count:,} numbers for each row. {SEVERAL_OUTPUTS}")


def _require_classifier(estimator: Any) -> None:
    kind = type(estimator).__name__
    if hasattr(estimator, "classes_") and not any(map(np.ndim, estimator.classes_)):
        return
    if hasattr(estimator, "classes_"):
        raise InputError(f"This {kind} gives several outputs to a row. {MULTI_LABEL}")
    if kind == "Booster":
        raise InputError(
            "A bare Booster does not say what it predicts. "
            "Give an LGBMClassifier, an XGBClassifier, an LGBMRegressor or an XGBRegressor."
        )
    raise InputError(
        f"This {kind} is no fitted classifier or regressor. Give a torch module, or a scikit-learn estimator after "
        "calling its fit."
        + " If it returns an amount for each row, give --task regression."
        * _only_predicts(estimator)
    )


def estimator_layers(estimator: Any) -> list[Layer]:
    last = unwrapped(estimator)[0]
    hidden = [
        Layer(f"hidden{depth}", "hidden layer", w.shape[1], True)
        for depth, w in enumerate(getattr(last, "coefs_", [])[:-1], 1)
    ]
    return [Layer(INPUT_LAYER, "preprocessed input", getattr(last, "n_features_in_", None), True), *hidden]
