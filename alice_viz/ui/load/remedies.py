"""The Load page's controls, by the option that each stands for."""

import re

import streamlit as st

from alice_viz.data.tasks import REGRESSION
from alice_viz.text import markdown

CONTROLS = {
    "train": "Your data",
    "validation": "Validation data",
    "test": "Test data",
    "no-header": "The first line is a row",
    "target": "Label",
    "task": "Task",
    "id": "Id",
    "ignore": "Shown, but not read by the model",
    "input": "Read only these",
    "prediction": "The model's decision",
    "probabilities": "Class probabilities",
    "top-probability": "The decision's probability",
    "embedding": "Embedding",
    "types": "Types",
    "decision-threshold": "Decision threshold",
    "classes": "The classes, in order",
    "model": "The model",
    "weights": "Checkpoint",
    "image-size": "Image size",
    "second-opinion": "Second opinion",
    "unseen": "The model has never seen these rows",
    "group": "Keep these groups together",
    "time": "Hold out the latest by",
}
OWN_OUTPUTS_FORM, FIT_FORM = "Its outputs are in the data", "Train one here"
TASK_KEY = "load_task"
"""Where the session keeps the task that the page is worded for."""


def control(option: str) -> str:
    is_amount = option == "prediction" and st.session_state.get(TASK_KEY) == REGRESSION
    return "The model's prediction" if is_amount else CONTROLS[option]


def in_page_words(message: object) -> str:
    """A message for Markdown, whose remedies are this page's controls and not the command's options."""
    text = (
        str(message).replace("leave --model out", f"choose “{OWN_OUTPUTS_FORM}”").replace("analyse with --", "use --")
    )
    text = text.replace("Give --task", "Choose --task").replace("give --task", "choose --task")
    text = re.sub(r"--task (regression|classification)", lambda found: f"“{found[1].capitalize()}”", text)
    text = text.replace("leave --task out", "choose “Classification”")
    named = re.sub(
        r"(?<![\w'-])--([a-z-]+)", lambda found: f"“{control(found[1])}”" if found[1] in CONTROLS else found[0], text
    )
    return markdown(named)
