"""The inputs in two dimensions, with the failure regions, a lasso and a gallery."""

import numpy as np
import pandas as pd
import streamlit as st

from alice_viz.execution.blocks import smallest
from alice_viz.figures.inputs import gallery
from alice_viz.figures.map import colour_choices
from alice_viz.figures.map_view import MapView
from alice_viz.tables.regions import region_codes
from alice_viz.tables.row_findings import as_columns
from alice_viz.tables.rows import score_table
from alice_viz.text import counted, markdown
from alice_viz.ui import components, map_filters, map_panel, regions, umap_job, url
from alice_viz.ui.context import current
from alice_viz.ui.controls import filter_line
from alice_viz.ui.detail import input_dialog, open_input

context = current()
record = context.record
position = record.layer_position(context.settings)
context.verdict(compact=True)

usual = map_panel.usual_projection(context)
with st.container(horizontal=True, vertical_alignment="bottom"):
    wanted = url.get("projection") if url.get("projection") in map_panel.PROJECTIONS else usual
    st.segmented_control(
        "Projection",
        map_panel.PROJECTIONS,
        required=True,
        **url.bound("projection", wanted, url.putting(zoom=None, zoom_on=None)),
    )
    panels = st.segmented_control("Panels", required=True, **url.choice("panels", ("One", "Four")))
    colour = st.selectbox(
        "Colour by",
        width=210 if record.scale else 160,
        disabled=panels == "Four",
        **url.choice("colour", colour_choices(context.assessment)),
    )
    map_filters.search_box(context)
    with st.popover("Filter", icon=":material/filter_list:", key="map_filter"):
        assessment, filters = map_filters.filtered(context)
    outlined = st.toggle("Regions", **url.bound("outlines", url.get("outlines") != "False"))

with st.container():
    if filters:
        filter_line("; ".join(filters), len(assessment), len(context.assessment), map_filters.clear, key="map")
    points, projection = map_panel.layout(context, str(wanted), position)
    if projection != wanted:
        umap_job.umap_progress(context, position)

found = regions.listed_regions(context)
region = regions.chosen_region(found)
selected = regions.among_test_rows(context, region) if region else map_panel.lassoed(context)
shown = [region] if region else found.findings if outlined and panels == "One" else []
chosen = assessment if selected is None else assessment.take(selected[assessment.rows])


def table() -> pd.DataFrame:
    ids = np.array([*(listed.id for listed in found.regions), ""])[region_codes(found.regions, len(points))]
    return score_table(assessment, labels=True, findings=as_columns(ids[assessment.rows], points[assessment.rows]))


left, right = st.columns([5, 2])
words = (
    "Hover to see an input, and click for its factors. Scroll to zoom in on images or texts, and double-click to see "
    "everything. On the competence map, inputs lie together that would fail for the same reason; the sizes of its "
    "groups and the gaps between them mean little. NCA and PCA are fitted on training rows, and far outliers lie on "
    "their edge."
)
if record.scale:
    words += " NCA keeps the ranges of the label apart."
name = f"{projection} of {markdown(record.layers[position])}"
with (
    left,
    components.card(
        "The competence map" if projection == map_panel.COMPETENCE_MAP else name, "map_rows", table, help=words
    ),
):
    view = MapView(points, found, shown, None if panels == "Four" else colour, height=520)
    map_panel.show_map(context, assessment, view, projection, selected=selected)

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
            st.button("Clear", on_click=url.putting(lasso=None, lasso_on=None, region=None), type="tertiary")
    with tiles:
        components.panel(
            "gallery",
            gallery(chosen, smallest(chosen.scores, page * size)[(page - 1) * size :]),
            open_input,
        )

if region:
    regions.show_card(context, found, region)
elif selected is not None and len(chosen):
    regions.show_selection(context, found, chosen)
else:
    st.caption(
        "Choose the lasso above the map and draw round some inputs, or click a region's name, to see why they fail."
    )
if shown:
    context.say_sampled("The search for regions", labelled=False)
input_dialog(context)
