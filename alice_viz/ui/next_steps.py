"""What to label next, and which labels to look at again."""

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.figures.inputs import gallery, suspect_gallery
from alice_viz.label_noise.suspects import NO_CLASS, WRONG_LABEL
from alice_viz.pipeline.label_check import NOT_FOR_REGRESSION, suspects_of
from alice_viz.tables.next_steps import TO_LABEL, labelling_list
from alice_viz.tables.rows import score_table
from alice_viz.tables.suspects import ALL, suspect_list
from alice_viz.text import counted, markdown
from alice_viz.ui import components, url
from alice_viz.ui.context import Context
from alice_viz.ui.detail import open_input


def _tiles(context: Context) -> int:
    return 10 if context.record.test.images is not None else 4


def labelling_card(context: Context) -> None:
    assessment = context.assessment
    picks = context.per_delta(lambda: labelling_list(context.record, assessment, TO_LABEL), "labelling")
    caption = f"{counted(len(picks), 'doubtful input')} that are unlike each other."
    caption += " All have labels: collect more like them." if assessment.labelled.all() else ""
    with components.card(
        "Most worth labelling", "to_label", lambda: score_table(assessment.take(picks)), caption, label="Export list"
    ):
        components.panel("to_label", gallery(assessment, picks[: _tiles(context)]), open_input)


def suspects_cards(context: Context) -> None:
    """The wrong labels, and beside them the rows of no class if there are any."""
    record = context.record
    st.subheader("Labels to check", anchor=False)
    if record.scale:
        st.caption(NOT_FOR_REGRESSION)
        return
    with st.spinner("Checking the labels"):
        found = context.per_run(lambda: suspects_of(record), "suspects")
    roles, split = list(dict.fromkeys(part.role for part in found if part.checked)), ALL
    if len(roles) > 1:
        split = st.segmented_control(
            "Split", format_func=str.capitalize, required=True, **url.choice("split", [ALL, *roles])
        )
    try:
        wrong, apart = (suspect_list(record, found, split, kind) for kind in (WRONG_LABEL, NO_CLASS))
    except InputError as error:
        st.info(markdown(error), icon=":material/info:")
        return
    if context.filter:
        st.caption("These lists are of all labelled rows, whatever the filter.")
    words = (
        "Probes that have not seen a row's label judge it, together with the model and any second opinion. "
        "Where all of them make the same mistake, a right label is listed too."
    )
    cards = [("Labels that look wrong", "suspect_labels", wrong)]
    if len(apart.ranked):
        cards.append(("Of no class", "no_class", apart))
    for column, (title, key, chosen) in zip(st.columns(len(cards)), cards, strict=True):
        with column, components.card(title, key, chosen.table, help=words, label="Export list"):
            st.caption(chosen.sentence)
            components.panel(key, suspect_gallery(chosen, _tiles(context)), open_input)
