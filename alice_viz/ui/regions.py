"""Regions and selections on a page."""

from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.execution.digest import digest
from alice_viz.figures.region_card import card_html
from alice_viz.figures.regions import outline_regions
from alice_viz.regions.summaries import RegionSummariser, RegionSummary
from alice_viz.tables.regions import annotation, geometry, region_summaries, summariser_of
from alice_viz.tables.rows import score_table
from alice_viz.text import markdown
from alice_viz.ui import components
from alice_viz.ui.context import Context
from alice_viz.ui.detail import open_input
from alice_viz.ui.hosting import HOSTING

OUTLINED = 5
SELECTED_SAMPLE = 2000


def _epsilon(context: Context) -> float | None:
    """Without labels, the trusted rows stand in for the right ones, so ε matters too."""
    return None if context.assessment.labelled.any() else context.settings.epsilon


def summariser(context: Context) -> RegionSummariser:
    """Regions are found in a large run's sample, so a card's rows are positions in ``context.sample.assessment``."""
    context = context.sample
    known = context.per_error(lambda: geometry(context.record, context.assessment), "geometry")
    return context.per_delta(
        lambda: summariser_of(context.record, context.assessment, known), "survey", _epsilon(context)
    )


def cards(context: Context) -> list[RegionSummary]:
    return context.sample.per_delta(lambda: region_summaries(summariser(context)), "regions", _epsilon(context))


def findings(context: Context) -> list[RegionSummary]:
    """The regions that may be called findings: the confirmed ones, or all where there is no label to confirm with."""
    return [card for card in cards(context) if card.confirmed or not context.sample.assessment.labelled.any()]


def among_test_rows(context: Context, card: RegionSummary) -> np.ndarray:
    marked = np.zeros(len(context.record.test), dtype=bool)
    marked[context.sample.assessment.rows[card.rows]] = True
    return marked


def outliner(context: Context, points: np.ndarray, shown: list[RegionSummary]) -> Callable[[dict[str, Any]], None]:
    """Draws these regions on a map of all test rows."""
    places = {card.key: place for place, card in enumerate(cards(context) if shown else (), 1)}
    named = [
        (
            card.key,
            f"{places[card.key]}. {annotation(context.record, card)[0]}",
            points[context.sample.assessment.rows[card.rows]],
        )
        for card in shown
    ]
    return lambda figure: outline_regions(figure, named)


def show_selection(context: Context, chosen: Assessment) -> None:
    """The card of some rows. In a large run it is made from a sample of them and of the others; its size is exact."""
    assessment, caption = (
        context.assessment,
        "Rows that were picked for looking bad will look worse than new rows from the same place.",
    )

    def made() -> tuple[RegionSummary, Assessment]:
        if context.sample is context:
            return summariser(context).summary("selected_rows", np.isin(assessment.rows, chosen.rows)), assessment
        some = chosen.rows[np.random.default_rng(0).permutation(len(chosen))[:SELECTED_SAMPLE]]
        part = assessment.take(np.searchsorted(assessment.rows, np.union1d(context.sample.assessment.rows, some)))
        return summariser_of(context.record, part).summary("selected_rows", np.isin(part.rows, chosen.rows)), part

    card, among = context.sample.per_delta(made, "selection", digest(chosen.rows), _epsilon(context))
    if len(card.rows) < len(chosen):
        caption += f" Its figures are from {len(card.rows):,} of its rows."
    title = markdown(f"Your selection: {card.title}")
    with components.card(title, card.key, lambda: score_table(chosen, labels=True), caption, label="Export rows"):
        components.panel(f"card_{card.key}", card_html(card, among, size=(len(chosen), len(assessment))), open_input)


def show_card(context: Context, card: RegionSummary, title: str, *, caption: str | None = None) -> Any:
    """The card of a region, with its rows to download. Returns its box."""
    record, assessment = context.record, context.sample.assessment
    name, note = annotation(record, card)
    box = components.card(
        markdown(title),
        card.key,
        lambda: score_table(assessment.take(card.rows), labels=True),
        caption,
        label="Export rows",
    )
    with box:
        components.panel(f"card_{card.key}", card_html(card, assessment, note), open_input)
    if not HOSTING.read_only:
        keys = [f"{part}_{context.token}_{card.key}" for part in ("name", "note")]

        def save() -> None:
            given = [st.session_state[key].strip() for key in keys]
            try:
                record.notes.update(
                    regions={card.key: {"name": "" if given[0] == card.title else given[0], "note": given[1]}}
                )
            except InputError as error:
                st.toast(markdown(error), icon=":material/error:")

        with (
            box.header_extras.popover("Name and note", type="tertiary", key=f"edit_{card.key}"),
            st.form(f"form_{card.key}", border=False),
        ):
            st.text_input("Name", name, key=keys[0], max_chars=80)
            st.text_area("Note", note, key=keys[1], max_chars=4000)
            st.form_submit_button("Save", on_click=save, type="primary")
    return box
