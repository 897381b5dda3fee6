"""Presentation mode: the report's story, a step at a time."""

import streamlit as st

from alice_viz.evaluation.health import FAILED
from alice_viz.figures.html import macros
from alice_viz.figures.region_card import region_html
from alice_viz.figures.regions import table_html
from alice_viz.report.story import HEADINGS, TOP_REGIONS, Story
from alice_viz.report.value_story import story_of
from alice_viz.tables.health import all_checks
from alice_viz.tables.regions import ListedRegion, RegionList
from alice_viz.text import markdown
from alice_viz.ui import components, map_panel, regions, url
from alice_viz.ui.context import Context, costs
from alice_viz.ui.predictions import predictions_card

QUALITY, WHERE, STRICTER, NEXT = HEADINGS


def present(context: Context) -> None:
    st.html('<style>[data-testid="stSidebar"], [data-testid="stHeader"] { display: none; }</style>')
    found = regions.listed_regions(context)
    checks = context.per_delta(lambda: all_checks(context.known.sample()), "presented checks")
    story = story_of(found, context.status(), sum(check.status == FAILED for check in checks), costs())
    steps: list[str | ListedRegion] = [QUALITY, WHERE, *found.findings[:TOP_REGIONS], STRICTER, NEXT]
    at = int(min(max(next(iter(url.get_numbers("present")), 0), 0), len(steps) - 1))
    step = steps[at]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header(step if isinstance(step, str) else markdown(step.heading), anchor=False)
        with st.container(horizontal=True, vertical_alignment="center", width="content"):
            st.caption(f"{at + 1} of {len(steps)}", width="content")
            st.button("Back", disabled=not at, on_click=lambda: url.put(present=at - 1), shortcut="PageUp")
            st.button(
                "Next",
                disabled=step == NEXT,
                on_click=lambda: url.put(present=at + 1),
                shortcut="PageDown",
                type="primary",
            )
            st.button("Leave", on_click=lambda: url.put(present=None, input=None), type="tertiary")

    parts = macros("story")
    if step == QUALITY:
        components.panel("presented", parts.paragraphs(story.quality()))
    elif step == STRICTER:
        sentence, table = story.trade_off()
        components.panel("presented", parts.paragraphs([sentence]) + table)
    elif step == NEXT:
        components.panel("presented", parts.actions(story.actions()))
    else:
        _beside_the_map(context, found, story, step if isinstance(step, ListedRegion) else None)
    if step in (QUALITY, STRICTER):
        context.verdict(compact=step == STRICTER)
    if step == QUALITY and context.record.scale:
        predictions_card(context)


def _beside_the_map(context: Context, found: RegionList, story: Story, listed: ListedRegion | None) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        if listed:
            components.panel("presented", region_html(found, listed, plain=True))
        else:
            table = table_html(found) if found.findings else ""
            components.panel("presented", macros("story").paragraphs([story.where()]) + table)
    with right:
        map_panel.show_regions(context, found, listed, key="presented_map", height=500, interactive=False)
