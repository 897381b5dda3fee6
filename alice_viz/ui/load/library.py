"""The list of runs: open, rename and delete."""

from functools import partial
from pathlib import Path

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.store import storage
from alice_viz.store.notes import Notes
from alice_viz.store.version import check_version, stored_version
from alice_viz.text import markdown
from alice_viz.ui import actions, url, workspace
from alice_viz.ui.hosting import check_writable
from alice_viz.ui.load.analyses import open_run


def run_list() -> None:
    titles = workspace.titles()
    for name, path in workspace.available().items():
        title = titles.get(name, name).removesuffix(" (gone)")
        with st.container(horizontal=True, vertical_alignment="center", key=f"run_{name}"):
            st.markdown(f"**{markdown(title)}**  \n:small[{markdown(_about(path))}]", width="stretch")
            if workspace.is_gone(path):
                continue
            if st.button("Open", key=f"open_{name}"):
                open_run(path)
            if not workspace.is_demo(path):
                _changes(name, path, stored_version(path))


def _changes(name: str, path: Path, version: str) -> None:
    """The version is in the keys, so that what was drawn for one run never acts on another in its folder."""
    with st.popover("Rename", key=f"rename_{name}"):
        key = f"name_{name}_{version}"
        rename = actions.on_change(key, partial(_rename, path, version, key))
        st.text_input("New name", max_chars=80, key=key, on_change=rename)
    # A run that was named on the command line lies in the user's own folders, and is theirs to delete.
    if path.parent == workspace.library():
        with st.popover("Delete", key=f"delete_{name}"):
            st.markdown("This deletes the run with its notes. It cannot be undone.")
            delete = actions.on_click(partial(_delete, name, path, version))
            st.button("Delete for good", key=f"confirm_{name}_{version}", type="primary", on_click=delete)


def _about(path: Path) -> str:
    if workspace.is_gone(path):
        return "It is gone: its folder has been deleted or moved."
    try:
        manifest = storage.read_manifest(path)
    except InputError:
        return "Unpacked on first use." if workspace.is_demo(path) else "It cannot be opened: open it to see why."
    return (
        f"{manifest['model'].get('name', 'Array files')}, {manifest['rows']['test']:,} test "
        f"rows, made {manifest['created'][:10]}"
    )


def _rename(path: Path, version: str, key: str) -> None:
    check_writable()
    Notes(path, version=version).update(name=st.session_state[key].strip() or None)


def _delete(name: str, path: Path, version: str) -> None:
    check_writable()
    if workspace.is_gone(path):
        raise InputError(f"The run {path.name} has already been deleted or moved.")
    try:
        check_version(path, version)
    except InputError:
        raise InputError(
            f"The run {path.name} has been replaced by another analysis since it was listed, so it was not deleted."
        ) from None
    storage.delete(path)
    if url.get("run") == name:
        url.clear()
