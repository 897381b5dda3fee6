"""Running one of the paper's experiments again, from its page."""

from functools import partial

import streamlit as st

from alice_viz.ui import actions, background, results, tasks
from alice_viz.ui.hosting import HOSTING

_TASK = "experiment"


def again_button(name: str) -> None:
    def plan() -> tasks.Work:
        results.own_folder().mkdir(parents=True, exist_ok=True)
        out = tasks.free_path(results.own_folder(), name, ".json")
        call = {"name": name, "out": out.with_suffix(".csv")}
        return tasks.Work(f"Reproducing {name}", out, background.reproduce, call)

    if HOSTING.read_only:
        st.caption("This server is read-only, so the experiment cannot be run again here.")
    else:
        start = actions.on_click(partial(tasks.start, _TASK, plan))
        st.button("Run it again", icon=":material/replay:", on_click=start, disabled=tasks.busy(_TASK))


def status() -> None:
    resumes = "Running it again goes on from where it stopped."
    tasks.open_when_done(_TASK, "result", results.own_label, cancelled=resumes)
