"""A command's table, as a file or on standard output."""

import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from alice_viz.execution.files import replacing
from alice_viz.tables.rows import write_csv, write_parquet


def is_parquet(out: Path | None) -> bool:
    return out is not None and out.suffix.lower() == ".parquet"


def write_tables(tables: Iterable[pd.DataFrame], out: Path | None) -> None:
    """One under another."""
    if out is None:
        sys.stdout.flush()
        write_csv(tables, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with replacing(out) as file:
        (write_parquet if is_parquet(out) else write_csv)(tables, file)
