"""A row for each input, and the files that tables are saved as."""

import io

import numpy as np
import pandas as pd

from alice_viz.evaluation.assessment import Assessment
from alice_viz.text import spreadsheet_cell

OUTCOMES = ("competent", "failed", "no label")


def score_table(view: Assessment, *, labels: bool = False) -> pd.DataFrame:
    """The columns of `alice-viz score`, with ``labels`` what really happened, and then the user's own columns."""
    split = view.split
    columns: dict[str, np.ndarray] = {"row": view.rows}
    if split.ids is not None:
        columns["id"] = split.ids
    columns |= {
        "prediction": np.array(split.classes)[split.predictions],
        "competence": view.scores,
        "familiarity": view.factors.familiarity,
        "trusted": view.trusted,
    }
    if labels and view.labelled.any():
        columns |= {
            "label": split.label_names,
            "error": view.errors,
            "outcome": np.array(OUTCOMES)[outcome_codes(view)],
        }
    if (split.source_rows != view.rows).any():
        columns["file_row"] = split.source_rows
    for name, values in split.meta.items():
        while name in columns:
            name = f"meta_{name}"
        columns[name] = values
    return pd.DataFrame(columns)


def outcome_codes(view: Assessment) -> np.ndarray:
    """Each row's position in OUTCOMES."""
    return np.where(view.labelled, view.failed, 2)


def as_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with text that no spreadsheet takes for a formula."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        safe[name] = table[name].map(spreadsheet_cell)
    return safe.to_csv(index=False, header=[spreadsheet_cell(name) for name in table], lineterminator="\n").encode()


def as_parquet(table: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    table.to_parquet(file, index=False)
    return file.getvalue()
