"""Inputs as small pieces of HTML: a thumbnail, a text or a table's row. All users' text is escaped here."""

import base64
import io
from collections.abc import Iterable
from html import escape

import numpy as np
from PIL import Image

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.style import scale_colours
from alice_viz.sources.labels import name_of
from alice_viz.split import Split


def picture(image: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(image)).save(file, "PNG")
    return f'<img alt="The input" src="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}">'


def cell(value: object, longest: int = 60) -> str:
    """A value of a user's column, shortened."""
    text = f"{value:.6g}" if isinstance(value, float | np.floating) and np.isfinite(value) else name_of(value)
    return escape(text if len(text) <= longest else f"{text[: longest - 1]}…") or "<i>missing</i>"


def content(split: Split, row: int, *, fields: int = 5) -> str:
    """What the model read, as far as the run knows it: an image, a text, or the first of a row's columns."""
    if split.images is not None:
        return picture(split.images[row])
    if split.is_text:
        return f'<q class="av-text">{cell(split.meta[split.inputs[0]][row], 40 * fields)}</q>'
    return columns(split, row, split.inputs or tuple(split.meta), fields)


def columns(split: Split, row: int, names: tuple[str, ...], most: int) -> str:
    lines = "".join(f"<dt>{cell(name)}</dt><dd>{cell(split.meta[name][row])}</dd>" for name in names[:most])
    more = f"<dt>and {len(names) - most:,} more</dt><dd></dd>" if len(names) > most else ""
    return f'<dl class="av-fields">{lines}{more}</dl>' if names else ""


def row_name(split: Split, row: int) -> str:
    """The user's id, or else the row's number in its file."""
    return str(split.ids[row]) if split.ids is not None else f"row {split.source_rows[row]}"


def _said(split: Split, row: int) -> str:
    said = f"<b>{cell(split.classes[split.predictions[row]])}</b>"
    if not split.label_names[row]:
        return said
    if split.labels[row] == split.predictions[row]:
        return f'{said} <span class="av-right" title="The label agrees">✓</span>'
    return f'{said} <span class="av-wrong" title="The label">✗ {cell(split.label_names[row])}</span>'


def _score(score: float) -> str:
    bar = f'<i style="width:{max(3, 100 * score):.0f}%;background:{scale_colours([score])[0]}"></i>'
    return f'<span class="av-score"><span>{bar}</span>{score:.{2 if score < 0.995 else 3}f}</span>'


def gallery(view: Assessment, positions: Iterable[int]) -> str:
    """A tile for each row, with the model's answer and the score."""
    split, tiles = view.split, []
    pictures = split.images is not None
    for row in positions:
        name = escape(row_name(split, row)[:80])
        heading = "" if pictures else f"<small>{name}</small>"
        tiles.append(
            f'<button class="av-tile" data-row="{view.rows[row]}" title="{name}">'
            f"{heading}{content(split, row)}<span>{_said(split, row)}</span>{_score(view.scores[row])}</button>"
        )
    return f'<div class="av-gallery {"av-pictures" * pictures}">{"".join(tiles)}</div>'


def training_gallery(train: Split, rows: Iterable[int]) -> str:
    """Training rows under their labels."""
    tiles = "".join(
        f'<div class="av-tile">{content(train, row) or f"<small>{cell(row_name(train, row))}</small>"}'
        f"<span><b>{cell(train.label_names[row])}</b></span></div>"
        for row in rows
    )
    return f'<div class="av-gallery {"av-pictures" * (train.images is not None)}">{tiles}</div>'


def labelled_pictures(images: np.ndarray, labels: np.ndarray | None, count: int) -> str:
    """A few images from all over a dataset, under their labels."""
    rows = np.linspace(0, len(images) - 1, min(count, len(images))).astype(int)
    tiles = "".join(
        f'<div class="av-tile">{picture(images[row])}<span><b>{cell("" if labels is None else labels[row])}</b>'
        "</span></div>"
        for row in rows
    )
    return f'<div class="av-gallery av-pictures">{tiles}</div>'


def hover_card(split: Split, row: int, *, fields: int = 5) -> str:
    """The input, its name and the model's answer."""
    confidence = f"<small>softmax {split.probabilities[row].max():.3f}</small>"
    name = f"<small>{cell(row_name(split, row))}</small>"
    return (
        "<div "
        f'class="av-input">{name}{content(split, row, fields=fields)}<span>{_said(split, row)}</span>{confidence}</div>'
    )
