"""Batches that are kept with a run: a file for each, with the rows as the model saw them (docs/formats.md)."""

import re
import shutil
import zipfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from alice_viz.data.labels import UNLABELLED
from alice_viz.data.split import Split, numbers, on_scale, outputs_of, stored_text, with_true_values
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.execution.files import replacing
from alice_viz.execution.memory import telling_of_memory
from alice_viz.store.format8 import flattened, nested, split_arrays, split_entry, split_of
from alice_viz.store.manifest import SplitEntry
from alice_viz.store.record import Record

MONITORED, CERTIFYING = "batches", "certifying"
"""The folders: of the timeline, and of the rows that certified the operating point anew."""
VERSION = 2
_KEY = re.compile(r"[0-9a-f]{16}")
_DAMAGE = (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile, msgspec.MsgspecError)


class BatchEntry(msgspec.Struct, frozen=True):
    """``analysis`` and ``model`` are the run's fingerprint and its model's digest when the batch was saved.

    ``labelled`` counts the rows with a label, and ``labels`` is a digest of them.
    """

    version: int
    key: str
    name: str
    saved: str
    analysis: str
    model: str | None
    classes: list[str]
    labelled: int
    labels: str
    split: SplitEntry


@dataclass(frozen=True)
class SavedBatches:
    """The entries from the oldest on, and for the key of each file that cannot be used, why not."""

    entries: list[BatchEntry]
    faults: dict[str, str]


def batch_key(name: str, split: Split) -> str:
    """The same rows under the same name are one batch, whatever labels they have by now."""
    return digest(name, outputs_of(split), split.ids)[:16]


def save_batch(record: Record, name: str, split: Split, folder: str = MONITORED) -> str:
    """Returns its key. A batch that is there keeps its place in the timeline, and the labels that this one lacks."""
    with record.notes.changing():
        return _save_batch(record, name, split, folder)


def _save_batch(record: Record, name: str, split: Split, folder: str) -> str:
    key = batch_key(name, split)
    path, saved = _path(record, folder, key), datetime.now(UTC).isoformat(timespec="microseconds")
    if earlier := next((entry for entry in saved_batches(record, folder).entries if entry.key == key), None):
        saved, split = earlier.saved, _with_kept_labels(split, load_batch(record, key, folder))
    split = replace(split, images=None, meta={column: stored_text(v) for column, v in split.meta.items()})
    made = record.provenance
    stored: Any = split_entry(split)
    entry = BatchEntry(
        VERSION,
        key,
        name,
        saved,
        made.fingerprint,
        made.model.get("digest"),
        list(split.classes),
        int((split.labels != UNLABELLED).sum()),
        digest(split.true_values if split.scale else split.labels)[:16],
        stored,
    )
    arrays = flattened(split_arrays(split)) | {"entry": np.frombuffer(msgspec.json.encode(entry), np.uint8)}
    try:
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{name} cannot be saved in {record.path} ({error.strerror}). Use a copy of the run that you may write to."
        ) from None
    with replacing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]
    return key


def saved_batches(record: Record, folder: str = MONITORED) -> SavedBatches:
    entries, faults, made = [], {}, record.provenance
    for path in sorted((record.path / folder).glob("*.npz")) if record.path else ():
        if not _KEY.fullmatch(path.stem):
            continue
        try:
            with np.load(path, allow_pickle=False) as file:
                entry = _entry(file["entry"], path)
        except _DAMAGE as error:
            faults[path.stem] = str(error if isinstance(error, InputError) else _damaged(path))
            continue
        if not {*record.test.opinions} <= {*entry.split.get("opinions", ())}:
            faults[path.stem] = (
                f"{entry.name} was saved before the run had this second opinion. "
                f"Add it again under that name, or delete {folder}/{path.name} in the run."
            )
        elif entry.analysis == made.fingerprint or (entry.model and entry.model == made.model.get("digest")):
            entries.append(entry)
        else:
            faults[path.stem] = (
                f"{entry.name} was saved before the run was analysed again, perhaps from another model. Add it again."
            )
    return SavedBatches(sorted(entries, key=lambda entry: entry.saved), faults)


@telling_of_memory()
def load_batch(record: Record, key: str, folder: str = MONITORED) -> Split:
    path = _path(record, folder, key)
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        entry = _entry(arrays.pop("entry"), path)
        split = replace(split_of(tuple(entry.classes), entry.split, nested(arrays), record.scale), source=entry.name)
        if record.scale:  # its ranges are those of the analysis that it was saved under
            split = on_scale(replace(split, scale=None), record.scale)
    except InputError:
        raise
    except _DAMAGE:
        raise _damaged(path) from None
    return record.aligned(split)


def remove_batch(record: Record, key: str, folder: str = MONITORED) -> None:
    with record.notes.changing():
        try:
            _path(record, folder, key).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"The batch cannot be removed from {record.path} ({error.strerror}). Check its permissions."
            ) from None


def copy_batches(source: Path | None, destination: Path) -> None:
    for folder in (MONITORED, CERTIFYING):
        if source and source != destination and (source / folder).is_dir():
            shutil.copytree(source / folder, destination / folder, dirs_exist_ok=True)


def _with_kept_labels(split: Split, kept: Split) -> Split:
    new = split.labels != UNLABELLED
    if split.scale:
        return with_true_values(split, np.where(new, numbers(split)[1], numbers(kept)[1]))
    labels, names = np.where(new, split.labels, kept.labels), np.where(new, split.label_names, kept.label_names)
    return replace(split, labels=labels, label_names=names)


def _path(record: Record, folder: str, key: str) -> Path:
    if record.path is None:
        raise InputError("Rows are saved in the run's folder, and it has none yet. Store it first, with Run.save.")
    return record.path / folder / f"{Path(key).name}.npz"


def _entry(content: np.ndarray, path: Path) -> BatchEntry:
    entry = msgspec.json.decode(content.tobytes())
    if entry["version"] > VERSION:
        raise InputError(f"The batch {path.name} was saved by a newer alice-viz. Upgrade alice-viz.")
    return msgspec.convert(entry, BatchEntry)


def _damaged(path: Path) -> InputError:
    return InputError(
        f"The saved batch {path.parent.name}/{path.name} is missing or damaged. Remove it, and add its rows again."
    )
