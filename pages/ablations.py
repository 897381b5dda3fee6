"""ALICE against its ablations and the baselines."""

from functools import partial

import streamlit as st

from alice_viz.figures.estimators import leading_curves, metrics_figure, sweep_figure
from alice_viz.tables.estimators import REGRESSION_ESTIMATORS, estimator_title
from alice_viz.tables.metrics import comparison, estimator_metrics, metrics_of, sweep_table, sweeps
from alice_viz.tables.second_opinion import what_it_adds
from alice_viz.text import markdown
from alice_viz.ui import components, url
from alice_viz.ui.context import current

context = current().sample
record, settings = context.record, context.settings
title_of = partial(estimator_title, scale=record.scale)
headline = st.empty()
known = context.require_labels()
context.say_sampled("These figures")
swept = context.per_error(lambda: sweeps(known), "sweeps")
table = context.per_delta(lambda: estimator_metrics(known, swept), "metrics")
headline.header(comparison(known, table), anchor=False)
if added := what_it_adds(known.assessment):
    st.info(markdown(added), icon=":material/forum:")


def bars(title: str, key: str, metrics: tuple[str, ...], caption: str) -> None:
    part = table[table["metric"].isin(metrics) & (table["reason"] != "this score is no probability")]
    words = "\n".join("- **{}**: {}".format(*metrics_of(record.test)[name]) for name in metrics)
    components.chart(title, key, metrics_figure(part, metrics, record.scale), part, caption, words)


layer = markdown(record.layers[record.layer_position(settings)])
if record.scale:
    read = f"The baselines that need features read the layer {layer}."
    if known.part == "validation":
        read = "The baselines that need features are scored on the test rows only, and are left out."
    elif "error-trees" not in record.results.baselines:
        read += " The validation rows are too few for trees that predict the error."
else:
    read = f"The distance baselines read {layer}."
    if "energy" not in record.results.baselines:
        read += " Energy needs logits, and this run has only probabilities."
    read += components.like_for_like(known.assessment)
bars(
    "Telling competent from failed",
    "ranking",
    ("map", "auroc", "augrc"),
    f"On {len(known.assessment):,} labelled rows, with 95% intervals. "
    f"The ablations leave one factor out of the method in use. {read}",
)
if record.scale:
    drawn = [name for name in swept if name in REGRESSION_ESTIMATORS]
    st.caption("\n".join(f"- **{title_of(name)}**: {REGRESSION_ESTIMATORS[name]}" for name in drawn))
    st.caption("A second opinion does not apply to a regression, so there is none to leave out.")
bars(
    "As a probability",
    "calibration",
    ("ece", "brier"),
    "mAP can be near 1 for a score that is far from calibrated, so read both.",
)

curves = sweep_table(swept)
if settings.binary:
    st.info(
        "Average precision against δ is a single point here, the mAP above, because this error is only 0 or 1. "
        "Choose cross-entropy or squared error to see the curves.",
        icon=":material/info:",
    )
elif not curves.empty:
    caption = "mAP is the mean of each curve. A δ that leaves all rows on one side is skipped."
    offered = list(dict.fromkeys(curves["estimator"]))
    chosen = [name for name in dict.fromkeys(url.get_all("curves")) if name in offered]
    chosen = chosen or leading_curves(curves, settings.method)
    with components.card("Average precision against δ", "precision", lambda: curves, caption):
        st.multiselect(
            "Curves",
            offered,
            format_func=title_of,
            help=f"With none chosen: the method in use, {known.own_baseline_words}, and the other baseline with the "
            "highest mAP. The table has every curve.",
            **url.bound("curves", chosen),
        )
        components.plot("precision", sweep_figure(curves[curves["estimator"].isin(chosen)], settings, record.scale))
