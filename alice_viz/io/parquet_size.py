"""What a Parquet file decodes to, found without decoding it.

Its footer gives the size of the encoded pages. A dictionary, a run or a shared prefix can multiply that by the rows.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from alice_viz.data import limits
from alice_viz.execution.memory import check_memory

_SAMPLE = "Give a sample of its rows."
_UNMEASURED_BYTES = 2**30
_BATCH_BYTES = 2**22
_FEWEST_BATCH_ROWS = 8
_BY_PREFIX = "DELTA_BYTE_ARRAY"
_BY_DICTIONARY = {"PLAIN_DICTIONARY", "RLE_DICTIONARY"}


def check_parquet_size(path: Path, about: Any) -> None:
    """``about`` is the file's metadata. Raises InputError past a limit, and pyarrow's errors for a damaged file."""
    groups = [about.row_group(index) for index in range(about.num_row_groups)]
    n_rows = max(about.num_rows, sum(group.num_rows for group in groups))
    limits.at_most(n_rows, limits.ROWS, "rows", "Give a sample of them.")
    limits.at_most(about.num_columns, limits.COLUMNS, "columns", "Give fewer, or an array file.")
    columns = [about.schema.column(index) for index in range(about.num_columns)]
    bounds = [_bounds(column, (group.column(index) for group in groups)) for index, column in enumerate(columns)]
    least, most = [low for low, _ in bounds], [high for _, high in bounds]
    limits.bytes_at_most(sum(least), limits.UNPACKED_BYTES, _SAMPLE)
    may_pass, measured = sum(map(max, least, most)) > limits.UNPACKED_BYTES, 0
    for index in sorted(range(len(columns)), key=lambda index: -most[index]):
        if most[index] <= (0 if may_pass else min(_UNMEASURED_BYTES, limits.TEXT_COLUMN_BYTES)):
            break
        others, declared = sum(least) - least[index], least[index]
        for size in _measured(path, about, index):
            least[index] = max(declared, size)
            limits.bytes_at_most(
                others + least[index], limits.UNPACKED_BYTES, _SAMPLE, "It holds at least {} when unpacked"
            )
            if columns[index].logical_type.type != "NONE":  # bare bytes are images
                holds = f"Column {columns[index].path!r} holds at least {{}} of text when unpacked"
                limits.bytes_at_most(size, limits.TEXT_COLUMN_BYTES, _SAMPLE, holds)
        measured += least[index]
    check_memory(measured)


def _bounds(column: Any, chunks: Iterable[Any]) -> tuple[int, int]:
    """A column's least size and, for texts or bytes, its greatest: no value is longer than its chunk.

    A chunk's values count those of lists too. Only single precision stays narrower than eight bytes.
    """
    width = 4 if column.physical_type == "FLOAT" or column.logical_type.type == "FLOAT16" else max(8, column.length)
    varies, least, most = column.physical_type == "BYTE_ARRAY", 0, 0
    for chunk in chunks:
        encoded, n_values = chunk.total_uncompressed_size, chunk.num_values
        least += max(encoded, width * n_values)
        if varies:
            most += encoded * (n_values if {_BY_PREFIX, *_BY_DICTIONARY}.intersection(chunk.encodings) else 1)
    return least, most


def _measured(path: Path, about: Any, index: int) -> Iterator[int]:
    """The bytes of a column's values so far: after each costly step, and at the end."""
    from pyarrow import parquet

    column = about.schema.column(index)
    name, size = column.path, 0
    with (
        parquet.ParquetFile(path, metadata=about, read_dictionary=[index], pre_buffer=False) as coded,
        parquet.ParquetFile(path, metadata=about, pre_buffer=False) as plain,
    ):
        for group in range(about.num_row_groups):
            chunk = about.row_group(group).column(index)
            if _BY_PREFIX in chunk.encodings or column.logical_type.type == "JSON":  # pyarrow keeps no codes of these
                rows = max(_FEWEST_BATCH_ROWS, _BATCH_BYTES // max(1, chunk.total_uncompressed_size))
                for batch in plain.iter_batches(rows, [group], [name], use_threads=False):
                    yield (size := size + batch.nbytes)
            elif _BY_DICTIONARY.intersection(chunk.encodings):
                size += sum(map(_value_bytes, coded.read_row_group(group, [name], use_threads=False)[0].chunks))
            else:
                size += chunk.total_uncompressed_size
    yield size


def _value_bytes(values: Any) -> int:
    import pyarrow as pa
    from pyarrow import compute

    if isinstance(values, pa.DictionaryArray):
        return compute.sum(compute.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_value_bytes, values.flatten()))
    if isinstance(values, pa.ExtensionArray):
        return _value_bytes(values.storage)
    return _value_bytes(values.values) if pa.types.is_nested(values.type) else values.nbytes
