"""Inputs as small pieces of HTML: a thumbnail, a text or a table's row."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image

from alice_viz.data.labels import name_of
from alice_viz.data.split import Split, is_right, numbers, prediction_names, take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.html import macros
from alice_viz.figures.style import scale_colours
from alice_viz.label_noise.suspects import WRONG_LABEL
from alice_viz.tables.likely_values import miss_words, value_words
from alice_viz.tables.suspects import SuspectList


@dataclass(frozen=True)
class ShownColumns:
    """The first columns' names and values, and how many more there are."""

    values: list[tuple[str, str]]
    more: int


@dataclass(frozen=True)
class ShownInput:
    """What the model read, as far as the run knows it: a picture's address, else a text and a row's columns."""

    name: str
    picture: str | None
    text: str | None
    columns: ShownColumns
    prediction: str
    label: str
    right: bool
    unsure: bool = False
    """Whether a right answer fails all the same."""
    miss: str | None = None
    """For a regression, by how much it is off. It is ``right`` within a tolerance, and ``wrong`` outside it."""
    wrong: bool = False


def gallery(assessment: Assessment, positions: Iterable[int], *, first: Sequence[str] = (), key: bool = True) -> Markup:
    """A tile for each row, with the model's answer and the score. A table's row leads with the columns ``first``."""
    split, scores, rows = assessment.split, assessment.scores, assessment.rows
    tiles = []
    for row in positions:
        shown = _shown(split, row, f"row {rows[row]}", first=first)
        if split.scale:
            shown = replace(shown, right=bool(assessment.competent[row]), wrong=bool(assessment.failed[row]))
        else:
            shown = replace(shown, unsure=bool(shown.right and assessment.failed[row]))
        tiles.append((rows[row], shown, scores[row], *scale_colours([scores[row]])))
    return macros("inputs").gallery(tiles, split.images is not None, key)


def training_gallery(train: Split, rows: Iterable[int]) -> Markup:
    """Training rows under their labels."""
    shown = [_shown(train, row, f"file_row {train.source_rows[row]}") for row in rows]
    return macros("inputs").training_gallery(shown, train.images is not None)


def suspect_gallery(found: SuspectList, count: int) -> Markup:
    """The first rows of the list, each with its label, and the class that it seems to be. Only a test row opens."""
    tiles = []
    for position, row in found.ranked[:count]:
        part = found.parts[position]
        shown = _shown(part.rows, row, f"file_row {part.rows.source_rows[row]}")
        suggested = _short(part.rows.classes[part.posterior.suggested[row]]) if found.kind == WRONG_LABEL else None
        number = int(part.numbers[row]) if part.role == "test" else None
        tiles.append((number, part.role, shown, suggested, f"{min(part.probabilities(found.kind)[row], 0.99):.0%}"))
    return macros("inputs").suspect_gallery(tiles, found.record.test.images is not None)


def labelled_pictures(images: np.ndarray, labels: np.ndarray | None, count: int) -> Markup:
    """A few images from all over a dataset, under their labels."""
    rows = np.linspace(0, len(images) - 1, min(count, len(images))).astype(int)
    pairs = [(picture_address(images[row]), "" if labels is None else _short(labels[row])) for row in rows]
    return macros("inputs").labelled_pictures(pairs)


def hover_card(split: Split, row: int) -> Markup:
    """The input, its name and the model's answer."""
    return macros("inputs").card(_shown(split, row, f"row {row}"), _confidence(split, row))


def preview(split: Split, row: int) -> str:
    """A picture's address, or the start of a text."""
    if split.images is None:
        return _short(split.meta[str(split.text_column)][row], 70)
    return picture_address(split.images[row])


def summary_of_input(split: Split, row: int, name: str = "") -> str:
    """One line of plain text: its name, and its text or its first columns."""
    shown = _shown(split, row, name or f"file_row {split.source_rows[row]}", fields=3)
    parts = [f"“{shown.text}”"] if shown.text else [f"{column} {value}" for column, value in shown.columns.values]
    return f"{shown.name}: {', '.join(parts)}" if parts else shown.name


def detail_card(split: Split, row: int) -> Markup:
    """`hover_card` at greater length, and the columns that the model did not read."""
    unread = tuple(name for name in split.meta if name not in split.inputs)
    others = _columns(split, row, unread if split.inputs or split.images is not None else (), 12)
    name = f"row {row}" + (f" (file_row {split.source_rows[row]})" if split.source_rows[row] != row else "")
    return macros("inputs").card(_shown(split, row, name, fields=24), _confidence(split, row), others)


def _confidence(split: Split, row: int) -> float | None:
    return None if split.scale else split.confidence[row]


def _shown(split: Split, row: int, name: str, *, fields: int = 5, first: Sequence[str] = ()) -> ShownInput:
    """``name`` stands in for an id. Its number is that of the exports' column of the same name."""
    one = take(split, np.array([row]))
    ordered = dict.fromkeys([*(column for column in first if column in split.meta), *(split.inputs or split.meta)])
    columns = [column for column in ordered if column != split.text_column]
    return ShownInput(
        name=_short(split.ids[row], 80) if split.ids is not None else name,
        picture=None if split.images is None else picture_address(split.images[row]),
        text=_short(split.meta[split.text_column][row], 40 * fields) if split.text_column else None,
        columns=_columns(split, row, () if split.is_text else tuple(columns), fields),
        **_answer(one),
    )


def _answer(one: Split) -> dict[str, Any]:
    if one.scale is None:
        said, label = prediction_names(one)[0], one.label_names[0]
        return {"prediction": _short(said), "label": _short(label), "right": is_right(one)[0]}
    predicted, true = (float(values[0]) for values in numbers(one))
    return {
        "prediction": value_words(one.scale, predicted),
        "label": value_words(one.scale, true),
        "right": False,
        "miss": miss_words(one.scale, predicted, true),
    }


def _columns(split: Split, row: int, names: tuple[str, ...], most: int) -> ShownColumns:
    values = [(_short(name), _short(_cell(split, name, row))) for name in names[:most]]
    return ShownColumns(values, len(names) - len(values))


def _cell(split: Split, name: str, row: int) -> object:
    if name in split.texts:
        return split.cells[name][row]
    value = split.meta[name][row]
    return np.datetime_as_string(value, unit="auto").replace("NaT", "") if isinstance(value, np.datetime64) else value


def picture_address(image: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(image)).save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _short(value: object, longest: int = 60) -> str:
    text = f"{value:.6g}" if isinstance(value, float | np.floating) and np.isfinite(value) else name_of(value)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
