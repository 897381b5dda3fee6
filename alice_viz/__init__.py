"""On which inputs can this classifier be trusted?

The names in ``__all__`` are the public API (docs/python.md). Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["ALICE", "BayesianSoftmax", "InputError", "Run", "Split", "analyze", "compare", "extract", "load_run"]

if TYPE_CHECKING:
    from alice_viz.bayes.classifier import BayesianSoftmax
    from alice_viz.comparison.entrance import compare
    from alice_viz.estimator import ALICE
    from alice_viz.exceptions import InputError
    from alice_viz.run import Run, analyze, load_run
    from alice_viz.sources.extraction import extract
    from alice_viz.split import Split

# Loaded on first use, so that `import alice_viz` and `alice-viz --help` stay instant.
_HOMES = {
    "ALICE": "estimator",
    "BayesianSoftmax": "bayes.classifier",
    "InputError": "exceptions",
    "Run": "run",
    "Split": "split",
    "analyze": "run",
    "compare": "comparison.entrance",
    "extract": "sources.extraction",
    "load_run": "run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'alice_viz' has no attribute {name!r}")
    return getattr(import_module(f"alice_viz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
