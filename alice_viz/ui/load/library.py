"""The list of runs: open, rename and delete."""

import shutil
from pathlib import Path

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.store import storage
from alice_viz.store.notes import Notes
from alice_viz.text import markdown
from alice_viz.ui import url, workspace
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load.analyses import open_run


def run_list() -> None:
    for name, path in workspace.available().items():
        with st.container(horizontal=True, vertical_alignment="center", key=f"run_{name}"):
            st.markdown(f"**{markdown(workspace.title(path))}**  \n:small[{markdown(_about(path))}]", width="stretch")
            if st.button("Open", key=f"open_{name}"):
                open_run(path)
            if name == workspace.DEMO and not HOSTING.runs:
                continue
            with st.popover("Rename", key=f"rename_{name}"):
                st.text_input("New name", max_chars=80, key=f"name_{name}", on_change=_rename, args=(name, path))
            # A run that was named on the command line lies in the user's own folders, and is theirs to delete.
            if path.parent == workspace.library():
                with st.popover("Delete", key=f"delete_{name}"):
                    st.markdown("This deletes the run with its notes. It cannot be undone.")
                    st.button(
                        "Delete for good",
                        key=f"confirm_{name}",
                        type="primary",
                        on_click=_delete,
                        args=(name, path),
                    )


def _about(path: Path) -> str:
    try:
        manifest = storage.read_manifest(path)
        return (
            f"{manifest['model'].get('name', 'Array files')}, {manifest['rows']['test']:,} test "
            f"rows, made {manifest['created'][:10]}"
        )
    except InputError:
        return "It cannot be opened: open it to see why." if path.exists() else "Built on first use."


def _rename(name: str, path: Path) -> None:
    try:
        Notes(path).update(name=st.session_state[f"name_{name}"].strip() or None)
    except InputError as error:
        st.toast(markdown(error), icon=":material/error:")


def _delete(name: str, path: Path) -> None:
    if url.get("run") == name:
        url.clear()
    if path.is_symlink():
        path.unlink()
    else:
        shutil.rmtree(path, ignore_errors=True)
