"""A user's number, checked against its bounds."""

import math
from typing import Any

from alice_viz.exceptions import InputError


def checked_number(name: str, value: Any, low: float, high: float, *, ends: bool = True) -> float:
    """The value as a finite float between the bounds, which count as inside where ``ends`` says so."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if math.isfinite(number) and (low <= number <= high if ends else low < number < high):
        return number
    wanted = f"of at least {low:g}" if math.isinf(high) else f"from {low:g} to {high:g}"
    raise InputError(f"{name} is {value}. Give a number {wanted if ends else f'above {low:g} and below {high:g}'}.")
