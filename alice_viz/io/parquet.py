"""Parquet files."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from alice_viz.exceptions import InputError
from alice_viz.io.parquet_size import check_parquet_size
from alice_viz.io.reader import Signature, Wanted
from alice_viz.io.table import Table, distinct_columns, tidied


def is_parquet(file: Signature) -> bool:
    return file.start.startswith(b"PAR1")


def read_parquet(source: Signature, wanted: Wanted) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(source.path) as file:
            check_parquet_size(source.path, file.metadata)
            table = file.read()
    except (pa.ArrowException, OSError):
        raise InputError("It is a damaged Parquet file. Write it again.") from None
    if not table.num_rows:
        raise InputError("It has no rows. Give at least one.")
    names = distinct_columns(["" if name.startswith("__index_level_") else name for name in table.column_names])
    columns = dict(zip(names, _as_pandas_reads(table), strict=True))
    return Table(columns, range(1, table.num_rows + 1), ".", [], tidied(names, table.column_names))


def _as_pandas_reads(table: Any) -> Iterator[pd.Series]:
    """Except that whole numbers with gaps stay whole, as floats would lose the digits of a long one."""
    import pyarrow as pa

    for index, field in enumerate(table.schema):
        if getattr(field.type, "extension_name", "") == "arrow.json":  # pyarrow cannot hand these to pandas
            table = table.set_column(index, field.name, table[index].cast(field.type.storage_type))
    frame = table.to_pandas(split_blocks=True).rename(columns=str).reset_index(drop=True)
    for name, values in zip(table.column_names, table.columns, strict=True):
        if (
            pa.types.is_integer(values.type)
            and values.null_count
            and (name not in frame or frame[name].dtype.kind == "f")
        ):
            whole = pd.UInt64Dtype() if pa.types.is_uint64(values.type) else pd.Int64Dtype()
            yield values.to_pandas(types_mapper={values.type: whole}.get)
        else:
            yield frame[name] if name in frame else values.to_pandas()
