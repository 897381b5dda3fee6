"""The analysis that the Load page starts."""

import shlex
from itertools import count
from pathlib import Path
from typing import Any

import streamlit as st

from alice_viz.resources import PAGES
from alice_viz.store import storage
from alice_viz.text import markdown
from alice_viz.ui import background, tasks, url, workspace
from alice_viz.ui.load.files import image_root, safe_name, session_folder
from alice_viz.ui.load.remedies import in_page_words

_TASK = "analysis"


def busy() -> bool:
    return tasks.busy(_TASK)


def free_name(name: str) -> str:
    """A folder's name that no kept run has."""
    name = safe_name(name)
    return next(
        n for n in (name if i == 1 else f"{name}-{i}" for i in count(1)) if not (workspace.library() / n).exists()
    )


def start(keywords: dict[str, Any], name: str, *, from_folder: bool = False) -> None:
    """Call `analyze` with these keywords, one analysis at a time."""
    out = workspace.library() / free_name(name)
    call = {"root": image_root(from_folder=from_folder), "keywords": keywords | {"out": out}}
    tasks.start(_TASK, f"Analysing {out.name}", out, background.analyze, call, session_folder())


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
    url.put(run=next((name for name, known in workspace.available().items() if known == path), None))
    st.switch_page(PAGES / "map.py")


def status() -> None:
    """Progress and a way to cancel, or how the latest analysis ended."""
    done = tasks.watch(_TASK, cancelled="Nothing was stored.", tidy=storage.remove_unfinished, worded=in_page_words)
    if done is None or not storage.is_run(done.out):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.success(f"{markdown(done.out.name)} is ready.", icon=":material/check:")
        if st.button("Open its map", type="primary"):
            tasks.forget(_TASK)
            open_run(done.out)
    for warning in done.job.warnings:
        st.caption(f":material/warning: {in_page_words(warning)}")
