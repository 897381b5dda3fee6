"""Which of an ONNX graph's inner tensors are its layers."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from alice_viz.data.layers import DEPTHS, PENULTIMATE

_WEIGHTED = ("Conv", "Gemm", "MatMul", "LSTM", "GRU", "RNN", "Einsum")
_ESTIMATORS = (
    *("LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier", "TreeEnsemble"),
    *("LinearRegressor", "SVMRegressor", "TreeEnsembleRegressor"),
)
_RESHAPING = ("Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")


@dataclass(frozen=True)
class Tap:
    """A tensor that weights read. After a convolution its features come first, and otherwise last."""

    tensor: str
    reader: str
    default: bool

    @property
    def channels_last(self) -> bool:
        return self.reader != "Conv"


def taps(graph: Any) -> dict[str, Tap]:
    """In the graph's order. The last is the penultimate layer, and a few that are spread through it are defaults."""
    given = {value.name for value in graph_inputs(graph)}
    varying, readers, uses = set(given), {}, Counter(name for node in graph.node for name in node.input)
    for node in graph.node:
        read = [name for name in node.input if name in varying]
        has_weights = any(name and name not in varying for name in node.input[1:2])
        if read and (node.op_type in _ESTIMATORS or (node.op_type in _WEIGHTED and has_weights)):
            readers[read[0]] = node.op_type
        varying.update(node.output if read and node.op_type != "Shape" else ())
    if not readers:
        return {}
    *inner, last = readers
    inner = [name for name in inner if name not in given]
    # What several steps read runs along the network's trunk, and not inside one of its blocks.
    trunk = [name for name in inner if uses[name] > 1]
    ends = trunk if len(trunk) >= len(DEPTHS) else inner
    defaults = {ends[round(depth * len(ends))] for depth in DEPTHS} if len(ends) > len(DEPTHS) else set(ends)
    found = {name: Tap(name, readers[name], name in defaults) for name in inner}
    return found | {PENULTIMATE: Tap(last, readers[last], default=True)}


def graph_inputs(graph: Any) -> list[Any]:
    """Old files list their weights among the inputs."""
    weights = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in weights]


def last_step(graph: Any, output: str) -> str:
    """The operator that computes an output, whatever reshapes it afterwards."""
    makers = {name: node for node in graph.node for name in node.output}
    while output in makers and makers[output].op_type in _RESHAPING:
        output = makers[output].input[0]
    return makers[output].op_type if output in makers else ""


def is_regressor(proto: Any) -> bool:
    """By its last operator, or by the name that skl2onnx gives a regressor's only output."""
    outputs = [output.name for output in proto.graph.output]
    is_converted = proto.producer_name == "skl2onnx" and outputs == ["variable"]
    return is_converted or any(last_step(proto.graph, name).endswith("Regressor") for name in outputs)


def class_labels(graph: Any) -> list[Any] | None:
    """The classes of a model that was converted from scikit-learn or its kin."""
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_") and (labels := [*attribute.strings, *attribute.ints]):
                return labels
    return None
