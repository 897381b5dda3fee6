"""The analysis that the Load page starts."""

import shlex
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from alice_viz.demo.examples import write_example
from alice_viz.execution.temporary import TemporaryFolder
from alice_viz.resources import PAGES
from alice_viz.store import storage
from alice_viz.store.version import stored_version
from alice_viz.text import markdown
from alice_viz.ui import actions, background, tasks, url, workspace
from alice_viz.ui.load.files import files_for_a_job, image_root, safe_name
from alice_viz.ui.load.remedies import in_page_words

_TASK = "analysis"


def free_folder(name: str) -> Path:
    """For a new run. No kept run has it, and none that is waiting to be made."""
    return tasks.free_path(workspace.library(), safe_name(name))


def analyse_button(keywords: dict[str, Any], name: str, *, from_folder: bool) -> None:
    """It calls `analyze` with these keywords."""
    tasks.start_button("Analyse", _TASK, lambda: _analysis(keywords, name, files_for_a_job(), from_folder=from_folder))


def example_button(name: str) -> None:
    def plan() -> tasks.Work:
        files = TemporaryFolder()
        return _analysis(write_example(name, files.path), name.lower(), files)

    st.button(f"Try {name}", on_click=actions.on_click(partial(tasks.start, _TASK, plan)), disabled=tasks.busy(_TASK))


def _analysis(keywords: dict[str, Any], name: str, files: TemporaryFolder, *, from_folder: bool = False) -> tasks.Work:
    """A name that no folder can have is kept as the run's title."""
    out = free_folder(name)
    title = name.strip() + out.name.removeprefix(safe_name(name)) if name.strip() else out.name
    call = {
        "root": image_root(files, from_folder=from_folder),
        "keywords": keywords | {"out": out},
        "title": None if title == out.name else title,
    }
    return tasks.Work(f"Analysing {title}", out, background.analyze, call, files, tidy=storage.remove_unfinished)


def command_line(keywords: dict[str, Any]) -> str:
    """The command that does the same, written so that a value cannot be taken for an option."""
    words = ["alice-viz", "analyze"]
    for name, value in keywords.items():
        option = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(option)
        elif value:
            value = [f"{column}={kind}" for column, kind in value.items()] if isinstance(value, dict) else value
            texts = [str(item) for item in value] if isinstance(value, list) else [str(value)]
            has_dash = any(text.startswith("-") for text in texts)
            words += [f"{option}={text}" for text in texts] if has_dash else [option, *texts]
    return shlex.join(words)


def open_run(path: Path) -> None:
    """Go to a run's map."""
    url.clear()
    url.put(run=workspace.name_of(path))
    st.switch_page(PAGES / "map.py")


def status() -> None:
    """Progress and a way to cancel, or how this tab's latest analysis ended."""
    done = tasks.watch(_TASK, cancelled="Nothing was stored.", worded=in_page_words)
    if done is None or done.turn.job is None:
        return
    if stored_version(done.out) != done.turn.job.result:
        words = f"{done.title} succeeded, but the run has since been deleted or replaced."
        st.info(markdown(words), icon=":material/info:")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.success(f"{markdown(workspace.title(done.out))} is ready.", icon=":material/check:")
        if st.button("Open its map", type="primary"):
            tasks.forget(_TASK)
            open_run(done.out)
    for warning in done.turn.job.warnings:
        st.caption(f":material/warning: {in_page_words(warning)}")
