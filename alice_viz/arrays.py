"""Arrays in bounded chunks, by digest, and as flat named collections."""

import dataclasses
import hashlib
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np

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
    step = max(1, CHUNK_CELLS // max(1, width))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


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
