"""One input, close up."""

from typing import Any

import numpy as np
import streamlit as st

from alice_viz.data.arrangement import TRAINED
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.inputs import detail_card, training_gallery
from alice_viz.figures.single import path_figure, terms_figure, values_figure
from alice_viz.pipeline.places import space_points
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.likely_values import INTERVAL, TRAINED_ON, LikelyValues, likely_values
from alice_viz.tables.second_opinion import what_it_says
from alice_viz.tables.single import cause, class_terms, decision, layer_scores, nearest_rows, probe_share, unusual_cells
from alice_viz.text import markdown, percent
from alice_viz.ui import components, url
from alice_viz.ui.context import Context


def open_input(message: dict[str, Any]) -> None:
    """The listener of a gallery or a map."""
    if "row" in message:
        url.put(input=message["row"])


def opened_row(context: Context) -> int | None:
    text = url.get("input") or ""
    return int(text) if text.isdecimal() and int(text) < len(context.record.test) else None


def input_dialog(context: Context) -> None:
    """Show the opened input, if there is one, over the page."""

    @st.dialog("Why this input scores as it does", width="large", on_dismiss=lambda: url.put(input=None))
    def dialog(row: int) -> None:
        _detail(context, row)

    if (row := opened_row(context)) is not None:
        dialog(row)


def _detail(context: Context, row: int) -> None:
    record, settings = context.record, context.settings
    one = record.on_test(settings).take(np.array([row]))
    familiarity = float(one.factors.familiarity[0])
    mass, run_rows = probe_share(one), RunRows(record, one, "test")
    likely = likely_values(record, one) if record.scale else None
    left, right = st.columns([1, 4], gap="medium")
    with left:
        components.panel("input_card", detail_card(record.test, row))
    with right:
        outcome = (
            ""
            if not one.labelled[0]
            else " The model is competent on it."
            if one.competent[0]
            else " The model fails on it."
        )
        st.subheader(f"{decision(one)}.{outcome}", anchor=False)
        words = cause(one)
        st.markdown(markdown(f"{words[0].upper()}{words[1:]}."))
        with st.container(horizontal=True):
            st.metric("Familiarity", f"{familiarity:.3f}", help="p(D|x): how much it is like the training rows.")
            if likely:
                _value_metrics(likely, mass)
            else:
                _class_metrics(one, mass)
        if likely and likely.doubt:
            st.caption(markdown(likely.doubt))
        if said := what_it_says(one):
            (st.warning if said[1] else st.caption)(markdown(said[0]))
        if new := unusual_cells(run_rows):
            st.caption(markdown(new))
        path = layer_scores(run_rows)
        first, second = st.columns(2)
        with first:
            if likely:
                components.chart("Where the label may lie", "input_values", values_figure(likely), likely.terms)
            else:
                terms = class_terms(one)
                components.chart("What the probe sees", "input_classes", terms_figure(terms), terms)
        with second:
            components.chart("Through the layers", "input_layers", path_figure(path, settings.epsilon), path)
        known = context.per_run(
            lambda: space_points(record, record.train, settings.layer), "training points", settings.layer
        )
        st.markdown(f"**The nearest {'training' if record.provenance.design == TRAINED else 'other'} examples**")
        components.panel("input_neighbours", training_gallery(record.train, nearest_rows(run_rows, known)[0]))
        if likely and record.provenance.design == TRAINED:
            st.caption(TRAINED_ON)


def _class_metrics(one: Assessment, mass: float) -> None:
    within = f"{int(one.within.sum())} of {len(one.split.classes)}"
    st.metric("Classes within tolerance", within, help="The classes that, if true, would give an error below δ.")
    st.metric("Probe's probability of those", f"{mass:.3f}", help="The score is this times the familiarity.")


def _value_metrics(likely: LikelyValues, mass: float) -> None:
    st.metric(
        "Likely values within tolerance",
        percent(mass),
        help="A second model gives equally likely values of the label. This share of them would give an error below "
        "δ, and the score is this times the familiarity.",
    )
    st.metric(
        INTERVAL,
        markdown(likely.interval_words),
        width="content",
        help="Over inputs like the validation rows, such intervals hold that share of the labels.",
    )
