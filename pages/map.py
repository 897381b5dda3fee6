"""The inputs in two dimensions."""

import numpy as np
import pandas as pd
import streamlit as st

from alice_viz.figures.map import colour_choices, colouring, paper_panels
from alice_viz.tables.rows import score_table
from alice_viz.text import markdown
from alice_viz.ui import atlas, components, url
from alice_viz.ui.context import current
from alice_viz.ui.detail import input_dialog

context = current()
position = context.record.layer_position(context.settings)
context.verdict(compact=True)

with st.container(horizontal=True, vertical_alignment="bottom"):
    wanted = st.segmented_control("Projection", required=True, **url.choice("projection", atlas.PROJECTIONS))
    panels = st.segmented_control("Panels", required=True, **url.choice("panels", ("One", "Four")))
    colour = st.selectbox("Colour by", width=190, disabled=panels == "Four", **url.choice("colour", colour_choices(context.view)))
    atlas.search_box(context)
    with st.popover("Filter", icon=":material/filter_list:", key="map_filter"):
        view = atlas.filtered(context)

drawn = atlas.layout(context, str(wanted), position)
if drawn[1] != wanted:
    atlas.umap_progress(context, position)
selected = atlas.lassoed(context)


def table() -> pd.DataFrame:
    places = pd.DataFrame(drawn[0][view.rows], columns=["map_x", "map_y"])
    return pd.concat([score_table(view, labels=True), places], axis=1)


with components.card(f"{drawn[1]} of {markdown(context.record.layers[position])}", "map_rows", table):
    atlas.show_map(
        context, view, drawn, paper_panels if panels == "Four" else lambda at: [colouring(at, colour)], height=560, selected=selected
    )
input_dialog(context)
