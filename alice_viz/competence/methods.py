"""The registry of methods. One that is listed here is fitted, stored, and offered by every command and page."""

from collections.abc import Iterable

from alice_viz.competence.baselines import BASELINES, Baseline
from alice_viz.competence.calibrated.method import CALIBRATED
from alice_viz.competence.method import Method
from alice_viz.competence.paper import PAPER
from alice_viz.competence.regression.baselines import REGRESSION_BASELINES
from alice_viz.competence.regression.calibrated import CALIBRATED_REGRESSION
from alice_viz.competence.regression.paper import PAPER_REGRESSION
from alice_viz.data.layers import ALL_LAYERS
from alice_viz.data.tasks import REGRESSION

METHODS = {method.name: method for method in (PAPER, CALIBRATED)}
"""In the order of fitting, which is part of a run's fingerprint."""
REGRESSION_METHODS = {method.name: method for method in (PAPER_REGRESSION, CALIBRATED_REGRESSION)}
"""Each has the name and the choices of layer of one of METHODS, and recipes of its own."""
DEFAULT_METHOD = CALIBRATED.name


def methods_for(task: str) -> dict[str, Method]:
    return REGRESSION_METHODS if task == REGRESSION else METHODS


def baselines_for(task: str) -> dict[str, Baseline]:
    return REGRESSION_BASELINES if task == REGRESSION else BASELINES


def default_first(methods: Iterable[str]) -> list[str]:
    """The order in which methods are shown."""
    return sorted(methods, key=lambda name: name != DEFAULT_METHOD)


def layer_choices(layers: Iterable[str], method: str) -> list[str]:
    """What the setting ``layer`` can be, by position. The last is the method's default."""
    return [*layers, ALL_LAYERS] if METHODS[method].joins_layers else list(layers)
