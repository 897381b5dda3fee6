"""Choosing the batches that the Monitor page looks at."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from alice_viz.data.schema import TIME
from alice_viz.data.split import Split
from alice_viz.data.times import as_times
from alice_viz.exceptions import InputError
from alice_viz.io.images import confined_to
from alice_viz.pipeline.monitoring import Batch, batches
from alice_viz.pipeline.new_rows import read_new_rows
from alice_viz.ui import url
from alice_viz.ui.context import Context
from alice_viz.ui.hosting import HOSTING

NO_COLUMN = "(none)"
_TIME_WORDS = ("time", "date", "day", "week", "month", "year", "period", "batch")


def chosen_batches(context: Context) -> list[Batch]:
    """Uploaded files, or else the run's test rows, cut by a time column if one is chosen."""
    record, files = context.record, []
    if not HOSTING.read_only:
        with st.popover("Add batches", icon=":material/upload:", key="batch_popover"):
            label = "Array files or tables from the same model, one for each batch. Labels are not needed."
            files = st.file_uploader(label, accept_multiple_files=True, key=f"batches_{context.token}")
    splits = {file.file_id: context.per_run(partial(_read, context, file), "upload", file.file_id) for file in files}

    columns = _time_columns(next(iter(splits.values()), record.test)) if len(splits) < 2 else []
    schema = record.provenance.schema
    likely = [column.name for column in schema.having(TIME) if column.name in columns] if schema else []
    likely += [
        name for name in columns if any(word in name.lower() for word in _TIME_WORDS) and name not in record.test.inputs
    ]
    options = list(dict.fromkeys([*likely[:1], NO_COLUMN, *columns]))
    column = st.selectbox("Time column", width=200, **url.choice("time", options)) if columns else NO_COLUMN
    time = None if column == NO_COLUMN else column

    if not splits:
        rows = context.assessment.rows if context.filter else None
        return context.per_run(
            lambda: batches(record, None, "the test rows", time, rows), "batches", time, context.filter
        )
    found = []
    for key, split in splits.items():
        found += context.per_run(partial(batches, record, split, split.source, time), "batches", key, time)
    names = [batch.name for batch in found]
    return (
        found
        if len(set(names)) == len(names)
        else [replace(b, name=f"{b.name} ({i + 1})") for i, b in enumerate(found)]
    )


def _read(context: Context, file: UploadedFile) -> Split:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"batch{Path(file.name).suffix[:10]}"
        path.write_bytes(file.getvalue())
        try:
            with confined_to(Path(folder)):
                return replace(read_new_rows(context.record, path), source=file.name)
        except InputError as error:
            raise InputError(str(error).replace(str(path), file.name)) from None


def _time_columns(split: Split) -> list[str]:
    def is_time(name: str) -> bool:
        try:
            return len(np.unique(as_times(split.meta[name][:5000], name))) > 1 or name.lower() in _TIME_WORDS
        except InputError:
            return False

    return [name for name in split.meta if is_time(name)]
