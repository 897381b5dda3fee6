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
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.arrays import pack, unpack
from alice_viz.exceptions import InputError
from alice_viz.runs.notes import Notes
from alice_viz.runs.record import Provenance, Record, Results
from alice_viz.scratch import release_pages
from alice_viz.split import COLUMNS, Split

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_KIND = "alice-viz run"
_ROLES = ("train", "validation", "test")
_DATA_FOLDER = re.compile(r"data-[0-9a-f]{12}")
_MAPPED_BYTES = 2**20


def is_run(path: Path) -> bool:
    """Whether the folder was written by `save`, whole or not."""
    if not path.is_dir():
        return False
    try:
        return _KIND in (path / MANIFEST).read_text(errors="replace")[:200] or _has_data(path)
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
    notes = Notes(path)
    if added := record.notes.read():
        notes.update(**added)
    return replace(record, notes=notes, path=path)


def remove_unfinished(path: Path) -> None:
    """Clear away what a killed attempt at this run has left."""
    for entry in path.parent.glob(f".{glob.escape(path.name)}.data-*.partial"):
        shutil.rmtree(entry, ignore_errors=True)


def _write(record: Record, folder: Path, data: str) -> None:
    arrays, splits = pack(record.results), {}
    for role in _ROLES:
        split = getattr(record, role)
        # Users' names stay in the manifest: files are named by position.
        columns = {name: getattr(split, name) for name in COLUMNS}
        arrays |= pack(
            columns | {"layers": tuple(split.layers.values()), "meta": tuple(split.meta.values())},
            f"rows.{role}.",
        )
        splits[role] = {
            "source": split.source,
            "layers": list(split.layers),
            "meta": list(split.meta),
            "inputs": split.inputs,
        }
    for name, values in arrays.items():
        np.save(folder / data / f"{name}.npy", values, allow_pickle=False)
        release_pages()
    for name, content in record.files.items():
        (folder / data / name).write_bytes(content)
    manifest = {
        "format": _KIND,
        "format_version": FORMAT_VERSION,
        **asdict(record.provenance),
        "classes": record.classes,
        "splits": splits,
        "data": data,
        "files": {file.name: _checksum(file) for file in sorted((folder / data).iterdir())},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def read_manifest(path: Path) -> dict[str, Any]:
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
    return manifest


def load(path: Path) -> Record:
    """Open a run and verify every file. Large arrays are memory-mapped, and all are read-only."""
    manifest = read_manifest(path)
    try:
        if not _DATA_FOLDER.fullmatch(manifest["data"]):
            raise KeyError("data")
        arrays, files = {}, {}
        for name, checksum in manifest["files"].items():
            file = path / manifest["data"] / Path(name).name
            if not file.is_file() or _checksum(file) != checksum:
                raise _damaged(path, f"{file.name} is missing or has changed")
            if file.suffix == ".npy":
                arrays[file.stem] = _array(file)
            else:
                files[file.name] = file.read_bytes()
        train, validation, test = (_split(manifest, role, arrays) for role in _ROLES)
        provenance = Provenance(**{name: manifest[name] for name in Provenance.__dataclass_fields__})
        results = unpack(Results, arrays)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError) as error:
        raise _damaged(path, f"{error} is missing or cannot be read") from None
    notes = Notes(path.resolve())
    notes.read()
    return Record(provenance, train, validation, test, results, files, notes, path.resolve())


def _split(manifest: dict[str, Any], role: str, arrays: dict[str, np.ndarray]) -> Split:
    described, prefix = manifest["splits"][role], f"rows.{role}."
    named: dict[str, Any] = {
        kind: {name: arrays[f"{prefix}{kind}.{index}"] for index, name in enumerate(described[kind])}
        for kind in ("layers", "meta")
    }
    columns: dict[str, Any] = {name: arrays[prefix + name] for name in COLUMNS if prefix + name in arrays}
    classes = tuple(manifest["classes"])
    if columns["probabilities"].shape[1] != len(classes):
        raise KeyError("a class")
    return Split(classes=classes, source=described["source"], inputs=tuple(described["inputs"]), **named, **columns)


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
