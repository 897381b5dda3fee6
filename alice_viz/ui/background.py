"""What the pages run as jobs, so that no model is ever loaded or trained in the server.

``root`` is the folder that the image paths in a table must stay inside.
"""

from pathlib import Path
from typing import Any

from alice_viz.api import analysis
from alice_viz.comparison.outcome import write_comparison
from alice_viz.execution.progress import current_progress
from alice_viz.io.images import confined_to
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.what_if import without_some
from alice_viz.store import storage


def analyze(root: str, keywords: dict[str, Any]) -> None:
    with confined_to(Path(root)):
        analysis.analyze(**keywords, progress=current_progress())


def describe_model(spec: str, weights: str | None, image_size: int | None) -> dict[str, Any]:
    """Its ``classes`` (None if it has no names), its ``preprocessing`` and its ``task``."""
    model = load_model(spec, ModelOptions(Path(weights) if weights else None, image_size))
    return {"classes": model.classes, "preprocessing": model.preprocessing, "task": model.task}


def compare(
    root: str,
    table: str,
    columns: dict[str, Any],
    models: list[str],
    priors: dict[str, float],
    splits: int,
    out: str,
    task: str | None = None,
    judging: dict[str, Any] | None = None,
) -> None:
    from alice_viz.comparison.candidates import candidates
    from alice_viz.comparison.table_studies import study_of_file

    roles = ColumnRoles(columns["target"], columns.get("id"), ignored=tuple(columns["ignore"]), task=task)
    with confined_to(Path(root)):
        study = study_of_file(Path(table), roles, candidates(models, priors=priors), judging=judging)
    write_comparison(study.run(splits), Path(out))


def reproduce(name: str, out: str) -> None:
    from alice_viz.experiments import running

    running.reproduce(name, Path(out))


def retrain(run: str, columns: list[int], share: float, out: str) -> None:
    storage.save(without_some(storage.load(Path(run)), columns, share), Path(out))
