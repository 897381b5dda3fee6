"""Bring your own model and data."""

from typing import Any

import streamlit as st

from alice_viz.exceptions import InputError
from alice_viz.models.trained import fit_kind
from alice_viz.ui.load import analyses
from alice_viz.ui.load.data import Data, data_step
from alice_viz.ui.load.library import run_list
from alice_viz.ui.load.model import model_step
from alice_viz.ui.load.remedies import CONTROLS, in_page_words
from alice_viz.ui.load.second_opinion import opinion_choice


def first_files_role(data: Data, keywords: dict[str, Any]) -> dict[str, Any]:
    """Where the first file is not the model's training data, its place among the keywords."""
    if not data.has_labels and not keywords["test"]:
        st.caption("Without labels you get the model's own confidence, the map and the unusual rows, and no promise.")
        return {"train": None, "test": keywords["train"]}
    words = "Every row is then shown and measured. If it was trained on them, no threshold can be certified."
    is_new = st.checkbox(
        CONTROLS["unseen"], value=data.is_log and "model" not in keywords and not keywords["test"], help=words
    )
    return {"train": None, "validation": keywords["train"]} if is_new else {}


def last_step(data: Data, keywords: dict[str, Any]) -> None:
    with st.container(horizontal=True):
        name = st.text_input("Name", data.name[:60], max_chars=60)
        if data.columns:
            for keyword in ("group", "time"):
                keywords[keyword] = st.selectbox(CONTROLS[keyword], data.columns, index=None, placeholder="No column")
        keywords["seed"] = st.number_input("Seed", 0, 2**31, width=120, help="Decides which rows are held out.")
    if data.only_train and not fit_kind(keywords.get("model")):
        keywords |= first_files_role(data, keywords)
    keywords["second_opinion"] = opinion_choice(data, keywords)
    st.code(
        analyses.command_line(keywords | {"out": analyses.free_folder(name).name}), language="bash", wrap_lines=True
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        analyses.analyse_button(keywords, name, from_folder=data.from_folder)
        st.caption("The command above does the same. The analysis goes on if you leave this page.")


with st.container(key="plain", horizontal=True, vertical_alignment="center"):
    st.header("Bring a log of predictions, or a model and its data.", anchor=False)
    for example in ("DIGITS", "Iris"):
        analyses.example_button(example)

try:
    with st.card("1. The data", border=True, height="content"):
        chosen = data_step()
    if chosen:
        with st.card("2. The model", border=True, height="content"):
            model = model_step(chosen)
        if model is not None:
            with st.card("3. The analysis", border=True, height="content"):
                last_step(chosen, chosen.keywords | model)
except InputError as error:
    st.error(in_page_words(error), icon=":material/error:")

analyses.status()
with st.card("Runs", border=True, height="content"):
    run_list()
