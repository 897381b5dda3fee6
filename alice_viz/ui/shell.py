"""The frame around every page: navigation, the choice of run, and the shared controls."""

import streamlit as st
from streamlit.errors import FragmentHandledException

from alice_viz.data.arrangement import UNCALIBRATED
from alice_viz.exceptions import InputError
from alice_viz.resources import ASSETS, PAGES
from alice_viz.store.record import Record
from alice_viz.text import counted, markdown
from alice_viz.ui import actions, failures, url, workspace
from alice_viz.ui.batches import batch_status
from alice_viz.ui.context import Context, current
from alice_viz.ui.controls import StatusOf, control_bar
from alice_viz.ui.hosting import HOSTING

HOME = "Overview"
SECTIONS = {
    "Where does it fail?": {"Overview": "dashboard", "Map": "scatter_plot", "Regions": "travel_explore"},
    "What can I promise?": {"Threshold": "verified_user", "Monitor": "monitor_heart"},
    "Is the score good?": {
        "Reliability": "straighten",
        "Ablations": "bar_chart",
        "Layers": "layers",
        "Imbalance": "balance",
    },
    "Your own model": {"Load": "upload"},
    "Models and research": {"Compare": "compare_arrows", "Paper": "science"},
}
WITHOUT_A_RUN = ("Load", "Compare", "Paper")
WITH_LABELS = {
    "Overview": "show how often the model really fails on the trusted inputs",
    "Map": "show where the model fails, and not only where it is unsure",
    "Regions": "confirm which of these regions fail",
    "Threshold": "certify a threshold for the risk that you can accept",
    "Monitor": "correct the estimate for the model's overconfidence",
    "Reliability": "show whether a score of 0.9 means right nine times in ten",
    "Ablations": "show how well the score and the baselines find the failures",
    "Layers": "show which layer finds the failures best",
    "Imbalance": "show how the score does on the rare classes",
}


def main() -> None:
    """Draw one page of the dashboard."""
    st.set_page_config(
        page_title="alice-viz", page_icon=str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=224
    )
    st.logo(str(ASSETS / "logo.svg"), size="large", icon_image=str(ASSETS / "icon.svg"))
    st.html(
        "<style>{}</style>".format(
            "".join((ASSETS / name).read_text(encoding="utf-8") for name in ("shell.css", "views.css"))
        )
    )
    page = st.navigation(
        {
            section: [
                st.Page(
                    PAGES / f"{name.lower()}.py",
                    title=name,
                    icon=f":material/{icon}:",
                    default=name == HOME,
                )
                for name, icon in pages.items()
            ]
            for section, pages in SECTIONS.items()
            if "Load" not in pages or not HOSTING.read_only
        },
        expanded=True,
    )
    try:
        url.read()
        actions.catch_up()
        try:
            _open_run(
                with_controls=page.title not in WITHOUT_A_RUN,
                plain=page.title == "Regions" and url.get("present") is not None,
                status=batch_status if page.title == "Monitor" else Context.status,
            )
        finally:
            actions.show_refusals()
        if page.title in WITH_LABELS and current().record.provenance.design == UNCALIBRATED:
            st.info(
                "This run has no labels, so the score is the model's own confidence, lowered on unusual rows, and is "
                f"not calibrated. Labels would {WITH_LABELS[page.title]}.",
                icon=":material/info:",
            )
        url.write()
        page.run()
    except FragmentHandledException:  # `failures.show_uncaught` has said it
        raise
    except Exception as error:
        with st.container(key="failure"):
            st.error(markdown(failures.reported(error)), icon=":material/error:")


def _open_run(*, with_controls: bool, plain: bool, status: StatusOf) -> None:
    runs = workspace.available()
    name = url.get("run")
    if name is not None and name not in runs:
        st.toast(
            markdown(f"This server has no run called {name}, so the first one is shown."),
            icon=":material/warning:",
        )
        url.clear()
    if name not in runs:
        name = next(iter(runs))
    assert name is not None
    url.put(run=name)

    def switched() -> None:
        chosen = url.get("run")
        url.clear()
        url.put(run=chosen)

    titles = workspace.titles()
    st.sidebar.selectbox(
        "Run",
        runs,
        format_func=lambda key: titles.get(key, key),
        **url.bound("run", name, switched),
    )
    if not with_controls:
        return
    if workspace.is_gone(runs[name]):
        raise InputError("This run is gone: its folder was deleted or moved. Put it back, or choose another run.")
    with st.sidebar.spinner("Preparing the run. The demo takes a few seconds on first use."):
        record, token = workspace.open_run(runs[name])
    _say_if_replaced(record)
    task = "a regression" if record.scale else counted(len(record.classes), "class")
    sizes = f"{counted(len(record.test), 'test row')}, {task}"
    st.sidebar.caption(f"{sizes}, {counted(len(record.layers), 'layer')}")
    st.session_state.pop("context", None)  # Streamlit would keep the last one, with its rows, beside the new one
    st.session_state["context"] = control_bar(record, token, plain=plain, status=status)


def _say_if_replaced(record: Record) -> None:
    seen = st.session_state.setdefault("versions", {})
    if seen.get(record.path, record.notes.version) != record.notes.version:
        st.toast("This run has been analysed again, and the page now shows the new analysis.", icon=":material/update:")
    seen[record.path] = record.notes.version
