"""A row for each input, and the files that tables are saved as."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pandas as pd

from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import chunks
from alice_viz.text import spreadsheet_cell

OUTCOMES = ("competent", "failed", "no label")


def score_table(assessment: Assessment, *, labels: bool = False) -> pd.DataFrame:
    """The columns of `alice-viz score`, with ``labels`` what really happened, and then the user's own columns."""
    split = assessment.split
    columns: dict[str, np.ndarray] = {"row": assessment.rows}
    if split.ids is not None:
        columns["id"] = split.ids
    columns |= {
        "prediction": np.array(split.classes)[split.predictions],
        "competence": assessment.scores,
        "familiarity": assessment.factors.familiarity,
        "trusted": assessment.trusted,
    }
    if labels and assessment.labelled.any():
        columns |= {
            "label": split.label_names,
            "error": assessment.errors,
            "outcome": np.array(OUTCOMES)[outcome_codes(assessment)],
        }
    if (split.source_rows != assessment.rows).any():
        columns["file_row"] = split.source_rows
    for name, values in split.meta.items():
        while name in columns:
            name = f"meta_{name}"
        columns[name] = values
    return pd.DataFrame(columns)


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
