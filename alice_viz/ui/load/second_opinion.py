"""The Load page's offer of a second opinion, with what it costs."""

from typing import Any

import streamlit as st

from alice_viz.data.opinions import COLUMNS, IMAGES, TEXTS
from alice_viz.data.tasks import REGRESSION
from alice_viz.pipeline.opinion_sources import ENCODERS, readable
from alice_viz.text import counted
from alice_viz.ui.load.data import Data
from alice_viz.ui.load.remedies import CONTROLS

_SECONDS = {IMAGES: (30, 160), TEXTS: (5, 60)}
"""For 1,000 small and 1,000 large inputs on two cores, rounded up from docs/benchmarks.md."""


def opinion_choice(data: Data, keywords: dict[str, Any]) -> list[str]:
    """The words of `--second-opinion`. Only what these rows allow is offered."""
    reads = IMAGES if data.images else None if data.content is None else readable(data.content)[0]
    is_regression = data.is_regression or keywords.get("task") == REGRESSION
    if reads is None or is_regression or (data.content is not None and not data.has_labels):
        return []
    offers = {"auto": ("Boosted trees", "they add a few seconds") if reads == COLUMNS else _encoder(reads, data)}
    if reads == IMAGES and keywords.get("model"):
        offers["mirror"] = ("The mirrored image", "the model runs once more on each held-out image")
    chosen = st.pills(
        CONTROLS["second-opinion"],
        list(offers),
        format_func=lambda word: offers[word][0],
        selection_mode="multi",
        help="Evidence from outside the model's own pass. It finds errors that the model's own layers cannot see.",
    )
    st.caption(" ".join(f"{title}: {cost}." for title, cost in offers.values()))
    return chosen


def _encoder(reads: str, data: Data) -> tuple[str, str]:
    n_rows = 1000 if data.content is None else len(data.content)
    least, most = (_duration(seconds * n_rows / 1000) for seconds in _SECONDS[reads])
    cost = f"{least} to {most} for {counted(n_rows, reads[:-1])} on two cores, by their size, and far less on a GPU"
    return "A pretrained encoder", f"{ENCODERS[reads]} is downloaded once (90 MB), and takes {cost}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return counted(max(1, round(seconds)), "second")
    return counted(round(seconds / 60), "minute") if seconds < 7200 else counted(round(seconds / 3600), "hour")
