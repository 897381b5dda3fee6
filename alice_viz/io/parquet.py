"""Parquet files."""

from typing import Any

import numpy as np

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_cell, whole_if_possible
from alice_viz.io.reader import Signature, Wanted
from alice_viz.io.table import Column, Table, distinct_columns


def is_parquet(file: Signature) -> bool:
    return file.start.startswith(b"PAR1")


def read_parquet(source: Signature, wanted: Wanted) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    def column(values: Any) -> Column:
        if pa.types.is_integer(values.type) and not values.null_count:
            return np.asarray(values.to_numpy())
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return whole_if_possible(values.to_numpy().astype(np.float64))
        return [as_cell(value) for value in values.to_pylist()]

    try:
        with parquet.ParquetFile(source.path) as file:
            about = file.metadata
            limits.at_most(about.num_rows, limits.ROWS, "rows", "Give a sample of them.")
            limits.at_most(about.num_columns, limits.COLUMNS, "columns", "Give fewer, or an array file.")
            declared = sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups))
            limits.bytes_at_most(
                max(declared, 8 * about.num_rows * about.num_columns), limits.UNPACKED_BYTES, "Give a sample."
            )
            table = file.read()
    except (pa.ArrowException, OSError):
        raise InputError("It is a damaged Parquet file. Write it again.") from None
    if not table.num_rows:
        raise InputError("It has no rows. Give at least one.")
    names = distinct_columns(["" if name.startswith("__index_level_") else name for name in table.column_names])
    return Table(dict(zip(names, map(column, table.columns), strict=True)), range(1, table.num_rows + 1), ".", [])
