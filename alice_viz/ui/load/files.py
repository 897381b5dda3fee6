"""Files that the browser uploads or picks. Neither can name a path outside the folders meant for them."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.execution.files import write_file
from alice_viz.ui.hosting import HOSTING

MOST_LISTED = 2000


@cache
def _uploads() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="alice-viz-")  # removed when the server stops


def session_folder() -> Path:
    """Where this viewer's uploads lie, and where their analysis runs."""
    if "upload_folder" not in st.session_state:
        st.session_state["upload_folder"] = Path(tempfile.mkdtemp(dir=_uploads().name))
    return st.session_state["upload_folder"]


def image_root(*, from_folder: bool) -> Path | None:
    """The folder that the image paths in a chosen table must stay inside."""
    return HOSTING.folder if from_folder else session_folder()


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
    help: str | None = None,
) -> str | None:
    """A path as the command would be given it: relative to `session_folder` for an upload."""
    if from_folder:
        return _pick(label, key, endings, folders=folders, help=help)
    file = st.file_uploader(label, type=list(endings), key=f"upload_{key}", help=help)
    saved: dict[str, tuple[str, str]] = st.session_state.setdefault("saved_uploads", {})
    if file is None:
        saved.pop(key, None)
        return None
    if saved.get(key, ("", ""))[0] != file.file_id:
        name = safe_name(file.name)
        if any(other == name for slot, (_, other) in saved.items() if slot != key):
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
