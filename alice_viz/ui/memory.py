"""Results that all viewers share, within a fixed amount of memory. Nobody may change one."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import cachetools
import numpy as np

from alice_viz.store.record import Record

T = TypeVar("T")

MOST_BYTES, MOST_ENTRIES = 384 * 2**20, 192


def bounded_cache(most_bytes: int) -> Callable[[str, Callable[[], Any]], Any]:
    """A function that computes once for a key, however many ask at a time. What was used longest ago goes first."""

    def size(value: Any) -> int:
        """No entry counts as nothing, and one that is too large is kept until the next comes."""
        return min(max(_weight(value, set()), most_bytes // MOST_ENTRIES), most_bytes)

    @cachetools.cached(cachetools.LRUCache(most_bytes, size), lambda key, compute: key, condition=threading.Condition())
    def result(key: str, compute: Callable[[], Any]) -> Any:
        return compute()

    return result


_result = bounded_cache(MOST_BYTES)


def shared_result(key: str, compute: Callable[[], T]) -> T:
    return _result(key, compute)


def _weight(value: Any, seen: set[int]) -> int:
    """Roughly the bytes that keeping the value costs. A run's own arrays, which are read-only, cost nothing more."""
    if id(value) in seen or isinstance(value, Record | int | float):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes if value.flags.writeable else 0
    if isinstance(value, str):
        return len(value)
    if hasattr(value, "memory_usage"):
        return int(np.sum(value.memory_usage()))
    if isinstance(value, list | tuple):
        return 32 * len(value) + sum(_weight(item, seen) for item in value)
    parts = value if isinstance(value, dict) else {} if callable(value) else getattr(value, "__dict__", {})
    return sum(_weight(item, seen) for item in list(parts.values()))
