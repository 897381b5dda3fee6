"""What a certificate does not say, in words: its conditions, and the classes that its average hides."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from alice_viz.competence.regression.errors import error_words
from alice_viz.competence.settings import CUSTOM, Settings
from alice_viz.data.groups import PREDICTED
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.promise import Promise
from alice_viz.store.operating_point import GROUP, INPUT, OperatingPoint
from alice_viz.store.record import Record
from alice_viz.text import percent

CONDITIONS = (
    "The guarantee holds for inputs drawn like the validation rows, on average over classes and not for each, "
    "and only for this method, layer, error function and tolerance. Trying several settings and keeping the best "
    "one voids it, unless the confidence is raised to match."
)
_MOST_NAMED = 3
_LEVEL = 0.05


def worded(record: Record, settings: Settings, promise: Promise) -> Promise:
    """A regression's promise says what counts as an error."""
    if not record.scale:
        return promise
    return replace(promise, tolerance=error_words(settings.error, settings.delta, record.scale, 10))


def general_conditions(record: Record) -> str:
    return _in_its_terms(record, CONDITIONS)


def _in_its_terms(record: Record, words: str) -> str:
    return words.replace("over classes", "over ranges of the prediction") if record.scale else words


def conditions(record: Record, point: OperatingPoint) -> str:
    words, options = CONDITIONS, record.provenance.options
    if record.scale:
        tolerance = error_words(point.settings.error, point.settings.delta, record.scale, 10)
        words += f" An error is a prediction whose {point.settings.error_name} error is {tolerance} or more."
    elif (error := point.settings.error_name) == CUSTOM:
        words += f" An error is an answer that costs {point.settings.delta:g} or more."
    elif not point.settings.binary:
        words += f" An error is an answer whose {error} is {point.settings.delta:g} or more."
    if point.promise.by is not None:
        words = words.replace("on average over classes and not for each", "in all its groups at once")
        words += " A group without a threshold, or a new one, is not trusted."
    words = _in_its_terms(record, words)
    if point.batch:
        words = words.replace("the validation rows", "the newly labelled rows")
    if point.unit == GROUP:
        words += (
            f" One row of each {options['group']!r} was tested, so it is for a row of a new {options['group']!r}, "
            "with each weighing the same however many rows it has."
        )
    elif point.unit == INPUT:
        words += " Copies of an input counted once, so it is for a new input, however often each recurs."
    if options.get("time"):
        words += (
            f" It assumes that nothing changes with {options['time']!r}: that later rows are drawn like these, and "
            "that rows close in time do not fail together. Only later labels can show that, so check it as they come."
        )
    return words


def hidden_classes(promise: Promise, measured: list[tuple[str, Assessment]]) -> list[str]:
    """Classes that do far worse than the promised average, in the first of these named rows that shows any."""
    for name, rows in measured if promise.risk is not None else ():
        split, missed, found = rows.split, rows.trusted & rows.failed, []
        worst = (
            []
            if promise.by == PREDICTED
            else _far_above(promise, split.predictions, rows.trusted & rows.labelled, missed)
        )
        if split.scale:
            if worst:
                return [_hidden_ranges(name, split.classes, worst)]
            continue
        if worst:
            each = "; ".join(
                f"{wrong:,} of the {total:,} trusted {split.classes[c]!r} are wrong ({percent(wrong / total)})"
                for c, wrong, total in worst
            )
            found.append(
                f"The promise is an average, and some answers are far above it. Among the {name}, {each}. "
                "--by predicted gives each predicted class its own threshold."
            )
        bounded = [split.classes.index(kept) for kept, _ in promise.max_missed]
        among = (split.labels >= 0) & ~np.isin(split.labels, bounded)
        if worst := _far_above(promise, np.maximum(split.labels, 0), among, missed):
            each = "; ".join(
                f"{wrong:,} of the {total:,} true {split.classes[c]!r} are trusted and wrong ({percent(wrong / total)})"
                for c, wrong, total in worst
            )
            found.append(
                f"A model can keep this promise by missing a rare class. Among the {name}, {each}. "
                "--max-missed bounds that."
            )
        if found:
            return found
    return []


def _hidden_ranges(rows: str, ranges: tuple[str, ...], worst: list[tuple[int, int, int]]) -> str:
    each = "; ".join(
        f"{wrong:,} of the {total:,} trusted predictions of {ranges[code]} fail ({percent(wrong / total)})"
        for code, wrong, total in worst
    )
    return (
        f"The promise is an average, and some predictions are far above it. Among the {rows}, {each}. "
        "--by predicted gives each range of the prediction its own threshold."
    )


def _far_above(
    promise: Promise, classes: np.ndarray, among: np.ndarray, wrong: np.ndarray
) -> list[tuple[int, int, int]]:
    """The classes that are wrong at twice the risk or more, and beyond chance: each with its wrong rows and all."""
    assert promise.risk is not None
    totals = np.bincount(classes[among])
    counts = np.bincount(classes[among & wrong], minlength=len(totals))
    p_values = bdtrc(counts - 1, totals, promise.risk)
    far = np.flatnonzero(
        (counts >= 2 * promise.risk * totals) & (p_values * np.count_nonzero(totals) <= _LEVEL) & (counts > 0)
    )
    return [(int(c), int(counts[c]), int(totals[c])) for c in far[np.argsort(p_values[far])][:_MOST_NAMED]]
