"""Estimators from files: skops, which runs no code, and pickles, which do."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alice_viz.data.limits import check_model_file
from alice_viz.exceptions import InputError
from alice_viz.execution.memory import telling_of_memory
from alice_viz.models.base import first_line
from alice_viz.models.trusted_types import TRUSTED_TYPES
from alice_viz.text import listed

ENDINGS = (".skops", ".joblib", ".pkl", ".pickle")
_IMPORTING = threading.Lock()


def read_estimator(path: Path, *, allow_pickle: bool) -> Any:
    if not path.is_file():
        raise InputError("There is no such file. Check its path.")
    check_model_file(path)
    return read_skops(path.read_bytes()) if path.suffix.lower() == ".skops" else _read_pickle(path, allow_pickle)


@contextmanager
def _without_torch() -> Iterator[None]:
    """On import, skops walks all of scikit-learn's packages, and two of those import torch and Dask if they can."""
    with _IMPORTING:
        names = [f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask")]
        barred: dict[str, Any] = {name: None for name in names if not {name, "skops.io"} & sys.modules.keys()}
        sys.modules.update(barred)
        try:
            yield
        finally:
            for name in barred:
                del sys.modules[name]


@telling_of_memory()
def read_skops(content: bytes) -> Any:
    """An estimator from skops's format, which runs no code of the file's."""
    with _without_torch():
        import skops.io

    try:
        needed = skops.io.get_untrusted_types(data=content)
        if unknown := [name for name in needed if name not in TRUSTED_TYPES]:
            raise InputError(
                f"It holds {listed(unknown)}, which could run code. "
                "If you trust it, load it in a function and give FILE.py:FUNCTION."
            )
        return skops.io.loads(content, trusted=needed)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"It needs the package {error.name}. Install that beside alice-viz.") from None
    except Exception as error:  # skops raises many kinds
        raise InputError(
            f"It cannot be read as a skops file ({first_line(error)}). Save it again with skops.io.dump."
        ) from None


@telling_of_memory()
def _read_pickle(path: Path, allowed: bool) -> Any:
    if not allowed:
        raise InputError(
            "It is a pickle, and loading one runs whatever code it holds. If you trust it, add --allow-pickle; "
            "or save it with skops."
        )
    import joblib

    try:
        return joblib.load(path)
    except Exception as error:  # a pickle can raise anything
        raise InputError(
            f"It cannot be unpickled ({first_line(error)}). Use the library versions that wrote it."
        ) from None
