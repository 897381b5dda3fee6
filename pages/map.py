"""The inputs in two dimensions, with the failure regions, a lasso and a gallery."""

import pandas as pd
import streamlit as st

from alice_viz.execution.blocks import smallest
from alice_viz.figures.inputs import gallery
from alice_viz.figures.map import colour_choices, colouring, paper_panels
from alice_viz.projection.linear import SAMPLE
from alice_viz.tables.regions import annotation
from alice_viz.tables.rows import score_table
from alice_viz.text import counted, markdown
from alice_viz.ui import components, map_panel, regions, url
from alice_viz.ui.context import current
from alice_viz.ui.detail import input_dialog, open_input

context = current()
record = context.record
position = record.layer_position(context.settings)
context.verdict(compact=True)

with st.container(horizontal=True, vertical_alignment="bottom"):
    wanted = st.segmented_control("Projection", required=True, **url.choice("projection", map_panel.PROJECTIONS))
    panels = st.segmented_control("Panels", required=True, **url.choice("panels", ("One", "Four")))
    colour = st.selectbox(
        "Colour by",
        width=180,
        disabled=panels == "Four",
        **url.choice("colour", colour_choices(context.assessment)),
    )
    map_panel.search_box(context)
    with st.popover("Filter", icon=":material/filter_list:", key="map_filter"):
        assessment = map_panel.filtered(context)
    outlined = st.toggle("Regions", **url.bound("outlines", url.get("outlines") != "False"))

drawn = map_panel.layout(context, str(wanted), position)
with st.container():
    if drawn[1] != wanted:
        map_panel.umap_progress(context, position)

region = (
    next((card for card in regions.cards(context) if card.key == url.get("region")), None)
    if url.get("region")
    else None
)
selected = regions.among_test_rows(context, region) if region else map_panel.lassoed(context)
shown = [region] if region else regions.findings(context)[: regions.OUTLINED] if outlined and panels == "One" else []
chosen = assessment if selected is None else assessment.take(selected[assessment.rows])


def table() -> pd.DataFrame:
    places = pd.DataFrame(drawn[0][assessment.rows], columns=["map_x", "map_y"])
    return pd.concat([score_table(assessment, labels=True), places], axis=1)


left, right = st.columns([5, 2])
words = (
    "Hover to see an input, and click for its factors. Scroll to zoom, and double-click to see everything. "
    "Dots with a ring are not trusted. NCA and PCA are fitted on training rows only. Far outliers lie on the edge. "
    f"A map is fitted on at most {SAMPLE:,} rows, and then places the rest."
)
with (
    left,
    components.card(f"{drawn[1]} of {markdown(record.layers[position])}", "map_rows", table, help=words),
):
    colours = paper_panels if panels == "Four" else lambda at: [colouring(at, colour)]
    map_panel.show_map(
        context,
        assessment,
        drawn,
        colours,
        height=520,
        selected=selected,
        decorate=regions.outliner(context, drawn[0], shown),
    )

title = f"{len(chosen):,} selected" if selected is not None else counted(len(chosen), "input")
caption = "From the lowest score up." if len(chosen) else "No row passes. Widen the filter or the selection."
with (
    right,
    components.card(title, "selection", lambda: score_table(chosen, labels=True), caption, label="Export"),
):
    size = 12 if record.test.images is not None else 3
    pages = max(1, -(-len(chosen) // size))
    tiles = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        page = st.pagination(pages, max_visible_pages=1, key=f"gallery_{len(chosen)}")
        if selected is not None:
            st.button("Clear", on_click=lambda: url.put(lasso=None, lasso_on=None, region=None), type="tertiary")
    with tiles:
        components.panel(
            "gallery",
            gallery(chosen, smallest(chosen.scores, page * size)[(page - 1) * size :]),
            open_input,
        )

if region:
    regions.show_card(context, region, annotation(record, region)[0])
elif selected is not None and len(chosen):
    regions.show_selection(context, chosen)
else:
    st.caption(
        "Choose the lasso above the map and draw round some inputs, or click a region's name, to see why they fail."
    )
if shown:
    context.say_sampled("The regions", labelled=False)
input_dialog(context)
