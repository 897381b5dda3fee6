"""Results that all viewers share, within a fixed amount of memory. Nobody may change one."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from alice_viz.runs.record import Record

T = TypeVar("T")

MOST_BYTES, MOST_ENTRIES = 384 * 2**20, 192

_entries: OrderedDict[str, tuple[Any, int]] = OrderedDict()
_computing: dict[str, threading.Lock] = {}
_lock = threading.Lock()


def remembered(key: str, compute: Callable[[], T]) -> T:
    """Compute once for a key, however many ask at the same time. What was used longest ago goes first."""
    with _lock:
        turn = _computing.setdefault(key, threading.Lock())
    try:
        with turn:
            with _lock:
                if key in _entries:
                    _entries.move_to_end(key)
                    return _entries[key][0]
            value = compute()
            with _lock:
                _entries[key] = (value, _weight(value, set()))
                total = sum(size for _, size in _entries.values())
                while len(_entries) > 1 and (total > MOST_BYTES or len(_entries) > MOST_ENTRIES):
                    total -= _entries.popitem(last=False)[1][1]
            return value
    finally:
        with _lock:
            _computing.pop(key, None)


def _weight(value: Any, seen: set[int]) -> int:
    """Roughly the bytes that keeping the value costs. A run's own arrays, which are read-only, cost nothing more."""
    if id(value) in seen or isinstance(value, Record | int | float):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes * value.flags.writeable
    if isinstance(value, str):
        return len(value)
    if hasattr(value, "memory_usage"):
        return int(np.sum(value.memory_usage()))
    if isinstance(value, list | tuple):
        return 32 * len(value) + sum(_weight(item, seen) for item in value)
    parts = value if isinstance(value, dict) else {} if callable(value) else getattr(value, "__dict__", {})
    return sum(_weight(item, seen) for item in list(parts.values()))
