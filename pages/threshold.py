"""A trust threshold with a guarantee."""

from dataclasses import replace

import streamlit as st

from alice_viz.figures.scores import group_figure, risk_figure
from alice_viz.pipeline.certificate import CONDITIONS, certificate_status, certify_run, promise, save_certificate
from alice_viz.pipeline.monitoring import monitor_test_rows, shift_cause
from alice_viz.tables.groups import by_group, groupings
from alice_viz.tables.scores import risk_table
from alice_viz.text import exact_percent, markdown, percent
from alice_viz.ui import components, url
from alice_viz.ui.context import current
from alice_viz.ui.hosting import HOSTING

MOST_GROUPS = 40

context = current()
record, settings = context.record, context.settings
point = record.notes.operating_point
headline = st.empty()


def percent_input(label: str, name: str, usual: float, low: float, high: float) -> float:
    value = next((number for number in url.get_numbers(name) if low <= number <= high), round(100 * usual, 8))
    value = st.number_input(
        label, min(low, value), max(high, value), step=1.0, format="%g", width=250, **url.bound(name, value)
    )
    return round(value / 100, 10)


with st.container(horizontal=True, vertical_alignment="bottom"):
    risk = percent_input("Most errors among trusted inputs (%)", "risk", point.risk if point else 0.02, 0.01, 99.0)
    confidence = percent_input("Confidence (%)", "confidence", point.confidence if point else 0.9, 50.0, 99.99)
    certificate = context.per_delta(
        lambda: certify_run(record, settings, risk, confidence), "promise", risk, confidence
    )
    epsilon = certificate.epsilon

    def save() -> None:
        save_certificate(record, settings, certificate)
        url.put(epsilon=epsilon)

    if epsilon is not None:
        saved = (
            point
            and (point.risk, point.confidence) == (risk, confidence)
            and certificate_status(record, replace(settings, epsilon=epsilon))[0]
        )
        st.button(
            "Use this threshold",
            on_click=lambda: url.put(epsilon=epsilon),
            disabled=epsilon == settings.epsilon,
        )
        if not HOSTING.read_only:
            st.button(
                "Saved" if saved else "Save as the operating point",
                type="primary",
                on_click=save,
                disabled=bool(saved),
            )

if epsilon is None:
    headline.header(f"No threshold can be certified for {exact_percent(risk)} errors.", anchor=False)
    st.warning(markdown(certificate.reason), icon=":material/warning:")
else:
    headline.header(
        f"Trusting the {percent(certificate.coverage or 0)} of inputs that score above "
        f"{epsilon:.4g} keeps errors under "
        f"{exact_percent(risk)}, with {exact_percent(confidence)} confidence.",
        anchor=False,
    )
    seen = (
        ""
        if certificate.observed_risk is None
        else f" On the test rows, {percent(certificate.observed_risk)} of the trusted fail."
    )
    st.info(
        f"Certified on {certificate.certifying_rows:,} validation rows that tuned nothing.{seen} {CONDITIONS}",
        icon=":material/verified_user:",
    )
    if cause := shift_cause(context.per_run(lambda: monitor_test_rows(record), "test shift"), "the test rows"):
        st.warning(f"{markdown(cause)}, so the guarantee does not cover them.", icon=":material/warning:")
for warning in certificate.warnings:
    st.warning(markdown(warning), icon=":material/warning:")

if point:
    with st.container(horizontal=True, vertical_alignment="center"):
        certified, why = certificate_status(record, settings)
        st.markdown(
            f"**Saved operating point.** {promise(point.risk, point.confidence)} "
            f"{'It is in use.' if certified else why}"
        )
        if not certified and point.analysis == record.provenance.fingerprint:
            st.button("Return to it", on_click=url.put, kwargs=point.settings.keywords())

known = context.require_labels().assessment
marks = {"The threshold in use": known} | (
    {} if epsilon is None else {"The certified threshold": known.at(epsilon=epsilon)}
)
places = {name: (at.coverage.value, at.risk.value) for name, at in marks.items() if at.trusted.any()}
curve = context.per_delta(lambda: risk_table(known), "risk")
caption = f"On {len(known):,} labelled rows, with a 95% interval. Lower is better."
components.chart("Risk against coverage", "risk_curve", risk_figure(curve, risk, places), curve, caption)

rows = context.assessment if context.known.part == "test" else known
by = st.selectbox("Break down by", width=260, **url.choice("breakdown", groupings(rows.split)))
groups = by_group(rows if epsilon is None else rows.at(epsilon=epsilon), by)
drawn = groups.loc[groups["risk"].nlargest(MOST_GROUPS).index] if len(groups) > MOST_GROUPS else groups
caption = (
    f"At the {'threshold in use' if epsilon is None else 'certified threshold'}, with 95% intervals. "
    "The guarantee is an average: "
    "a group may do worse." + (f" The {MOST_GROUPS} riskiest are drawn." if len(drawn) < len(groups) else "")
)
components.chart("Each group", "groups", group_figure(drawn, risk), groups, caption)
