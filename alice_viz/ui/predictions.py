"""Predicted against true, on a regression's Overview."""

import streamlit as st

from alice_viz.figures.predictions import prediction_figure, prediction_stops
from alice_viz.tables.predictions import error_sizes, prediction_table
from alice_viz.text import markdown
from alice_viz.ui import components
from alice_viz.ui.context import Context

_HELP = (
    "A prediction above the band is too high, and one below it too low. Filled points are trusted, so the filled "
    "diamonds are the failures that the score missed. RMSE weighs large errors more than MAE does."
)


def predictions_card(context: Context) -> None:
    rows = context.known.assessment
    if not len(rows):
        st.caption("Predicted against true needs labels, and none of these rows has one.")
        return
    table = prediction_table(rows)
    caption = context.per_error(lambda: error_sizes(rows.split), "error sizes")
    if context.known.part == "validation":
        caption = f"The test rows have no labels, so these are the validation rows that tuned nothing. {caption}"
    stops = context.per_error(lambda: prediction_stops(table, rows, *context.stops), "predictions", str(context.stops))
    components.chart(
        "Predicted against true",
        "predictions",
        prediction_figure(table, rows),
        table,
        markdown(caption),
        _HELP,
        stops=stops,
        **context.position,
    )
