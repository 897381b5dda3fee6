"""The Map page's own filters, and its search for one row."""

import numpy as np
import streamlit as st

from alice_viz.evaluation.assessment import Assessment
from alice_viz.tables.groups import group_codes, groupings, present_groups
from alice_viz.text import listed, markdown
from alice_viz.ui import url
from alice_viz.ui.context import Context

DECISIONS = ("All", "Trusted", "Not trusted", "Trusted but failed")


def filtered(context: Context) -> tuple[Assessment, list[str]]:
    """Draw the filters. Returns the rows that pass, and each filter that is set in words."""
    assessment = context.assessment
    by = groupings(context.record.test)[0]
    names, codes = group_codes(assessment.split, by)
    present = present_groups(assessment.split, by)
    classes = st.multiselect(
        by,
        present,
        placeholder="All",
        **url.bound("classes", [n for n in present if n in url.get_all("classes")]),
    )
    decision = st.selectbox("Trust decision", **url.choice("decision", DECISIONS))
    given = url.get_numbers("scores")
    ends = tuple(given) if len(given) == 2 and 0 <= given[0] <= given[1] <= 1 else (0.0, 1.0)
    st.session_state["score_range"] = ends
    st.slider(
        "Score",
        0.0,
        1.0,
        key="score_range",
        on_change=lambda: url.put_numbers("scores", st.session_state["score_range"]),
    )
    low, high = ends
    st.caption("Filter by your own columns with **Rows**, in the bar above.")
    keep = (assessment.scores >= low) & (assessment.scores <= high)
    keep &= (keep, assessment.trusted, ~assessment.trusted, assessment.trusted & assessment.failed)[
        DECISIONS.index(decision)
    ]
    if classes:
        keep &= np.isin(codes, [code for code, name in enumerate(names) if name in classes])
    words = [f"{by.lower()} is {listed(classes)}"] * bool(classes) + [decision.lower()] * (decision != DECISIONS[0])
    return assessment.take(keep), words + [f"score from {low:g} to {high:g}"] * (ends != (0, 1))


def clear() -> None:
    url.put(classes=None, decision=None, scores=None)


def search_box(context: Context) -> None:
    """Open the input with an id, or a row number where there are no ids."""
    split = context.record.test

    def search() -> None:
        wanted = st.session_state["search"].strip().casefold()
        if not wanted:
            return
        bare = wanted.removeprefix("row ")
        if split.ids is None:
            hits = np.flatnonzero(np.arange(len(split)) == (int(bare) if bare.isdecimal() and len(bare) < 18 else -1))
        else:
            names = np.char.lower(split.ids)
            hits = np.flatnonzero(exact if (exact := names == bare).any() else np.char.find(names, wanted) >= 0)
        if len(hits):
            url.put(input=int(hits[0]))
        else:
            st.toast(markdown(f"No test row is called {wanted}."), icon=":material/search_off:")

    example = 0 if split.ids is None else split.ids[0]
    label = "Find a row" if split.ids is None else "Find an id"
    st.text_input(label, key="search", placeholder=str(example)[:20], on_change=search, width=130)
