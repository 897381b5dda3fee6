"""`FILE.py:FUNCTION`: a model that the user's own code returns."""

import contextlib
import importlib.util
import inspect
import sys
from pathlib import Path
from typing import Any

from alice_viz.exceptions import InputError
from alice_viz.models.base import first_line
from alice_viz.text import listed


def is_function(spec: str) -> bool:
    file, _, function = spec.rpartition(":")
    return file.endswith(".py") and function.isidentifier()


def call(spec: str) -> Any:
    """Run the user's own file, as Python would: with its folder on the path."""
    path, _, function = spec.rpartition(":")
    file = Path(path)
    found = importlib.util.spec_from_file_location(f"_alice_viz_model_{file.stem}", file)
    if not file.is_file() or found is None or found.loader is None:
        raise InputError(f"There is no file {file}. Check its path.")
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    sys.path.insert(0, str(file.resolve().parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):  # standard output is for results
            found.loader.exec_module(module)
            if callable(getattr(module, function, None)):
                return getattr(module, function)()
    except (Exception, SystemExit) as error:  # the user's own code
        raise InputError(
            f"It raised {type(error).__name__}: {first_line(error)}. Make it run by itself first."
        ) from None
    own = [name for name, value in inspect.getmembers(module) if getattr(value, "__module__", None) == found.name]
    raise InputError(
        f"It has no function called {function!r}. Name one that returns the model: {listed(own) or 'it has none'}."
    )
