"""A schema, for people to check."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from alice_viz.data.schema import (
    IGNORED,
    INPUT,
    LABEL,
    PREDICTION,
    PROBABILITY,
    TOP_PROBABILITY,
    VECTOR,
    Column,
    Schema,
)
from alice_viz.text import listed

_MOST_LINES, _MOST_NAMES = 40, 6


def schema_table(schema: Schema, classes: Sequence[str] = ()) -> pd.DataFrame:
    """A line for each column or, in a wide table, for each role and type."""
    inputs = set(schema.inputs)
    lines = [(column.name, _role(column, column.name in inputs, classes), _type(column)) for column in schema.columns]
    if len(lines) > _MOST_LINES:
        groups = defaultdict(list)
        for (name, role, kind), column in zip(lines, schema.columns, strict=True):
            groups[PROBABILITY if column.role == PROBABILITY else role, kind].append(name)
        lines = [(listed(names, _MOST_NAMES), *key) for key, names in groups.items()]
    return pd.DataFrame(lines, columns=["column", "role", "type"])


def _type(column: Column) -> str:
    return f"{column.type}, in {column.of}" if column.role in (LABEL, PREDICTION) and column.of else column.type


def _role(column: Column, is_read: bool, classes: Sequence[str]) -> str:
    if column.role == PROBABILITY and column.type != VECTOR:
        return f"probability of {column.of or (classes[1] if classes else 'the second class')}"
    words = {IGNORED: "shown only", TOP_PROBABILITY: "probability of the prediction"}.get(column.role, column.role)
    return f"{words}, and input" if is_read and column.role != INPUT else words
