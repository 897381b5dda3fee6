"""What the pages run as jobs, so that no model is ever loaded or trained in the server.

``root`` is the folder that the image paths in a table must stay inside.
"""

from pathlib import Path
from typing import Any

from alice_viz.api import analysis
from alice_viz.api.run import run_record
from alice_viz.comparison.outcome import write_comparison
from alice_viz.execution.progress import current_progress
from alice_viz.io.images import confined_to
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.adapters import load_model
from alice_viz.models.base import ModelOptions
from alice_viz.pipeline.what_if import without_some
from alice_viz.store import storage
from alice_viz.store.version import check_version


def analyze(root: str, keywords: dict[str, Any], title: str | None = None) -> str | None:
    """Returns the run's version."""
    with confined_to(Path(root)):
        record = run_record(analysis.analyze(**keywords, progress=current_progress()))
    if title:
        record.notes.update(name=title)
    return record.notes.version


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


def retrain(run: str, version: str, columns: list[int], share: float, out: str) -> None:
    """``version`` is of the run that the page showed. The job may have waited since."""
    storage.check_destination(Path(out), overwrite=False)
    check_version(Path(run), version)
    storage.save(without_some(storage.load(Path(run)), columns, share), Path(out))
