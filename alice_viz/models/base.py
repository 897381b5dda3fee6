"""What every form of model has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from alice_viz.data.dataset import Dataset, Images
from alice_viz.exceptions import InputError


@dataclass(frozen=True)
class ModelOptions:
    """The options that go with `--model`. Those on images are stored in the run and used again."""

    weights: Path | None = None
    image_size: int | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    allow_pickle: bool = False

    def __post_init__(self) -> None:
        if self.image_size is not None and not 1 <= self.image_size <= 4096:
            raise InputError(f"--image-size is {self.image_size}. Give a number of pixels from 1 to 4,096.")
        for name, values, least in (("mean", self.mean, -math.inf), ("std", self.std, 0)):
            if values and (len(values) not in (1, 3) or not all(least < value < math.inf for value in values)):
                raise InputError(
                    f"--{name} is {' '.join(map(str, values))}. Give one or three numbers, on a scale of 0 to 1."
                )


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

    ``origin`` is the `--model` text and the options that it was loaded by.
    """

    name: str
    classes: tuple[str, ...] | None = field(default=None, kw_only=True)
    preprocessing: str = field(default="", kw_only=True)
    files: dict[str, bytes] = field(default_factory=dict, kw_only=True)
    origin: tuple[str, ModelOptions] | None = field(default=None, kw_only=True)

    @abstractmethod
    def digest(self) -> str:
        """Equal exactly when two models have learnt the same."""

    @abstractmethod
    def run(self, rows: Dataset, layers: Sequence[str] | None) -> dict[str, Any]:
        """The arguments of `Dataset.split`, less the classes: outputs, layers, and the columns that were read."""

    @abstractmethod
    def layers(self) -> list[Layer]:
        """What `--layers` can name."""

    def pictures_of(self, rows: Dataset) -> Images:
        if rows.pictures is None:
            raise InputError(
                f"{self.name} reads images, and there are none here. "
                "Give a folder or zip of images, or a column of paths."
            )
        return rows.pictures


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit inside a message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300].rstrip(".: ")
