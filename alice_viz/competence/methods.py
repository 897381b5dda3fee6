"""The registry of methods. One that is listed here is fitted, stored, and offered by every command and page."""

from collections.abc import Iterable

from alice_viz.competence.calibrated.method import CALIBRATED
from alice_viz.competence.paper import PAPER
from alice_viz.data.layers import ALL_LAYERS

METHODS = {method.name: method for method in (PAPER, CALIBRATED)}
"""In the order of fitting, which is part of a run's fingerprint."""
DEFAULT_METHOD = CALIBRATED.name


def default_first(methods: Iterable[str]) -> list[str]:
    """The order in which methods are shown."""
    return sorted(methods, key=lambda name: name != DEFAULT_METHOD)


def layer_choices(layers: Iterable[str], method: str) -> list[str]:
    """What the setting ``layer`` can be, by position. The last is the method's default."""
    return [*layers, ALL_LAYERS] if METHODS[method].joins_layers else list(layers)
