"""A trust threshold with a guarantee."""

from functools import partial

import pandas as pd
import streamlit as st

from alice_viz.competence.settings import shown_epsilon
from alice_viz.data.groups import TRUE_RANGE
from alice_viz.figures.html import table_html
from alice_viz.figures.scores import group_figure, risk_figure
from alice_viz.pipeline.caveats import worded
from alice_viz.pipeline.certificate import group_cells, missed_words
from alice_viz.pipeline.status import CONTRADICTED, HOLDS, certificate_status
from alice_viz.pipeline.timeline import contradicting_batch
from alice_viz.store.batches import saved_batches
from alice_viz.tables.groups import by_group, groupings
from alice_viz.tables.scores import risk_table
from alice_viz.text import counted, exact_percent, markdown, percent
from alice_viz.ui import actions, components, uploads, url
from alice_viz.ui.context import current
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.promises import promise_form, return_to

MOST_GROUPS = 40

context = current()
record, settings = context.record, context.settings
point = record.notes.operating_point
headline = st.empty()

with st.container(horizontal=True, vertical_alignment="bottom"):
    form = promise_form(context)
uploads.refusals(st)
promise, made = form.promise(settings), form.certification(settings)
certificate, certified, risk = made.certificate, made.point.settings if made.point else None, promise.risk
errors = f"errors of {markdown(promise.tolerance)} or more" if promise.tolerance else "errors"

if made.point is None or certified is None:
    asked = "this promise" if risk is None or promise.max_missed else f"{exact_percent(risk)} {errors}"
    headline.header(f"No threshold can be certified for {asked}.", anchor=False)
    st.warning(markdown(certificate.reason), icon=":material/warning:")
else:
    above = "their group's threshold" if certified.groups else shown_epsilon(certified.epsilon)
    kept = [f"{errors} under {exact_percent(risk)}{' in each group' if certified.groups else ''}"] if risk else []
    kept += [f"the misses of {markdown(name)} under {exact_percent(share)}" for name, share in promise.max_missed]
    trusting = f"Trusting the {percent(certificate.coverage or 0)} of inputs that score above {above}"
    headline.header(
        f"{trusting} should keep {' and '.join(kept)}, but the test rows contradict that."
        if certificate.status == CONTRADICTED
        else f"{trusting} keeps {' and '.join(kept)}, with {exact_percent(promise.confidence)} confidence.",
        anchor=False,
    )
    with st.container(horizontal=True):
        if not certified.groups:
            st.button(
                "Use this threshold",
                key=f"use_{record.notes.version}",
                on_click=actions.on_click(form.use),
                disabled=certified.decides_like(settings),
            )
        if HOSTING.read_only:
            st.caption("This server is read-only, so it cannot be saved as the operating point.")
        else:
            saved = (
                point
                and (point.promise, point.batch) == (promise, made.point.batch)
                and certificate_status(record, certified).holds
            )
            st.button(
                "Saved" if saved else "Save as the operating point",
                type="primary",
                key=f"save_{record.notes.version}",
                on_click=actions.on_click(partial(form.use, save=True)),
                disabled=bool(saved),
            )
    seen = (
        ""
        if certificate.observed_risk is None
        else f" On the test rows, {percent(certificate.observed_risk)} of the trusted fail."
    )
    tested = counted(
        certificate.certifying_rows, f"independent {'validation' if made.rows is None else 'newly labelled'} row"
    )
    st.info(
        markdown(
            f"Certified on {tested} that did not shape the score's order.{seen} {missed_words(certificate)} "
            f"{certificate.conditions}"
        ),
        icon=":material/verified_user:",
    )
    if remark := certificate.status_reason.removeprefix(certificate.promise).strip():
        say = st.error if certificate.status == CONTRADICTED else st.info if certificate.status == HOLDS else st.warning
        say(f"**On the test rows: {certificate.status}.** {markdown(remark)}", icon=":material/fact_check:")
    for caveat in certificate.caveats:
        in_controls = caveat.replace("--by predicted", "“A threshold for each”").replace(
            "--max-missed", "“Classes that matter”"
        )
        st.warning(markdown(in_controls), icon=":material/warning:")
    if certificate.groups:
        header, *lines = group_cells(certificate)
        about = "Measured on the test rows. All these thresholds hold together."
        with components.card("Each group's threshold", "thresholds", lambda: pd.DataFrame(certificate.groups), about):
            components.panel("group_thresholds", table_html(header, lines[: 5 * MOST_GROUPS]))
for warning in certificate.warnings:
    st.warning(markdown(warning), icon=":material/warning:")

if point:
    with st.container(horizontal=True, vertical_alignment="center"):
        in_use, status = point.settings.decides_like(settings), context.status()
        why = "It is in use." if status.holds else f"{status.state.capitalize()}: {status.reason}"
        promised = worded(record, point.settings, point.promise).words
        st.markdown(f"**Saved operating point.** {markdown(promised)} {markdown(why)}")
        if not in_use and point.analysis == record.provenance.fingerprint:
            st.button("Return to it", on_click=actions.on_click(partial(return_to, record, point.settings)))
    latest = [(entry.key, entry.labels) for entry in saved_batches(record).entries]
    if found := context.per_run(partial(contradicting_batch, record, point.settings), "contradiction", point, *latest):
        st.error(markdown(found), icon=":material/gpp_bad:")

at_certified = {} if certified is None else {"epsilon": certified.epsilon, "groups": certified.groups}
known = context.require_labels().assessment
marks = {"The threshold in use": known} | ({"The certified threshold": known.at(**at_certified)} if certified else {})
places = {name: (at.coverage.value, at.risk.value) for name, at in marks.items() if at.trusted.any()}
curve = context.per_delta(lambda: risk_table(known, context.known.own_scores()), "risk")
caption = f"On {len(known):,} labelled rows, with a 95% interval. Lower is better."
components.chart("Risk against coverage", "risk_curve", risk_figure(curve, risk, places), curve, caption)

rows = context.assessment if context.known.part == "test" else known
by = st.selectbox("Break down by", width=260, **url.choice("breakdown", groupings(rows.split)))
groups = by_group(rows.at(**at_certified), by)
drawn = groups.loc[groups["risk"].nlargest(MOST_GROUPS).index] if len(groups) > MOST_GROUPS else groups
caption = (
    f"At the {'threshold in use' if certified is None else 'certified threshold'}, with 95% intervals. "
    "A group that has no threshold of its own may do worse than the promise."
    + (" Grouping by the true value also shows regression to the mean." if by == TRUE_RANGE else "")
    + (f" The {MOST_GROUPS} riskiest are drawn." if len(drawn) < len(groups) else "")
)
components.chart("Each group", "groups", group_figure(drawn, risk), groups, caption)
