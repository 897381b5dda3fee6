"""Names that say what a region's rows are, and that no two regions share."""

from collections.abc import Collection, Iterable
from itertools import chain, count

from alice_viz.data.split import Split, scale_of
from alice_viz.regions.describing import Rule
from alice_viz.regions.row_values import EITHER_WAY, PREDICTION, TOO_HIGH, TOO_LOW
from alice_viz.regions.summaries import MISSED, UNFAMILIAR, Description, Marks, RegionSummary, ValueDescription

_TELLING = 0.5
"""The precision and recall from which a rule may stand for a region."""
_NEARLY_EXACT = 0.8
DOUBTED_WHERE = {
    TOO_HIGH: "where a second model predicts less",
    TOO_LOW: "where a second model predicts more",
    EITHER_WAY: "where similar cases vary most",
}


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
    if isinstance(rows := summary.description, ValueDescription):
        return _value_names(rows, split, unusual=summary.cause == UNFAMILIAR, raw=raw)
    wrong, inputs = rows.mistakes, f"{noun_of(split)}s"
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
        name = _by_failures(summary, rows, inputs)
        if len(split.classes) == 2 and marks:  # every mistake is the same one, and only the columns say where
            marks.sort(key=lambda mark: any(other.endswith(mark) for other in beside))
            name += f" {marks.pop(0)}"
    more = marks[:1]
    if not summary.unsure:
        sides = (("mostly", wrong.truth), ("mostly for" if "taken for" in name else "taken for", wrong.answer))
        more += [f"{words} {called(side)}" for words, side in sides if side and called(side) not in name]
    more += ["like {} or {}".format(*map(called, rows.resembles)), *marks[1:]]
    return [name, *(f"{name}, {words}" for words in more if words not in name)]


def _value_names(rows: ValueDescription, split: Split, *, unusual: bool, raw: bool) -> list[str]:
    """How far off, and where. The label never says where: rows that are picked for a high one always look too low."""
    scale, rule, inputs = scale_of(split), rows.rule, f"{noun_of(split)}s"
    name = rows.deviation.heading(scale)
    places = [f"where {one.brief}" for one in rows.differences] + [f"with “{word}”" for word in rows.words[:2]]
    places = places if raw else []
    if rule and rule.recall >= _TELLING and (raw or set(rule.columns) == {PREDICTION}):
        # Most rows that meet an exact rule may be in the regions before it, and fail in other ways.
        lead = f"on other {inputs} " * (rule.precision < _TELLING)
        lead = lead if rows.is_exact else "mostly " * (min(rule.precision, rule.recall) < _NEARLY_EXACT)
        places.insert(0, f"{lead}where {rule_words(rule)}")
    elif rows.doubted and not (raw and rows.words):
        places.insert(0, DOUBTED_WHERE[rows.doubted])
    elif places:
        places[0] = f"often {places[0]}"
    elif not raw and (rule or rows.differences or rows.words):
        places.append(f"on one group of {inputs}")
    places.append(f"on predictions around {scale.words(rows.predicted, 2)}")
    if rows.trait:
        name += f" on {rows.trait.lower()} images"
    elif unusual:
        name += f" on unusual {inputs}"
    else:
        name += f"{',' * places[0].startswith(('mostly', 'often'))} {places.pop(0)}"
    if unusual and len(places) > 1:
        name += f", {places.pop(0)}"
    return [name, *(f"{name}, {place}" for place in places)]


def rule_words(rule: Rule) -> str:
    """Two bounds on one column are said together, as in "age is 20 to 30"."""
    said = []
    for column in sorted(dict.fromkeys(rule.columns), key=lambda name: name == PREDICTION):
        own = {one.sign: one for one in rule.conditions if one.column == column}
        if set(own) == {"≥", "≤"}:
            low, high = (own[sign].value_words for sign in ("≥", "≤"))
            said.append(f"{column} is {low}" if low == high else f"{column} is {low} to {high}")
        else:
            said += [str(one) for one in rule.conditions if one.column == column]
    return " and ".join(said)


def unknown_truth(rows: Description, split: Split) -> str | None:
    """The true class of most wrong answers, where the model does not know it."""
    return None if rows.mistakes.truth in split.classes else rows.mistakes.truth


def some_of(classes: list[str], most: int) -> str:
    """As "Coat", or "Coat, Dress and others"."""
    *first, last = [*map(called, classes[:most]), *["others"] * (len(classes) > most)]
    return f"{', '.join(first)} and {last}" if first else last


def _by_failures(summary: RegionSummary, rows: Description, inputs: str) -> str:
    wrong = rows.mistakes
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


def _marks(rows: Marks) -> list[str]:
    """What is true of most of them and tells them from other rows, in the user's own terms."""
    ruled = rows.rule.conditions if rows.rule and rows.rule.recall >= _TELLING else ()
    conditions = [*ruled, *(difference.brief for difference in rows.differences)]
    return [*(f"where {condition}" for condition in conditions), *(f"with “{word}”" for word in rows.words[:2])]


def untaken(names: Iterable[str], taken: Collection[str]) -> str:
    """The first name that is not taken, or else the first with a number."""
    names, used = list(names), {name.casefold() for name in taken}
    numbered = (f"{names[0]} ({number})" for number in count(2))
    return next(name for name in chain(names, numbered) if name.casefold() not in used)
