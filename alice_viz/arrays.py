"""Arrays in bounded chunks, by digest, and as flat named collections."""

import dataclasses
import hashlib
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np

from alice_viz import scratch
from alice_viz.workers import in_threads

T = TypeVar("T")

CHUNK_CELLS = 2**22
"""The most cells that a kernel's temporary array holds: 32 MB of float64."""


class Memo(Protocol):
    """Calls ``fit(*arguments)``, or returns what an earlier call with equal arguments gave."""

    def __call__(self, fit: Callable[..., T], *arguments: Any) -> T: ...


def no_memo(fit: Callable[..., T], *arguments: Any) -> T:
    """The Memo that remembers nothing."""
    return fit(*arguments)


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Consecutive slices of rows, each with at most CHUNK_CELLS cells at this width."""
    return _slices(n_rows, max(1, CHUNK_CELLS // max(1, width)))


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Smaller slices, for work on each row by itself: few enough cells to stay in a core's cache, where the width
    allows, and enough rows for a matrix product to run at full speed."""
    return _slices(n_rows, max(256, CHUNK_CELLS // 16 // max(1, width)))


def _slices(n_rows: int, step: int) -> Iterator[slice]:
    for start in range(0, n_rows, step):
        scratch.release_pages()
        yield slice(start, min(start + step, n_rows))


def rowwise(work: Callable[[slice], np.ndarray], n_rows: int, width: int) -> np.ndarray:
    """``work(slice(0, n_rows))``, put together from blocks on all cores. ``width`` is that of its widest temporary."""
    return assembled(in_threads(work, blocks(n_rows, width) if n_rows else [slice(0, 0)]), n_rows)


def assembled(parts: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """Consecutive parts as one array, which lies on disk if it is large."""
    whole, start = None, 0
    for part in parts:
        if whole is None:
            whole = part if len(part) == n_rows else scratch.empty((n_rows, *part.shape[1:]), part.dtype)
        if whole is not part:
            whole[start : start + len(part)] = part
        start += len(part)
    assert whole is not None
    return whole


def gathered(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``values[rows]`` for positions, in bounded memory."""
    if len(rows) * values[:1].nbytes <= scratch.IN_MEMORY_BYTES:
        return values[rows]
    return assembled((values[rows[part]] for part in chunks(len(rows), values[:1].size)), len(rows))


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The start of ``argsort(values, kind="stable")``, without sorting the rest."""
    if count >= len(values):
        return np.argsort(values, kind="stable")
    # Partitioning is slow among many equal values, so every hundredth value gives a bound first.
    some = values[:: 100 if len(values) > 100 * (count + 1) else 1]
    edge = np.partition(some, count)[count]
    below = np.flatnonzero(values < edge)
    below = below[np.argsort(values[below], kind="stable")[:count]]
    return np.r_[below, np.flatnonzero(values == edge)[: count - len(below)]]


def digest(*parts: Any) -> str:
    """SHA-256 over every byte, shape and type of arrays, dataclasses, containers and plain values."""
    state = hashlib.sha256()

    def add(part: Any) -> None:
        if isinstance(part, np.ndarray):
            state.update(f"array{part.dtype.str}{part.shape}".encode())
            rows = np.atleast_1d(part)
            for chunk in chunks(len(rows), rows[:1].size):
                state.update(rows[chunk].tobytes())
        elif isinstance(part, bytes):
            state.update(f"bytes{len(part)}".encode())
            state.update(part)
        elif dataclasses.is_dataclass(part):
            add(pack(part))
        elif isinstance(part, Mapping):
            add(list(part.items()))
        elif isinstance(part, list | tuple):
            state.update(f"list{len(part)}".encode())
            for item in part:
                add(item)
        else:
            state.update(f"{type(part).__name__}{len(repr(part))}:{part!r}".encode())

    add(parts)
    return state.hexdigest()


def pack(value: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Flatten nested dataclasses, tuples and dictionaries into arrays with dotted names.

    Field names and dictionary keys thereby become part of the stored run's format.
    """
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, tuple):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        parts = (pack(item, f"{prefix}{key}.") for key, item in value.items())
        return {name: array for part in parts for name, array in part.items()}
    return {} if value is None else {prefix.removesuffix(".") or "value": np.asarray(value)}


def unpack(kind: Any, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    """Undo `pack`, guided by the type ``kind``. Raises KeyError when an array is missing."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        present = any(f"{name}.".startswith(prefix) for name in arrays)
        return unpack(inner[0], arrays, prefix) if present else None
    if origin in (tuple, dict):
        keys = dict.fromkeys(name[len(prefix) :].split(".")[0] for name in arrays if name.startswith(prefix))
        if origin is dict:
            return {key: unpack(inner[1], arrays, f"{prefix}{key}.") for key in keys}
        return tuple(unpack(inner[0], arrays, f"{prefix}{index}.") for index in range(len(keys)))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        names = [field.name for field in dataclasses.fields(kind)]
        return kind(**{name: unpack(hints[name], arrays, f"{prefix}{name}.") for name in names})
    array = arrays[prefix.removesuffix(".") or "value"]
    return array if kind is np.ndarray else kind(array.item())
