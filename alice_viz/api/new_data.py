"""The forms that new rows may take in a call on a `Run`."""

import os
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alice_viz.competence.settings import Settings
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.execution.progress import reporting
from alice_viz.io.reading import is_path
from alice_viz.models.base import Model, ModelOptions
from alice_viz.pipeline.new_rows import named_model, read_new_rows
from alice_viz.pipeline.opinions import Pass, with_runs_opinions
from alice_viz.pipeline.timeline import labelled, saved_rows
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows

_MODEL_IN_USE = threading.RLock()
"""A user's model, and the code that loads it, may not be safe for threads, so they take turns. Scoring itself is."""


@dataclass(frozen=True)
class NewData:
    """``held`` is the model that the run was just made with, and the other fields are keywords of the call."""

    record: Record
    held: Model | None
    model: Any = None
    weights: str | os.PathLike[str] | None = None
    allow_pickle: bool = False

    def split(self, data: Any) -> Split | None:
        """None stands for the test rows."""
        record = self.record
        if data is None or isinstance(data, Split):
            return None if data is None else with_runs_opinions(record, Pass(data))
        options = ModelOptions(None if self.weights is None else Path(self.weights), allow_pickle=self.allow_pickle)
        reads_its_own_table = self.model is None and record.files and record.test.inputs
        with nullcontext() if reads_its_own_table else _MODEL_IN_USE, reporting(is_path(data)):
            used = named_model(record, self.model, options) or self.held
            return read_new_rows(record, data, used, prefer_images=is_path(self.model))

    def batch(self, data: Any, labels: Any = None) -> Split | None:
        """`split`, which may also be a saved batch, with the labels that came apart from it."""
        split = saved_rows(self.record, data) or self.split(data)
        if split is None and labels is not None:
            raise InputError("There are labels, but no rows to join them to. Give the rows too.")
        return None if split is None else labelled(self.record, [self.record.aligned(split)], labels)[0]

    def assessed(self, data: Any, settings: Settings) -> RunRows:
        if (split := self.split(data)) is None:
            return RunRows(self.record, self.record.on_test(settings), "test")
        return RunRows(self.record, self.record.on(split, settings), None)
