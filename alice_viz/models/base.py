"""What a model and its adapter are to the rest of the product. `adapters.py` lists the adapters."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data.dataset import Dataset, Images
from alice_viz.exceptions import InputError, how_to_install

RECIPE = 2
"""The version of how models are read. A run keeps its own, so that new rows get the layers that it was fitted on.

Recipe 1 does not look inside wrapped estimators, averages a decoder's tokens, and leaves `transform_input` off.
"""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelOptions:
    """The options that go with `--model`. Those on images are stored in the run and used again, as is the recipe.

    ``task`` is None where it is left to the model.
    """

    weights: Path | None = None
    image_size: int | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    allow_pickle: bool = False
    device: str | None = None
    batch_size: int = 128
    recipe: int = RECIPE
    task: str | None = None

    def __post_init__(self) -> None:
        if self.image_size is not None and not 1 <= self.image_size <= 4096:
            raise InputError(f"--image-size is {self.image_size}. Give a number of pixels from 1 to 4,096.")
        for name, values, least in (("mean", self.mean, -math.inf), ("std", self.std, 0)):
            if values and (len(values) not in (1, 3) or not all(least < value < math.inf for value in values)):
                raise InputError(
                    f"--{name} is {' '.join(map(str, values))}. Give one or three numbers, on a scale of 0 to 1."
                )

    def warn_of_idle(self, *used: str) -> None:
        for name in ("weights", "image_size", "mean", "std", "allow_pickle"):
            if getattr(self, name) and name not in used:
                logger.warning("--%s has no effect with this model.", name.replace("_", "-"))


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What a model gives for n rows: ``probabilities``, ``logits`` or ``values``, and an n × d array for each layer.

    Attributes
    ----------
    values : a regressor's output.
    predictions : n column numbers, where the decision may not be the likeliest class.
    inputs : the columns of a table that it has read.
    answers, top_probability, threshold : as in a Split.
    labels, images, label_classes : what native input has yielded besides. Integer labels are positions in the last.
    """

    layers: dict[str, np.ndarray]
    probabilities: np.ndarray | None = None
    logits: np.ndarray | None = None
    values: np.ndarray | None = None
    predictions: np.ndarray | None = None
    inputs: Sequence[str] = ()
    answers: np.ndarray | None = None
    top_probability: np.ndarray | None = None
    threshold: float | None = None
    labels: np.ndarray | None = None
    images: np.ndarray | None = None
    label_classes: Sequence[Any] | None = None

    @property
    def scores(self) -> np.ndarray:
        """n × K, or n × 1 for a regressor or a binary model that gives one column."""
        given = np.asarray(next(each for each in (self.values, self.logits, self.probabilities) if each is not None))
        return given.reshape(len(given), -1)

    @property
    def n_classes(self) -> int:
        return max(2, self.scores.shape[1])


@dataclass(frozen=True)
class Layer:
    """A layer that can be chosen. ``width`` is None where no example could be run."""

    name: str
    kind: str
    width: int | None
    default: bool


@dataclass(eq=False)
class Model(ABC):
    """``classes`` is None where the model only numbers its outputs. ``files`` are stored in the run.

    ``origin`` is a `--model` text and options that load it from any working folder. ``native`` marks a Python
    caller's own object, which gets their data as it is. ``task`` is None where a network could have either.
    """

    name: str
    classes: tuple[str, ...] | None = field(default=None, kw_only=True)
    preprocessing: str = field(default="", kw_only=True)
    files: dict[str, bytes] = field(default_factory=dict, kw_only=True)
    origin: tuple[str, ModelOptions] | None = field(default=None, kw_only=True)
    native: bool = field(default=False, kw_only=True)
    task: str | None = field(default=None, kw_only=True)

    @abstractmethod
    def digest(self) -> str:
        """Equal exactly when two models have learnt the same."""

    @abstractmethod
    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        """Its outputs and the named layers, or its default ones. No row's result may depend on another row."""

    @abstractmethod
    def layers(self) -> list[Layer]:
        """What `--layers` can name."""

    def images_of(self, rows: Dataset) -> Images:
        if rows.images is None:
            raise InputError(
                f"{self.name} reads images, and there are none here. "
                "Give a folder or zip of images, or a column of paths."
            )
        return rows.images


@dataclass(frozen=True)
class Adapter:
    """``accepts`` gets a `--model` text or a Python object, and must import nothing heavy.

    ``form`` says in help and messages what it accepts as text, if anything.
    """

    name: str
    form: str | None
    accepts: Callable[[Any], bool]
    load: Callable[[Any, ModelOptions], Model]


def are_probabilities(output: np.ndarray, *, raw: bool, sigmoid: bool) -> bool:
    """Whether a network ends in a softmax or a single sigmoid. The keywords say what its last step is known to be."""
    rows = output.reshape(len(output), -1)
    if raw or not (rows.min() >= 0 and rows.max() <= 1):
        return False
    if rows.shape[1] == 1 or (not sigmoid and np.allclose(rows.sum(axis=1, dtype=np.float64), 1, atol=1e-2)):
        return True
    if sigmoid:
        raise InputError(
            "The model ends in a sigmoid for each class. "
            "Multi-label models are not supported. If each input has one class, return the scores from before it."
        )
    return False


def missing_extra(package: str, extra: str) -> InputError:
    return InputError(f"It needs {package}. {how_to_install(extra)}")


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit inside a message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300].rstrip(".: ")
