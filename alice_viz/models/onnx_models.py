"""`F.onnx`, run by onnxruntime on the CPU, with its inner tensors as layers."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from alice_viz.data.columns import find_column, require_column
from alice_viz.data.dataset import Dataset, Images
from alice_viz.data.labels import class_names, distinct_names, match
from alice_viz.data.layers import layer_index
from alice_viz.data.limits import check_model_file
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.execution.progress import tracked
from alice_viz.execution.scratch import GrowingArray
from alice_viz.io.unsupported import BOX_KEYS, DETECTION
from alice_viz.models.base import Layer, Model, ModelOptions, Outputs, are_probabilities, first_line, missing_extra
from alice_viz.models.input_columns import as_matrix, text_column, unnamed_columns
from alice_viz.models.onnx_graph import Tap, class_labels, graph_inputs, is_regressor, last_step, taps
from alice_viz.models.pandas_frames import written_texts

_TYPES = {
    "float": np.float32,
    "double": np.float64,
    "float16": np.float16,
    "int64": np.int64,
    "int32": np.int32,
    "uint8": np.uint8,
    "bool": np.bool_,
}
_IMAGES_AT_ONCE = 32

Feed = dict[str, np.ndarray]


@dataclass(eq=False)
class OnnxModel(Model):
    """``proto`` is the file's content, with its weights."""

    proto: Any
    options: ModelOptions
    _sessions: dict[tuple[str, ...], Any] = field(default_factory=dict)

    def digest(self) -> str:
        return digest(self.proto.graph.SerializeToString(deterministic=True))

    def run(self, rows: Dataset, layers: Sequence[str] | None) -> Outputs:
        known = taps(self.proto.graph)
        names = [name for name, tap in known.items() if tap.default] if layers is None else layers
        chosen = {name: known[name] for name in sorted(set(names), key=partial(layer_index, list(known)))}
        session = self._session([tap.tensor for tap in chosen.values()])
        feed, inputs = self._feeder(rows, session.get_inputs())
        fixed = next(iter(_shape(session.get_inputs()[0])), None)
        size = fixed or min(self.options.batch_size, _IMAGES_AT_ONCE if rows.images else len(rows))
        axes = _row_axes(session, feed, chosen, fixed)
        if layers is not None and (odd := [name for name in chosen if name not in axes]):
            raise InputError(f"Layer {odd[0]!r} does not give one tensor for each input. Choose other layers.")
        found: dict[tuple[str, str], GrowingArray] = defaultdict(GrowingArray)
        for start in tracked(range(0, len(rows), size), "Reading layers", "batch"):
            count = min(size, len(rows) - start)
            results = _results(session, feed(np.minimum(np.arange(start, start + (fixed or count)), len(rows) - 1)))
            for kind, values in self._own_outputs(results).items():
                found["output", kind].add(values[:count])
            for name, axis in axes.items():
                found["layer", name].add(
                    _pooled(np.moveaxis(results[chosen[name].tensor], axis, 0), chosen[name])[:count]
                )
        whole = {key: values.array() for key, values in found.items()}
        outputs = self._outputs(whole["output", "scores"], whole.get(("output", "labels")))
        return replace(outputs, layers={name: whole["layer", name] for name in axes}, inputs=inputs)

    def layers(self) -> list[Layer]:
        return [
            Layer(name, f"input of {tap.reader}", None, tap.default) for name, tap in taps(self.proto.graph).items()
        ]

    def _session(self, tensors: Sequence[str]) -> Any:
        """One that also gives these inner tensors."""
        import onnx
        import onnxruntime

        if tuple(tensors) not in self._sessions:
            proto, settings = copy.deepcopy(self.proto), onnxruntime.SessionOptions()
            given = {value.name for value in proto.graph.output}
            proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors if name not in given)
            settings.log_severity_level = 4
            try:
                session = onnxruntime.InferenceSession(proto.SerializeToString(), settings, ["CPUExecutionProvider"])
            except Exception as error:  # onnxruntime raises many kinds
                raise InputError(f"onnxruntime cannot run it ({first_line(error)}). Export it again.") from None
            self._sessions[tuple(tensors)] = session
        return self._sessions[tuple(tensors)]

    def _feeder(self, rows: Dataset, wanted: Sequence[Any]) -> tuple[Callable[[np.ndarray], Feed], Sequence[str]]:
        """A function from some rows to the model's inputs, and the columns that it reads."""
        first, shape = wanted[0], _shape(wanted[0])
        if len(wanted) == 1 and (rows.images or len(shape) == 4):
            images = self.images_of(rows)
            return lambda batch: {first.name: self._pixels(images, batch, first)}, ()
        if len(wanted) == 1 and "string" not in first.type and not find_column(rows.columns, [first.name]):
            names = unnamed_columns(rows, shape[1]) if len(shape) == 2 and shape[1] else rows.inputs
            matrix: np.ndarray = as_matrix(rows, names).astype(_dtype(first))
            return lambda batch: {first.name: matrix[batch]}, names
        if len(wanted) == 1 and not find_column(rows.columns, [first.name]):
            names = (text_column(rows),)
        else:
            names = tuple(require_column(rows.columns, value.name, "that the model reads") for value in wanted)
        columns = {value.name: _column(rows, name, value) for value, name in zip(wanted, names, strict=True)}
        return lambda batch: {name: values[batch] for name, values in columns.items()}, names

    def _pixels(self, images: Images, batch: np.ndarray, wanted: Any) -> np.ndarray:
        """Channels come first or last, as the model's shape shows. Floats in an array are its input as they stand."""
        shape, options = _shape(wanted), self.options
        channels_first = len(shape) == 4 and (shape[1] in (1, 3) or shape[3] not in (1, 3))
        if (
            images.array is not None
            and images.array.dtype.kind == "f"
            and not (options.mean or options.std or options.image_size)
        ):
            pixels = images.array[images.positions[batch]]
        else:
            channels, height, width = (
                [shape[1], *shape[2:]] if channels_first else [shape[3], *shape[1:3]] if len(shape) == 4 else [None] * 3
            )
            size = (width or options.image_size, height or options.image_size)
            pictures = [images.image(row) for row in batch]
            pictures = [image.convert("L" if channels == 1 else "RGB") if channels else image for image in pictures]
            pictures = [image.resize(size, Image.Resampling.BILINEAR) if all(size) else image for image in pictures]  # type: ignore[arg-type]
            if len({(image.size, image.mode) for image in pictures}) > 1:
                raise InputError("The images differ in size or colour. Give --image-size, or make them alike.")
            pixels = np.stack([np.atleast_3d(np.asarray(image)) for image in pictures])
            if np.dtype(_dtype(wanted)).kind == "f":
                pixels = (pixels / 255 - np.array(options.mean or 0)) / np.array(options.std or 1)
        pixels = pixels.reshape(*pixels.shape[:3], -1)
        if len(shape) != 4:
            return pixels.reshape(len(pixels), *(pixels.shape[1:3] if len(shape) == 3 else [-1])).astype(_dtype(wanted))
        return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2) if channels_first else pixels, _dtype(wanted))

    def _own_outputs(self, results: dict[str, Any]) -> dict[str, np.ndarray]:
        """The ``scores`` and, from a converted estimator, the ``labels``. It may give a dictionary a row."""
        found: dict[str, np.ndarray] = {}
        for output in sorted(self.proto.graph.output, key=lambda output: not re.search("logit|prob", output.name)):
            values = results[output.name]
            values = (
                np.array([[row[key] for key in self._keys(row)] for row in values])
                if isinstance(values, list)
                else values
            )
            if values.dtype.kind == "f":
                found.setdefault(
                    "scores",
                    values.reshape(values.shape[:2]) if values[0].size == max(values.shape[1:], default=1) else values,
                )
            elif values.size == len(values):
                found.setdefault("labels", values.ravel())
        if "scores" not in found:
            raise InputError("The model gives no real numbers. Export it with its probabilities, logits or amounts.")
        return found

    def _keys(self, row: dict[Any, float]) -> list[Any]:
        return [
            label.decode() if isinstance(label, bytes) else label for label in class_labels(self.proto.graph) or row
        ]

    def _outputs(self, scores: np.ndarray, labels: np.ndarray | None) -> Outputs:
        if self.task == REGRESSION:
            return Outputs(values=scores, layers={})
        graph = self.proto.graph
        steps = {last_step(graph, output.name) for output in graph.output}
        is_softmax = are_probabilities(
            scores, raw=steps <= {"Gemm", "MatMul", "Add", "Conv"}, sigmoid=steps == {"Sigmoid"}
        )
        predictions = (
            None if labels is None else match(labels, self.classes or class_names(None, max(2, scores[0].size)))[0]
        )
        if not is_softmax and predictions is not None and "SVMClassifier" in {node.op_type for node in graph.node}:
            # For two classes, that operator puts the second class's margin first.
            scores = (
                scores[:, :1] if scores.shape[1:] == (2,) and (scores.argmax(axis=1) != predictions).all() else scores
            )
        return Outputs(
            probabilities=scores if is_softmax else None,
            logits=None if is_softmax else scores,
            predictions=None if predictions is None or predictions.min() < 0 else predictions,
            layers={},
        )


def load_onnx(spec: str, options: ModelOptions) -> OnnxModel:
    try:
        import onnx
        import onnxruntime  # noqa: F401
    except ImportError:
        raise missing_extra("onnx and onnxruntime", "onnx") from None
    if not Path(spec).is_file():
        raise InputError("There is no such file. Check its path.")
    check_model_file(Path(spec))
    try:
        proto = onnx.load(spec)
    except Exception as error:  # onnx and protobuf raise many kinds
        raise InputError(
            f"It cannot be read as ONNX ({first_line(error)}). Export it again, and keep any .data file beside it."
        ) from None
    inputs = [value.name for value in graph_inputs(proto.graph)]
    if not inputs or not proto.graph.output:
        raise InputError("It holds no model with an input and an output. Export it again.")
    if "input_ids" in inputs:
        raise InputError(
            "It reads tokens, and holds no tokenizer. Give the model that it was exported from as hf:FOLDER."
        )
    if any(output.name.lower().removeprefix("detection_") in BOX_KEYS for output in proto.graph.output):
        raise InputError(f"It gives boxes. {DETECTION}")
    named, task = class_labels(proto.graph), REGRESSION if is_regressor(proto) else None
    words = "columns are read as they are; images are scaled to 0-1" + "".join(
        f", {step} {' '.join(map(str, values))}"
        for step, values in (("less mean", options.mean), ("over deviation", options.std))
        if values
    )
    return OnnxModel(
        spec, proto, options, classes=distinct_names(named) if named else None, preprocessing=words, task=task
    )


def _shape(value: Any) -> list[int | None]:
    return [size if isinstance(size, int) and size > 0 else None for size in value.shape]


def _dtype(value: Any) -> type:
    kind = value.type.removeprefix("tensor(").removesuffix(")")
    if kind not in _TYPES:
        raise InputError(
            f"Its input {value.name!r} is a {value.type}, which is not supported. Export it with tensors of numbers."
        )
    return _TYPES[kind]


def _column(rows: Dataset, name: str, wanted: Any) -> np.ndarray:
    if "string" in wanted.type:
        values = np.array(written_texts(rows, name), dtype=object)
    else:
        values = as_matrix(rows, [name])
        if np.dtype(_dtype(wanted)).kind != "f" and np.isnan(values).any():
            raise InputError(f"Column {name!r} has gaps, where the model reads whole numbers. Fill them in.")
        values = values.astype(_dtype(wanted))
    return values.reshape(len(rows), -1) if len(wanted.shape) > 1 else values.ravel()


def _results(session: Any, feed: Feed) -> dict[str, Any]:
    try:
        return dict(zip((output.name for output in session.get_outputs()), session.run(None, feed), strict=True))
    except Exception as error:  # onnxruntime raises many kinds
        raise InputError(
            f"The model failed on a batch of shape {next(iter(feed.values())).shape} ({first_line(error)}). "
            "Give the data with the preprocessing that the model was trained with."
        ) from None


def _row_axes(
    session: Any, feed: Callable[[np.ndarray], Feed], chosen: dict[str, Tap], fixed: int | None
) -> dict[str, int]:
    """For each layer that has one, the axis whose length follows the number of rows."""
    sizes = (fixed,) if fixed else (2, 3)
    tried = [(size, _results(session, feed(np.zeros(size, dtype=int)))) for size in sizes]
    return {
        name: axis
        for name, tap in chosen.items()
        for axis in (1, 0)
        if all(
            found[tap.tensor].ndim > max(1, 2 * axis) and found[tap.tensor].shape[axis] == size for size, found in tried
        )
    }


def _pooled(values: np.ndarray, tap: Tap) -> np.ndarray:
    positions = range(1, values.ndim - 1) if tap.channels_last else range(2, values.ndim)
    return np.nan_to_num(values.mean(axis=tuple(positions), dtype=np.float32), posinf=0, neginf=0)
