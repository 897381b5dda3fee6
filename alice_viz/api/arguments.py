"""The short forms that an argument may take, in Python and on the command line alike."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.io.reading import is_path
from alice_viz.io.text_file import decode
from alice_viz.io.unsupported import refuse_several_targets


def column_names(given: Any) -> tuple[str, ...]:
    """One name or several. A data frame's columns may be numbers."""
    if given is None:
        return ()
    return (str(given),) if isinstance(given, str | int) else tuple(map(str, given))


def column_name(given: Any) -> str | None:
    if given is not None and np.ndim(given):
        raise InputError("A column is given by its name, not its values. Labels may come as a pair (inputs, labels).")
    return None if given is None else str(given)


def target_name(given: Any) -> str | None:
    if isinstance(given, list | tuple) and 1 < len(given) == len({name for name in given if isinstance(name, str)}):
        refuse_several_targets(given)
    return column_name(given)


def layer_names(given: str | Iterable[str] | None) -> tuple[str, ...] | None:
    return None if given is None else column_names(given)


def channel_values(given: float | Iterable[float] | None) -> tuple[float, ...] | None:
    return None if given is None else tuple(np.ravel(np.asarray(given, dtype=float)).tolist())


def class_list(given: Any) -> tuple[Any, ...] | None:
    """Names one by one, separated by commas, or in a text file with one on each line."""
    if not is_path(given):
        return None if given is None else tuple(given)
    text = os.fspath(given)
    if "," in text and not os.path.isfile(text):  # noqa: PTH113 (a long list is no valid path)
        return tuple(name.strip() for name in text.split(","))
    try:
        return tuple(line.strip() for line in decode(Path(text).read_bytes(), []).splitlines() if line.strip())
    except (OSError, InputError):
        raise InputError(
            f"--classes {text} is no text file. Give the names, or a file with one on each line."
        ) from None
