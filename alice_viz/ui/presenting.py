"""Presentation mode: one region at a time, with the jargon hidden."""

import streamlit as st

from alice_viz.figures.map import SCORE, colouring
from alice_viz.figures.region_card import card_html
from alice_viz.figures.regions import regions_sentence
from alice_viz.tables.regions import annotation
from alice_viz.text import markdown
from alice_viz.ui import components, map_panel, regions, url
from alice_viz.ui.context import Context


def present(context: Context) -> None:
    """Step 0 is the verdict, and each later step a region."""
    st.html('<style>[data-testid="stSidebar"], [data-testid="stHeader"] { display: none; }</style>')
    shown = regions.findings(context)
    step = int(min(max(next(iter(url.get_numbers("present")), 0), 0), len(shown)))
    card = shown[step - 1] if step else None
    with st.container(horizontal=True, vertical_alignment="center"):
        title = (
            f"{step}. {markdown(annotation(context.record, card)[0])}"
            if card
            else regions_sentence(regions.cards(context), context.sample.assessment)
        )
        st.header(title, anchor=False)
        st.button("Back", disabled=not step, on_click=lambda: url.put(present=step - 1), shortcut="PageUp")
        st.button(
            "Next",
            disabled=step == len(shown),
            on_click=lambda: url.put(present=step + 1),
            shortcut="PageDown",
            type="primary",
        )
        st.button("Leave", on_click=lambda: url.put(present=None, input=None), type="tertiary")

    context.say_sampled("The regions", labelled=False)
    drawn = map_panel.layout(context, "NCA", context.record.layer_position(context.settings))
    left, right = st.columns(2, gap="medium")
    with left:
        if card:
            components.panel(
                "presented", card_html(card, context.sample.assessment, annotation(context.record, card)[1], plain=True)
            )
        else:
            context.verdict()
    with right:
        map_panel.show_map(
            context,
            context.assessment,
            drawn,
            lambda at: [colouring(at, SCORE)],
            height=500,
            selected=regions.among_test_rows(context, card) if card else None,
            decorate=regions.outliner(context, drawn[0], [card] if card else shown[: regions.OUTLINED]),
            interactive=False,
        )
        st.caption(
            "Each dot is an input. The model is likely to be right on the blue ones and wrong on the orange ones."
        )
