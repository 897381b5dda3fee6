"""An upload as a file, for as long as it is being read."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from alice_viz.exceptions import InputError
from alice_viz.io.images import confined_to
from alice_viz.text import markdown


@contextmanager
def as_file(upload: UploadedFile) -> Iterator[Path]:
    """An error names the upload, and nothing outside its folder can be read."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"upload{Path(upload.name).suffix[:10]}"
        path.write_bytes(upload.getvalue())
        try:
            with confined_to(Path(folder)):
                yield path
        except InputError as error:
            raise InputError(str(error).replace(str(path), upload.name)) from None


def taken_once(label: str, name: str, take: Callable[[UploadedFile, Path], object], **options: Any) -> None:
    """An uploader that hands each file on before the page is drawn again, and is then empty. See `refusals`."""
    key = f"upload_{name}_{st.session_state.get('uploads', 0)}"

    def changed() -> None:
        files = st.session_state[key]
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
        refused = st.session_state["refusals"] = []
        for upload in files if isinstance(files, list) else filter(None, [files]):
            try:
                with as_file(upload) as path:
                    take(upload, path)
            except InputError as error:
                refused.append(str(error))

    st.file_uploader(label, key=key, on_change=changed, **options)


def refusals(place: Any) -> None:
    """Say, once, why the last uploads were not taken."""
    for words in st.session_state.pop("refusals", ()):
        place.error(markdown(words), icon=":material/error:")
