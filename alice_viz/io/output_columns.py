"""Which columns of a prediction log are the model's output, and what each of them means."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from alice_viz.data.checking import SUM_TOLERANCE
from alice_viz.data.columns import column_key, find_column, name_words, require_column
from alice_viz.data.labels import is_missing_label, loosely
from alice_viz.data.schema import (
    CATEGORY,
    IGNORED,
    LOGARITHM,
    NUMBER,
    PREDICTION,
    PROBABILITY,
    TOP_PROBABILITY,
    VECTOR,
    Column,
)
from alice_viz.exceptions import InputError
from alice_viz.io.column_types import read_column, read_numbers
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.table import Table
from alice_viz.text import listed

USUAL_PREDICTIONS = (
    *("prediction", "predictions", "predicted", "pred", "y_pred", "pred_label", "predicted_label"),
    *("pred_class", "predicted_class", "prediction_label", "predict", ".pred_class", "y_hat"),
)
_OF_A_CLASS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"prob[_ ](.+)",
        r"y[_ ]pred[_ ]proba[_ ](.+)",
        r"p[_ ](.+)",
        r"(?:proba|probability|pred[_ ]proba?)[_ ](.+)",
        r"(.+)[_ ](?:proba?|probability)",
        r"\.pred_(.+)",
        r"(?:p|prob)(\d+)",  # the last is too usual a name to count unless they sum to 1
    )
]
_ONE_PROBABILITY = (
    "y_pred_proba",
    "predicted_probability",
    "probability",
    "probabilities",
    "proba",
    "probs",
    "y_prob",
    "y_proba",
    "y_score",
    "pred_proba",
)
_BESIDE_A_DECISION = ("score", "prob", "prediction_score")
_TOP, _LOG_TOP = ("confidence",), ("logprob", "log_prob", "logprobs")
_EITHER = "Name it with --probabilities if it is one class's probability, or --top-probability if it is the decision's"


def prefixed_columns(names: Iterable[str]) -> dict[str, str]:
    """Each ``prob_<class>`` column's class."""
    return _matching(_OF_A_CLASS[0], names)


def probability_names(names: Sequence[str]) -> list[str]:
    """The columns whose names alone say that they are probabilities."""
    return [*prefixed_columns(names), *_named(names, _ONE_PROBABILITY)]


def class_probabilities(table: Table, names: Sequence[str]) -> list[str]:
    """The ``prob_<class>`` columns, if they sum to 1."""
    return list(prefixed) if _sum_to_one(table, prefixed := prefixed_columns(names)) else []


def looks_like_output(table: Table, names: Sequence[str], labels: np.ndarray | None) -> list[str]:
    """The columns that a model seems to have written."""
    decisions = [name for name in _named(names, USUAL_PREDICTIONS) if _shares_values(table.text(name), labels)]
    scores = _named(names, (*_ONE_PROBABILITY, *_LOG_TOP, *(_BESIDE_A_DECISION + _TOP if decisions else ())))
    by_class = [name for group in _class_groups(table, names, _spellings(labels)) for name in group]
    return list(dict.fromkeys([*decisions, *scores, *by_class]))


def output_columns(table: Table, roles: ColumnRoles, free: Sequence[str], labels: np.ndarray | None) -> list[Column]:
    """The columns that the user has named, and among the ``free`` ones those that complete them."""

    def named(given: str, option: str) -> str:
        return require_column(table.columns, given, f"for {option}")

    chosen = [named(name, "--probabilities") for name in roles.probabilities]
    top = roles.top_probability and named(roles.top_probability, "--top-probability")
    decision = roles.prediction and named(roles.prediction, "--prediction")
    free = [name for name in free if name not in (*chosen, top, decision)]
    decision = decision or _decision(table, free)
    free = [name for name in free if name != decision]
    if decision and not roles.prediction and not (chosen or top) and _holds_chances(table, decision, labels):
        chosen, decision = [decision], None
    decisions = table.text(decision) if decision else None
    if top and decisions is None:
        raise InputError("--top-probability is that of the model's decision. Name its column with --prediction.")

    known = _spellings(labels) | _spellings(decisions)
    if chosen:
        scores = _chosen_probabilities(table, chosen, decisions, known, guessed=not roles.probabilities)
    elif top:
        scores = [_top(table, top, guessed=False)]
    else:
        scores = _guessed_scores(table, free, decisions, known, roles.has_threshold)
    if decisions is None:
        _question_missing_decision(
            table, scores, [name for name in free if name not in {c.name for c in scores}], known, roles
        )
    if chosen and top:
        table.notes.append("--top-probability has no effect beside --probabilities.")
    found = [*([Column(decision, PREDICTION, CATEGORY, guessed=not roles.prediction)] if decision else []), *scores]
    # These say again what the outputs say, and are no input.
    repeating = _named(free, (*USUAL_PREDICTIONS, *_ONE_PROBABILITY, *_TOP, *_LOG_TOP)) if found else []
    taken = {column.name for column in found}
    return found + [Column(name, IGNORED, CATEGORY) for name in repeating if name not in taken]


def _question_missing_decision(
    table: Table, scores: Sequence[Column], others: Sequence[str], known: set[str], roles: ColumnRoles
) -> None:
    """The likeliest class is about to stand in, and the table may show that it should not."""
    columns = [values for column in scores if (values := read_numbers(table, column.name)) is not None]
    if not columns or roles.has_threshold or np.isnan(columns).any():
        return
    if len(columns) == 1 and len(columns[0]) >= 50 and columns[0].min() >= 0.5 and not scores[0].of:
        raise InputError(
            f"Column {scores[0].name!r} is never under 0.5, so it seems to be the probability of the model's decision, "
            "and not of one class. Name it with --top-probability, and the decision's column with --prediction."
        )
    head = table.head(50)
    for name in others if len(columns) <= 2 else ():
        is_like = len(set(head.text(name))) <= 2 and _spellings(table.text(name)) == known
        if is_like and _following_class(columns[0], table.text(name), 0.999):
            table.notes.append(
                f"Column {name!r} looks like the model's decision, and is not read as that: the likeliest class stands "
                "in. If it is, name it with --prediction."
            )


def _decision(table: Table, free: Sequence[str]) -> str | None:
    names = _named(free, USUAL_PREDICTIONS)
    rivals = [name for name in names[1:] if are_rivals(table.text(names[0]), table.text(name))]
    if rivals:
        raise InputError(
            f"Both {names[0]!r} and {rivals[0]!r} could be the model's decision, and they differ. "
            "Name one with --prediction."
        )
    return next(iter(names), None)


def are_rivals(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two columns hold the same classes, and disagree on some row."""
    pairs = {(loosely(one), loosely(other)) for one, other in set(zip(first, second, strict=True)) if one and other}
    return _shares_values(first, second) and any(one != other for one, other in pairs)


def _guessed_scores(
    table: Table, free: Sequence[str], decisions: np.ndarray | None, known: set[str], has_threshold: bool
) -> list[Column]:
    groups = [prefixed] if (prefixed := prefixed_columns(free)) else _class_groups(table, free, known)
    if len(groups) > 1:
        raise InputError(
            f"Both {listed(groups[0], 3)} and {listed(groups[1], 3)} could be the model's probabilities. "
            "Name them with --probabilities."
        )
    if groups:
        return [Column(name, PROBABILITY, NUMBER, of) for name, of in groups[0].items()]
    singles = [
        name for name in _named(free, _ONE_PROBABILITY) if decisions is not None or _may_be_probability(table, name)
    ]
    if decisions is not None or has_threshold:
        singles += [name for name in _named(free, _BESIDE_A_DECISION) if _may_be_probability(table, name)]
    if len(singles) > 1 and len({tuple(table.text(name)) for name in singles}) > 1:
        raise InputError(
            f"Both {singles[0]!r} and {singles[1]!r} could be the model's probability. "
            "Name one with --probabilities or --top-probability."
        )
    if singles:
        return [_single(table, singles[0], decisions, known)]
    tops = _named(free, (*_TOP, *_LOG_TOP)) if decisions is not None else []
    if tops and len(known) == 2 and decisions is not None and column_key(tops[0]) in _TOP:
        chances = read_numbers(table, tops[0])
        if chances is not None and _following_class(chances, decisions, 0.999) and np.nanmin(chances) < 0.5:
            raise InputError(f"Column {tops[0]!r} is low exactly where the decision is one class. {_EITHER}.")
    return [_top(table, name, guessed=True) for name in tops[:1]]


def _single(table: Table, name: str, decisions: np.ndarray | None, known: set[str]) -> Column:
    """One column may be a class's probability or the decision's own, and the decisions tell which."""
    kind, chances = read_column(table, name)
    if kind == VECTOR:
        return Column(name, PROBABILITY, VECTOR)
    if decisions is None or kind != NUMBER:
        return Column(name, PROBABILITY, NUMBER)
    common = [value for value, count in Counter(decisions).items() if value and count > len(decisions) / 50]
    if np.nanmin(chances) >= 0.5 and len(common) == 2 and _following_class(chances, decisions, 1):
        raise InputError(
            f"Column {name!r} is never under 0.5, and yet a threshold on it gives the decisions. {_EITHER}."
        )
    if np.nanmin(chances) >= 0.5 or len(_spellings(np.array(common))) > 2:
        return Column(name, TOP_PROBABILITY, NUMBER)
    if of := _following_class(chances, decisions, 0.9):
        return Column(name, PROBABILITY, NUMBER, of)
    if len(common) == 1 and len(known) == 2 and np.nanmedian(chances) < 0.5:
        return Column(name, PROBABILITY, NUMBER, next(iter(known - {loosely(common[0])})))
    raise InputError(f"Column {name!r} does not follow the decisions. {_EITHER}, or else leave it out with --ignore.")


def _following_class(chances: np.ndarray, decisions: np.ndarray, least_auroc: float) -> str | None:
    """The one of the two commonest decisions that is made where the probability is high."""
    commonest = [value for value, _ in Counter(decisions[decisions != ""]).most_common(2)]
    rows = np.isin(decisions, commonest) & ~np.isnan(chances)
    first = decisions[rows] == next(iter(commonest), "")
    if first.all() or not first.any():
        return None
    auroc = (pd.Series(chances[rows]).rank()[first].mean() - (first.sum() + 1) / 2) / (~first).sum()
    return commonest[0] if auroc >= least_auroc else commonest[1] if 1 - auroc >= least_auroc else None


def _chosen_probabilities(
    table: Table, names: Sequence[str], decisions: np.ndarray | None, known: set[str], *, guessed: bool
) -> list[Column]:
    """Each column's class is what its name says or, for a single one, what the decisions show."""
    patterns = [found for pattern in _OF_A_CLASS if len(found := _matching(pattern, names)) == len(names)]
    if len(names) > 1:
        readings = [names, *(list(found.values()) for found in patterns), _differing_parts(names)]
        classes = next((reading for reading in readings if known & set(map(loosely, reading))), readings[1])
        return [Column(name, PROBABILITY, NUMBER, of, guessed) for name, of in zip(names, classes, strict=True)]
    kind, chances = read_column(table, names[0])
    if kind == VECTOR:
        return [Column(names[0], PROBABILITY, VECTOR, guessed=guessed)]
    words = [names[0], *(found[names[0]] for found in patterns), *name_words(names[0])[::-1]]
    of = next((word for word in words if loosely(word) in known and loosely(word) not in ("y", "p")), None)
    if of is None and decisions is not None and kind == NUMBER:
        of = _following_class(chances, decisions, 0.9)
        if of is None and np.nanmin(chances) >= 0.5 and len(_spellings(decisions)) > 1:
            raise InputError(
                f"Column {names[0]!r} is high for every decision, so it is no one class's probability. "
                "Name it with --top-probability."
            )
    return [Column(names[0], PROBABILITY, NUMBER, of, guessed)]


def _differing_parts(names: Sequence[str]) -> list[str]:
    """ "cat" and "cow" for score_cat and score_cow, and "0" and "1" for p0 and p1."""
    parts = [re.split(r"([\W_]+|(?<=\D)(?=\d))", name) for name in names]
    start, end = (
        len(list(takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))
        for lists in (parts, [words[::-1] for words in parts])
    )
    found = ["".join(words[start : len(words) - end]) for words in parts]
    return found if all(found) else list(names)


def _top(table: Table, name: str, *, guessed: bool) -> Column:
    values = read_numbers(table, name)
    is_logarithm = column_key(name) in _LOG_TOP or (values is not None and bool((values < -1e-6).any()))
    return Column(name, TOP_PROBABILITY, LOGARITHM if is_logarithm else NUMBER, guessed=guessed)


def _class_groups(table: Table, names: Sequence[str], known: set[str]) -> list[dict[str, str]]:
    """Columns that are named for classes and hold probabilities. p_value is none."""
    groups = []
    for pattern in _OF_A_CLASS[1:]:
        group = {name: of for name, of in _matching(pattern, names).items() if read_numbers(table, name) is not None}
        if _sum_to_one(table, group):
            groups.append(group)
        elif pattern is not _OF_A_CLASS[-1] and (
            named := {name: of for name, of in group.items() if loosely(of) in known}
        ):
            groups.append(named)
    bare = {name: name for name in names if loosely(name) in known}
    return groups or ([bare] if _sum_to_one(table, bare) else [])


def _sum_to_one(table: Table, names: Collection[str]) -> bool:
    """One-hot columns do too, but they hold no fractions."""
    columns = np.array([values for name in names if (values := read_numbers(table, name)) is not None])
    if len(columns) < max(2, len(names)) or np.isin(columns, (0, 1)).all():
        return False
    return bool(np.mean(np.abs(columns.sum(axis=0) - 1) <= SUM_TOLERANCE) > 0.9)


def _may_be_probability(table: Table, name: str) -> bool:
    values = read_numbers(table, name)
    if (values is not None and not ((values < 0) | (values > 1)).any()) or table.head(1).text(name)[0].startswith("["):
        return True
    table.notes.append(f"Column {name!r} does not lie between 0 and 1, so it is not taken for a probability.")
    return False


def _holds_chances(table: Table, name: str, labels: np.ndarray | None) -> bool:
    """Whether a column that is called a prediction holds the probability of one of two classes."""
    values = read_numbers(table, name)
    if values is None or ((values < 0) | (values > 1)).any() or len(_spellings(labels)) > 2:
        return False
    return len(np.unique(values[(values > 0) & (values < 1)])) > 2


def _matching(pattern: re.Pattern[str], names: Iterable[str]) -> dict[str, str]:
    return {name: found[1].strip() for name in names if (found := pattern.fullmatch(name))}


def _named(names: Sequence[str], usual: Iterable[str]) -> list[str]:
    return [found for name in usual if (found := find_column(names, [name]))]


def _spellings(values: np.ndarray | None) -> set[str]:
    return set() if values is None else {loosely(name) for name in set(values) if not is_missing_label(name)}


def _shares_values(first: np.ndarray, second: np.ndarray | None) -> bool:
    ours, theirs = _spellings(first), _spellings(second)
    return 2 * len(ours & theirs) >= max(len(ours), len(theirs), 1)
