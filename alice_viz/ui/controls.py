"""The bar of controls that all pages share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from alice_viz.competence.errors import ERRORS
from alice_viz.competence.methods import METHODS, layer_choices
from alice_viz.competence.regression.errors import ABSOLUTE, REGRESSION_ERRORS, RELATIVE
from alice_viz.competence.settings import CUSTOM, Settings
from alice_viz.data.layers import ALL_LAYERS
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.pipeline.status import Status
from alice_viz.store.record import Record
from alice_viz.tables.amounts import typed_as, zero_labels
from alice_viz.tables.badge import badge_data
from alice_viz.tables.groups import group_codes, groupings, present_groups
from alice_viz.tables.tolerance import current_stop, settings_at
from alice_viz.text import listed, markdown
from alice_viz.ui import components, url
from alice_viz.ui.context import Context, costs
from alice_viz.ui.memory import shared_result
from alice_viz.ui.sharing import report_button

StatusOf = Callable[[Context, Settings], Status]
SETTINGS = ("method", "layer", "error", "k", "delta", "epsilon")
_ERRORS = {
    "zero-one": "Zero-one",
    "cross-entropy": "Cross-entropy",
    "mse": "Squared error",
    "top-k": "Top-k",
    "distributional": "Distributional",
    CUSTOM: "Cost matrix",
    ABSOLUTE: "Absolute",
    RELATIVE: "Relative",
}
_ERROR_HELP = """What counts as the model's error. Moving δ away from "Right answer" chooses cross-entropy.

- **Zero-one**: the predicted class is wrong.
- **Cross-entropy**: minus the log of the true class's probability.
- **Squared error**: the mean squared gap to the true class.
- **Top-k**: the true class is not among the k likeliest.
- **Distributional**: the input is of no class that the model knows.
- **Cost matrix**: the cost of the answer, from a table that the Threshold page takes."""
_REGRESSION_ERROR_HELP = """What counts as the model's error.

- **Absolute**: how far the prediction is from the label, in the label's units.
- **Relative**: that distance as a share of the label's size."""


def settings_from_url(record: Record) -> Settings:
    """The URL's settings. One that this run cannot take is dropped with a word, and the rest are kept."""
    given: dict[str, Any] = {}
    # A δ that was meant for the other task's error is in other units.
    is_foreign = url.get("error") in ((*ERRORS, CUSTOM) if record.scale else REGRESSION_ERRORS)
    for name in (name for name in SETTINGS if not (is_foreign and name == "delta")):
        if (text := url.get(name)) is not None:
            value: Any = int(text) if name == "k" and text.isdecimal() else text
            try:
                value = _error_named(record, text) if name == "error" else value
                record.settings(**given, **{name: value})
                given[name] = value
            except InputError as error:
                st.toast(markdown(f"Part of the link was ignored. {error}"), icon=":material/warning:")
    settings = record.settings(**given)
    put_settings(settings)
    return settings


def put_settings(settings: Settings) -> None:
    """Without an ε, the saved groups' own thresholds apply."""
    k, epsilon = settings.k if settings.error_name == "top-k" else None, None if settings.groups else settings.epsilon
    url.put(**settings.as_json() | {"k": k, "epsilon": epsilon})


def use_costs(record: Record, matrix: np.ndarray | None) -> None:
    """For this viewer and this run, until an operating point is saved with it. None returns to the saved one."""
    st.session_state["cost_matrix"] = {record.path: matrix}


def _cost_matrix(record: Record) -> Any:
    own, point = st.session_state.get("cost_matrix", {}).get(record.path), record.notes.operating_point
    return point.settings.error if own is None and point and point.settings.error_name == CUSTOM else own


def _error_named(record: Record, name: str) -> Any:
    """A link never names a file."""
    if record.scale:
        if name not in REGRESSION_ERRORS:
            raise InputError(f"A regression has no error function called {name!r}. Choose {ABSOLUTE} or {RELATIVE}.")
        return name
    if name == CUSTOM and (matrix := _cost_matrix(record)) is not None:
        return matrix
    if name not in ERRORS:
        raise InputError(f"There is no error function called {name!r}. Choose one of: {listed(ERRORS)}.")
    return name


def control_bar(record: Record, token: str, *, plain: bool = False, status: StatusOf = Context.status) -> Context:
    """Draw the controls, and return what they choose. ``plain`` leaves only the trust threshold.

    ``status`` is for a page that shows other rows than the test rows.
    """
    settings = settings_from_url(record)
    columns = sorted(groupings(record.test), key=lambda name: name not in record.test.meta)
    by = next((name for name in columns if name == url.get("by")), columns[0])
    present = present_groups(record.test, by)
    shown = [name for name in present if name in url.get_all("show")]
    chosen = (by, *shown) if shown else ()
    assessment = _scored(record, token, settings, chosen)
    context = Context(record, token, assessment, chosen)

    with st.container(key="controls", horizontal=True, gap="small"):
        if not plain:
            _selectors(record, settings)
        with st.container(key="sliders"):
            _sliders(context, status, plain=plain)
        if not plain:
            with st.container(key="menus", width="content", gap=None):
                _rows_menu(context, columns, by, present)
                _costs_menu()
                report_button(context)
    if shown:
        filter_line(f"{by} is {listed(shown)}", len(assessment), len(record.test), lambda: url.put(show=None))
    if settings.error_name == RELATIVE and not plain:
        _say_zero_labels(context)
    return context


def _say_zero_labels(context: Context) -> None:
    def words() -> str | None:
        return zero_labels(context.known.assessment.split, context.settings, str(context.known.part))

    if found := context.per_error(words, "zero labels"):
        st.caption(f":material/info: {markdown(found)}")


def filter_line(words: str, shown: int, whole: int, clear: Callable[[], None], key: str = "rows") -> None:
    """A filter that is set must be in view, and not only in its menu."""
    with st.container(horizontal=True, vertical_alignment="center", key=f"filter_{key}"):
        st.markdown(f":material/filter_list: Only **{shown:,} of {whole:,}** rows: {markdown(words)}", width="content")
        st.button("Clear the filter", on_click=clear, type="tertiary", key=f"clear_{key}")


def _rows_menu(context: Context, columns: list[str], by: str, present: list[str]) -> None:
    shown = list(context.filter[1:])
    with st.popover(f"{len(context.assessment):,} rows" if shown else "All rows", type="tertiary", key="rows_popover"):
        st.selectbox("Filter by", columns, **url.bound("by", by, lambda: url.put(show=None)))
        picker = st.multiselect if len(present) > 24 else st.pills
        more: dict[str, Any] = {} if len(present) > 24 else {"selection_mode": "multi", "format_func": markdown}
        picker("Show only", present, **more, **url.bound("show", shown, lambda: url.put(by=by)))
        st.caption("The filter applies to the test rows on every page.")


def _costs_menu() -> None:
    with st.popover("Costs", type="tertiary", key="costs_popover"):
        for name, label in (("error", "Cost of an error that was trusted"), ("review", "Cost of a review")):
            value = next((number for number in url.get_numbers(f"{name}_cost") if number >= 0), None)
            st.number_input(label, min_value=0.0, max_value=1e12, value=None, **url.bound(f"{name}_cost", value))
        st.caption("The headline figures now show money." if costs() else "Give both to see ε as money.")


def _scored(record: Record, token: str, settings: Settings, chosen: tuple[str, ...]) -> Assessment:
    """The test rows that pass the filter. All values of δ share their errors, and all values of ε their scores."""

    def with_errors() -> Assessment:
        assessment = record.on_test(settings)
        if chosen:
            names, codes = group_codes(record.test, chosen[0])
            assessment = assessment.take(
                np.isin(codes, [code for code, name in enumerate(names) if name in chosen[1:]])
            )
        return assessment.at()

    def with_scores() -> Assessment:
        rows = shared_result(repr((token, chosen, replace(settings, delta=0, epsilon=0), "errors")), with_errors)
        return rows.at(delta=settings.delta).at()

    return shared_result(repr((token, chosen, replace(settings, epsilon=0))), with_scores).at(epsilon=settings.epsilon)


def _selectors(record: Record, settings: Settings) -> None:
    layers = layer_choices(record.layers, settings.method)

    def method_changed() -> None:
        if settings.layer == layers[-1]:
            url.put(layer=None)

    st.selectbox(
        "Method",
        record.methods,
        format_func=lambda name: METHODS[name].title,
        width=128,
        help="The calibrated score is a probability and uses all layers. The published one follows the paper.",
        **url.bound("method", settings.method, method_changed),
    )
    st.selectbox(
        "Layer",
        layers,
        format_func=lambda name: "All together" if name == ALL_LAYERS else name,
        width=126,
        **url.bound("layer", settings.layer),
    )
    errors = REGRESSION_ERRORS if record.scale else ERRORS if _cost_matrix(record) is None else (*ERRORS, CUSTOM)
    st.selectbox(
        "Error function",
        errors,
        format_func=_ERRORS.__getitem__,
        width=136,
        help=_REGRESSION_ERROR_HELP if record.scale else _ERROR_HELP,
        **url.bound("error", settings.error_name, lambda: url.put(delta=None)),
    )
    if settings.error_name == "top-k":
        st.number_input("k", 1, len(record.classes), width=60, **url.bound("k", settings.k))


def _sliders(context: Context, status: StatusOf, *, plain: bool) -> None:
    record, settings, (deltas, epsilons) = context.record, context.settings, context.stops

    def moved(message: dict[str, Any]) -> None:
        if "delta" in message:
            at = settings_at(settings, message["delta"])
            url.put(error=at.error_name, delta=None if at.binary else at.delta)
        if "epsilon" in message and not (settings.groups and message["epsilon"] == settings.epsilon):
            url.put(epsilon=message["epsilon"])

    shown = slice(at := deltas.index(current_stop(settings)), at + 1) if plain else slice(None)
    data = {
        "deltas": deltas[shown],
        "words": context.stop_words[shown],
        "epsilons": epsilons,
        "grouped": settings.groups is not None,
        "scale": f"{context.token} {settings_at(settings, 1.0).error_name}",
        "amount": typed_as(record.scale, settings),
    }
    badge = badge_data(record, settings, partial(status, context))
    components.view("sliders", "sliders", data | badge | context.position, moved)
