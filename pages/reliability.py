"""Does a score of 0.9 mean competent nine times in ten?"""

from dataclasses import replace

import streamlit as st

from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.calibration import ece_by_chance
from alice_viz.figures.live import delta_frames
from alice_viz.figures.scores import reliability_figure
from alice_viz.figures.style import Figure
from alice_viz.tables.metrics import METRICS
from alice_viz.tables.scores import reliability_table
from alice_viz.ui import components
from alice_viz.ui.context import current
from alice_viz.ui.other_runs import checkpoints_card

context = current()
headline = st.empty()
known = context.require_labels()
assessment = known.assessment


def draw(at: Assessment) -> Figure:
    return reliability_figure(reliability_table(at, replace(known, assessment=at).own_scores()), at.settings.epsilon)


table = context.per_delta(lambda: reliability_table(assessment, known.own_scores()), "reliability table")
ours, theirs = (part.iloc[0] for _, part in table.groupby("estimator", sort=False))
headline.header(
    f"The score is {100 * ours['ece']:.1f} points from the observed share on average; "
    f"{known.own_baseline_words} is {100 * theirs['ece']:.1f}.",
    anchor=False,
)
components.chart(
    "Reliability",
    "reliability",
    reliability_figure(table, assessment.settings.epsilon),
    table,
    f"ECE on {len(assessment):,} labelled rows is {ours['ece']:.3f} (95% interval {ours['ece_low']:.3f} "
    f"to {ours['ece_high']:.3f}). "
    f"With this many rows, a perfectly calibrated score would stay under {ece_by_chance(assessment.scores):.3f}."
    + components.like_for_like(assessment),
    f"**ECE**: {METRICS['ece'][1]} A bar that stops short of its mean score is overconfident.",
    **context.per_error(lambda: delta_frames(assessment, context.stops[0], draw), "reliability", *context.stops[0]),
    **context.position,
)
checkpoints_card(context)
context.verdict(compact=True)
