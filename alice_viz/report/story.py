"""A run in plain words, for people who know nothing of the method. The report and Present both tell it.

How good the model is, where it fails, what a stricter threshold costs, and what to do next.
"""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from markupsafe import Markup

from alice_viz.competence.settings import shown_epsilon
from alice_viz.data.groups import TRUE_CLASS
from alice_viz.data.labels import UNKNOWN
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.html import macros
from alice_viz.pipeline.caveats import worded
from alice_viz.pipeline.status import CONTRADICTED, HOLDS, UNCHECKED, Status
from alice_viz.regions.naming import called, noun_of, some_of
from alice_viz.regions.summaries import Description
from alice_viz.tables.groups import UNKNOWN_MARK, group_codes
from alice_viz.tables.regions import ListedRegion, RegionList, failure_words, regions_sentence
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
    _PARTS: ClassVar[str] = "classes"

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

    def in_short(self) -> list[tuple[str, str]]:
        """For someone who reads no further."""
        rows, found = self._rows, self.found
        often = f"The model {failure_words(rows)}."
        if rows.trusted.any() and not rows.trusted.all():
            often += (
                f" With a person checking the {percent(1 - rows.coverage.value)} that are most in doubt, "
                f"it {failure_words(rows.take(rows.trusted))}."
            )
        places = [self._in_a_line(listed) for listed in found.findings[:3]]
        places += [self._in_a_line(listed) for listed in found.findings[3:] if listed.region.summary.is_unseen]
        lead, rest = self._first_action()
        first = f"{lead} {rest}" if self.status.state == HOLDS else lead
        todo = [first]
        for listed in found.findings[:1]:
            remedy = found.advice(listed.region.summary)[1]
            todo.append(f"For {self._first_place(listed)}: {remedy[0].lower()}{remedy[1:]}")
        return [
            ("How often", "\n".join([often, *self._worst_classes(1)])),
            ("Where", "\n".join(places) or regions_sentence(found)),
            ("What to do", "\n".join(todo)),
        ]

    def _first_place(self, listed: ListedRegion) -> str:
        return listed.name

    def _places(self, regions: list[ListedRegion]) -> str:
        return "; ".join(f"region {listed.number}, {listed.name}" for listed in regions)

    def _in_a_line(self, listed: ListedRegion) -> str:
        rows = self.found.rows_of(listed)
        line, through = f"{listed.name}: it {failure_words(rows)}", int((rows.failed & rows.trusted).sum())
        if 2 * through > rows.failed.sum():
            line += (
                f", and the threshold lets {'all' if through == rows.failed.sum() else f'{through:,}'} of those through"
            )
        return f"{line}."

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
            " ".join([self._what_fails(), *self._without_a_model(), *self._worst_classes()]),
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

    def _without_a_model(self) -> list[str]:
        """Where one class has most rows, a low failure rate can be had for nothing."""
        rows, labels = self._rows, self._rows.split.labels
        sizes, labelled = np.bincount(labels[labels >= 0], minlength=1), rows.labelled.sum()
        if rows.settings.error_name != "zero-one" or not 0 < labelled - sizes.max() < 2 * rows.failed.sum():
            return []
        commonest, rate = called(rows.split.classes[sizes.argmax()]), percent(1 - sizes.max() / labelled)
        return [f"For comparison, always answering {commonest} would fail on {rate}."]

    def _worst_classes(self, most: int = 3) -> list[str]:
        """An average hides a rare class that is mostly missed."""
        rows = self._rows
        marked, codes = group_codes(rows.split, TRUE_CLASS)
        names = [name.removesuffix(UNKNOWN_MARK) for name in marked]
        sizes, failures, caught = (
            np.bincount(codes, weights, len(names))
            for weights in (rows.labelled, rows.failed, rows.failed & ~rows.trusted)
        )
        rates = np.where(sizes >= _FEWEST_OF_A_CLASS, failures / np.maximum(sizes, 1), 0)
        average = failures.sum() / max(sizes.sum(), 1)
        worst = [code for code in np.argsort(-rates, kind="stable")[:most] if rates[code] > 1.5 * average]
        each = [
            f"{failures[code]:,.0f} of the {sizes[code]:,.0f} that are truly {called(names[code])}"
            + (f" ({rates[code]:.0%}" if code < len(rows.split.classes) else " (it never learnt them")
            + f", and the threshold catches {caught[code]:,.0f})"
            for code in worst
        ]
        return [f"The model is far worse on some classes: it fails on {'; on '.join(each)}."] if each else []

    def _outcome(self) -> str:
        rows = self._rows
        if not rows.trusted.any():
            return "At this threshold none is trusted."
        trusted = rows.take(rows.trusted)
        words = (
            f"So it handles {percent(rows.coverage.value)} alone, and among those the model {failure_words(trusted)}."
        )
        answers, used = (
            np.bincount(part.split.predictions, minlength=len(rows.split.classes)) for part in (rows, trusted)
        )
        shunned = np.flatnonzero((answers >= _FEWEST_OF_A_CLASS) & (used < 0.2 * rows.coverage.value * answers))[:3]
        for column in shunned:
            words += (
                f" When it {self._answer(column)}, a person must check "
                f"{answers[column] - used[column]:,} times out of {answers[column]:,}."
            )
        return words

    def _answer(self, column: int) -> str:
        return f"answers {called(self._rows.split.classes[column])}"

    def _promise(self) -> str:
        point = self.found.record.notes.operating_point
        if point and self.status.state == HOLDS:
            promise = worded(self.found.record, point.settings, point.promise)
            return (
                f"This threshold is certified: a{promise.words[1:]} It passed a statistical test on other "
                f"{self._inputs} with known answers, and holds for new ones that are like those. "
                f"Single {self._PARTS} and regions can do worse."
            )
        these = f"these {self._inputs}"
        if self.status.state == CONTRADICTED:
            return f"Warning: this threshold was certified, but {these} break its promise."
        if self.status.state == UNCHECKED:
            return f"This threshold was certified, but whether that holds for {these} could not be checked."
        return (
            f"This threshold is not certified: no statistical test backs it for {these} and these settings. "
            "The figures describe them, and promise nothing for others."
        )

    def where(self) -> str:
        if not self.found.findings:
            return regions_sentence(self.found)
        meaning = (
            f"A region is a group of {self._inputs} that look alike to the model, and on which it often fails. "
            "They need not all be of one class."
        )
        return f"{regions_sentence(self.found)} {meaning}"

    def trade_off(self) -> tuple[str, Markup]:
        """A sentence, and the table that it is from."""
        lines = trade_offs(self._rows)
        costs, labelled = self.costs and [line.cost(**self.costs) for line in lines], self._rows.labelled.any()
        table = macros("story").trade_offs(lines, self._inputs, labelled, costs, labelled and self._rows.split.scale)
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
        steps += self._remedies() + self._for_unknown_classes()
        if not found.findings and rows.failed.any():
            steps.append(("Test on more examples.", "No group of failures stands out yet, and more can reveal one."))
        return steps

    def _remedies(self) -> list[tuple[str, str]]:
        """Regions that need the same are taken together."""
        rows, needing = self._rows, dict[str, list[ListedRegion]]()
        for listed in self.found.findings:
            described = listed.region.summary.description
            if not (isinstance(described, Description) and described.unknown):  # those have a step of their own
                needing.setdefault(self.found.advice(listed.region.summary)[1], []).append(listed)
        total = max(rows.failed.sum() if rows.labelled.any() else (1 - rows.scores).sum(), 1e-9)
        steps = []
        for remedy, regions in needing.items():
            failures = sum(listed.region.failures for listed in regions)
            steps.append((f"For {self._places(regions)} ({failures / total:.0%} of the failures).", remedy))
        return steps

    def _for_unknown_classes(self) -> list[tuple[str, str]]:
        """Their rows are counted wherever they lie, since a region holds only some."""
        rows = self._rows
        unknown = rows.failed & (rows.split.labels == UNKNOWN)
        if not unknown.any():
            return []
        names = [name for name, _ in Counter(rows.split.label_names[unknown].tolist()).most_common()]
        which = some_of(names, 3)
        return [
            (
                f"For {which}, which the model never learnt ({unknown.sum() / rows.failed.sum():.0%} of the failures).",
                f"Add {'that class' if len(names) == 1 else 'those classes'} to the model, or keep such "
                f"{self._inputs} away from it.",
            )
        ]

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
            "Pick a failure rate from the table of thresholds, and ask the model's makers to certify a threshold for "
            f"it. The {inputs} under the threshold then go to a person.",
        )
