"""A regressor that is no scikit-learn estimator: a plain function of the rows, or any object with a `predict`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Predictor:
    """It stands where an estimator would."""

    function: Callable[[Any], Any]

    @staticmethod
    def of(given: Any) -> "Predictor | None":
        function = getattr(given, "predict", given)
        return Predictor(function) if callable(function) and not isinstance(given, type) else None

    def predict(self, data: Any) -> Any:
        return self.function(data)

    def __getstate__(self) -> dict[str, Any]:
        """What its digest covers: a function's names and constants, and the values that it has closed over."""
        if not inspect.isfunction(self.function):
            owner = getattr(self.function, "__self__", self.function)
            return {"kind": type(owner).__name__, "state": getattr(owner, "__dict__", None)}
        code, closed = self.function.__code__, inspect.getclosurevars(self.function).nonlocals
        constants = [value for value in code.co_consts if isinstance(value, int | float | str)]
        return {"names": sorted(code.co_names), "constants": sorted(map(str, constants)), "closed": dict(closed)}
