"""Labels that arrive after their rows: a table of ids and labels."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.columns import find_column
from alice_viz.data.copies import row_keys
from alice_viz.data.labels import UNKNOWN, UNLABELLED, match, names_of
from alice_viz.data.limits import text_array
from alice_viz.data.schema import LABEL, NUMBER, Column
from alice_viz.data.split import Split, numbers, outputs_of, with_true_values
from alice_viz.exceptions import InputError
from alice_viz.io.amounts import column_amounts
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import read_table
from alice_viz.io.reading import is_path
from alice_viz.io.roles import USUAL_IDS, USUAL_TARGETS
from alice_viz.io.table import Table
from alice_viz.text import counted, listed

logger = logging.getLogger(__name__)


def with_labels(splits: Sequence[Split], source: Any, id_name: str | None, label_name: str | None) -> list[Split]:
    """The rows with the labels of a file, a data frame, or a mapping of ids to labels. The names are the run's own."""
    name = str(source) if is_path(source) else "the labels"
    try:
        known = _labels_by_id(_table(source, (id_name, label_name)), id_name, label_name, splits[0])
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    found_ids = [_ids(split, id_name) for split in splits]
    if all(own is None for own in found_ids):
        raise InputError(
            f"{splits[0].source} has no ids to join {name} by. Give its rows the column {id_name or 'id'!r}."
        )
    ids = [np.full(len(split), "") if own is None else own for split, own in zip(splits, found_ids, strict=True)]
    plain_known, plain_ids = pd.Index(_as_numbers(known.index)), [_as_numbers(own) for own in ids]
    if plain_known.is_unique and len(np.unique(np.concatenate(plain_ids))) == len(np.unique(np.concatenate(ids))):
        known, ids = known.set_axis(plain_known), plain_ids
    if not (used := known.index.isin(np.concatenate(ids))).any():
        raise InputError(
            f"{name}: None of its ids ({listed(known.index, 3)}) is among the rows' ({listed(ids[0], 3)}). "
            "Give the labels of these rows."
        )
    if not used.all():
        logger.warning("%s: Left out %s of an id that no row has.", name, counted(int((~used).sum()), "label"))
    _refuse_shared_ids(splits, ids, known.index[used], name)
    joined = []
    for split, own in zip(splits, ids, strict=True):
        found = known.index.get_indexer(own)
        old = numbers(split)[1] if split.scale else split.labels
        labels = np.where(found >= 0, known["label"].to_numpy()[found], old)
        if changed := int(((labels != old) & (split.labels != UNLABELLED)).sum()):
            logger.warning("%s replaces %s of %s.", name, counted(changed, "different label"), split.source)
        if not (found >= 0).any():
            joined.append(split)
        elif split.scale:
            joined.append(with_true_values(split, labels))
        else:
            names = np.where(found >= 0, known["name"].to_numpy(str)[found], split.label_names)
            joined.append(replace(split, labels=labels, label_names=names))
    return joined


def _refuse_shared_ids(splits: Sequence[Split], ids: list[np.ndarray], wanted: pd.Index, name: str) -> None:
    """Ids that start again in each file name different rows. The same rows in two batches have the same outputs."""
    rows = pd.concat(
        pd.DataFrame({"id": own, "outputs": row_keys(outputs_of(split)), "batch": number})
        for number, (split, own) in enumerate(zip(splits, ids, strict=True))
    )
    counts = rows[rows["id"].isin(wanted)].groupby("id").nunique()
    if len(shared := counts.index[(counts["batch"] > 1) & (counts["outputs"] > 1)]):
        sources = [split.source for split, own in zip(splits, ids, strict=True) if shared[0] in own]
        raise InputError(
            f"{name}: The id {shared[0]!r} names different rows in {listed(sources, 3)}, so its label could be for "
            "either. Name the one batch that these labels are for."
        )


def _ids(split: Split, name: str | None) -> np.ndarray | None:
    """Those of a data frame are among its own columns."""
    if split.ids is not None:
        return names_of(split.ids)
    column = find_column(split.meta, [name, *USUAL_IDS])
    return names_of(split.cells.get(column, split.meta[column])) if column else None


def _as_numbers(ids: Any) -> np.ndarray:
    """A spreadsheet drops an id's leading zeros, and a data frame with gaps writes 17 as 17.0."""
    return text_array(pd.Series(ids, dtype=str).str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True).tolist())


def _table(source: Any, names: tuple[str | None, ...]) -> Table:
    if is_path(source):
        return read_table(Path(source), Wanted([*filter(None, names), *USUAL_TARGETS, *USUAL_IDS]))
    if not isinstance(source, pd.DataFrame):
        source = pd.Series(source, name="label").rename_axis("id").to_frame()
    frame = source.reset_index() if source.index.name else source
    return Table({str(name): frame[name] for name in frame}, range(len(frame)), None, [])


def _labels_by_id(table: Table, id_name: str | None, label_name: str | None, like: Split) -> pd.DataFrame:
    ids, labels = (
        find_column(table.columns, [id_name, *USUAL_IDS]),
        find_column(table.columns, [label_name, *USUAL_TARGETS]),
    )
    others = [name for name in table.columns if name not in (ids, labels)]
    ids = ids or (others[0] if len(others) == 1 else None)
    if not ids or not labels:
        raise InputError(
            f"It needs the columns {id_name or 'id'!r} and {label_name or 'label'!r}, and has: "
            f"{listed(table.columns, 20)}. Name them so in its first line."
        )
    known = _amounts(table, labels, like.scale.unit) if like.scale else _classes(table, labels, like.classes)
    known = known.assign(id=table.text(ids)[known.index])
    known = known[known["id"] != ""].drop_duplicates().set_index("id")
    if known.index.has_duplicates:
        raise InputError(f"The id {known.index[known.index.duplicated()][0]!r} has two different labels. Keep one.")
    return known


def _classes(table: Table, name: str, classes: tuple[str, ...]) -> pd.DataFrame:
    """The rows that have a label, by their positions."""
    codes, names = match(table.text(name), classes)
    if not (codes >= 0).any():
        found = listed(np.unique(names[codes == UNKNOWN])) or "it has none"
        raise InputError(f"None of its labels ({found}) is a class of the model. Use: {listed(classes)}.")
    return pd.DataFrame({"label": codes, "name": names})[codes != UNLABELLED]


def _amounts(table: Table, name: str, unit: str) -> pd.DataFrame:
    values = column_amounts(table, Column(name, LABEL, NUMBER), unit)
    if np.isnan(values).all():
        raise InputError(f"Column {name!r} is empty. Give the true amounts in it.")
    return pd.DataFrame({"label": values}).dropna()
