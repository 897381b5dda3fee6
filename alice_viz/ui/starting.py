"""The server's first seconds, in which it and the browser each load their own code. Nothing heavy is imported here."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.components.v2 import manifest_scanner

from alice_viz.resources import ASSETS
from alice_viz.ui.routes import script_addresses

_SWITCH_SECONDS = 0.0002
_KEY = "early_scripts"


def skip_component_search() -> None:
    """Before it listens, Streamlit reads every installed package's metadata for components. Ours are not packaged."""
    manifest_scanner.scan_component_manifests = lambda max_workers=None: []


def send_scripts() -> None:
    """Plotly takes the browser a second to load, which it can spend while the server works out the first chart."""
    script, unseen = (ASSETS / "mount.js").read_text(encoding="utf-8"), f".st-key-{_KEY} {{ display: none; }}"
    component = st.components.v2.component("alice_scripts", js=script, css=unseen, isolate_styles=False)
    component(key=_KEY, data={"scripts": list(script_addresses())})


@contextmanager
def importing() -> Iterator[None]:
    """Around a long import in a thread beside the server's.

    Python would make the server wait 5 ms for its turn at each step of each request, and would search the new
    modules for garbage again and again: now, and after each rerun.
    """
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        sys.setswitchinterval(interval)
