"""What every page starts from: the run, the settings, and the test rows that pass the filter."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import streamlit as st

from alice_viz.competence.settings import Settings
from alice_viz.evaluation.assessment import Assessment
from alice_viz.runs.record import Record
from alice_viz.tables.estimators import Evidence
from alice_viz.tables.stops import delta_stops, epsilon_stops, headline_grid
from alice_viz.ui import components, url

T = TypeVar("T")


@st.cache_resource(max_entries=96, show_spinner=False)
def _remembered(key: str, _compute: Callable[[], Any]) -> Any:
    return _compute()


@dataclass(frozen=True, eq=False)
class Context:
    """``token`` names the run's content, and ``filter`` the choice of rows."""

    record: Record
    token: str
    view: Assessment
    filter: tuple[str, ...]

    @property
    def settings(self) -> Settings:
        return self.view.settings

    @cached_property
    def known(self) -> Evidence:
        """The labelled rows that figures are measured on."""
        return Evidence.labelled(self.record, self.view)

    @cached_property
    def stops(self) -> tuple[list[float], list[float]]:
        return delta_stops(self.record, self.settings), epsilon_stops(self.record, self.settings)

    def per_run(self, compute: Callable[[], T], *key: Hashable) -> T:
        """Compute once for this run and key. All viewers share the result, so nobody may change it."""
        return _remembered(repr((self.token, key)), compute)

    def per_error(self, compute: Callable[[], T], *key: Hashable) -> T:
        """`per_run`, for what also depends on the rows, method, layer and error, but not on δ or ε."""
        return self.per_run(compute, self.filter, replace(self.settings, delta=0, epsilon=0), *key)

    def per_delta(self, compute: Callable[[], T], *key: Hashable) -> T:
        """`per_error`, for what also depends on δ."""
        return self.per_error(compute, self.settings.delta, *key)

    @property
    def position(self) -> dict[str, Any]:
        return {"delta": self.settings.delta, "epsilon": self.settings.epsilon}

    def verdict(self, *, compact: bool = False) -> None:
        """The answer in a sentence and the headline figures, which follow the sliders."""
        grid = self.per_error(lambda: headline_grid(self.view, *self.stops), "grid", str(self.stops))
        components.view("verdict", "verdict", {"grid": grid, "compact": compact, "costs": costs(), **self.position})

    def require_labels(self) -> Evidence:
        """The labelled rows, saying so where validation rows stand in. Without any, the page ends here."""
        if self.known.part == "validation":
            st.info(
                f"The test rows have no labels, so this is measured on the {len(self.known.view):,} "
                "validation rows that "
                "tuned nothing. Analyse again with labelled test rows to measure on those.",
                icon=":material/info:",
            )
        if not len(self.known.view):
            st.info("None of these rows has a label. Show more rows with **Rows**, above.", icon=":material/info:")
            st.stop()
        return self.known


def costs() -> dict[str, float] | None:
    """What an error and a review cost, if the user has said."""
    error, review = (url.get_numbers(name) for name in ("error_cost", "review_cost"))
    return {"error": error[0], "review": review[0]} if error and review and min(error + review) >= 0 else None


def current() -> Context:
    return st.session_state["context"]
