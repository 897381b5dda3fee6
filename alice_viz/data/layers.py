"""The names of layers."""

from collections.abc import Sequence

from alice_viz.exceptions import InputError
from alice_viz.text import listed

INPUT_LAYER = "input"
OUTPUT_LAYER = "outputs"
"""The name under which clipped log-probabilities stand in for a model without layers."""
PENULTIMATE = "penultimate"
"""The input of a network's last weighted module."""
DEPTHS = (0.07, 1 / 3, 2 / 3, 5 / 6)
"""How far through a network the default layers lie, besides the penultimate one."""
ALL_LAYERS = "all"
"""The name that stands for all layers together."""


def layer_index(names: Sequence[str], name: str) -> int:
    """The position of a layer, or an error that lists the choices."""
    if name not in names:
        raise InputError(f"There is no layer called {name!r}. Choose one of: {listed(names, 20)}.")
    return list(names).index(name)
