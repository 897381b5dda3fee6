"""What `--second-opinion` comes to for some data. It is settled before any costly work."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.dataset import Dataset
from alice_viz.data.layers import INPUT_LAYER
from alice_viz.data.opinions import COLUMNS, IMAGES, MIRROR, TEXTS, TREES, OpinionSource
from alice_viz.data.schema import TEXT
from alice_viz.data.spelling import is_prose
from alice_viz.data.split import LONGEST_STORED_TEXT, Split
from alice_viz.exceptions import InputError

ENCODERS = {IMAGES: "facebook/dinov2-small", TEXTS: "sentence-transformers/all-MiniLM-L6-v2"}
"""What "auto" picks."""
_OWN_FEATURES = "give features of your own as opinion_<name> in an array file"


def checked_opinions(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """The words of `--second-opinion`."""
    words: Sequence[Any] = (
        [] if given is None or given is False else given if isinstance(given, list | tuple) else [given]
    )
    for word in words:
        if not isinstance(word, str) or not (
            word in ("auto", "mirror") or (word.startswith("hf:") and word[3:].strip())
        ):
            raise InputError(
                f"--second-opinion is {word!r}. Give auto, mirror, or hf:NAME with an encoder's name or folder."
            )
    return tuple(dict.fromkeys(words))


def opinion_sources(words: Sequence[str], rows: Dataset | Split) -> tuple[OpinionSource, ...]:
    """``rows`` are those of the first split. An encoder is loaded here."""
    reads, columns = readable(rows) if words else (None, ())
    found = (_source(word, rows, reads, columns) for word in words)
    return tuple({source.name: source for source in found}.values())


def readable(rows: Dataset | Split) -> tuple[str | None, tuple[str, ...]]:
    """The kind of input that the rows have, if any, and the columns with their texts."""
    if rows.images is not None:
        return IMAGES, ()
    if isinstance(rows, Split):
        texts = _text_columns(rows.meta, rows.inputs, {})
        return TEXTS if texts else COLUMNS if INPUT_LAYER in rows.layers else None, texts
    if rows.native is None:
        shown = {name: values for name, values in rows.columns.items() if name not in rows.hidden}
        texts = _text_columns(shown, rows.inputs, rows.schema.types if rows.schema else {})
        texts = texts if rows.is_log else tuple(name for name in texts if name in rows.inputs)
        return TEXTS if texts else COLUMNS if rows.inputs else None, texts
    if not (columns := native_columns(rows.native)):
        return COLUMNS if getattr(rows.native, "ndim", None) == 2 else IMAGES, ()
    texts = _text_columns(columns, tuple(columns), {})
    return TEXTS if texts else COLUMNS, texts


def native_columns(native: Any) -> dict[str, np.ndarray]:
    """Those of a caller's own frame. A plain sequence of texts is one, without a name."""
    if isinstance(native, pd.DataFrame):
        return {str(name): values.to_numpy() for name, values in native.items()}
    is_flat = isinstance(native, list) or getattr(native, "ndim", None) == 1
    return {"": np.array(native, dtype=object)} if is_flat and isinstance(next(iter(native), None), str) else {}


def _text_columns(columns: dict[str, np.ndarray], inputs: tuple[str, ...], types: dict[str, str]) -> tuple[str, ...]:
    """The inputs that are prose, or a lone one of any words, or else other columns of prose."""
    columns = {name: values[:: 1 + len(values) // 2000] for name, values in columns.items()}
    words = [name for name, values in columns.items() if values.dtype.kind in "OU" and values.ndim == 1]
    texts = {name: np.array([str(cell)[:LONGEST_STORED_TEXT] for cell in columns[name]], dtype=str) for name in words}
    prose = [name for name in words if (types[name] == TEXT if name in types else is_prose(texts[name]))]
    lone = [name for name in words if inputs == (name,) and len(set(texts[name])) > len(texts[name]) / 2]
    return tuple([name for name in prose if name in inputs] or lone or prose)


def _source(word: str, rows: Dataset | Split, reads: str | None, columns: tuple[str, ...]) -> OpinionSource:
    if word == "mirror":
        if reads != IMAGES:
            remedy = "Give auto" if reads else f"Give the images and --model, or {_OWN_FEATURES}"
            raise InputError(f"--second-opinion mirror is for images, and {rows.source} has none. {remedy}.")
        if isinstance(rows, Split) or rows.is_log:
            raise InputError(
                f"--second-opinion mirror runs the model again, and {rows.source} holds only its outputs. "
                "Give the images and --model, or an encoder."
            )
        return OpinionSource(MIRROR, IMAGES)
    if reads == COLUMNS and word == "auto":
        return OpinionSource(TREES, COLUMNS)
    if reads not in ENCODERS:
        remedy = "Give auto, which has boosted trees read a table" if reads else "Add the inputs to it"
        raise InputError(
            f"--second-opinion {word} has no images or texts to read in {rows.source}. {remedy}, or {_OWN_FEATURES}."
        )
    from alice_viz.models.encoders import load_encoder

    name = ENCODERS[reads] if word == "auto" else word.removeprefix("hf:").strip()
    folder = Path(name).expanduser().resolve()
    if name.startswith((".", "/", "~")) and not folder.is_dir():
        raise InputError(f"--second-opinion {word}: there is no such folder. Give one that save_pretrained wrote.")
    where, name = (str(folder), folder.name) if folder.is_dir() else (name, name)
    try:
        encoder = load_encoder(where, texts=reads == TEXTS)
    except InputError as error:
        raise InputError(f"The second opinion hf:{name}: {error}") from None
    return OpinionSource(name, reads, columns, where, encoder.revision, encoder.digest)
