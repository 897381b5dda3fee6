"""Names that say what a region's rows are, and that no two regions share."""

from collections.abc import Collection, Iterable
from itertools import chain, count

from alice_viz.data.split import Split
from alice_viz.regions.summaries import MISSED, OVERLAP, UNFAMILIAR, Description, RegionSummary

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
    rows, inputs = summary.description, f"{noun_of(split)}s"
    marks = _marks(rows) if raw else []
    is_marked = raw and rows.rule is not None and min(rows.rule.precision, rows.rule.recall) >= _TELLING
    if not rows.usual_answer:
        name = "Answers that are no class"
    elif rows.unknown:
        truth = rows.missed_class or (rows.mistake[0] if rows.mistake and rows.mistake[2] > 0.3 else None)
        name = f"{called(truth)}, never learnt" if truth and truth not in split.classes else "Unknown classes"
    elif rows.trait:
        name = f"{rows.trait} images"
    elif summary.cause == UNFAMILIAR:
        name = f"Unusual {inputs} {marks.pop(0) if is_marked else f'taken for {called(rows.usual_answer)}'}"
    else:
        name = _by_mistake(rows, summary.cause) or f"{inputs.capitalize()} answered {called(rows.usual_answer)}"
        if len(split.classes) == 2 and marks:  # every mistake is the same one, and only the columns say where
            marks.sort(key=lambda mark: any(other.endswith(mark) for other in beside))
            name += f" {marks.pop(0)}"
    mistake = [f"mostly {called(rows.mistake[0])}", f"taken for {called(rows.mistake[1])}"] if rows.mistake else []
    more = [*marks[:1], *mistake, "like {} or {}".format(*map(called, rows.resembles)), *marks[1:]]
    return [name, *(f"{name}, {words}" for words in more if words.split(" ", 1)[1] not in name)]


def _by_mistake(rows: Description, cause: str) -> str | None:
    if cause == MISSED and rows.missed_class:
        return f"Missed {called(rows.missed_class)}"
    if cause == OVERLAP and not (rows.mistake and {*rows.mistake[:2]} == {*rows.resembles}):
        return "Between {} and {}".format(*map(called, rows.resembles))
    if rows.mistake is None:
        return None
    return ("{} and {} mixed up" if rows.is_mutual else "{} taken for {}").format(*map(called, rows.mistake[:2]))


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
