"""Where images come from when they are asked for. A source can be sent to a cluster's worker."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from alice_viz.data.thumbnails import as_bytes
from alice_viz.execution.blocks import gathered


class ImageSource(ABC):
    @abstractmethod
    def image(self, position: int) -> Image.Image:
        """Upright, and 8 bits deep."""

    @abstractmethod
    def part(self, positions: np.ndarray) -> "ImageSource":
        """Only these images, numbered from 0. No file is opened for that."""

    @property
    def array(self) -> np.ndarray | None:
        """The images as they came, where that was as one array and it is at hand."""
        return None

    def at_hand(self) -> "ImageSource":
        """With its ``array``, if the images came as one."""
        return self


@dataclass(frozen=True)
class InArray(ImageSource):
    """``levels`` are from `black_and_white`, unless the values are bytes."""

    values: np.ndarray
    levels: np.ndarray | None = None

    def image(self, position: int) -> Image.Image:
        one = self.values[position : position + 1]
        return Image.fromarray((one if self.levels is None else as_bytes(one, self.levels))[0])

    def part(self, positions: np.ndarray) -> "InArray":
        return InArray(gathered(self.values, positions), self.levels)

    @property
    def array(self) -> np.ndarray:
        return self.values


@dataclass(frozen=True)
class Mirrored(ImageSource):
    source: ImageSource

    def image(self, position: int) -> Image.Image:
        return ImageOps.mirror(self.source.image(position))

    def part(self, positions: np.ndarray) -> "Mirrored":
        return Mirrored(self.source.part(positions))

    def at_hand(self) -> "Mirrored":
        return Mirrored(self.source.at_hand())

    @property
    def array(self) -> np.ndarray | None:
        return None if self.source.array is None else self.source.array[:, :, ::-1]
