"""Where the model fails, why, and what to do about it."""

import streamlit as st

from alice_viz.figures.inputs import gallery
from alice_viz.figures.regions import ranking_figure
from alice_viz.resources import PAGES
from alice_viz.tables.next_steps import TO_LABEL, labelling_list, suspects
from alice_viz.tables.regions import ListedRegion, region_table, regions_sentence
from alice_viz.tables.rows import score_table
from alice_viz.text import counted
from alice_viz.ui import components, regions, url
from alice_viz.ui.context import current
from alice_viz.ui.detail import input_dialog, open_input
from alice_viz.ui.presenting import present
from alice_viz.ui.region_notes import lost_notes

context = current()
record, assessment = context.record, context.assessment
if url.get("present") is not None:
    present(context)
    st.stop()

found = regions.listed_regions(context)
with st.container(horizontal=True, vertical_alignment="center"):
    st.header(regions_sentence(found), anchor=False)
    st.button("Present", icon=":material/slideshow:", on_click=lambda: url.put(present=0))

context.say_sampled("The search for regions", labelled=False)
labelled = assessment.labelled.any()
if found.regions:
    caption = (
        "Regions are found on one half of the test rows, and confirmed only if the other half fails more often there "
        "too. A hatched bar is not confirmed."
        if labelled
        else (
            "The test rows have no labels, so these failures are what the scores expect, "
            "and no region can be confirmed."
        )
    )
    components.chart("Failures in each region", "regions", ranking_figure(found), region_table(found), caption)
else:
    st.info(
        "A region needs a group of failing rows that are alike. More test rows can reveal smaller ones.",
        icon=":material/info:",
    )


def show(listed: ListedRegion) -> None:
    actions = regions.show_card(context, found, listed)
    if actions.button("On the map", key=f"show_{listed.id}", type="tertiary", icon=":material/scatter_plot:"):
        url.put(region=listed.id, lasso=None, lasso_on=None)
        st.switch_page(PAGES / "map.py")


# Someone's note is never put out of sight.
doubtful = [listed for listed in found.regions if not (listed.is_finding or listed.note)]
for listed in found.regions:
    if listed not in doubtful:
        show(listed)
if doubtful and st.toggle(f"Show the {counted(len(doubtful), 'region')} that may be noise"):
    for listed in doubtful:
        show(listed)
lost_notes(context, found)

st.subheader("What to do next", anchor=False)
left, right = st.columns(2)
tiles = 12 if assessment.split.images is not None else 4
picks = context.per_delta(lambda: labelling_list(record, assessment, TO_LABEL), "labelling")
caption = f"{counted(len(picks), 'doubtful input')} that are unlike each other." + (
    " All have labels: collect more like them." if assessment.labelled.all() else ""
)
with (
    left,
    components.card(
        "Most worth labelling",
        "to_label",
        lambda: score_table(assessment.take(picks)),
        caption,
        label="Export list",
    ),
):
    components.panel("to_label", gallery(assessment, picks[:tiles]), open_input)
rows, wrong = suspects(record, assessment)
caption = f"{counted(len(rows), 'familiar input')} that the probe surely gives to another class. It may be wrong."
with (
    right,
    components.card(
        "Labels to check",
        "suspect_labels",
        lambda: wrong,
        caption if labelled else None,
        label="Export list",
    ),
):
    if len(rows):
        components.panel("suspect_labels", gallery(assessment, rows[:tiles]), open_input)
    else:
        st.markdown(
            "No label looks wrong." if labelled else "This needs labels. Analyse again with labelled test rows."
        )
input_dialog(context)
