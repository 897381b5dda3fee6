"""Compiled and exported networks, made to run like any other."""

from operator import itemgetter
from typing import Any

import torch
from torch import nn

from alice_viz.exceptions import InputError
from alice_viz.models.torch_batches import Call, class_scores

_TRAINING_FLAGS = ("train", "training")


def plain_module(model: Any) -> nn.Module:
    """The module that was compiled, whose layers can be read, or an exported one that takes any number of rows."""
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if isinstance(model, torch.fx.GraphModule) and type(model).__mro__[1].__module__.startswith("torch.export"):
        return Exported(model)
    return getattr(model, "_orig_mod", model)


class Exported(nn.Module):
    """An export has no evaluation mode to be put into, and often takes only its example's number of rows."""

    def __init__(self, graph: torch.fx.GraphModule) -> None:
        super().__init__()
        if any(map(_is_training, graph.graph.nodes)):
            raise InputError(
                "The model was exported in training mode, so its answers depend on chance or on their batch. "
                "Call its eval() and export it again."
            )
        self.graph = graph
        example = next(node.meta.get("val") for node in graph.graph.nodes if node.op == "placeholder")
        self._rows = example.shape[0] if isinstance(getattr(example, "shape", [None])[0], int) else None

    def train(self, mode: bool = True) -> "Exported":
        return self

    def forward(self, *args: torch.Tensor, **kwargs: torch.Tensor) -> torch.Tensor:
        call = Call(args, kwargs)
        assert call.first is not None
        n_rows = len(call.first)
        size, parts = self._rows or max(n_rows, 2), []
        for start in range(0, n_rows, size):
            rows = torch.arange(start, start + size).clamp(max=n_rows - 1)
            part = call.mapped(itemgetter(rows))
            result = self.graph(*part.args, **part.kwargs)
            parts.append(class_scores(result))
        return torch.cat(parts)[:n_rows]  # type: ignore[arg-type]


def _is_training(node: torch.fx.Node) -> bool:
    """Whether a step is a dropout or a batch normalisation that is switched on."""
    arguments = getattr(getattr(node.target, "_schema", None), "arguments", ())
    given = dict(zip((argument.name for argument in arguments), node.args, strict=False)) | dict(node.kwargs)
    return any(given.get(flag) is True for flag in _TRAINING_FLAGS) and bool(given.get("p", given.get("dropout")) != 0)


def graph_ends_in_sigmoid(model: nn.Module) -> bool:
    """For a scripted or exported model, whose steps cannot be watched."""
    if isinstance(model, torch.jit.ScriptModule):
        graph = model.inlined_graph  # its nodes live only as long as it does
        return "sigmoid" in next(graph.outputs()).node().kind()
    return isinstance(model, Exported) and "sigmoid" in str(list(model.graph.graph.nodes)[-1].all_input_nodes[0].target)
