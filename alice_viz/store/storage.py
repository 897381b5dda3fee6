"""A run as a folder (docs/formats.md): a JSON manifest beside a folder of arrays. Nothing is pickled.

A new run is written under a temporary name and renamed. To replace a run, the new arrays are moved in
beside the old ones and the manifest is swapped, so at every moment the folder holds one whole run.
"""

import glob
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from alice_viz.exceptions import InputError
from alice_viz.execution.scratch import release_pages
from alice_viz.store import format1, format7
from alice_viz.store.batches import copy_batches
from alice_viz.store.manifest import FORMAT_VERSION, KIND, Manifest, checked_manifest, encode_manifest
from alice_viz.store.notes import Notes
from alice_viz.store.record import Record

MANIFEST = "manifest.json"
_DATA_FOLDER = re.compile(r"data-[0-9a-f]{12}")
_MAPPED_BYTES = 2**20


def is_run(path: Path) -> bool:
    """Whether the folder was written by `save`, whole or not."""
    if not path.is_dir():
        return False
    try:
        return KIND in (path / MANIFEST).read_text(errors="replace")[:200] or _has_data(path)
    except OSError:
        return _has_data(path)


def _has_data(path: Path) -> bool:
    return any(_DATA_FOLDER.fullmatch(entry.name) for entry in path.glob("data-*"))


def check_destination(path: Path, *, overwrite: bool) -> None:
    """Refuse before any work is done. Only a run is ever replaced, and only when asked."""
    if is_run(path):
        if not overwrite:
            raise InputError(f"{path} already holds a run. Choose another folder, or replace it with --overwrite.")
    elif path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not a run, so it is left alone. Choose another folder.")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{path} cannot be made, as {parent} is no folder that you may write to. Choose another.")


def save(record: Record, path: Path, *, overwrite: bool = False) -> Record:
    """Store the run, and return it tied to its folder."""
    check_destination(path, overwrite=overwrite)
    path = path.resolve()
    data = f"data-{uuid.uuid4().hex[:12]}"
    partial = path.with_name(f".{path.name}.{data}.partial")
    try:
        (partial / data).mkdir(parents=True)
        _write(record, partial, data)
        if overwrite and is_run(path):
            _tie_notes(path)
            old = [entry for entry in path.glob("data-*") if _DATA_FOLDER.fullmatch(entry.name)]
            (partial / data).rename(path / data)
            (partial / MANIFEST).replace(path / MANIFEST)
            for entry in old:
                shutil.rmtree(entry, ignore_errors=True)
        elif path.is_dir() and not any(path.iterdir()):  # it may be someone's working folder, so it stays
            (partial / data).rename(path / data)
            (partial / MANIFEST).rename(path / MANIFEST)
        else:
            partial.rename(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror or error}). Make room or choose another folder; "
            "nothing that was there has changed."
        ) from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    copy_batches(record.path, path)
    notes = Notes(path)
    if added := record.notes.read():
        notes.update(**added)
    return replace(record, notes=notes, path=path)


def _tie_notes(path: Path) -> None:
    try:
        replaced = read_manifest(path)["fingerprint"]
    except InputError:
        replaced = ""
    with suppress(InputError):  # damaged notes are reported when they are next read
        Notes(path).tie_to(replaced)


def remove_unfinished(path: Path) -> None:
    """Clear away what a killed attempt at this run has left."""
    for entry in path.parent.glob(f".{glob.escape(path.name)}.data-*.partial"):
        shutil.rmtree(entry, ignore_errors=True)


def _write(record: Record, folder: Path, data: str) -> None:
    for name, values in format7.arrays_of(record).items():
        np.save(folder / data / f"{name}.npy", values, allow_pickle=False)
        release_pages()
    for name, content in record.files.items():
        (folder / data / name).write_bytes(content)
    files = {file.name: _checksum(file) for file in sorted((folder / data).iterdir())}
    record = _with_encoder_folders(record, lambda given: _way_from(folder, given))
    (folder / MANIFEST).write_bytes(encode_manifest(format7.manifest_of(record) | {"data": data, "files": files}))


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
        what = "is not a run" if path.exists() else "does not exist"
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


def load(path: Path) -> Record:
    """Open a run and verify every file. Large arrays are memory-mapped, and all are read-only."""
    manifest = read_manifest(path)
    arrays, files = _verified_files(path, manifest)
    try:
        if manifest["format_version"] == 1:
            arrays = format1.renamed_arrays(arrays)
        record = format7.record_of(manifest, arrays, files)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError) as error:
        raise _damaged(path, f"{error} is missing or out of place") from None
    except ValueError as error:
        raise _damaged(path, str(error)) from None
    record = _with_encoder_folders(record, lambda stored: str((path.resolve() / stored).resolve()))
    notes = Notes(path.resolve())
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
