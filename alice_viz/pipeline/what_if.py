"""What if some classes had had fewer training rows? A run's own model is trained again, in a worker process."""

import json
import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from alice_viz.competence.training import DensityOptions
from alice_viz.data.dataset import Dataset
from alice_viz.data.split import Split, take
from alice_viz.exceptions import InputError
from alice_viz.store import storage
from alice_viz.store.record import Record
from alice_viz.text import exact_percent, listed

KEY = "what_if"
"""In the manifest's entry on the model: the fingerprint of the original run, the classes' columns and the share."""

logger = logging.getLogger(__name__)


def can_retrain(record: Record) -> bool:
    return str(record.provenance.model.get("name")).startswith("fit:") and bool(record.files)


def without_some(record: Record, columns: Sequence[int], share: float) -> Record:
    """Remove this share of each class's training rows, leaving at least two, and keep all else as it was."""
    from alice_viz.data.holdout import HoldoutRules
    from alice_viz.models.trained import train_model
    from alice_viz.pipeline.analysis import analyze_splits
    from alice_viz.pipeline.new_rows import to_split
    from alice_viz.pipeline.passes import model_arrays

    made, labels = record.provenance, record.train.labels
    rules = HoldoutRules(*(made.options[name] for name in ("seed", "group", "time")))
    kept, rng = np.ones(len(labels), dtype=bool), np.random.default_rng(rules.seed)
    for column in columns:
        rows = rng.permutation(np.flatnonzero(labels == column))
        kept[rows[max(2, round((1 - share) * len(rows))) :]] = False

    logger.info("Training %s on %s rows", made.model["name"], f"{kept.sum():,}")
    parts = [_rows(split) for split in (take(record.train, kept), record.validation, record.test)]
    model = train_model(made.model["name"].removeprefix("fit:"), parts[0], labels[kept], record.classes, rules.seed)
    splits = [to_split(rows, model_arrays(model, rows, record.layers), record.classes) for rows in parts]
    about = {"digest": model.digest(), KEY: {"of": made.fingerprint, "columns": list(columns), "share": share}}
    starved = listed(record.classes[column] for column in columns)
    return analyze_splits(
        *splits,
        rules=rules,
        density=DensityOptions(made.options["covariance"], made.options["cdf"]),
        model=made.model | about,
        files=model.files,
        messages=[f"A what-if of {record.name}: {exact_percent(share)} of the training rows of {starved} are removed."],
    )


def _rows(split: Split) -> Dataset:
    """The model's input as the run has it: a table's columns, or the thumbnails."""
    from alice_viz.io.images import array_images

    columns = {
        name: values.astype(object) if values.dtype.kind == "U" else values for name, values in split.meta.items()
    }
    rows = Dataset(split.source, split.source_rows, split.label_names.astype(object), split.ids, columns, split.inputs)
    return rows if split.inputs or split.images is None else replace(rows, pictures=array_images(split.images))


def _work(run: str, out: str, columns: list[int], share: float) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("alice_viz").setLevel(logging.INFO)
    logger.setLevel(logging.INFO)
    try:
        storage.save(without_some(storage.load(Path(run)), columns, share), Path(out))
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    _work(*json.loads(sys.argv[1]))
