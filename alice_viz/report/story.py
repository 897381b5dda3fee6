"""A run in plain words, for people who know nothing of the method. The report and Present both tell it.

How good the model is, where it fails, what a stricter threshold costs, and what to do next.
"""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from alice_viz.competence.settings import shown_epsilon
from alice_viz.data.groups import TRUE_CLASS
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.html import macros
from alice_viz.pipeline.status import CONTRADICTED, HOLDS, UNCHECKED, Status
from alice_viz.regions.naming import called, noun_of
from alice_viz.tables.groups import group_codes
from alice_viz.tables.regions import RegionList, failure_words, regions_sentence
from alice_viz.tables.tolerance import current_stop, stop_words
from alice_viz.tables.trade_offs import TradeOff, trade_offs
from alice_viz.text import counted, percent

HEADINGS = ("How good is the model?", "Where does it fail?", "What does a stricter threshold cost?", "What to do next")
TOP_REGIONS = 5
_FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True, eq=False)
class Story:
    """``status`` is the certificate's, for these rows and settings. ``costs`` are those of an error and a review."""

    found: RegionList
    status: Status
    failed_checks: int = 0
    costs: dict[str, float] | None = None

    @property
    def _rows(self) -> Assessment:
        return self.found.assessment

    @property
    def _inputs(self) -> str:
        return f"{noun_of(self._rows.split)}s"

    @property
    def _threshold(self) -> str:
        settings = self._rows.settings
        return "its group's threshold" if settings.groups else f"the threshold of {shown_epsilon(settings.epsilon)}"

    def quality(self) -> list[str]:
        """Paragraphs, of which the first is the answer."""
        rows, inputs = self._rows, self._inputs
        first = f"Of the test {inputs}, the model {failure_words(rows)}."
        scored = (
            f"Each {noun_of(rows.split)} gets a score from 0 to 1 for how likely the model is to handle it. Above "
            f"{self._threshold} it is trusted, and the model's answer is used. The others go to a person."
        )
        return [
            first,
            " ".join([self._what_fails(), *self._worst_classes()]),
            f"{scored} {self._outcome()}",
            self._promise(),
        ]

    def _what_fails(self) -> str:
        settings = self._rows.settings
        needed = stop_words(self.found.record, settings, current_stop(settings))
        words = (
            "A failure is a wrong answer." if needed == "Right answer" else f"Anything short of this fails: “{needed}”."
        )
        if self._rows.labelled.any():
            return words
        return f"{words} The true answers are not known, so these figures are estimates that nothing has checked."

    def _worst_classes(self) -> list[str]:
        """An average hides a rare class that is mostly missed."""
        rows = self._rows
        names, codes = group_codes(rows.split, TRUE_CLASS)
        sizes, failures = (np.bincount(codes, weights, len(names)) for weights in (rows.labelled, rows.failed))
        rates = np.where(sizes >= _FEWEST_OF_A_CLASS, failures / np.maximum(sizes, 1), 0)
        average = failures.sum() / max(sizes.sum(), 1)
        worst = [code for code in np.argsort(-rates, kind="stable")[:3] if rates[code] > 1.5 * average]
        each = [
            f"{failures[code]:,.0f} of the {sizes[code]:,.0f} that are truly {called(names[code])} ({rates[code]:.0%})"
            for code in worst
        ]
        return [f"It is far worse on some classes than on others: it fails on {'; on '.join(each)}."] if each else []

    def _outcome(self) -> str:
        rows = self._rows
        if not rows.trusted.any():
            return "At this threshold none is trusted."
        trusted = rows.take(rows.trusted)
        words = f"That trusts {percent(rows.coverage.value)}, and among those the model {failure_words(trusted)}."
        answers, used = (
            np.bincount(part.split.predictions, minlength=len(rows.split.classes)) for part in (rows, trusted)
        )
        shunned = np.flatnonzero((answers >= _FEWEST_OF_A_CLASS) & (used < 0.2 * rows.coverage.value * answers))[:3]
        for column in shunned:
            words += (
                f" Of its {answers[column]:,} answers {called(rows.split.classes[column])}, "
                f"{f'only {used[column]:,}' if used[column] else 'none'} can be used without a person."
            )
        return words

    def _promise(self) -> str:
        point = self.found.record.notes.operating_point
        if point and self.status.state == HOLDS:
            return (
                f"This threshold is certified: a{point.promise.words[1:]} That is an average, and it holds for new "
                f"{self._inputs} that are like those it was checked on."
            )
        these = f"these {self._inputs}"
        if self.status.state == CONTRADICTED:
            return f"Warning: this threshold was certified, but {these} break its promise."
        if self.status.state == UNCHECKED:
            return f"This threshold was certified, but whether that holds for {these} could not be checked."
        return (
            f"This threshold is not certified for {these}: the figures describe them, and promise nothing for others."
        )

    def where(self) -> str:
        if not self.found.findings:
            return regions_sentence(self.found)
        meaning = f"A region is a group of {self._inputs} that are alike and fail for one reason."
        return f"{regions_sentence(self.found)} {meaning}"

    def trade_off(self) -> tuple[str, Markup]:
        """A sentence, and the table that it is from."""
        lines = trade_offs(self._rows)
        table = macros("story").trade_offs(
            lines, self._inputs, self._rows.labelled.any(), self.costs and [line.cost(**self.costs) for line in lines]
        )
        now = next(position for position, line in enumerate(lines) if line.in_use)
        stricter = next((line for line in lines[now + 1 :] if line.failures < lines[now].failures), None)
        return self._stricter(lines[now], stricter), table

    def _stricter(self, now: TradeOff, stricter: TradeOff | None) -> str:
        today = (
            f"For every 1,000 {self._inputs}, the threshold in use sends {now.reviewed:,} to a person and lets "
            f"{counted(now.failures, 'failure')} through."
        )
        if stricter is None:
            return f"{today} A stricter threshold would add reviews and stop no more failures."
        stopped, more = now.failures - stricter.failures, stricter.reviewed - now.reviewed
        return (
            f"{today} A threshold of {stricter.threshold} would stop {stopped:,} of those and send {more:,} more to a "
            f"person: about {counted(round(more / stopped), 'review')} for each failure that is stopped."
        )

    def actions(self) -> list[tuple[str, str]]:
        """Each in a few words and then in full, the most pressing first."""
        rows, found = self._rows, self.found
        steps = [self._first_action()]
        if self.failed_checks:
            failed = counted(self.failed_checks, "check")
            steps.append(
                ("Have the scores looked at.", f"{failed} of their quality failed, so treat these figures with care.")
            )
        total = rows.failed.sum() if rows.labelled.any() else (1 - rows.scores).sum()
        remedies: dict[str, list[str]] = {}
        shares: dict[str, float] = {}
        for listed in found.findings[:TOP_REGIONS]:
            remedy = found.advice(listed.region.summary)[1]
            remedies.setdefault(remedy, []).append(f"region {listed.number}, {listed.name}")
            shares[remedy] = shares.get(remedy, 0) + listed.region.failures / max(total, 1e-9)
        steps += [
            (f"For {', and '.join(names)} ({shares[remedy]:.0%} of the failures).", remedy)
            for remedy, names in remedies.items()
        ]
        if not found.findings and rows.failed.any():
            steps.append(("Test on more examples.", "No group of failures stands out yet, and more can reveal one."))
        return steps

    def _first_action(self) -> tuple[str, str]:
        rows, inputs = self._rows, self._inputs
        if not rows.labelled.any() and not self.found.record.on_validation(rows.settings).labelled.any():
            return "Find the true answers for a few hundred examples.", "Only they can show how often the model fails."
        if self.status.state == HOLDS:
            return (
                f"Use the model only above {self._threshold}.",
                f"Have a person check the other {percent(1 - rows.coverage.value)} of the {inputs}.",
            )
        if self.status.state in (CONTRADICTED, UNCHECKED):
            return (
                "Do not rely on the promise.",
                f"Label some recent {inputs}, and have the threshold certified on them.",
            )
        return (
            "Decide how many failures you can accept.",
            "Pick a line of the table of thresholds, and have that failure rate certified before you rely on it. "
            f"The {inputs} under the threshold then go to a person.",
        )
