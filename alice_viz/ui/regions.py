"""Regions and selections on a page."""

from typing import Any

import numpy as np
import streamlit as st

from alice_viz.evaluation.assessment import Assessment
from alice_viz.execution.cache import cached
from alice_viz.execution.digest import digest
from alice_viz.figures.region_card import region_html, selection_html
from alice_viz.regions.naming import names_for
from alice_viz.regions.summaries import RegionSummary
from alice_viz.tables.findings import Findings, findings_of
from alice_viz.tables.regions import ListedRegion, RegionList, region_list
from alice_viz.tables.rows import score_table
from alice_viz.tables.sampling import WHOLE_UP_TO
from alice_viz.tables.summariser import summariser_of
from alice_viz.text import markdown
from alice_viz.ui import components, url
from alice_viz.ui.context import Context
from alice_viz.ui.detail import open_input
from alice_viz.ui.region_notes import note_form

SELECTED_SAMPLE = 2000


def findings(context: Context) -> Findings:
    every_row = context.sample is context and len(context.assessment) > WHOLE_UP_TO
    return context.per_delta(
        lambda: findings_of(
            context.record, context.assessment, every_row=every_row, memo=context.per_run, first_fits=cached
        ),
        "findings",
        every_row,
    )


def listed_regions(context: Context) -> RegionList:
    """With the notes as they are now, and the rows under the threshold in use."""
    return region_list(context.record, context.assessment, findings(context))


def chosen_region(found: RegionList) -> ListedRegion | None:
    return next((listed for listed in found.regions if listed.id == url.get("region")), None)


def choose_region(message: dict[str, Any]) -> None:
    """The listener of a map or a list."""
    if "region" in message:
        url.put(region=message["region"], lasso=None, lasso_on=None)


def among_test_rows(context: Context, listed: ListedRegion) -> np.ndarray:
    marked = np.zeros(len(context.record.test), dtype=bool)
    marked[listed.region.identity.test_rows] = True
    return marked


def show_selection(context: Context, found: RegionList, chosen: Assessment) -> None:
    """The card of some rows. In a large run it is described from a sample of them; its counts are exact."""
    assessment = context.assessment

    def made() -> tuple[RegionSummary, Assessment]:
        summariser = findings(context).summariser
        if len(summariser.assessment) < len(assessment):
            some = chosen.rows[np.random.default_rng(0).permutation(len(chosen))[:SELECTED_SAMPLE]]
            part = assessment.take(np.searchsorted(assessment.rows, np.union1d(found.sample.rows, some)))
            summariser = summariser_of(context.record, part)
        return summariser.summary(np.isin(summariser.assessment.rows, chosen.rows)), summariser.assessment

    summary, among = context.sample.per_delta(made, "selection", digest(chosen.rows))
    title = markdown(f"Your selection: {names_for(summary, context.record.test)[0]}")
    caption = "Rows that were picked for looking bad will look worse than new rows from the same place."
    key = "selected_rows"
    with components.card(title, key, lambda: score_table(chosen, labels=True), caption, label="Export rows"):
        components.panel(f"card_{key}", selection_html(found, chosen, summary, among), open_input)


def show_card(context: Context, found: RegionList, listed: ListedRegion, *, plain: bool = False) -> Any:
    """The card of a region, with its rows to download. Returns its box."""
    doubt = None
    if not listed.is_finding:
        doubt = (
            "None of its rows in view fails."
            if listed.region.confirmed
            else ("Not confirmed: the rows that had no part in finding it do not fail clearly more often than others.")
        )
    box = components.card(
        markdown(listed.heading),
        listed.id,
        lambda: score_table(found.rows_of(listed), labels=True),
        doubt,
        label="Export rows",
    )
    with box:
        actions = st.container(horizontal=True, key=f"actions_{listed.id}")
        components.panel(f"card_{listed.id}", region_html(found, listed, plain=plain), open_input)
    with actions:
        note_form(context, listed)
    return actions
