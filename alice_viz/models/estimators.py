"""scikit-learn classifiers and their kin, from a file or a function."""

import io
import sys
import threading
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data import limits
from alice_viz.data.columns import require_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names
from alice_viz.exceptions import InputError
from alice_viz.models.base import Layer, Model, first_line
from alice_viz.models.encoding import as_numbers, as_texts, is_prose
from alice_viz.models.estimator_pass import INPUT_LAYER, final_estimator, sklearn_arrays
from alice_viz.pipeline.extraction import model_digest
from alice_viz.text import listed

_METRICS = ("accuracy_score", "balanced_accuracy_score", "f1_score", "log_loss", "precision_score", "recall_score")
_SPLITTERS = ("GroupKFold", "KFold", "RepeatedStratifiedKFold", "ShuffleSplit", "StratifiedKFold", "TimeSeriesSplit")
TRUSTED_TYPES = (
    "collections.OrderedDict",
    "collections.defaultdict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
    "numpy.number",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    *(f"sklearn.metrics._classification.{name}" for name in _METRICS),
    "sklearn.metrics._ranking.average_precision_score",
    "sklearn.metrics._ranking.roc_auc_score",
    *(f"sklearn.model_selection._split.{name}" for name in _SPLITTERS),
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRFClassifier",
)
"""What a skops file may hold beyond skops's own list. Whole packages are not trusted: they import `subprocess`."""

_IMPORTING = threading.Lock()


@dataclass(eq=False)
class Estimator(Model):
    """``prepare`` is the user's own preprocessing, if any."""

    estimator: Any
    prepare: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.estimator, "classes_"):
            raise InputError(
                f"It holds a {type(self.estimator).__name__}, which is no fitted classifier. "
                "Save one after calling its fit."
            )
        self.classes = class_names(self.estimator.classes_, len(self.estimator.classes_))

    def digest(self) -> str:
        return model_digest(self.estimator)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> dict[str, Any]:
        data, inputs = self._input(rows)
        try:
            data = self.prepare(data) if self.prepare else data
        except Exception as error:  # the user's own code
            raise InputError(
                f"The model's preprocessing failed ({type(error).__name__}: {first_line(error)}). It is given a data "
                "frame of rows, or the images as arrays, and should return what the estimator reads."
            ) from error
        return numbered(sklearn_arrays(self.estimator, data, layers=layers)) | {"inputs": inputs}

    def layers(self) -> list[Layer]:
        return estimator_layers(self.estimator)

    def _input(self, rows: Dataset) -> tuple[Any, Sequence[str]]:
        """The rows in the form that the estimator was fitted on: pixels, named columns, texts or bare numbers."""
        if rows.pictures:
            images = [np.asarray(rows.pictures.image(row)) for row in range(len(rows))]
            if len({image.shape for image in images}) > 1 and not self.prepare:
                raise InputError(
                    "The images differ in size or colour, and this model reads their pixels as they are. "
                    "Make them alike."
                )
            stacked = rows.pictures.array[rows.pictures.positions] if rows.pictures.array is not None else images
            return stacked if self.prepare else np.reshape(stacked, (len(rows), -1)), ()
        if self.prepare:
            return rows.frame(rows.inputs), rows.inputs
        wanted = [str(name) for name in getattr(self.estimator, "feature_names_in_", ())]
        if wanted and wanted[0] != "Column_0":  # LightGBM makes such names up
            names = [require_column(rows.columns, name, "that the model reads") for name in wanted]
            frame = rows.frame(names)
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
            return rows.frame(rows.inputs).to_numpy(), rows.inputs
        return np.column_stack([as_numbers(name, rows.columns[name]) for name in rows.inputs]), rows.inputs


def _matches_categories(estimator: Any) -> bool:
    """LightGBM and XGBoost take text only as categories. Before 3.1, XGBoost went by their codes, not their names."""
    if getattr(estimator, "enable_categorical", False):
        return hasattr(estimator.get_booster(), "get_categories")
    return bool(getattr(getattr(estimator, "booster_", None), "pandas_categorical", None))


def numbered(arrays: dict[str, Any]) -> dict[str, Any]:
    """An estimator's arrays with its predictions as column numbers, so that its classes can be given other names."""
    classes = np.asarray(arrays.pop("classes"))
    return arrays | {"predictions": (np.asarray(arrays["predictions"]).reshape(-1, 1) == classes).argmax(axis=1)}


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


@contextmanager
def _without_torch() -> Iterator[None]:
    """On import, skops walks all of scikit-learn's packages, and two of those import torch and Dask if they can."""
    with _IMPORTING:
        names = [f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask")]
        barred: dict[str, Any] = {name: None for name in names if not {name, "skops.io"} & sys.modules.keys()}
        sys.modules.update(barred)
        try:
            yield
        finally:
            for name in barred:
                del sys.modules[name]


def read_skops(content: bytes) -> Any:
    """An estimator from skops's format, which runs no code of the file's."""
    with _without_torch():
        import skops.io

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            limits.unpacked_at_most(archive, limits.UNPACKED_BYTES, "Give a smaller model.")
        needed = skops.io.get_untrusted_types(data=content)
        if unknown := [
            name
            for name in needed
            if name not in TRUSTED_TYPES
            and not name.startswith(("sklearn._loss.loss.", "sklearn._loss.link.", "sklearn._loss._loss."))
        ]:
            raise InputError(
                f"It holds {listed(unknown)}, which could run code. "
                "If you trust it, load it in a function and give FILE.py:FUNCTION."
            )
        return skops.io.loads(content, trusted=needed)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"It needs the package {error.name}. Install that beside alice-viz.") from None
    except Exception as error:  # skops raises many kinds
        raise InputError(
            f"It cannot be read as a skops file ({first_line(error)}). Save it again with skops.io.dump."
        ) from None


def read_pickle(path: Path, *, allowed: bool) -> Any:
    if not allowed:
        raise InputError(
            "It is a pickle, and loading one runs whatever code it holds. If you trust it, add --allow-pickle; "
            "or save it with skops."
        )
    import joblib

    try:
        return joblib.load(path)
    except Exception as error:  # a pickle can raise anything
        raise InputError(
            f"It cannot be unpickled ({first_line(error)}). Use the library versions that wrote it."
        ) from None
