"""Which model should we ship?"""

from pathlib import Path

import streamlit as st

from alice_viz.comparison.measures import measures_in
from alice_viz.comparison.outcome import (
    about,
    is_comparison,
    is_regression,
    read_comparison,
    regression_notes,
    sampler_notes,
)
from alice_viz.comparison.stored_runs import SideBySide, comparable_pair, side_by_side
from alice_viz.competence.errors import BINARY_ERRORS, ERRORS
from alice_viz.competence.methods import METHODS, default_first
from alice_viz.competence.regression.errors import REGRESSION_ERRORS
from alice_viz.competence.settings import DEFAULT_CONFIDENCE
from alice_viz.exceptions import InputError
from alice_viz.figures.inputs import gallery
from alice_viz.report.comparison_report import runs_report, table_report
from alice_viz.report.sections import run_sections, table_sections
from alice_viz.tables.rows import score_table
from alice_viz.text import counted, listed, markdown
from alice_viz.ui import compare_page, components, results, tasks, url, workspace
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.memory import shared_result

MODES = ("Models on a table", "Stored runs")
MOST_RUNS = 6


def on_a_table() -> None:
    if HOSTING.read_only:
        st.caption("This server is read-only, so no new comparison can be started here.")
    else:
        with st.expander("Start a new comparison", icon=":material/add:", key="new_comparison"):
            try:
                compare_page.new_comparison()
            except InputError as error:
                st.error(markdown(error), icon=":material/error:")
    resumes = "Starting it again goes on from the last finished split."
    tasks.open_when_done(compare_page.TASK, "comparison", results.own_label, cancelled=resumes)
    files = {label: path for label, path in results.json_files().items() if is_comparison(path)}
    with bar:
        label = st.selectbox("Comparison", width=280, **url.choice("comparison", list(files)))
    comparison = results.opened(read_comparison, files[label])
    headline = st.empty()
    st.caption(markdown(" ".join([f"{about(comparison)}.", *regression_notes(comparison)])))
    words = "A model earns a measure's weight for each other model that it beats by more than the noise."
    with st.card("How much does each measure matter?", caption=words, border=True, height="content"):
        weights = compare_page.chosen_weights(measures_in(comparison.splits))
    headline.header(markdown(comparison.recommendation(weights)), anchor=False)
    with bar:
        compare_page.export_button(lambda: table_report(comparison, weights))
    notes = sampler_notes(comparison)
    for words in (words for words, bad in notes if bad):
        st.warning(markdown(words), icon=":material/warning:")
    compare_page.show_sections(table_sections(comparison))
    if not is_regression(comparison):
        compare_page.bayesian_cards()
    for words in (words for words, bad in notes if not bad):
        st.caption(markdown(words))


def only_one(compared: SideBySide, first: str, second: str, key: str) -> None:
    rows, assessment = compared.only(first, second), compared.assessments[second]
    title = markdown(f"Only {first} handles {counted(len(rows), 'row')}")
    caption = markdown(f"With the answer and the score of {second}, from its highest score down.")
    with components.card(
        title, key, lambda: score_table(assessment.take(rows), labels=True), caption, label="Export rows"
    ):
        if len(rows):
            components.panel(key, gallery(assessment, rows[: 12 if assessment.split.images is not None else 4]))


def usual_pair(runs: dict[str, Path]) -> list[str]:
    """Two runs that can be compared, with the open one among them if it has a partner."""
    manifests, shown = {name: m for name, m in workspace.manifests().items() if name in runs}, url.get("run")
    key = repr(("comparable pair", shown, [(name, manifest["data"]) for name, manifest in manifests.items()]))
    return shared_result(key, lambda: comparable_pair(manifests, lambda name: workspace.open_run(runs[name])[0], shown))


def nothing_to_compare(answer: str) -> None:
    st.header(answer, anchor=False)
    where = "" if HOSTING.read_only else ", here on the Load page or by command"
    st.info(
        f"Analyse each model with the same data{where}, and open them together: `alice-viz serve RUN RUN`",
        icon=":material/info:",
    )


def on_stored_runs() -> None:
    runs = {name: path for name, path in workspace.available().items() if not workspace.is_gone(path)}
    titles, asked = {name: name for name in runs} | workspace.titles(), list(dict.fromkeys(url.get_all("runs")))
    if gone := [name for name in asked if name not in runs]:
        st.caption(markdown(f"Left out, being gone from this server: {listed(gone)}."))
    if len(runs) < 2:
        nothing_to_compare("Comparing takes two runs on the same test rows.")
        return
    names = [name for name in asked if name in runs][:MOST_RUNS] or usual_pair(runs)
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    controls.multiselect(
        "Runs", list(runs), format_func=titles.__getitem__, max_selections=MOST_RUNS, **url.bound("runs", list(names))
    )
    if not names:
        nothing_to_compare("No two of these runs share labelled test rows, so none can be compared.")
        return
    opened = {titles[name]: workspace.open_run(runs[name]) for name in names}
    errors = REGRESSION_ERRORS if opened[titles[names[0]]][0].scale else ERRORS
    with controls:
        method = st.selectbox(
            "Method", width=130, **url.choice("method", default_first(METHODS), url.putting(layer=None))
        )
        error = st.selectbox("Error function", width=150, **url.choice("error", errors, url.putting(delta=None)))
        delta = next((number for number in url.get_numbers("delta") if number >= 0), None)
        if url.get("error") not in (None, error):  # the δ of another task's error
            delta = None
        if error not in BINARY_ERRORS:
            compare_page.delta_input(error, **url.bound("delta", delta, url.putting(error=error)))
        risk = next((number for number in url.get_numbers("risk") if 0.01 <= number <= 99), 2.0)
        st.number_input("Most errors (%)", 0.01, 99.0, step=1.0, format="%g", width=140, **url.typed("risk", risk))
    if len(opened) < 2:
        st.header("Choose a second run.", anchor=False)
        return
    settings = {"method": method, "error": error, "delta": None if error in BINARY_ERRORS else delta}
    records = {name: record for name, (record, _) in opened.items()}
    key = repr(([(name, token) for name, (_, token) in opened.items()], settings, risk))
    compared = shared_result(key, lambda: side_by_side(records, round(risk / 100, 10), DEFAULT_CONFIDENCE, **settings))
    st.header(markdown(compared.sentence), anchor=False)
    if compared.judged_at:
        st.caption(markdown(compared.judged_at))
    with bar:
        compare_page.export_button(lambda: runs_report(compared))
    for name, certificate in compared.certificates.items():
        for warning in certificate.warnings:
            st.warning(markdown(f"{name}: {warning}"), icon=":material/warning:")
    compare_page.show_sections(run_sections(compared))
    pair = list(opened)[:2]
    for column, key, (first, second) in zip(
        st.columns(2), ("only_first", "only_second"), (pair, pair[::-1]), strict=True
    ):
        with column:
            only_one(compared, first, second, key)


bar = st.container(key="plain", horizontal=True, vertical_alignment="bottom")
mode = bar.segmented_control("Compare", required=True, **url.choice("compare", MODES))
try:
    on_a_table() if mode == MODES[0] else on_stored_runs()
except InputError as error:
    st.error(markdown(error), icon=":material/error:")
