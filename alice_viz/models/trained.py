"""`fit:NAME`, and a table that already holds a model's outputs. Both are stored in the run."""

import json
import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from alice_viz.data.dataset import Dataset, Images
from alice_viz.data.labels import loosely, match
from alice_viz.data.layers import layer_index
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.models.base import Layer, Model
from alice_viz.models.encoding import Encoding, encode, fit_encoding
from alice_viz.models.estimator_pass import INPUT_LAYER, sklearn_arrays
from alice_viz.models.estimators import estimator_layers, numbered, read_skops
from alice_viz.text import listed

BAYESIAN = ("bayes", "bayes-temperatures")
FITS = ("logistic", "forest", "boosting", "svm", "mlp", "cnn", *BAYESIAN)
RECIPE_FILE, ESTIMATOR_FILE, DRAWS_FILE = "model.json", "model.skops", "draws.safetensors"
OWN_OUTPUTS = "the table's own outputs"
_PIXEL_SIDE = 28
_SVM_ROWS = 20_000

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Trained(Model):
    """An estimator over encoded columns, or over the pixels of images of ``shape`` (width, height, mode)."""

    estimator: Any
    encoding: Encoding
    shape: tuple[int, int, str] | None = None

    def digest(self) -> str:
        return digest(self.files)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> dict[str, Any]:
        data, inputs = self.encoded(rows)
        arrays = sklearn_arrays(self.estimator, data, layers=layers)
        return numbered(arrays) | {"inputs": inputs}

    def layers(self) -> list[Layer]:
        return estimator_layers(self.estimator)

    def encoded(self, rows: Dataset) -> tuple[np.ndarray, Sequence[str]]:
        if self.shape is None:
            data, names = encode(self.encoding, rows)
            return data.astype(np.float64), names
        return pixels(self.pictures_of(rows), self.shape).reshape(len(rows), -1) / 255, ()


@dataclass(eq=False)
class OwnOutputs(Model):
    """The ``prob_<class>`` columns are the output, and the other columns, encoded, are the only layer.

    ``outputs`` has the classes as the columns spell them.
    """

    encoding: Encoding
    outputs: Sequence[str]

    def digest(self) -> str:
        return digest(self.files)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> dict[str, Any]:
        given = {loosely(name): values for name, values in rows.outputs.items()}
        columns = [given.get(loosely(name)) for name in self.outputs]
        if len(columns) == 2 and len(given) == 1 and any(values is not None for values in columns):
            columns = [1 - next(iter(given.values())) if values is None else values for values in columns]
        elif any(values is None for values in columns) or len(given) != len(columns):
            raise InputError(
                f"Its outputs ({listed(f'prob_{name}' for name in rows.outputs) or 'none'}) are not one for each of "
                f"the classes {listed(self.outputs)}. Give a prob_<class> column for each."
            )
        for name in layers or ():
            layer_index([layer.name for layer in self.layers()], name)
        data, inputs = encode(self.encoding, rows) if self.encoding else (None, ())
        predictions = rows.predictions
        if predictions is not None and (codes := match(predictions, tuple(self.outputs))[0]).min() >= 0:
            predictions = codes
        outputs = {"probabilities": np.column_stack(columns), "predictions": predictions}  # type: ignore[arg-type]
        return outputs | {"layers": {} if data is None else {INPUT_LAYER: data}, "inputs": inputs}

    def layers(self) -> list[Layer]:
        return [Layer(INPUT_LAYER, "preprocessed input", None, True)] if self.encoding else []


def pixels(pictures: Images, shape: tuple[int, int, str]) -> np.ndarray:
    """n × height × width [× 3] bytes."""
    images = (pictures.image(row).convert(shape[2]) for row in range(len(pictures.positions)))
    return np.stack([np.asarray(image.resize(shape[:2], Image.Resampling.BILINEAR)) for image in images])


def image_shape(pictures: Images, longest: int) -> tuple[int, int, str]:
    height, width = pictures.thumbnails.shape[1:3]
    return min(width, longest), min(height, longest), "L" if pictures.thumbnails.ndim == 3 else "RGB"


def own_outputs(train: Dataset, other_class: str | None) -> OwnOutputs:
    """``other_class`` names the class that a binary table has no column for."""
    classes = (*([] if other_class is None else [other_class]), *train.outputs)
    encoding = _encoding(train)
    return OwnOutputs(
        OWN_OUTPUTS, encoding, classes, classes=classes, files=recipe_file(encoding=encoding, outputs=classes)
    )


def train_model(kind: str, train: Dataset, targets: np.ndarray, classes: tuple[str, ...], seed: int) -> Model:
    """``targets`` are positions in ``classes``, and every class has a row."""
    if kind == "cnn":
        from alice_viz.models.small_cnn import train_cnn

        return train_cnn(train, targets, classes, seed)
    from sklearn.exceptions import ConvergenceWarning

    shape = image_shape(train.pictures, _PIXEL_SIDE) if train.pictures else None
    encoding = [] if shape else _encoding(train)
    if not shape and not encoding:
        raise InputError(
            f"{train.source}: No column is left for the model to learn from. Give columns besides the label."
        )
    model = Trained(f"fit:{kind}", new_estimator(kind, seed, len(train)), encoding, shape, classes=classes)
    data, rows = model.encoded(train)[0], np.arange(len(train))
    if kind == "svm" and len(rows) > _SVM_ROWS:
        logger.warning("The SVM is trained on %s of the rows, as its time grows with their square.", f"{_SVM_ROWS:,}")
        rows = np.union1d(
            np.random.default_rng(seed).permutation(rows)[:_SVM_ROWS],
            np.unique(targets, return_index=True)[1],
        )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.estimator.fit(data[rows], targets[rows])
    model.preprocessing = (
        f"pixels at {shape[0]} × {shape[1]}"
        if shape
        else "numbers filled in and standardised, categories one-hot, texts as words"
    )
    model.files = recipe_file(encoding=encoding, shape=shape) | _stored(kind, model.estimator)
    return model


def _stored(kind: str, estimator: Any) -> dict[str, bytes]:
    if kind not in BAYESIAN:
        import skops.io

        return {ESTIMATOR_FILE: skops.io.dumps(estimator, compression=8)}
    from alice_viz.bayes.classifier import as_bytes

    found = (estimator.r_hat_, estimator.ess_, estimator.divergences_)
    logger.info("Largest R-hat %.3f, smallest effective sample size %.0f, divergences %d.", *found)
    return {DRAWS_FILE: as_bytes(estimator)}


def new_estimator(kind: str, seed: int, n_rows: int) -> Any:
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


def untrained_layers(kind: str) -> list[Layer]:
    """The layers that ``fit:KIND`` will have."""
    if kind == "cnn":
        from alice_viz.models.networks import Network
        from alice_viz.models.small_cnn import build_cnn

        return Network("fit:cnn", build_cnn(3, 2)).layers()
    hidden = getattr(new_estimator(kind, 0, 1), "hidden_layer_sizes", ())
    return [
        *estimator_layers(None),
        *(Layer(f"hidden{depth}", "hidden layer", width, True) for depth, width in enumerate(hidden, 1)),
    ]


def recipe_file(**recipe: Any) -> dict[str, bytes]:
    return {RECIPE_FILE: json.dumps(recipe).encode()}


def restore(name: str, classes: tuple[str, ...], files: dict[str, bytes]) -> Model:
    """The model that a run has stored."""
    recipe = json.loads(files[RECIPE_FILE])
    if name == "fit:cnn":
        from alice_viz.models.small_cnn import restore_cnn

        return restore_cnn(tuple(recipe["shape"]), classes, files)
    if not files.keys() & {ESTIMATOR_FILE, DRAWS_FILE}:
        return OwnOutputs(name, recipe["encoding"], recipe["outputs"], classes=classes, files=files)
    shape = recipe["shape"] and tuple(recipe["shape"])
    if DRAWS_FILE in files:
        from alice_viz.bayes.classifier import from_bytes

        estimator = from_bytes(files[DRAWS_FILE])
    else:
        estimator = read_skops(files[ESTIMATOR_FILE])
    return Trained(name, estimator, recipe["encoding"], shape, classes=classes, files=files)


def _encoding(train: Dataset) -> Encoding:
    encoding, useless = fit_encoding(train)
    if useless:
        logger.warning("Not used as input, being empty or different in nearly every row: %s.", listed(useless, 20))
    return encoding
