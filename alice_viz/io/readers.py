"""The registry of file readers. One that is listed here serves every command, Python and the Load page."""

from pathlib import Path

from alice_viz.data.dataset import Dataset
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.execution.memory import telling_of_memory
from alice_viz.io.array_file import is_array_file, read_arrays
from alice_viz.io.excel import is_workbook, read_workbook
from alice_viz.io.images import is_image_folder, read_image_folder
from alice_viz.io.parquet import is_parquet, read_parquet
from alice_viz.io.reader import Reader, Signature, Wanted
from alice_viz.io.table import Table
from alice_viz.io.text_file import read_text_table

READERS = {
    reader.name: reader
    for reader in (
        Reader("text", ("csv", "tsv", "txt", "data", "gz", "jsonl", "json"), lambda file: True, read_text_table),
        Reader("parquet", ("parquet",), is_parquet, read_parquet),
        Reader("images", ("zip",), is_image_folder, read_image_folder, reads_tables=False),
        Reader("arrays", ("npz",), is_array_file, read_arrays, reads_tables=False),
        Reader("excel", ("xlsx",), is_workbook, read_workbook),
    )
}
"""From the general to the particular: the last one that accepts a file reads it."""


@telling_of_memory()
def read_file(path: Path, wanted: Wanted) -> Table | Dataset | Split:
    try:
        file = Signature.of(path)
        return next(reader for reader in reversed(READERS.values()) if reader.accepts(file)).read(file, wanted)
    except OSError as error:
        raise InputError(
            f"It cannot be read ({error.strerror or error}). Check the file and its permissions."
        ) from None


def read_table(path: Path, wanted: Wanted) -> Table:
    if not path.is_file():
        raise InputError("There is no such file. Give a table, as CSV, Excel or Parquet.")
    if not isinstance(table := read_file(path, wanted), Table):
        raise InputError("It is no table. Give one, as CSV, Excel or Parquet.")
    return table


def file_endings(*, tables_only: bool = False) -> list[str]:
    readers = [reader for reader in READERS.values() if reader.reads_tables or not tables_only]
    return [ending for reader in readers for ending in reader.endings]
