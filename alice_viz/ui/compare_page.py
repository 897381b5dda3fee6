"""The parts of the Compare page."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from markupsafe import Markup
from scipy.special import softmax

from alice_viz.bayes.priors import PRIOR_SCALE, TEMPERATURE_SCALE
from alice_viz.comparison.measures import Measure
from alice_viz.comparison.stored_runs import USUAL_RISK
from alice_viz.competence.regression.errors import ABSOLUTE, REGRESSION_ERRORS, RELATIVE
from alice_viz.data.tasks import CLASSIFICATION, REGRESSION, TASKS
from alice_viz.exceptions import InputError
from alice_viz.figures.comparison import playground_figure
from alice_viz.io.readers import file_endings
from alice_viz.io.recognition import is_continuous
from alice_viz.io.table import Table
from alice_viz.models.trained import BAYESIAN, fits_for
from alice_viz.report.sections import Section, diagram_html
from alice_viz.text import markdown
from alice_viz.ui import background, components, results, tasks, url
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load.columns import column_controls, guessed, show_rows
from alice_viz.ui.load.data import file_version, read_preview
from alice_viz.ui.load.files import choose_file, files_for_a_job, image_root, safe_name

TASK = "comparison"
_EXAMPLES = {"All at 1": 1.0, "β₁ = 2": 2.0, "β₁ = 0.5": 0.5}
_DELTA_HINTS = {ABSOLUTE: "In the label's units.", RELATIVE: "A share of the label, such as 0.1 for 10%."}


def show_sections(sections: Sequence[Section]) -> None:
    def show(section: Section) -> None:
        with components.card(markdown(section.title), section.key, lambda: section.table, markdown(section.caption)):
            if isinstance(section.shown, Markup):
                components.panel(section.key, section.shown)
            else:
                components.plot(section.key, section.shown)

    for section in sections:
        show(section)


def export_button(report: Callable[[], str]) -> None:
    st.download_button(
        "Export as a report", report, "comparison.html", "text/html", on_click="ignore", icon=":material/description:"
    )


def chosen_weights(measures: Mapping[str, Measure]) -> dict[str, float]:
    weights = {}
    with st.container(horizontal=True, gap="medium"):
        for name, measure in measures.items():
            given = [int(number) for number in url.get_numbers(f"weight_{name}") if number in range(6)]
            bound = url.bound(f"weight_{name}", [*given, measure.weight][0])
            weights[name] = float(st.slider(measure.title, 0, 5, width=max(92, 8 * len(measure.title) - 4), **bound))
    return weights


def delta_input(error: str, **bound: Any) -> float | None:
    """Empty stands for the default."""
    hint = _DELTA_HINTS.get(error)
    return st.number_input(
        "Error tolerance (δ)", 0.0, value=None, format="%.10g", placeholder="default", width=150, help=hint, **bound
    )


def bayesian_cards() -> None:
    """The models' diagram, and the temperature playground."""
    left, right = st.columns(2)
    words = (
        "Shaded circles are observed, open ones are sampled, and squares follow from them. "
        "The plain model has no β: it fixes each at 1."
    )
    with left, st.card("The Bayesian models", caption=words, border=True):
        components.panel("diagram", diagram_html())
    with right:
        _playground()


@st.fragment
def _playground() -> None:
    def example(first: float) -> None:
        st.session_state.update(usual | {"β₁": first})

    usual = {"μ₁": 1.0, "μ₂": 2.0, "μ₃": 3.0, "β₁": 1.0, "β₂": 1.0, "β₃": 1.0}
    means, betas = np.reshape([st.session_state.setdefault(name, value) for name, value in usual.items()], (2, 3))
    table = pd.DataFrame({"mu": means, "beta": betas, "plain": softmax(means), "tempered": softmax(betas * means)})
    caption = "p = ({:.2f}, {:.2f}, {:.2f}). A class's β multiplies its μ.".format(*table["tempered"])
    with components.card("What temperatures do", "playground", lambda: table, caption):
        with st.container(horizontal=True):
            for label, first in _EXAMPLES.items():
                st.button(label, on_click=example, args=(first,))
        for column, number in zip(st.columns(3), "₁₂₃", strict=True):
            column.slider(f"μ{number}", -4.0, 4.0, step=0.1, key=f"μ{number}", format="%.1f")
            column.slider(f"β{number}", 0.1, 4.0, step=0.1, key=f"β{number}", format="%.1f")
        components.plot("playground", playground_figure(table["plain"].to_numpy(), table["tempered"].to_numpy()))


def _judging() -> dict[str, Any]:
    """What a regression's certified coverage is of."""
    error = st.selectbox("Error function", REGRESSION_ERRORS, width=150)
    delta = delta_input(error, key=f"compared_{error}")
    risk = st.number_input("Most errors (%)", 0.01, 99.0, 100 * USUAL_RISK, step=1.0, format="%g", width=140)
    return {"error": error, "delta": delta, "risk": round(risk / 100, 10)}


def new_comparison() -> None:
    """Choose a table and models, and compare them in the background."""
    from_folder = bool(HOSTING.folder) and st.toggle("Pick from the server's folder")
    file = choose_file("A table", "compared", file_endings(tables_only=True), from_folder=from_folder)
    if file is None:
        return
    name, table = Path(file).name.partition(".")[0], read_preview(file)
    if not isinstance(table, Table):
        raise InputError(f"{Path(file).name} is no table. Give a CSV, Excel, Parquet or JSON Lines file.")
    show_rows(table)
    columns = column_controls(table, guessed(table, file_version(file), own_outputs=False), outputs=False, more=False)
    if columns["target"] is None:
        return
    likely = REGRESSION if is_continuous(table.text(columns["target"])) else CLASSIFICATION
    task = st.segmented_control("Task", TASKS, default=likely, required=True, format_func=str.capitalize)
    fits = [f"fit:{kind}" for kind in fits_for(task) if kind != "cnn"]
    models = st.pills("Models", fits, selection_mode="multi", default=fits[:2], format_func=markdown)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        splits, priors = st.number_input("Splits", 2, 1000, 50, width=130), {}
        judging = _judging() if task == REGRESSION else {}
        if any(model[4:] in BAYESIAN for model in models):
            priors["prior_scale"] = st.number_input("Prior scale of θ", 0.01, 100.0, PRIOR_SCALE, width=160)
            priors["temperature_scale"] = st.number_input(
                "Prior scale of log β", 0.01, 5.0, TEMPERATURE_SCALE, width=160
            )
        if len(models) == 1:
            st.caption("A single model is compared with itself under another seed.")

        def plan() -> tasks.Work:
            results.own_folder().mkdir(parents=True, exist_ok=True)
            out, files = tasks.free_path(results.own_folder(), safe_name(name), ".json"), files_for_a_job()
            call = {
                "root": image_root(files, from_folder=from_folder),
                "table": file,
                "columns": columns,
                "models": models if len(models) > 1 else [models[0], models[0]],
                "priors": priors,
                "splits": splits,
                "out": out,
                "task": task,
                "judging": judging,
            }
            return tasks.Work(f"Comparing on {name}", out, background.compare, call, files)

        tasks.start_button("Compare", TASK, plan, disabled=not models)
