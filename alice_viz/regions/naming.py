"""Names that say what a region's rows are, and that no two regions share."""

from collections.abc import Collection, Iterable
from itertools import chain, count

from alice_viz.data.split import Split
from alice_viz.regions.summaries import MISSED, UNFAMILIAR, Description, RegionSummary

_TELLING = 0.5
"""The precision and recall from which a rule may stand for a region."""


def called(name: str) -> str:
    """A class within a sentence, where "no" or "3" would read as a word of it."""
    name = name if len(name) <= 40 else f"{name[:39]}…"
    return name if name[:1].isupper() else f"“{name}”"


def noun_of(split: Split) -> str:
    """What one input is."""
    return "image" if split.images is not None else "text" if split.is_text else "row" if split.inputs else "input"


def names_for(summary: RegionSummary, split: Split, *, raw: bool = True, beside: Collection[str] = ()) -> list[str]:
    """From the shortest name to the most specific. Only ``raw`` lets in the inputs' words and columns.

    What one of the names ``beside`` it says already comes last.
    """
    rows, wrong, inputs = summary.description, summary.description.mistakes, f"{noun_of(split)}s"
    marks = _marks(rows) if raw else []
    is_marked = raw and rows.rule is not None and min(rows.rule.precision, rows.rule.recall) >= _TELLING
    if not rows.answered:
        name = "Answers that are no class"
    elif rows.unknown:
        truth = unknown_truth(rows, split)
        name = f"{called(truth)}, never learnt" if truth else "Unknown classes"
    elif rows.trait:
        name = f"{rows.trait} images"
    elif summary.cause == UNFAMILIAR:
        taken = f" taken for {called(answer)}" if (answer := wrong.answer) and not summary.unsure else ""
        name = f"Unusual {inputs}{f' {marks.pop(0)}' if is_marked else taken}"
    else:
        name = _by_failures(summary, inputs)
        if len(split.classes) == 2 and marks:  # every mistake is the same one, and only the columns say where
            marks.sort(key=lambda mark: any(other.endswith(mark) for other in beside))
            name += f" {marks.pop(0)}"
    more = marks[:1]
    if not summary.unsure:
        sides = (("mostly", wrong.truth), ("mostly for" if "taken for" in name else "taken for", wrong.answer))
        more += [f"{words} {called(side)}" for words, side in sides if side and called(side) not in name]
    more += ["like {} or {}".format(*map(called, rows.resembles)), *marks[1:]]
    return [name, *(f"{name}, {words}" for words in more if words not in name)]


def unknown_truth(rows: Description, split: Split) -> str | None:
    """The true class of most wrong answers, where the model does not know it."""
    return None if rows.mistakes.truth in split.classes else rows.mistakes.truth


def some_of(classes: list[str], most: int) -> str:
    """As "Coat", or "Coat, Dress and others"."""
    *first, last = [*map(called, classes[:most]), *["others"] * (len(classes) > most)]
    return f"{', '.join(first)} and {last}" if first else last


def _by_failures(summary: RegionSummary, inputs: str) -> str:
    rows, wrong = summary.description, summary.description.mistakes
    if summary.unsure:
        return f"Unsure of {called(rows.usual_answer)}" if rows.usual_answer else "Unsure answers"
    if summary.cause == MISSED and wrong.truth and not wrong.is_mutual:
        return f"Missed {called(wrong.truth)}"
    if wrong.pair:
        return ("{} and {} mixed up" if wrong.is_mutual else "{} taken for {}").format(*map(called, wrong.pair))
    if wrong.truth:
        return f"{called(wrong.truth)} taken for several classes"
    if wrong.answer:
        return f"Several classes taken for {called(wrong.answer)}"
    if wrong.counts:
        return f"Mix-ups among {some_of(wrong.classes, 2)}"
    return f"{inputs.capitalize()} like {' or '.join(map(called, rows.resembles))}"


def _marks(rows: Description) -> list[str]:
    """What is true of most of them and tells them from other rows, in the user's own terms."""
    ruled = rows.rule.conditions if rows.rule and rows.rule.recall >= _TELLING else ()
    conditions = [*ruled, *(difference.brief for difference in rows.differences)]
    return [*(f"where {condition}" for condition in conditions), *(f"with “{word}”" for word in rows.words[:2])]


def untaken(names: Iterable[str], taken: Collection[str]) -> str:
    """The first name that is not taken, or else the first with a number."""
    names, used = list(names), {name.casefold() for name in taken}
    numbered = (f"{names[0]} ({number})" for number in count(2))
    return next(name for name in chain(names, numbered) if name.casefold() not in used)
