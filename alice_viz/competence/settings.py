"""The choices that turn stored factors into scores and decisions."""

import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from alice_viz.bounds import checked_number
from alice_viz.competence.errors import (
    BINARY_ERRORS,
    Error,
    checked_error,
    default_delta,
    default_k,
    is_named,
)
from alice_viz.competence.methods import DEFAULT_METHOD, default_first, layer_choices
from alice_viz.competence.regression.errors import ABSOLUTE, checked_regression_error, usual_delta
from alice_viz.data.groups import GroupThresholds
from alice_viz.data.layers import ALL_LAYERS, layer_index
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.text import listed

SETTINGS = ("method", "layer", "error", "delta", "k", "epsilon")
CUSTOM = "custom"
"""What a cost matrix or a user's function is called."""
DEFAULT_EPSILON = 0.9
DEFAULT_CONFIDENCE = 0.9

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Settings:
    """Competent means an error strictly below ``delta``; trusted means a score strictly above ``epsilon``.

    With ``groups``, each has a threshold of its own, and ``epsilon`` is the lowest.
    """

    method: str
    layer: str
    error: Error
    delta: float
    k: int
    epsilon: float
    groups: GroupThresholds | None = None

    def __repr__(self) -> str:
        """Whole, as results are cached by it. NumPy would leave out the middle of a large cost matrix."""
        return repr((self.method, self.layer, _error_key(self.error), self.delta, self.k, self.epsilon, self.groups))

    @property
    def binary(self) -> bool:
        """Whether the error is only 0 or 1, so that δ does nothing."""
        return is_named(self.error, *BINARY_ERRORS)

    @property
    def error_name(self) -> str:
        return self.error if isinstance(self.error, str) else CUSTOM

    def scoring(self) -> tuple[Any, ...]:
        """Equal exactly when two settings give the same scores and the same competent rows."""
        delta = math.ceil(min(self.delta, 2)) if self.binary else self.delta
        return self.method, self.layer, _error_key(self.error), delta, self.k if is_named(self.error, "top-k") else None

    def decides_like(self, other: "Settings") -> bool:
        """Whether both trust the same rows, and count the same as failed."""
        return (self.scoring(), self.epsilon, self.groups) == (other.scoring(), other.epsilon, other.groups)

    def keywords(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    def as_json(self) -> dict[str, Any]:
        return self.keywords() | {"error": self.error_name}


def resolve(
    layers: Sequence[str],
    n_classes: int,
    methods: Collection[str],
    saved: Settings | None = None,
    *,
    tuning: Split | None = None,
    method: str | None = None,
    layer: str | None = None,
    error: Any = None,
    delta: float | None = None,
    k: int | None = None,
    epsilon: float | None = None,
) -> Settings:
    """Check what is given, and fill the rest in from a saved operating point or else the defaults.

    ``methods`` are those that were fitted. ``tuning`` is given for a regression, whose default δ follows their errors.
    """
    if method is None:
        method = saved.method if saved and saved.method in methods else DEFAULT_METHOD
    if method not in methods:
        raise InputError(f"There is no method called {method!r}. Choose one of: {listed(default_first(methods))}.")
    choices = layer_choices(layers, method)
    if layer is None:
        layer = saved.layer if saved and saved.method == method and saved.layer in choices else choices[-1]
    if layer == ALL_LAYERS and layer not in choices:
        raise InputError(f"The method {method!r} scores one layer at a time. Choose one of: {listed(choices, 20)}.")
    layer_index(choices, layer)
    if saved and (error is None or is_named(error, saved.error_name)):
        error = saved.error
    if tuning is None:
        error = checked_error("zero-one" if error is None else error, n_classes)
    else:
        error, k = checked_regression_error(ABSOLUTE if error is None else error), None
    if saved and _error_key(error) == _error_key(saved.error):
        delta, usual_k = saved.delta if delta is None else delta, saved.k
    elif tuning is None:
        delta, usual_k = default_delta(error, n_classes) if delta is None else delta, default_k(n_classes)
    else:
        delta, usual_k = usual_delta(error, tuning) if delta is None else delta, 1
    groups = saved.groups if saved and epsilon is None else None
    if epsilon is None:
        epsilon = saved.epsilon if saved else DEFAULT_EPSILON
    epsilon = checked_number("The trust threshold (epsilon)", epsilon, 0, 1)
    if saved and 0 < epsilon < 1 and shown_epsilon(epsilon) == shown_epsilon(saved.epsilon):
        epsilon = saved.epsilon
    return Settings(
        method=method,
        layer=layer,
        error=error,
        delta=checked_number("The error tolerance (delta)", delta, 0, math.inf),
        k=usual_k if k is None else _checked_k(k, n_classes),
        epsilon=epsilon,
        groups=groups,
    )


def shown_epsilon(epsilon: float) -> str:
    """As pages and messages give it, and assets/sliders.js too. Typing that counts as the saved threshold itself."""
    return f"{epsilon:.{12 if epsilon > 1 - 1e-6 else 7 if epsilon > 0.999 else 4}g}"


def _error_key(error: Error) -> Any:
    return error if isinstance(error, str) or callable(error) else digest(error)


def warn_of_idle_options(settings: Settings, *, delta: float | None, k: int | None) -> None:
    """Say so where a given option changes nothing."""
    if delta is not None and settings.binary and 0 < settings.delta <= 1:
        logger.warning("delta has no effect: %s error is only ever 0 or 1.", settings.error)
    if k is not None and not is_named(settings.error, "top-k"):
        logger.warning("k has no effect: it belongs to top-k error, and this is %s error.", settings.error_name)


def _checked_k(k: Any, n_classes: int) -> int:
    if k not in range(1, n_classes + 1):
        raise InputError(f"k is {k}, and the model has {n_classes} classes. Give a whole number from 1 to {n_classes}.")
    return int(k)
