"""Files that the browser uploads or picks. Neither can name a path outside the folders meant for them."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.execution.files import write_file
from alice_viz.execution.temporary import TemporaryFolder
from alice_viz.ui.hosting import HOSTING, check_writable
from alice_viz.ui.uploads import file_name, own_name

MOST_LISTED = 2000
CLASSES_FILE = "classes.txt"
"""The page writes it among the uploads."""


def session_folder() -> Path:
    """Where this viewer's uploads lie, for as long as the server keeps the session."""
    check_writable()
    if "upload_folder" not in st.session_state:
        st.session_state["upload_folder"] = TemporaryFolder()
    return st.session_state["upload_folder"].path


def files_for_a_job() -> TemporaryFolder:
    """The uploads as they are now. Neither a later upload nor the end of the session changes these."""
    files = TemporaryFolder()
    for upload in session_folder().iterdir():
        try:
            os.link(upload, files.path / upload.name)
        except OSError:  # a file system without hard links
            shutil.copyfile(upload, files.path / upload.name)
    return files


def image_root(files: TemporaryFolder, *, from_folder: bool) -> Path | None:
    """The folder that the image paths in a job's table must stay inside."""
    return HOSTING.folder if from_folder else files.path


def safe_name(name: str) -> str:
    """A name that is no path, no option and no other form of `--model`."""
    return re.sub(r"[^\w.-]+", "-", name)[-100:].strip(".-") or "unnamed"


def choose_file(
    label: str,
    key: str,
    endings: Sequence[str],
    *,
    from_folder: bool,
    folders: bool = False,
    is_model: bool = False,
    help: str | None = None,
) -> str | None:
    """A path as the command would be given it: relative to `session_folder` for an upload."""
    if from_folder:
        return _pick(label, key, endings, folders=folders, help=help)
    file = st.file_uploader(label, type=list(endings), key=f"upload_{key}", help=help)
    saved: dict[str, tuple[str, str]] = st.session_state.setdefault("saved_uploads", {})
    if key in saved and (file is None or saved[key][0] != file.file_id):
        with suppress(OSError):
            (session_folder() / saved.pop(key)[1]).unlink()
    if file is None:
        return None
    if key not in saved:
        name = (safe_name if is_model else file_name)(own_name(file.name))
        while name.casefold() in {CLASSES_FILE, *(other.casefold() for _, other in saved.values())}:
            name = f"{key}-{name}"
        write_file(session_folder() / name, file.getvalue())
        saved[key] = (file.file_id, name)
    return saved[key][1]


def _pick(label: str, key: str, endings: Sequence[str], *, folders: bool, help: str | None) -> str | None:
    root = HOSTING.folder
    assert root is not None
    options = [
        path.relative_to(root).as_posix() for path in islice(_listing(root, root, tuple(endings), folders), MOST_LISTED)
    ]
    chosen = st.selectbox(
        label, options, index=None, key=f"pick_{key}", help=help, placeholder=f"Choose under {root.name}"
    )
    if chosen is not None and not (root / chosen).resolve().is_relative_to(root):
        raise InputError(f"{chosen} leads outside the folder that this server was given. Choose another.")
    return chosen and str(root / chosen)


def _listing(root: Path, folder: Path, endings: tuple[str, ...], folders: bool, depth: int = 4) -> Iterator[Path]:
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError:
        return
    for entry in entries:
        wanted = entry.name.lower().endswith(tuple(f".{ending}" for ending in endings))
        if (wanted or entry.is_dir()) and entry.resolve().is_relative_to(root):
            if folders or not entry.is_dir():
                yield entry
            if entry.is_dir() and depth > 1:
                yield from _listing(root, entry, endings, folders, depth - 1)
