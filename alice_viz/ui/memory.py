"""Results that all viewers share, within a fixed amount of memory. Nobody may change one."""

import threading
from collections import UserDict
from collections.abc import Callable
from typing import Any, TypeVar

import cachetools
import numpy as np

from alice_viz.store.record import Record

T = TypeVar("T")

MOST_BYTES, MOST_ENTRIES = 320 * 2**20, 1024


class _Results(UserDict[str, Any]):
    """What was used longest ago goes first, and one that is too large is kept until the next comes.

    Results share arrays, which count once. One that has been used is weighed again, as it may have computed more.
    """

    def __init__(self, most_bytes: int) -> None:
        super().__init__()
        self._most_bytes = most_bytes
        self._parts: dict[str, dict[int, int]] = {}

    def __getitem__(self, key: str) -> Any:
        self._parts.pop(key, None)
        self.data[key] = self.data.pop(key)
        return self.data[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.data[key] = value
        held: dict[int, int] = {}
        total, full = 0, False
        for position, (name, result) in enumerate(list(self.data.items())[::-1]):
            if not full:
                parts = self._parts[name] = self._parts.get(name) or _parts_of(result)
                total += sum(size for part, size in parts.items() if part not in held)
                held |= parts
                full = position > 0 and (total > self._most_bytes or position >= MOST_ENTRIES)
            if full:
                del self.data[name]
                self._parts.pop(name, None)


def bounded_cache(most_bytes: int) -> Callable[[str, Callable[[], Any]], Any]:
    """A function that computes once for a key, however many ask at a time."""

    @cachetools.cached(_Results(most_bytes), lambda key, compute: key, condition=threading.Condition())
    def result(key: str, compute: Callable[[], Any]) -> Any:
        return compute()

    return result


_result = bounded_cache(MOST_BYTES)


def shared_result(key: str, compute: Callable[[], T]) -> T:
    return _result(key, compute)


def _parts_of(result: Any) -> dict[int, int]:
    """Roughly the bytes that keeping a result costs: by id those of each array, and under its own id the rest.

    A run's own arrays, which are read-only, cost nothing more.
    """
    parts, rest, seen, waiting = {}, 0, set(), [result]
    while waiting:
        value = waiting.pop()
        if id(value) in seen or isinstance(value, Record | int | float):
            continue
        seen.add(id(value))
        if isinstance(value, np.ndarray):
            whole = value.base if isinstance(value.base, np.ndarray) else value  # a view keeps all of it
            parts[id(whole)] = whole.nbytes if whole.flags.writeable else 0
        elif isinstance(value, str):
            rest += len(value)
        elif hasattr(value, "memory_usage"):
            rest += int(np.sum(value.memory_usage()))
        elif isinstance(value, list | tuple):
            rest += 32 * len(value)
            if not (isinstance(value, list) and value and isinstance(value[0], int | float)):
                waiting += value
        elif not callable(value):
            waiting += list((value if isinstance(value, dict) else getattr(value, "__dict__", {})).values())
    return {id(result): rest} | parts
