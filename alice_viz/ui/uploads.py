"""An upload as a file, for as long as it is being read."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from alice_viz.exceptions import InputError
from alice_viz.execution.files import write_file
from alice_viz.execution.memory import telling_of_memory
from alice_viz.execution.temporary import TemporaryFolder
from alice_viz.io.images import confined_to
from alice_viz.text import markdown
from alice_viz.ui import actions
from alice_viz.ui.hosting import check_writable

_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f/\\<>:"|?*]' if sys.platform == "win32" else r"[\x00-\x1f/\\]")
_LONGEST_NAME_BYTES = 200


def own_name(sent: str) -> str:
    """A browser escapes a quotation mark and a line break in an upload's name, and nothing else."""
    return re.sub("%22|%0D|%0A", lambda found: unquote(found[0]), sent)


def file_name(name: str) -> str:
    """As much of a name as a file can have here. It is no path."""
    kept = _NOT_IN_A_NAME.sub("-", name).encode()[-_LONGEST_NAME_BYTES:].decode(errors="ignore")
    return kept.strip(". ") or "unnamed"


@contextmanager
def as_file(upload: UploadedFile) -> Iterator[Path]:
    """An error names the upload, and nothing outside its folder can be read."""
    check_writable()
    folder = TemporaryFolder()
    path = folder.path / file_name(upload.name)
    try:
        write_file(path, upload.getvalue())
        with confined_to(folder.path), telling_of_memory():
            yield path
    except InputError as error:
        raise InputError(str(error).replace(str(path), upload.name)) from None
    finally:
        folder.remove()


def taken_once(label: str, name: str, take: Callable[[UploadedFile, Path], object], **options: Any) -> None:
    """An uploader that hands each file on before the page is drawn again, and is then empty. See `refusals`."""
    key = f"upload_{name}_{st.session_state.get('uploads', 0)}"

    def changed() -> None:
        given = st.session_state[key]
        files = given if isinstance(given, list) else [given] if given else []
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
        refused = st.session_state["refusals"] = []
        for upload in files:
            upload.name = own_name(upload.name)
            try:
                with as_file(upload) as path:
                    take(upload, path)
            except InputError as error:
                refused.append(str(error))
        _release(files)

    st.file_uploader(label, key=key, on_change=actions.on_change(key, changed), **options)


def _release(files: list[UploadedFile]) -> None:
    """Streamlit would hold them in memory until the session ends."""
    rerun = get_script_run_ctx()
    if rerun and isinstance(rerun.uploaded_file_mgr, MemoryUploadedFileManager):
        for upload in files:
            rerun.uploaded_file_mgr.remove_file(rerun.session_id, upload.file_id)


def refusals(place: Any) -> None:
    """Say, once, why the last uploads were not taken."""
    for words in st.session_state.pop("refusals", ()):
        place.error(markdown(words), icon=":material/error:")
