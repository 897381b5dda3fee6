"""`fit:NAME`: the models that are trained here and stored in the run."""

import logging
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.data.label_scale import fit_label_scale
from alice_viz.data.tasks import CLASSIFICATION, REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.models.base import Layer, Model, Outputs
from alice_viz.models.description import description_file, read_description
from alice_viz.models.encoding import Encoding, encode, learn_encoding
from alice_viz.models.estimator_files import read_skops
from alice_viz.models.estimator_pass import estimator_pass, regressor_pass
from alice_viz.models.estimators import estimator_layers
from alice_viz.models.label_units import LabelUnits, described
from alice_viz.models.own_outputs import OwnOutputs, OwnValues
from alice_viz.models.pixels import image_shape, pixels
from alice_viz.text import listed

BAYESIAN = ("bayes", "bayes-temperatures")
FITS = {
    "logistic": "Logistic regression",
    "forest": "Random forest",
    "boosting": "Gradient boosting",
    "svm": "Support vector machine",
    "mlp": "Multilayer perceptron",
    "cnn": "Small convolutional network",
    "bayes": "Bayesian softmax",
    "bayes-temperatures": "Bayesian softmax with temperatures",
}
LINEAR = "linear"
REGRESSION_FITS = {LINEAR: "Linear regression"} | {
    kind: title for kind, title in FITS.items() if kind not in ("logistic", *BAYESIAN)
}
ESTIMATOR_FILE, DRAWS_FILE = "model.skops", "draws.safetensors"
_PIXEL_SIDE = 28
_SVM_ROWS = 20_000

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Trained(Model):
    """An estimator over encoded columns, or over the pixels of images of ``shape`` (width, height, mode).

    A regressor has ``units``.
    """

    estimator: Any
    encoding: Encoding
    shape: tuple[int, int, str] | None = None
    units: LabelUnits | None = None

    def digest(self) -> str:
        return digest(self.files)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        data, inputs = self.encoded(rows)
        if self.units:
            return replace(self.units.restored(regressor_pass(self.estimator, data, layers)), inputs=inputs)
        return replace(estimator_pass(self.estimator, data, layers), inputs=inputs)

    def layers(self) -> list[Layer]:
        return estimator_layers(self.estimator)

    def encoded(self, rows: Dataset) -> tuple[np.ndarray, Sequence[str]]:
        if self.shape is None:
            data, names = encode(self.encoding, rows)
            return data.astype(np.float64), names
        return pixels(self.images_of(rows), self.shape).reshape(len(rows), -1) / 255, ()


def fit_kind(spec: Any) -> str | None:
    """ "forest" for "fit:forest", and None for a model that is already trained."""
    if not isinstance(spec, str) or not spec.startswith("fit:"):
        return None
    if spec[4:] not in (kinds := FITS | REGRESSION_FITS):
        raise InputError(f"{spec} is nothing that can be trained. Choose one of: {_specs(kinds)}.")
    return spec[4:]


def fits_for(task: str | None) -> dict[str, str]:
    """The kinds of model for a task, with their titles."""
    return REGRESSION_FITS if task == REGRESSION else FITS


def require_fit(kind: str, task: str) -> None:
    if kind in fits_for(task):
        return
    if kind == LINEAR:
        raise InputError("fit:linear is a regressor, and the task is classification. Give fit:logistic.")
    remedy = "Give fit:linear" if kind == "logistic" else f"Choose one of: {_specs(REGRESSION_FITS)}"
    raise InputError(f"fit:{kind} is a classifier, and the task is regression. {remedy}.")


def _specs(kinds: Iterable[str]) -> str:
    return listed((f"fit:{kind}" for kind in kinds), 12)


def train_model(kind: str, train: Dataset, targets: np.ndarray, classes: tuple[str, ...], seed: int) -> Model:
    """``targets`` are positions in ``classes``, and every class has a row."""
    return _train(kind, train, targets, classes, None, seed)


def train_regressor(kind: str, train: Dataset, labels: np.ndarray, seed: int) -> Model:
    """Every row has a label. They are learnt standardised, so their unit does not change the model."""
    scale = fit_label_scale(labels)
    return _train(kind, train, scale.standardised(labels), None, LabelUnits(scale.centre, scale.spread), seed)


def _train(
    kind: str, train: Dataset, targets: np.ndarray, classes: tuple[str, ...] | None, units: LabelUnits | None, seed: int
) -> Model:
    if kind == "cnn":
        from alice_viz.models.small_cnn import train_cnn

        return train_cnn(train, targets, classes, seed, units)
    from sklearn.exceptions import ConvergenceWarning

    shape = image_shape(train.images, _PIXEL_SIDE) if train.images else None
    encoding = [] if shape else learn_encoding(train)
    if not shape and not encoding:
        raise InputError(
            f"{train.source}: No column is left for the model to learn from. Give columns besides the label."
        )
    task = REGRESSION if units else CLASSIFICATION
    estimator = new_estimator(kind, seed, len(train), task)
    model = Trained(f"fit:{kind}", estimator, encoding, shape, units, classes=classes, task=task)
    data, rows = model.encoded(train)[0], np.arange(len(train))
    if kind == "svm" and len(rows) > _SVM_ROWS:
        logger.warning("The SVM is trained on %s of the rows, as its time grows with their square.", f"{_SVM_ROWS:,}")
        one_of_each_class = rows[:0] if units else np.unique(targets, return_index=True)[1]
        rows = np.union1d(np.random.default_rng(seed).permutation(rows)[:_SVM_ROWS], one_of_each_class)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.estimator.fit(data[rows], targets[rows])
    model.preprocessing = (
        f"pixels at {shape[0]} × {shape[1]}"
        if shape
        else "numbers filled in and standardised, categories one-hot, texts as words"
    )
    model.files = description_file(encoding=encoding, shape=shape, **described(units)) | _stored(kind, model.estimator)
    return model


def _stored(kind: str, estimator: Any) -> dict[str, bytes]:
    if kind not in BAYESIAN:
        import skops.io

        return {ESTIMATOR_FILE: skops.io.dumps(estimator, compression=8)}
    from alice_viz.bayes.classifier import as_bytes

    found = (estimator.r_hat_, estimator.ess_, estimator.divergences_)
    logger.info("Largest R-hat %.3f, smallest effective sample size %.0f, divergences %d.", *found)
    return {DRAWS_FILE: as_bytes(estimator)}


def new_estimator(kind: str, seed: int, n_rows: int, task: str = CLASSIFICATION) -> Any:
    """A regressor's settings are for a standardised label."""
    if task == REGRESSION:
        return _new_regressor(kind, seed, n_rows)
    if kind in BAYESIAN:
        from alice_viz.bayes.classifier import BayesianSoftmax

        # The encoding has standardised the numbers, and a rare category should stay a plain 0 or 1.
        return BayesianSoftmax(temperatures=kind != "bayes", standardize=False, random_state=seed)
    from sklearn import ensemble, linear_model, neural_network, svm

    return {
        "logistic": linear_model.LogisticRegression(max_iter=1000),
        "forest": ensemble.RandomForestClassifier(200, min_samples_leaf=1 + n_rows // 20_000, random_state=seed),
        "boosting": ensemble.HistGradientBoostingClassifier(
            early_stopping=False, min_samples_leaf=min(20, 2 + n_rows // 50), random_state=seed
        ),
        "svm": svm.SVC(random_state=seed),
        "mlp": neural_network.MLPClassifier(
            (64, 32), alpha=0.1, max_iter=int(np.clip(600_000 / n_rows, 20, 500)), random_state=seed
        ),
    }[kind]


def _new_regressor(kind: str, seed: int, n_rows: int) -> Any:
    from sklearn import ensemble, linear_model, neural_network, svm

    return {
        LINEAR: linear_model.Ridge(),  # one-hot columns are collinear
        # A tree has a leaf for each label that it can tell apart, and the run must store them all.
        "forest": ensemble.RandomForestRegressor(
            100, min_samples_leaf=2 + n_rows // 5000, max_features=0.5, random_state=seed
        ),
        "boosting": ensemble.HistGradientBoostingRegressor(
            early_stopping=False, min_samples_leaf=min(20, 2 + n_rows // 50), random_state=seed
        ),
        "svm": svm.SVR(),
        "mlp": neural_network.MLPRegressor(
            hidden_layer_sizes=(64, 32), alpha=0.1, max_iter=int(np.clip(600_000 / n_rows, 20, 500)), random_state=seed
        ),
    }[kind]


def untrained_layers(kind: str) -> list[Layer]:
    """The layers that ``fit:KIND`` will have."""
    if kind == "cnn":
        from alice_viz.models.networks import Network
        from alice_viz.models.small_cnn import build_cnn

        return Network("fit:cnn", build_cnn(3, 2)).layers()
    task = REGRESSION if kind == LINEAR else CLASSIFICATION
    hidden = getattr(new_estimator(kind, 0, 1, task), "hidden_layer_sizes", ())
    return [
        *estimator_layers(None),
        *(Layer(f"hidden{depth}", "hidden layer", width, True) for depth, width in enumerate(hidden, 1)),
    ]


def restore(name: str, classes: tuple[str, ...], files: dict[str, bytes]) -> Model:
    """The model that a run has stored."""
    description = read_description(files)
    units = LabelUnits(**description["units"]) if "units" in description else None
    if name == "fit:cnn":
        from alice_viz.models.small_cnn import restore_cnn

        return restore_cnn(tuple(description["shape"]), None if units else classes, files, units)
    if not files.keys() & {ESTIMATOR_FILE, DRAWS_FILE}:
        if description.get("task") == REGRESSION:
            return OwnValues.of(description["encoding"])
        spellings = description["outputs"], description.get("decisions", description["outputs"])
        return OwnOutputs(name, description["encoding"], *spellings, classes=classes, files=files)
    shape = description["shape"] and tuple(description["shape"])
    if DRAWS_FILE in files:
        from alice_viz.bayes.classifier import from_bytes

        estimator = from_bytes(files[DRAWS_FILE])
    else:
        estimator = read_skops(files[ESTIMATOR_FILE])
    if units:
        return Trained(name, estimator, description["encoding"], shape, units, files=files, task=REGRESSION)
    return Trained(name, estimator, description["encoding"], shape, classes=classes, files=files)
