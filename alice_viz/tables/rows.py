"""A row for each input, and the files that tables are saved as."""

import re
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from alice_viz.data.split import Split, numbers, prediction_names, take
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import chunks
from alice_viz.text import spreadsheet_cell

OUTCOMES = ("competent", "failed", "no label")


def score_table(
    assessment: Assessment,
    *,
    labels: bool = False,
    typed: bool = False,
    findings: dict[str, np.ndarray] | None = None,
    intervals: np.ndarray | None = None,
) -> pd.DataFrame:
    """The columns of `alice-viz score`, with ``labels`` what really happened, and then the user's own columns.

    Those are as they were written, for a CSV file, or with ``typed`` as numbers and times wherever that alters nothing.
    ``findings`` are further columns. They and the labels each bring the images' attributes too.
    ``intervals`` are a regression's n × 2 ends.
    """
    split = assessment.split
    columns: dict[str, Any] = {"row": assessment.rows}
    if split.ids is not None:
        columns["id"] = split.ids
    columns |= {
        "prediction": shown_predictions(split),
        "competence": assessment.scores,
        "familiarity": assessment.factors.familiarity,
        "trusted": assessment.trusted,
    }
    if intervals is not None:
        columns |= {"interval_low": intervals[:, 0], "interval_high": intervals[:, 1]}
    if labels and assessment.labelled.any():
        columns |= {
            "label": shown_labels(split),
            "error": assessment.errors,
            "outcome": np.array(OUTCOMES)[outcome_codes(assessment)],
        }
    if (split.source_rows != assessment.rows).any():
        columns["file_row"] = split.source_rows
    columns |= findings or {}
    return _with_own_columns(columns, split, split.columns if labels or findings else split.meta, typed=typed)


def row_table(
    split: Split, rows: np.ndarray, about: dict[str, Any], *, first: dict[str, Any] | None = None, typed: bool = True
) -> pd.DataFrame:
    """Rows of any split: where each is in its file, its label, more ``about`` it, and its own columns."""
    split = take(split, rows)
    columns = (first or {}) | {"file_row": split.source_rows} | ({} if split.ids is None else {"id": split.ids})
    columns |= {"label": shown_labels(split), **about, "prediction": shown_predictions(split)}
    return _with_own_columns(columns, split, split.meta, typed=typed)


def shown_predictions(split: Split) -> np.ndarray:
    """The classes' names, or a regression's numbers."""
    return numbers(split)[0] if split.scale else prediction_names(split)


def shown_labels(split: Split) -> np.ndarray:
    """Likewise. A row without one has an empty name, or NaN."""
    return numbers(split)[1] if split.scale else split.label_names


def _with_own_columns(columns: dict[str, Any], split: Split, names: Iterable[str], *, typed: bool) -> pd.DataFrame:
    for name in names:
        values = split.attributes[name] if name not in split.meta else _own_column(split, name, typed=typed)
        while name in columns:
            name = f"meta_{name}"
        columns[name] = values
    return pd.DataFrame(columns)


def _own_column(split: Split, name: str, *, typed: bool) -> Any:
    """With types, whole numbers with gaps stay whole."""
    values, cells = split.meta[name], split.cells.get(name)
    if cells is None or name in split.texts or not typed:
        return values if cells is None else cells
    known = cells[~np.isnan(values)].tolist() if values.dtype.kind == "f" else []
    if not known or not all(re.fullmatch(r"\s*-?\d{1,19}\s*", cell) and abs(int(cell)) < 2**63 for cell in known):
        return values
    whole = np.zeros(len(values), dtype=np.int64)
    whole[~np.isnan(values)] = list(map(int, known))
    return pd.arrays.IntegerArray(whole, np.isnan(values))


def outcome_codes(assessment: Assessment) -> np.ndarray:
    """Each row's position in OUTCOMES."""
    return np.where(assessment.labelled, assessment.failed, 2)


def as_csv(table: pd.DataFrame, *, header: bool = True) -> bytes:
    """UTF-8, with text that no spreadsheet takes for a formula."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        safe[name] = table[name].map(spreadsheet_cell)
    names = header and [spreadsheet_cell(name) for name in table]
    return safe.to_csv(index=False, header=names, lineterminator="\n").encode()


def write_csv(tables: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    """Tables with the same columns, one under another."""
    for number, table in enumerate(tables):
        for rows in chunks(len(table), 16 * table.shape[1]):
            file.write(as_csv(table.iloc[rows], header=not (number or rows.start)))


def write_parquet(tables: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    import pyarrow
    from pyarrow import parquet

    parts = (pyarrow.Table.from_pandas(table, preserve_index=False) for table in tables)
    first = next(parts)
    with parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for part in parts:
            try:
                writer.write_table(part.cast(first.schema))
            except pyarrow.ArrowException as error:
                raise InputError(
                    f"The shards' columns differ in type ({error}). Write every shard alike, or ask for a .csv file."
                ) from None
