"""Torch networks, fed with images, texts or a table's rows in batches."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader

from alice_viz.data.checking import as_array
from alice_viz.data.dataset import Dataset
from alice_viz.exceptions import InputError
from alice_viz.models.base import Layer, Model, ModelOptions, Outputs, first_line
from alice_viz.models.encoding import as_numbers, as_texts
from alice_viz.models.torch_pass import torch_digest, torch_pass, trace_layers
from alice_viz.text import listed

ImageStep = Callable[[Image.Image], torch.Tensor]
_BATCH_CELLS = 32 * 3 * 224 * 224


@dataclass(eq=False)
class Network(Model):
    """``prepare`` turns one Pillow image, or a batch of texts or of a table's rows, into the network's input."""

    module: nn.Module
    prepare: Callable[[Any], Any] | None = None
    images_only: bool = False
    options: ModelOptions = field(default_factory=ModelOptions)

    def digest(self) -> str:
        return torch_digest(self.module)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        device, size = self.options.device, self.options.batch_size
        if rows.native is not None:
            return torch_pass(self.module, rows.native, layers, device=device, batch_size=size)
        if rows.images or self.images_only:
            size = int(np.clip(_BATCH_CELLS // self._image(rows, 0).numel(), 1, size))
            return self.forward(range(len(rows)), lambda batch: self._images(rows, batch), size, layers)
        outputs = self.forward(range(len(rows)), lambda batch: self._table(rows.take(np.array(batch))), size, layers)
        return replace(outputs, inputs=rows.inputs)

    def forward(
        self, order: Any, collate: Callable[[list[int]], Any], size: int, layers: Sequence[str] | None
    ) -> Outputs:
        loader = DataLoader(
            order, batch_size=size, collate_fn=lambda batch: [collate(batch)], generator=torch.Generator()
        )
        return torch_pass(self.module, loader, layers, device=self.options.device, thumbnails=False)

    def layers(self) -> list[Layer]:
        for example in self.examples():
            try:
                return [Layer(*found) for found in trace_layers(self.module, example())]
            except InputError:
                continue
        return [Layer(name, type(module).__name__, None, False) for name, module in self.module.named_modules() if name]

    def examples(self) -> Iterable[Callable[[], Any]]:
        """Blank inputs to try the network on, where no data is given."""
        first = self._first_weighted()
        if isinstance(first, nn.Linear):
            yield lambda: torch.zeros(2, first.in_features)
        for side in (32, 28, 64, 224):
            yield lambda side=side: torch.stack([self._prepared(Image.new("RGB", (side, side)))] * 2)  # type: ignore[misc]

    def _first_weighted(self) -> nn.Module | None:
        return next((module for module in self.module.modules() if isinstance(module, nn.Conv2d | nn.Linear)), None)

    def _images(self, rows: Dataset, batch: list[int]) -> torch.Tensor:
        images = [self._image(rows, row) for row in batch]
        if len(shapes := {" × ".join(map(str, image.shape)) for image in images}) > 1:
            raise InputError(
                f"The images differ in size or colour ({listed(sorted(shapes), 3)}). "
                "Give --image-size, or make them alike in the model's preprocessing."
            )
        return torch.stack(images)

    def _image(self, rows: Dataset, row: int) -> torch.Tensor:
        images = self.images_of(rows)
        if self.prepare is None and images.array is not None and images.array.dtype.kind == "f":
            # Floats in an array file are the model's input as they stand.
            return torch.tensor(np.atleast_3d(images.array[images.positions[row]])).permute(2, 0, 1)
        return self._prepared(images.image(row))

    def _prepared(self, image: Image.Image) -> torch.Tensor:
        first = self._first_weighted()
        if isinstance(first, nn.Conv2d):
            image = image.convert("L" if first.in_channels == 1 else "RGB")
        return _tensor(self._called(image)) if self.prepare else as_tensor(image)

    def _table(self, rows: Dataset) -> Any:
        if not rows.inputs:
            raise InputError("No column is left for the model to read. Give columns besides the label.")
        if self.prepare is None:
            return torch.tensor(np.column_stack([as_numbers(name, rows.columns[name]) for name in rows.inputs]))
        only = rows.columns[rows.inputs[0]] if len(rows.inputs) == 1 else None
        prepared = self._called(
            as_texts(only) if only is not None and only.dtype == object else rows.model_frame(rows.inputs)
        )
        return dict(prepared) if hasattr(prepared, "keys") and not hasattr(prepared, "columns") else _tensor(prepared)

    def _called(self, given: Any) -> Any:
        assert self.prepare is not None
        try:
            return self.prepare(given)
        except Exception as error:  # the user's own code
            raise InputError(
                f"The model's preprocessing failed on a {type(given).__name__} ({first_line(error)}). "
                "It is given one Pillow "
                "image, a list of texts, or a data frame of rows, and should return a tensor."
            ) from error


def network_of(name: str, module: nn.Module, options: ModelOptions, prepare: Callable[[Any], Any] | None) -> Network:
    """A user's own module, with their preprocessing or else that of the options."""
    if prepare:
        options.warn_of_idle()
        return Network(name, module, prepare, options=options, preprocessing="the function's own")
    options.warn_of_idle("image_size", "mean", "std")
    words = "images are scaled to 0-1, and columns are read as they are"
    if options.image_size or options.mean or options.std:
        prepare, words = plain_preprocessing(options)
    return Network(name, module, prepare, options=options, preprocessing=words)


def _tensor(prepared: Any) -> torch.Tensor:
    if isinstance(prepared, torch.Tensor):
        return prepared
    values = as_array("the input", prepared)
    if isinstance(prepared, Image.Image) or values.dtype.kind not in "biuf":
        raise InputError(
            f"The model's preprocessing returned a {type(prepared).__name__}. Make it return a tensor of numbers."
        )
    return torch.tensor(values)


def as_tensor(image: Image.Image) -> torch.Tensor:
    """Channels × height × width, from 0 to 1."""
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1) / 255


def plain_preprocessing(
    options: ModelOptions, mean: Sequence[float] = (0,), std: Sequence[float] = (1,)
) -> tuple[ImageStep, str]:
    """Resize to the user's size, if any, and normalise by the user's or else the given mean and deviation."""
    mean, std, size = options.mean or mean, options.std or std, options.image_size
    shift, scale = (torch.tensor(values, dtype=torch.float32)[:, None, None] for values in (mean, std))

    def prepare(image: Image.Image) -> torch.Tensor:
        return (as_tensor(image.resize((size, size), Image.Resampling.BILINEAR) if size else image) - shift) / scale

    return prepare, (f"resize to {size} × {size}; " if size else "") + normalisation(mean, std)


def normalisation(mean: Sequence[float], std: Sequence[float]) -> str:
    return "scale to 0-1, less mean {}, over deviation {}".format(
        *(" ".join(f"{v:.4g}" for v in values) for values in (mean, std))
    )
