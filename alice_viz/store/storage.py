"""A run as a folder (docs/formats.md): a JSON manifest beside a folder of arrays. Nothing is pickled.

A new run is written under a temporary name and renamed. To replace a run, the new arrays are moved in
beside the old ones and the manifest is swapped, so at every moment the folder holds one whole run.
"""

import errno
import json
import os
import re
import sys
import uuid
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.execution import scratch
from alice_viz.execution.files import first_bytes, room_in, try_writing, unwritable
from alice_viz.execution.memory import telling_of_memory
from alice_viz.execution.partial import is_partial, move, partial_name, remove_abandoned
from alice_viz.execution.signals import uninterrupted
from alice_viz.store import format1, format8
from alice_viz.store.batches import copy_batches
from alice_viz.store.manifest import FORMAT_VERSION, KIND, Manifest, checked_manifest, encode_manifest
from alice_viz.store.notes import FILE as NOTES
from alice_viz.store.notes import Notes
from alice_viz.store.record import Record
from alice_viz.store.version import LOCK, held, stored_version, version_of

MANIFEST = "manifest.json"
_DATA_FOLDER = re.compile(r"data-[0-9a-f]{12}")
_MAPPED_BYTES = 2**20
_MAPS_HOLD_FILES = sys.platform == "win32"
"""There a mapped file can be neither deleted nor replaced, and nor can its folder be renamed."""
_LEAST_BYTES = 2**18
_BLOCK_BYTES = 4096


def is_run(path: Path) -> bool:
    """Whether the folder was written by `save`, whole or not."""
    return KIND.replace(" ", "").encode() in first_bytes(path / MANIFEST) or bool(_data_folders(path))


def _data_folders(path: Path) -> list[Path]:
    try:
        return [entry for entry in path.iterdir() if _DATA_FOLDER.fullmatch(entry.name)]
    except OSError:
        return []


def check_destination(path: Path, *, overwrite: bool, size: int = _LEAST_BYTES) -> None:
    """Refuse before any work is done. Only a run is ever replaced, and only when asked. It takes ``size`` or more."""
    try:
        if is_run(path):
            if not overwrite:
                raise InputError(f"{path} already holds a run. Choose another folder, or replace it with --overwrite.")
        elif path.exists() and not _is_empty_folder(path):
            raise InputError(f"{path} already exists and is not a run, so it is left alone. Choose another folder.")
        remove_unfinished(place := Path(os.path.realpath(path)))
        if place.is_dir():
            try_writing(place / MANIFEST, size)
            return
        first = next(folder for folder in (place, *place.parents) if folder.parent.exists() or not folder.name)
        if not first.parent.is_dir() or not os.access(first.parent, os.W_OK) or first.is_symlink():
            raise InputError(
                f"{path} cannot be made, as {first if first.is_symlink() else first.parent} is no folder that you may "
                "write to. Choose another."
            )
        try_writing(first, size)
    except OSError as error:
        raise unwritable(path, error, size, "at least") from None


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and all(is_partial(entry) or entry.name == LOCK for entry in path.iterdir())


def check_editable(path: Path) -> None:
    """Refuse a run that cannot take notes or batches, before the work that would be saved in it."""
    try:
        try_writing(path / NOTES)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}), and {room_in(path)}. "
            "Use a copy of the run that you may write to."
        ) from None


def save(record: Record, path: Path, *, overwrite: bool = False) -> Record:
    """Store the run, and return it tied to its folder."""
    check_destination(path, overwrite=overwrite)
    path = path.resolve()
    data = f"data-{uuid.uuid4().hex[:12]}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial_name(_working_folder(path), path.name) as partial:
            (partial / data).mkdir(parents=True)
            _write(_with_encoder_folders(record, lambda given: _way_from(path, given)), partial, data)
            version = stored_version(partial)
            if path.is_dir():  # an empty one may be someone's working folder, so it stays
                _swap(partial, data, path, overwrite=overwrite)
            else:
                move(partial, path)
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise
        raise unwritable(path, error, _size(record), "up to") from None
    copy_batches(record.path, path)
    notes = Notes(path, version=version)
    if added := record.notes.read():
        notes.update(**added)
    return replace(record, notes=notes, path=path)


def _working_folder(path: Path) -> Path:
    """Beside the run, unless nothing could be moved in from there, as when the run's folder is a mounted volume."""
    try:
        if path.is_dir():
            with partial_name(path.parent, path.name) as outside, partial_name(path, path.name) as inside:
                outside.touch()
                outside.rename(inside)
    except OSError:
        return path
    return path.parent


def _swap(partial: Path, data: str, path: Path, *, overwrite: bool) -> None:
    """Arrays that cannot be removed yet stay until the run is next replaced."""
    with ExitStack() as stack:
        if is_run(path):
            if not overwrite:
                raise InputError(f"Another analysis has stored a run in {path} meanwhile. Choose another folder.")
            with suppress(OSError, NotImplementedError):  # the lock may be a colleague's file
                stack.enter_context(held(path))
            _tie_notes(path)
        stack.enter_context(uninterrupted())
        old = _data_folders(path)
        try:
            move(partial / data, path / data)
            move(partial / MANIFEST, path / MANIFEST)
        finally:
            for entry in [path / data] if (partial / MANIFEST).exists() else old:
                with suppress(OSError):
                    entry.rename(partial / entry.name)


def _size(record: Record) -> int:
    arrays = format8.arrays_of(record).values()
    return sum(values.nbytes + _BLOCK_BYTES for values in arrays) + sum(map(len, record.files.values()))


def delete(path: Path) -> None:
    """Remove a run whole or not at all. Of a link, only the link."""
    try:
        with partial_name(path.parent, path.name) as partial:
            move(path, partial)
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(
            f"{path} cannot be deleted ({error.strerror}). Close any program that has it open, and check that you may "
            "write to its folder."
        ) from None


def _tie_notes(path: Path) -> None:
    try:
        replaced = read_manifest(path)["fingerprint"]
    except InputError:
        replaced = ""
    with suppress(InputError):  # damaged notes are reported when they are next read
        Notes(path).tie_to(replaced)


def remove_unfinished(path: Path) -> None:
    """Clear away what a killed attempt at this run has left."""
    for folder in (path.parent, path):
        remove_abandoned(folder, path.name)


def _write(record: Record, folder: Path, data: str) -> None:
    for name, values in format8.arrays_of(record).items():
        np.save(folder / data / f"{name}.npy", values, allow_pickle=False)
        scratch.release_pages()
    for name, content in record.files.items():
        (folder / data / name).write_bytes(content)
    files = {file.name: _checksum(file) for file in sorted((folder / data).iterdir())}
    (folder / MANIFEST).write_bytes(encode_manifest(format8.manifest_of(record) | {"data": data, "files": files}))


def _with_encoder_folders(record: Record, change: Callable[[Path], str]) -> Record:
    sources = tuple(
        replace(source, encoder=change(Path(source.encoder))) if source.encoder and not source.revision else source
        for source in record.provenance.second_opinions
    )
    return replace(record, provenance=replace(record.provenance, second_opinions=sources)) if sources else record


def _way_from(run: Path, folder: Path) -> str:
    """A run holds no absolute path. What is on another drive is looked for beside it."""
    return Path(os.path.relpath(folder, run)).as_posix() if folder.anchor == run.anchor else f"../{folder.name}"


def read_manifest(path: Path) -> Manifest:
    """The manifest of a run that this version can open."""
    if not is_run(path):
        what = "is not a run" if os.path.exists(path) else "does not exist"  # noqa: PTH110
        raise InputError(f"{path} {what}. Give a folder that `alice-viz analyze --out` wrote.")
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError):
        raise _damaged(path, f"{MANIFEST} cannot be read") from None
    if newer:
        raise InputError(
            f"{path} was stored by a newer alice-viz (format version {manifest['format_version']}; this one reads "
            f"up to {FORMAT_VERSION}). Upgrade alice-viz."
        )
    try:
        return checked_manifest(manifest)
    except ValueError as error:
        raise _damaged(path, f"{MANIFEST} {error}") from None


@telling_of_memory()
def load(path: Path) -> Record:
    """Open a run and verify every file. Large arrays are memory-mapped, and all are read-only."""
    manifest = read_manifest(path)
    try:
        arrays, files = _verified_files(path, manifest)
    except InputError:
        if read_manifest(path)["data"] == manifest["data"]:
            raise
        return load(path)  # it was replaced meanwhile
    try:
        if manifest["format_version"] == 1:
            arrays = format1.renamed_arrays(arrays)
        record = format8.record_of(manifest, arrays, files)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError) as error:
        raise _damaged(path, f"{error} is missing or out of place") from None
    except ValueError as error:
        raise _damaged(path, str(error)) from None
    record = _with_encoder_folders(record, lambda stored: str((path.resolve() / stored).resolve()))
    notes = Notes(path.resolve(), version=version_of(manifest))
    notes.read()
    return replace(record, notes=notes, path=path.resolve())


def _verified_files(path: Path, manifest: Manifest) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
    """The arrays by name, and the files of a model that was trained here."""
    if not _DATA_FOLDER.fullmatch(manifest["data"]):
        raise _damaged(path, f"{MANIFEST} names no folder of arrays")
    arrays, files = {}, {}
    for name, checksum in manifest["files"].items():
        file = path / manifest["data"] / Path(name).name
        try:
            whole = file.is_file() and _checksum(file) == checksum
            if whole and file.suffix == ".npy":
                arrays[file.stem] = _array(file)
            elif whole:
                files[file.name] = file.read_bytes()
        except InputError:
            raise
        except (OSError, ValueError, EOFError):
            raise _damaged(path, f"{file.name} cannot be read") from None
        if not whole:
            raise _damaged(path, f"{file.name} is missing or has changed")
    return arrays, files


def _array(file: Path) -> np.ndarray:
    # A mapped file holds a descriptor open, and a run has hundreds of small ones.
    values = np.asarray(
        np.load(file, mmap_mode="r" if file.stat().st_size > _MAPPED_BYTES else None, allow_pickle=False)
    )
    if _MAPS_HOLD_FILES and scratch.is_on_disk(values):
        mapped, values = values, scratch.empty(values.shape, values.dtype)
        values[...] = mapped
    values.flags.writeable = False
    return values


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(2**22):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _damaged(path: Path, what: str) -> InputError:
    return InputError(f"{path} is damaged: {what}. Restore it from a copy, or analyse again with --overwrite.")
