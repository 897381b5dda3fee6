"""On which inputs can this model be trusted?

The names in ``__all__`` are the public API (docs/python.md). Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from alice_viz.version import __version__ as __version__

__all__ = [
    "ALICE",
    "BatchSummary",
    "BayesianSoftmax",
    "Certificate",
    "Comparison",
    "Dashboard",
    "Explanation",
    "InputError",
    "Run",
    "RunComparison",
    "Split",
    "analyze",
    "compare",
    "extract",
    "load_run",
]

if TYPE_CHECKING:
    from alice_viz.api.analysis import analyze
    from alice_viz.api.comparison import compare
    from alice_viz.api.dashboard import Dashboard
    from alice_viz.api.estimator import ALICE
    from alice_viz.api.explanation import Explanation
    from alice_viz.api.extraction import extract
    from alice_viz.api.run import Run, load_run
    from alice_viz.api.run_comparison import RunComparison
    from alice_viz.bayes.classifier import BayesianSoftmax
    from alice_viz.comparison.outcome import Comparison
    from alice_viz.data.split import Split
    from alice_viz.exceptions import InputError
    from alice_viz.pipeline.certificate import Certificate
    from alice_viz.pipeline.monitoring import BatchSummary

# Loaded on first use, so that `import alice_viz` and `alice-viz --help` stay instant.
_HOMES = {
    "ALICE": "api.estimator",
    "BatchSummary": "pipeline.monitoring",
    "BayesianSoftmax": "bayes.classifier",
    "Certificate": "pipeline.certificate",
    "Comparison": "comparison.outcome",
    "Dashboard": "api.dashboard",
    "Explanation": "api.explanation",
    "InputError": "exceptions",
    "Run": "api.run",
    "RunComparison": "api.run_comparison",
    "Split": "data.split",
    "analyze": "api.analysis",
    "compare": "api.comparison",
    "extract": "api.extraction",
    "load_run": "api.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'alice_viz' has no attribute {name!r}")
    return getattr(import_module(f"alice_viz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
