"""The health checks, on the Overview."""

import streamlit as st

from alice_viz.evaluation.health import FAILED, PASSED, UNCHECKED
from alice_viz.tables.health import all_checks, health_table, status_counts
from alice_viz.text import markdown
from alice_viz.ui import components
from alice_viz.ui.context import Context

_BADGES = {
    PASSED: ":green-badge[:material/check: passed]",
    FAILED: ":red-badge[:material/close: failed]",
    UNCHECKED: ":gray-badge[:material/question_mark: could not check]",
}


def health_card(context: Context) -> None:
    checks = context.sample.per_delta(lambda: all_checks(context.sample.known), "checks")
    with components.card("Health checks", "health", lambda: health_table(checks), status_counts(checks)):
        for check in checks:
            st.markdown(f"{_BADGES[check.status]} **{check.name}**  \n:small[{markdown(check.detail)}]")
        context.say_sampled("The last two checks", offer=False)
