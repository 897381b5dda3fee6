"""The report's button."""

import streamlit as st

from alice_viz.text import listed
from alice_viz.ui.context import Context, costs


def report_button(context: Context) -> None:
    with st.popover("Report", type="tertiary", key="report_popover"):
        st.markdown("One HTML file with these settings. It opens offline and prints well.")
        raw, money = st.checkbox("Include example inputs", value=True, key="report_inputs"), costs()
        rows = (
            (f" where {context.filter[0]} is {listed(context.filter[1:])}" if raw else " (filtered)")
            if context.filter
            else ""
        )

        def content() -> str:
            from alice_viz.report.run_report import report_html

            return report_html(
                context.record, context.assessment, raw=raw, rows=rows, filtered=context.filter, costs=money
            )

        st.download_button(
            "Download the report",
            content,
            "alice-report.html",
            "text/html",
            on_click="ignore",
            type="primary",
        )
