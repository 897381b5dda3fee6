"""Naming a region, and the notes whose region is gone."""

from functools import partial

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.tables.region_notes import write_note
from alice_viz.tables.regions import ListedRegion, RegionList
from alice_viz.ui import actions
from alice_viz.ui.context import Context
from alice_viz.ui.hosting import HOSTING


def note_form(context: Context, listed: ListedRegion) -> None:
    if HOSTING.read_only:
        st.caption("This server is read-only, so names and notes cannot be changed.")
        return
    record, identity, seen = context.record, listed.region.identity, listed.note
    name, note = (seen.name, seen.note) if seen else ("", "")
    # New widgets for each stored version, or they would go on showing what this viewer saw first.
    keys = [f"{part}_{record.notes.version}_{listed.id}_{digest(name, note)[:8]}" for part in ("name", "note")]

    def save() -> None:
        given_name, given_note = (st.session_state[key].strip() for key in keys)
        given_name = "" if given_name == identity.title else given_name
        try:
            saved = write_note(record, identity, seen, given_name, given_note)
        except InputError as error:
            raise InputError(f"{error} You wrote: {': '.join(filter(None, (given_name, given_note)))}") from None
        if (saved.name, saved.note) != (given_name, given_note):
            st.toast("Someone else wrote here meanwhile. Their words are kept beside yours.", icon=":material/group:")

    with (
        st.popover("Name and note", type="tertiary", icon=":material/edit:", key=f"edit_{listed.id}"),
        st.form(f"form_{record.notes.version}_{listed.id}", border=False),
    ):
        st.text_input("Name", name or identity.title, key=keys[0], max_chars=120)
        st.text_area("Note", note, key=keys[1], max_chars=max(4000, len(note)))
        st.form_submit_button("Save", on_click=actions.on_click(save), type="primary")


def lost_notes(context: Context, found: RegionList) -> None:
    if not found.lost_notes:
        return

    notes = context.record.notes
    caption = "Their rows form no region under these settings, this filter or this analysis. They return if they do."
    with st.card("Notes without a region", caption=caption, border=True, height="content"):
        for note in found.lost_notes:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(str(note), width="stretch")
                if not HOSTING.read_only:
                    with st.popover("Delete", type="tertiary", key=f"lost_{digest(note.key)[:8]}"):
                        delete = actions.on_click(partial(notes.update, regions={note.key: None}))
                        st.button("Delete it for good", key=f"delete_{notes.version}_{note.key}", on_click=delete)
