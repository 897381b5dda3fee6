"""Each published result beside what this project measures."""

from dataclasses import asdict

import pandas as pd
import streamlit as st

from alice_viz.display import Cell
from alice_viz.experiments.catalogue import EXPERIMENTS
from alice_viz.experiments.claims import FAILS, HOLDS, UNTESTED, claims
from alice_viz.experiments.results import experiment_in, read_result, side_by_side
from alice_viz.figures.html import table_html
from alice_viz.figures.paper import (
    against_delta_figure,
    beside_published,
    pooled_bins,
    projection_figure,
    stages_figure,
)
from alice_viz.figures.style import estimator_colour
from alice_viz.tables.estimators import estimator_title, estimator_titles
from alice_viz.tables.metrics import METRICS
from alice_viz.text import markdown
from alice_viz.ui import components, experiment_job, results, url
from alice_viz.ui.hosting import HOSTING

MOODS = {HOLDS: ("✓", "good"), FAILS: ("✗", "bad"), UNTESTED: ("–", "")}
TITLES = {name: title for name, (title, _) in METRICS.items()} | {"mean_score": "Mean score", "accuracy": "Accuracy"}

with st.container(key="plain"):
    names = [name for name in EXPERIMENTS if name != "iris"]
    if url.get("experiment") is None and HOSTING.results:  # open on the user's newest result
        url.put(experiment=next((n for n in map(experiment_in, results.json_files().values()) if n in names), None))
    name = st.segmented_control(
        "Experiment",
        required=True,
        format_func={key: f"{EXPERIMENTS[key].shows}: {key}" for key in names}.__getitem__,
        **url.choice("experiment", names, url.putting(result=None, metric=None, shown_error=None)),
    )
experiment, headline = EXPERIMENTS[name], st.empty()
experiment_job.status()

files = {label: path for label, path in results.json_files().items() if experiment_in(path) == name}
command = f"alice-viz reproduce {name} --runs runs --out {name}.csv"
if not files:
    headline.header(f"There is no result for {name} yet.", anchor=False)
    st.code(f"{command}\nalice-viz serve --results .", language="bash")
    st.stop()

with st.container(horizontal=True, vertical_alignment="bottom"):
    path = files[st.selectbox("Result", width=260, **url.choice("result", list(files)))]
    result = results.opened(read_result, path.with_suffix(".csv"))
    origin, table = result.origin, result.table
    offered = list(dict.fromkeys([experiment.headline, *(key for key in TITLES if (table["metric"] == key).any())]))
    metric = st.selectbox("Metric", format_func=TITLES.__getitem__, width=160, **url.choice("metric", offered))
    if name == "digits":
        error = st.selectbox("Error", width=170, **url.choice("shown_error", list(dict.fromkeys(table["error"]))))
        table = table[table["error"] == error]
    if name in ("projection", "calibration"):
        methods = ["alice-paper", "alice-calibrated"]
        estimator = st.selectbox("Picture of", format_func=estimator_title, width=200, **url.choice("of", methods))
    if not experiment.network:
        experiment_job.again_button(name)

judged = claims(result)
tested = [claim.verdict == HOLDS for claim in judged if claim.verdict != UNTESTED]
at_size = "" if origin.is_published_size else f" at the {markdown(origin.size)} size"
if len(tested) > 1:
    answer = f"{sum(tested)} of {len(tested)} tested claims hold{'s' if sum(tested) == 1 else ''}"
else:
    answer = f"the tested claim {HOLDS if tested[0] else FAILS}" if tested else "no claim is tested"
headline.header(f"{experiment.subject}: {answer}{at_size}.", anchor=False)
(st.info if origin.is_published_size else st.warning)(markdown(origin.summary), icon=":material/science:")

with components.card("The paper's claims", "claims", lambda: pd.DataFrame([asdict(claim) for claim in judged])):
    rows = []
    for claim in judged:
        sign, mood = MOODS[claim.verdict]
        verdict, _, detail = claim.calibrated.partition(": ")
        ours = Cell(f"{MOODS[verdict][0]} {verdict}", detail, MOODS[verdict][1]) if verdict else Cell("")
        rows.append((claim.claim, Cell(f"{sign} {claim.verdict}", claim.measured, mood), ours))
    components.panel(
        "claims", table_html(("Claim", estimator_title("alice-paper"), estimator_title("alice-calibrated")), rows)
    )

if name == "projection":
    points = pd.DataFrame(result.details["points"])
    caption = f"{len(points):,} test rows of the first trial, under cross-entropy at δ = 0.001. Blue is competent."
    drawn = projection_figure(points, result.details["classes"], estimator)
    components.chart("Figure 2", "figure_2", drawn, points, caption)
if name == "calibration":
    bins = pooled_bins(result.details)
    own = bins[bins["estimator"] == estimator].sort_values("error", ascending=False, kind="stable")
    drawn = stages_figure(
        own.assign(panel=own["case"] + ", " + own["error"]), estimator_colour(estimator), own["case"].nunique()
    )
    components.chart("Figure 3", "figure_3", drawn, bins, "The rows of all trials together.")

has_published = table.loc[table["metric"] == metric, "published"].notna().any()
caption = "Means, with the deviation over the trials. " + (
    "Diamonds and brackets have the published figures; the paper's ALICE stands beside both methods."
    if has_published
    else "The paper gives no numbers for this."
)
words = METRICS[metric][1] if metric in METRICS else None
with components.card(
    f"{TITLES[metric]}, measured" + (" and published" if has_published else ""),
    name,
    lambda: result.table,
    caption,
    words,
):
    components.plot("result", beside_published(table, metric, TITLES[metric]))
    shown = side_by_side(table, metric).drop(columns=["error"] if table["error"].nunique() == 1 else [])
    header = [estimator_titles().get(column, column.capitalize()) for column in shown]
    cells = [[Cell(*(text.replace(" (", "|(").split("|")[:2])) for text in row] for row in shown.to_numpy()]
    components.panel("figures", table_html(header, cells))

if name == "digits":
    curves = pd.concat([pd.DataFrame({"case": case, **curve}) for case, curve in result.details.items()])
    caption = "Under cross-entropy, in the first trial. A calibrated score follows the grey line."
    components.chart("Mean score against δ", "against_delta", against_delta_figure(result.details), curves, caption)

with st.card("How this was made", border=True, height="content"):
    libraries = ", ".join(f"{library} {version}" for library, version in origin.libraries.items())
    made = f"Made on {origin.created[:10]} with seed {origin.seed}, on {origin.device}, by {libraries}."
    st.markdown("\n".join(f"- {markdown(line)}" for line in (*origin.notes, made)))
    st.code(f"{command}\nalice-viz serve runs/* --results .", language="bash")
    st.caption("The second command opens the experiment's runs on every other page.")
