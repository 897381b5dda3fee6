"""The Map page's own filters, and its search for one row."""

import numpy as np
import streamlit as st

from alice_viz.data.groups import PREDICTED_RANGE, TRUE_RANGE
from alice_viz.evaluation.assessment import Assessment
from alice_viz.tables.groups import group_codes, groupings, present_groups
from alice_viz.text import listed, markdown
from alice_viz.ui import actions, url
from alice_viz.ui.context import Context

DECISIONS = ("All", "Trusted", "Not trusted", "Trusted but failed")


def filtered(context: Context) -> tuple[Assessment, list[str]]:
    """Draw the filters. Returns the rows that pass, and each filter that is set in words."""
    assessment = context.assessment
    offered = {"classes": groupings(context.record.test)[0]}
    if context.record.scale:
        offered = {"predicted": PREDICTED_RANGE} | ({"true": TRUE_RANGE} if offered["classes"] == TRUE_RANGE else {})
    chosen = {by: _chosen_groups(assessment, by, key) for key, by in offered.items()}
    if chosen.get(TRUE_RANGE):
        st.caption("Under any model, rows picked for a high label look too low, and those with a low one too high.")
    decision = st.selectbox("Trust decision", **url.choice("decision", DECISIONS))
    given = url.get_numbers("scores")
    ends = tuple(given) if len(given) == 2 and 0 <= given[0] <= given[1] <= 1 else (0.0, 1.0)
    st.session_state["score_range"] = ends
    st.slider(
        "Score",
        0.0,
        1.0,
        key="score_range",
        on_change=actions.on_change("score_range", lambda: url.put_numbers("scores", st.session_state["score_range"])),
    )
    low, high = ends
    st.caption("Filter by your own columns with **Rows**, in the bar above.")
    keep = (assessment.scores >= low) & (assessment.scores <= high)
    keep &= (keep, assessment.trusted, ~assessment.trusted, assessment.trusted & assessment.failed)[
        DECISIONS.index(decision)
    ]
    words = []
    for by, groups in chosen.items():
        if groups:
            names, codes = group_codes(assessment.split, by)
            keep &= np.isin(codes, [code for code, name in enumerate(names) if name in groups])
            words.append(f"{by.lower()} is {listed(groups)}")
    words += [decision.lower()] * (decision != DECISIONS[0])
    return assessment.take(keep), words + [f"score from {low:g} to {high:g}"] * (ends != (0, 1))


def _chosen_groups(assessment: Assessment, by: str, key: str) -> list[str]:
    present = present_groups(assessment.split, by)
    return st.multiselect(
        by, present, placeholder="All", **url.bound(key, [n for n in present if n in url.get_all(key)])
    )


def clear() -> None:
    url.put(classes=None, predicted=None, true=None, decision=None, scores=None)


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
    st.text_input(
        label, key="search", placeholder=str(example)[:20], on_change=actions.on_change("search", search), width=130
    )
