"""Estimators from files: skops, which runs no code, and pickles, which do."""

import io
import sys
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.models.base import first_line
from alice_viz.text import listed

ENDINGS = (".skops", ".joblib", ".pkl", ".pickle")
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


def read_estimator(path: Path, *, allow_pickle: bool) -> Any:
    if not path.is_file():
        raise InputError("There is no such file. Check its path.")
    return read_skops(path.read_bytes()) if path.suffix.lower() == ".skops" else _read_pickle(path, allow_pickle)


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


def _read_pickle(path: Path, allowed: bool) -> Any:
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
