"""Where the model fails, why, and what to do about it."""

import streamlit as st

from alice_viz.figures.regions import ranking_figure
from alice_viz.resources import PAGES
from alice_viz.tables.regions import ListedRegion, region_table, regions_sentence
from alice_viz.text import counted
from alice_viz.ui import components, regions, url
from alice_viz.ui.context import current
from alice_viz.ui.detail import input_dialog
from alice_viz.ui.next_steps import labelling_card, suspects_cards
from alice_viz.ui.presenting import present
from alice_viz.ui.region_notes import lost_notes

context = current()
if url.get("present") is not None:
    present(context)
    st.stop()

found = regions.listed_regions(context)
with st.container(horizontal=True, vertical_alignment="center"):
    st.header(regions_sentence(found), anchor=False)
    st.button("Present", icon=":material/slideshow:", on_click=url.putting(present=0))

context.say_sampled("The search for regions", labelled=False)
if found.regions:
    caption = (
        "Regions are found on one half of the test rows, and confirmed only if the other half fails more often there "
        "too. A hatched bar is not confirmed."
        if context.assessment.labelled.any()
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
labelling_card(context)
suspects_cards(context)
input_dialog(context)
