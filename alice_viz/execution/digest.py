"""Content as a digest. Stored runs hold some, so equal content must give the same digest in every release."""

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from alice_viz.execution.blocks import chunks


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
            add([getattr(part, field.name) for field in dataclasses.fields(part)])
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
