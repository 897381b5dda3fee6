"""Torch networks, fed with images, texts or a table's rows in batches."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader

from alice_viz.data.checking import as_array
from alice_viz.data.dataset import Dataset
from alice_viz.data.spelling import is_prose
from alice_viz.data.tasks import CLASSIFICATION, REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.io.unsupported import DETECTION, MULTI_LABEL, SEVERAL_OUTPUTS
from alice_viz.models.base import Layer, Model, ModelOptions, Outputs, first_line
from alice_viz.models.input_columns import as_matrix, unnamed_columns
from alice_viz.models.pandas_frames import first_that_works, pandas_frames, under_their_headers, written_texts
from alice_viz.models.torch_batches import first_tensor, require_order
from alice_viz.models.torch_pass import torch_digest, torch_pass, trace_layers
from alice_viz.text import listed

ImageStep = Callable[[Image.Image], torch.Tensor]
_FUNCTIONS_OWN = "the function's own"
_BATCH_CELLS = 32 * 3 * 224 * 224

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Network(Model):
    """``prepare`` turns one Pillow image, or a batch of texts or of a table's rows, into the network's input."""

    module: nn.Module
    prepare: Callable[[Any], Any] | None = None
    images_only: bool = False
    options: ModelOptions = field(default_factory=ModelOptions)

    @property
    def _for_its_task(self) -> ModelOptions:
        return replace(self.options, task=self.task)

    def digest(self) -> str:
        return torch_digest(self.module)

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        size = self.options.batch_size
        if rows.native is not None:
            apart = rows.labels is not None
            if apart:
                require_order(rows.native)
            return torch_pass(
                self.module, rows.native, layers, self._for_its_task, labels_apart=apart, mirrored=rows.mirrored
            )
        if rows.images or self.images_only:
            if rows.images and rows.images.ranges and self.preprocessing == _FUNCTIONS_OWN:
                logger.warning("The images have more than 8 bits, and reach the function's preprocessing with 8.")
            size = int(np.clip(_BATCH_CELLS // self._image(rows, 0).numel(), 1, size))
            return self.forward(in_batches(range(len(rows)), size), lambda batch: self._images(rows, batch), layers)
        names = self._columns(rows)
        batches = in_batches(range(len(rows)), size)
        outputs = self.forward(batches, lambda batch: self._table(rows.take(np.array(batch)), names), layers)
        return replace(outputs, inputs=names)

    def forward(
        self, batches: list[list[int]], collate: Callable[[list[int]], Any], layers: Sequence[str] | None
    ) -> Outputs:
        """The rows come out in the batches' order."""
        data: Any = range(sum(map(len, batches)))
        loader = DataLoader(
            data, batch_sampler=batches, collate_fn=lambda batch: [collate(batch)], generator=torch.Generator()
        )
        return torch_pass(self.module, loader, layers, self._for_its_task, thumbnails=False)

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
            return torch.tensor(np.atleast_3d(images.array[images.positions[row]]).copy()).permute(2, 0, 1)
        return self._prepared(images.image(row))

    def _prepared(self, image: Image.Image) -> torch.Tensor:
        first = self._first_weighted()
        if isinstance(first, nn.Conv2d):
            image = image.convert("L" if first.in_channels == 1 else "RGB")
        return _tensor(self._called(image)) if self.prepare else as_tensor(image)

    def _columns(self, rows: Dataset) -> tuple[str, ...]:
        """A first linear layer tells whether the network also reads what was guessed to be an id."""
        if not rows.offered:
            raise InputError("No column is left for the model to read. Give columns besides the label.")
        first = self._first_weighted()
        if self.prepare is None and isinstance(first, nn.Linear):
            with suppress(InputError):
                return unnamed_columns(rows, first.in_features)
        is_text = self._is_one_text(rows, rows.inputs) and is_prose(rows.columns[rows.inputs[0]])
        return rows.inputs if is_text else rows.offered

    def _is_one_text(self, rows: Dataset, names: Sequence[str]) -> bool:
        return self.prepare is not None and len(names) == 1 and rows.columns[names[0]].dtype == object

    def _table(self, rows: Dataset, names: Sequence[str]) -> Any:
        if self.prepare is None:
            return torch.tensor(as_matrix(rows, names))
        if self._is_one_text(rows, names):
            return self._network_input(written_texts(rows, names[0]))
        return first_that_works(
            under_their_headers(rows, pandas_frames(rows, names, {})), self._network_input, first_tensor
        )

    def _network_input(self, given: Any) -> Any:
        prepared = self._called(given)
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


def network_of(name: str, module: Any, options: ModelOptions, prepare: Callable[[Any], Any] | None) -> Network:
    """A user's own module, with their preprocessing or else that of the options."""
    if type(module).__module__.startswith("torchvision.models.detection") or is_detector(type(module).__name__):
        raise InputError(f"It is a {type(module).__name__}. {DETECTION}")
    task = declared_task(getattr(module, "config", None))
    module = module.module() if isinstance(module, torch.export.ExportedProgram) else module
    if prepare:
        options.warn_of_idle()
        return Network(name, module, prepare, options=options, preprocessing=_FUNCTIONS_OWN, task=task)
    options.warn_of_idle("image_size", "mean", "std")
    words = "images are scaled to 0-1, and columns are read as they are"
    if options.image_size or options.mean or options.std:
        prepare, words = plain_preprocessing(options)
    return Network(name, module, prepare, options=options, preprocessing=words, task=task)


def is_detector(architecture: str) -> bool:
    return "ObjectDetection" in architecture


def declared_task(config: Any) -> str | None:
    """That of a transformers model, if it tells. A single sigmoid is a choice of one of two classes."""
    problem = getattr(config, "problem_type", None)
    if problem in ("regression", "multi_label_classification") and config.num_labels > 1:
        why = SEVERAL_OUTPUTS if problem == "regression" else MULTI_LABEL
        raise InputError(f"Its problem_type is {problem}, with {config.num_labels:,} outputs. {why}")
    return None if problem is None else REGRESSION if problem == "regression" else CLASSIFICATION


def in_batches(rows: Sequence[int], size: int) -> list[list[int]]:
    return [list(rows[start : start + size]) for start in range(0, len(rows), size)]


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
