"""What every page starts from: the run, the settings, and the test rows that pass the filter."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import streamlit as st

from alice_viz.competence.settings import Settings
from alice_viz.data.arrangement import UNCALIBRATED
from alice_viz.evaluation.assessment import Assessment
from alice_viz.lazy import lazy
from alice_viz.pipeline.status import Status, certificate_status
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.predictions import size_tile
from alice_viz.tables.sampling import WHOLE_UP_TO, sample_note, sampled
from alice_viz.tables.stops import StopCounts, epsilon_stops, headline_grid, stop_counts
from alice_viz.tables.tolerance import Stop, at_stop, current_stop, delta_stops, stop_words
from alice_viz.ui import components, url
from alice_viz.ui.memory import shared_result

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Context:
    """``token`` names the run's content, and ``filter`` the choice of rows. A sample has its ``whole``."""

    record: Record
    token: str
    assessment: Assessment
    filter: tuple[str, ...]
    whole: "Context | None" = None

    @property
    def settings(self) -> Settings:
        return self.assessment.settings

    @lazy
    def known(self) -> RunRows:
        """The labelled rows that figures are measured on."""
        # Labelled rows are sampled among themselves, as they may be few among many.
        return self.whole.known.sample() if self.whole else RunRows.labelled(self.record, self.assessment)

    @lazy
    def sample(self) -> "Context":
        """This context or, for a large run, that of a random sample. Whoever uses one calls `say_sampled`."""
        if self.whole or not self._is_large or url.get("all_rows") == "True":
            return self
        return replace(self, assessment=self.assessment.take(sampled(len(self.assessment))), whole=self)

    @property
    def _is_large(self) -> bool:
        return (
            max(len(self.assessment), 0 if self.assessment.labelled.any() else len(self.record.validation) // 2)
            > WHOLE_UP_TO
        )

    def say_sampled(self, what: str, *, labelled: bool = True, offer: bool = True) -> None:
        """State that ``what`` rests on a sample, if it does. A page may ``offer`` all rows only once."""
        whole = self.whole or self
        if whole._is_large:
            sizes = (len(part.known.assessment if labelled else part.assessment) for part in (whole.sample, whole))
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(f"{what}: {sample_note(*sizes).lower() or 'measured on all rows.'}", width="content")
                if offer:
                    st.toggle("Use all rows (slow)", **url.bound("all_rows", url.get("all_rows") == "True"))

    @lazy
    def stops(self) -> tuple[list[Stop], list[float]]:
        deltas = self.per_delta(
            lambda: delta_stops(self.record, self.settings), "stops", self.record.notes.operating_point
        )
        return deltas, epsilon_stops(self.record, self.settings)

    def per_run(self, compute: Callable[[], T], *key: Hashable) -> T:
        """Compute once for this run and key. All viewers share the result, so nobody may change it."""
        return shared_result(repr((self.token, key)), compute)

    def per_error(self, compute: Callable[[], T], *key: Hashable) -> T:
        """`per_run`, for what also depends on the rows, method, layer and error, but not on δ or ε."""
        return self.per_run(compute, self.filter, bool(self.whole), replace(self.settings, delta=0, epsilon=0), *key)

    def per_delta(self, compute: Callable[[], T], *key: Hashable) -> T:
        """`per_error`, for what also depends on δ."""
        return self.per_error(compute, self.settings.delta, *key)

    def status(self, settings: Settings | None = None) -> Status:
        """Whether the saved certificate applies to these rows, under these settings or the ones in use."""
        settings = settings or self.settings

        def of_rows() -> Status:
            rows = at_stop(self.assessment, current_stop(settings)).at(epsilon=settings.epsilon)
            return certificate_status(self.record, settings, rows, filtered=self.filter)

        if not (found := certificate_status(self.record, settings)).holds:
            return found
        return self.per_run(of_rows, "status", self.filter, settings, self.record.notes.operating_point)

    @lazy
    def stop_counts(self) -> StopCounts:
        return self.per_error(lambda: stop_counts(self.assessment, *self.stops), "tally", str(self.stops))

    @property
    def position(self) -> dict[str, Any]:
        return {"delta": current_stop(self.settings), "epsilon": self.settings.epsilon}

    @property
    def stop_words(self) -> list[str]:
        return [stop_words(self.record, self.settings, stop) for stop in self.stops[0]]

    @property
    def grid(self) -> dict[str, Any]:
        """The headline figures at every pair of stops."""

        def counted_grid() -> dict[str, Any]:
            grouped = self.settings.groups is not None
            return headline_grid(
                stop_counts(self.assessment, *self.stops, by_group=True) if grouped else self.stop_counts
            )

        return self.per_error(counted_grid, "grid", str(self.stops))

    def verdict(self, *, compact: bool = False) -> None:
        """The answer in a sentence and the headline figures, which follow the sliders."""
        sizes = None if compact else self.per_error(lambda: size_tile(self.assessment), "size tile")
        data = {"grid": self.grid, "compact": compact, "costs": costs(), "sizes": sizes}
        components.view("verdict", "verdict", data | self.position)

    def require_labels(self) -> RunRows:
        """The labelled rows, saying so where validation rows stand in. Without any, the page ends here."""
        if self.record.provenance.design == UNCALIBRATED:  # the shell has said what labels would add
            st.stop()
        if self.known.part == "validation":
            st.info(
                f"The test rows have no labels, so this is measured on the {len(self.known.assessment):,} "
                "validation rows that "
                "tuned nothing. Analyse again with labelled test rows to measure on those.",
                icon=":material/info:",
            )
        if not len(self.known.assessment):
            st.info("None of these rows has a label. Show more rows with **Rows**, above.", icon=":material/info:")
            st.stop()
        return self.known


def costs() -> dict[str, float] | None:
    """What an error and a review cost, if the user has said."""
    error, review = (url.get_numbers(name) for name in ("error_cost", "review_cost"))
    return {"error": error[0], "review": review[0]} if error and review and min(error + review) >= 0 else None


def current() -> Context:
    return st.session_state["context"]
