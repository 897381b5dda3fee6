"""The batches that the Monitor page looks at: those saved with the run, or else its test rows."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from alice_viz.competence.settings import Settings
from alice_viz.data.schema import TIME
from alice_viz.data.split import Split
from alice_viz.data.times import as_times
from alice_viz.exceptions import InputError
from alice_viz.pipeline.batches import TEST_ROWS, Batch, batches, is_called_a_time, reference_key
from alice_viz.pipeline.monitoring import BatchSummary, summarise
from alice_viz.pipeline.new_rows import read_new_rows
from alice_viz.pipeline.status import UNCHECKED, Status
from alice_viz.pipeline.timeline import label_saved, shown_names
from alice_viz.store.batches import load_batch, remove_batch, save_batch, saved_batches
from alice_viz.store.record import Record
from alice_viz.ui import actions, uploads, url
from alice_viz.ui.context import Context
from alice_viz.ui.hosting import HOSTING

NO_COLUMN = "(none)"
SAVED, TEST = "Saved batches", "Test rows"
_TO_REMOVE = "batch_to_remove"


@dataclass(frozen=True)
class Timeline:
    """``shown`` is the batch that the URL names, or the last.

    Attributes
    ----------
    saved : the key of each saved batch by its name, whether or not they are what is looked at.
    faults : for the key of each that cannot be used, why not.
    filtered : the filter, where the batches are test rows.
    times : the choices of a column to cut by, with the default first.
    """

    batches: list[Batch]
    shown: Batch
    saved: dict[str, str]
    faults: dict[str, str]
    filtered: tuple[str, ...]
    times: list[str]


def current_timeline(context: Context) -> Timeline:
    """It draws nothing, as the badge above the page needs it too."""
    record, stored, against = context.record, saved_batches(context.record), reference_key(context.record)
    named, faults, found = dict(zip(shown_names(stored.entries), stored.entries, strict=True)), dict(stored.faults), []

    def of_saved(name: str, key: str) -> list[Batch]:
        return batches(record, load_batch(record, key), name)

    for name, entry in named.items() if url.get("source") != TEST else ():
        try:
            found += context.per_run(
                partial(of_saved, name, entry.key), "batch", name, entry.key, entry.labels, against
            )
        except InputError as error:
            faults[entry.key] = f"{name}: {error}"
    whole = found[0] if len(found) == 1 else None
    filtered, times = () if found else context.filter, [] if len(found) > 1 else _times(context, whole)
    time = next((name for name in (url.get("time"), *times) if name in times), NO_COLUMN)
    column = None if time == NO_COLUMN else time
    if not found:
        rows = context.assessment.rows if filtered else None
        found = context.per_run(
            lambda: batches(record, None, TEST_ROWS, column, rows), "batches", time, filtered, against
        )
    elif whole and column:
        found = context.per_run(
            lambda: batches(record, whole.rows.split, whole.name, column), "periods", whole.key, time
        )
    shown = next((batch for batch in found if batch.name == url.get("batch")), found[-1])
    return Timeline(found, shown, {name: entry.key for name, entry in named.items()}, faults, filtered, times)


def summary_of(context: Context, timeline: Timeline, batch: Batch, settings: Settings) -> BatchSummary:
    work = partial(summarise, context.record, batch, settings, timeline.filtered)
    return context.per_run(work, "summary", batch.key, settings, context.record.notes.operating_point)


def batch_status(context: Context, settings: Settings) -> Status:
    """For the badge: of the batch that is shown."""
    try:
        timeline = current_timeline(context)
        summary = summary_of(context, timeline, timeline.shown, settings)
    except InputError as error:  # the page itself says it
        return Status(UNCHECKED, str(error))
    return Status(summary.status, summary.status_reason)


def batch_controls(context: Context, timeline: Timeline) -> None:
    record, groups, version = context.record, context.settings.groups, context.record.notes.version

    def add(upload: UploadedFile, path: Path) -> None:
        record.notes.check()
        split = replace(read_new_rows(record, path), source=upload.name)
        if groups:  # refuses rows without the groups' column
            groups.of_rows(split)
        save_batch(record, upload.name, split)
        url.put(source=None, batch=None)

    if HOSTING.read_only:
        st.caption("This server is read-only, so no batch can be added or removed.")
    else:
        with st.popover("Add batches", icon=":material/upload:", key="batch_popover"):
            label = "Array files or tables from the same model, one for each batch. They are saved with the run."
            uploads.taken_once(label, f"batches_{version}", add, accept_multiple_files=True)
        if timeline.saved:
            with st.popover("Add labels", icon=":material/label:", key="labels_popover"):
                name = st.selectbox("Labels for", [SAVED, *timeline.saved])
                keys = [timeline.saved[name]] if name in timeline.saved else list(timeline.saved.values())
                uploads.taken_once(
                    "A table of ids and labels.", f"labels_{version}", partial(_add_labels, record, keys)
                )
        if removable := timeline.saved | {f"Unusable batch {key[:6]}": key for key in timeline.faults}:
            with st.popover("Remove", icon=":material/delete:", key="remove_popover"):
                st.selectbox("Batch to remove from the run", removable, key=_TO_REMOVE)
                remove = actions.on_click(partial(_remove_chosen, record, removable))
                st.button("Remove it", key=f"remove_{version}", on_click=remove)
    if timeline.saved:
        st.selectbox("Look at", width=160, **url.choice("source", [SAVED, TEST]))
    if len(timeline.times) > 1:
        st.selectbox("Time column", width=170, **url.choice("time", timeline.times))
    if len(timeline.batches) > 1:
        st.selectbox("Batch", width=220, **url.choice("batch", [batch.name for batch in timeline.batches][::-1]))


def _add_labels(record: Record, keys: list[str], upload: UploadedFile, path: Path) -> None:
    with record.notes.changing():
        label_saved(record, path, keys)


def _remove_chosen(record: Record, keys: dict[str, str]) -> None:
    if key := keys.get(st.session_state[_TO_REMOVE]):
        remove_batch(record, key)


def _times(context: Context, batch: Batch | None) -> list[str]:
    """A saved batch is shown whole, unless a column is chosen."""
    record = context.record
    split = batch.rows.split if batch else record.test
    columns, schema = (
        context.per_run(lambda: _time_columns(split), "time columns", batch and batch.key),
        record.provenance.schema,
    )
    likely = [column.name for column in schema.having(TIME) if column.name in columns] if schema else []
    likely += [name for name in columns if is_called_a_time(name) and name not in record.test.inputs]
    return list(dict.fromkeys([*([] if batch else likely[:1]), NO_COLUMN, *columns]))


def _time_columns(split: Split) -> list[str]:
    def is_time(name: str) -> bool:
        try:
            return len(np.unique(as_times(split.meta[name][:5000], name))) > 1 or is_called_a_time(name)
        except InputError:
            return False

    return [name for name in split.meta if is_time(name)]
