"""scikit-learn classifiers and their kin, as objects, from a file or from a function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alice_viz.data.columns import require_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names
from alice_viz.exceptions import InputError
from alice_viz.models.base import Layer, Model, Outputs, first_line
from alice_viz.models.encoding import as_numbers, as_texts, is_prose
from alice_viz.models.estimator_digest import estimator_digest
from alice_viz.models.estimator_pass import INPUT_LAYER, estimator_pass, final_estimator
from alice_viz.text import listed


@dataclass(eq=False)
class Estimator(Model):
    """``prepare`` is the user's own preprocessing, if any."""

    estimator: Any
    prepare: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.estimator, "classes_"):
            raise InputError(
                f"This {type(self.estimator).__name__} is no fitted classifier. Give a torch module, or a "
                "scikit-learn classifier after calling its fit."
            )
        self.classes = class_names(self.estimator.classes_, len(self.estimator.classes_))

    def digest(self) -> str:
        return estimator_digest(self.estimator)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        if rows.native is not None:
            return estimator_pass(self.estimator, rows.native, layers)
        data, inputs = self._input(rows)
        try:
            data = self.prepare(data) if self.prepare else data
        except Exception as error:  # the user's own code
            raise InputError(
                f"The model's preprocessing failed ({type(error).__name__}: {first_line(error)}). It is given a data "
                "frame of rows, or the images as arrays, and should return what the estimator reads."
            ) from error
        return replace(estimator_pass(self.estimator, data, layers), inputs=inputs)

    def layers(self) -> list[Layer]:
        return estimator_layers(self.estimator)

    def _input(self, rows: Dataset) -> tuple[Any, Sequence[str]]:
        """The rows in the form that the estimator was fitted on: pixels, named columns, texts or bare numbers."""
        if rows.images:
            images = [np.asarray(rows.images.image(row)) for row in range(len(rows))]
            if len({image.shape for image in images}) > 1 and not self.prepare:
                raise InputError(
                    "The images differ in size or colour, and this model reads their pixels as they are. "
                    "Make them alike."
                )
            stacked = rows.images.array[rows.images.positions] if rows.images.array is not None else images
            return stacked if self.prepare else np.reshape(stacked, (len(rows), -1)), ()
        if self.prepare:
            return rows.model_frame(rows.inputs), rows.inputs
        wanted = [str(name) for name in getattr(self.estimator, "feature_names_in_", ())]
        if wanted and wanted[0] != "Column_0":  # LightGBM makes such names up
            names = [require_column(rows.columns, name, "that the model reads") for name in wanted]
            frame = rows.model_frame(names)
            if _matches_categories(self.estimator):
                frame = frame.astype({name: "category" for name in names if rows.columns[name].dtype == object})
            return frame.set_axis(wanted, axis=1), names
        if not hasattr(self.estimator, "n_features_in_"):
            name = text_column(rows)
            return as_texts(rows.columns[name]), [name]
        if len(rows.inputs) != self.estimator.n_features_in_:
            raise InputError(
                f"The model reads {self.estimator.n_features_in_} columns and does not name them, and there are "
                f"{len(rows.inputs)} ({listed(rows.inputs)}). "
                "Name them in order with --input, or leave some out with --ignore."
            )
        if hasattr(self.estimator, "steps") and any(rows.columns[name].dtype == object for name in rows.inputs):
            return rows.model_frame(rows.inputs).to_numpy(), rows.inputs
        return np.column_stack([as_numbers(name, rows.columns[name]) for name in rows.inputs]), rows.inputs


def _matches_categories(estimator: Any) -> bool:
    """LightGBM and XGBoost take text only as categories. Before 3.1, XGBoost went by their codes, not their names."""
    if getattr(estimator, "enable_categorical", False):
        return hasattr(estimator.get_booster(), "get_categories")
    return bool(getattr(getattr(estimator, "booster_", None), "pandas_categorical", None))


def estimator_layers(estimator: Any) -> list[Layer]:
    last = final_estimator(estimator)
    hidden = [
        Layer(f"hidden{depth}", "hidden layer", w.shape[1], True)
        for depth, w in enumerate(getattr(last, "coefs_", [])[:-1], 1)
    ]
    return [Layer(INPUT_LAYER, "preprocessed input", getattr(last, "n_features_in_", None), True), *hidden]


def text_column(rows: Dataset) -> str:
    """The column that a text model reads."""
    texts = [name for name in rows.inputs if rows.columns[name].dtype == object]
    prose = [name for name in texts if is_prose(rows.columns[name])]
    for candidates in (
        list(rows.inputs),
        [name for name in texts if name.lower() in ("text", "sentence")],
        prose,
        texts,
    ):
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(
        "The model reads one column of text, and it is not clear which. Name it with --input: "
        f"{listed(rows.inputs) or 'there is none'}."
    )
