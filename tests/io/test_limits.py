"""Small files that would decode to far more than the memory holds, and memory that runs out."""

import errno
import gzip
import mmap
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from alice_viz import InputError, Split, analyze, load_run
from alice_viz.data import limits
from alice_viz.execution import scratch
from alice_viz.execution.memory import telling_of_memory
from alice_viz.io import excel, text_size
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import read_file
from alice_viz.models.checkpoints import read_checkpoint
from alice_viz.store import storage
from alice_viz.text import in_bytes
from benchmarks.limits import FILES, capped, lists, repeated, row, write_declaring, write_log, write_sheet

NO_MEMORY = "There is not enough memory"
REFUSALS = {
    "dictionary.parquet": "at least 19 GB when unpacked, over the limit of 16 GB",
    "many-rows-dictionary.parquet": "at least 19.1 GB when unpacked, over the limit of 16 GB",
    "bytes-dictionary.parquet": "at least 19 GB when unpacked, over the limit of 16 GB",
    "lists-of-texts.parquet": "at least 19 GB when unpacked, over the limit of 16 GB",
    "rows.parquet": "6,000,000 rows, over the limit of 5,000,000",
    "shards": "part-0.parquet: It holds at least 19 GB",
    "rows.csv.gz": "lines after the first, over the limit of 5,000,000",
    "cells.csv.gz": "cells, over the limit of 50,000,000",
    "rows.jsonl.gz": "rows, over the limit of 5,000,000",
    "rows.json.gz": "rows, over the limit of 5,000,000",
    "long-label.csv": "labels takes 22.4 GB, as each of its 30,000 cells gets the room of one with 200,000 characters",
    "long-id.csv": "ids takes 22.4 GB",
    "shared-string.xlsx": "GB of text, over the limit of 1 GB",
    "far-column.xlsx": "163,823,616 cells, over the limit of 50,000,000",
    "wide-header.xlsx": "408,295,917 cells, over the limit of 50,000,000",
    "far-row.xlsx": "rows, over the limit of 5,000,000",
    "unpacked.npz": "19 GB when unpacked, over the limit of 16 GB",
    "outputs.npz": "3,000,000 rows and 1,000 classes take 22.4 GB, over the limit of 16 GB",
    "classes.npz": "100,000 classes, over the limit of 25,000",
    "rows.npz": "'ids' has 1,000,000,000,000 rows, over the limit of 50,000,000",
    "features.npz": "100,000,000 features, over the limit of 8,192",
    "text.npz": "'labels' has 7.45 GB of text",
    "long-class.npz": "predicted classes takes 112 GB",
    "pixels.zip": "10,000,000,000 pixels, over the limit of 80,000,000",
    "unpacked.zip": "19 GB when unpacked, over the limit of 16 GB",
}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these caps")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    write_log(folder / "log.csv", 300)
    analyze(validation=folder / "log.csv", out=folder / "run")
    return folder / "run"


@pytest.mark.parametrize("name", REFUSALS)
def test_a_small_file_past_a_limit_is_told_the_limit_and_the_amount(cli, tmp_path, name):
    FILES[name](tmp_path / name)
    code, _, err = cli("analyze", "--validation", tmp_path / name, "--out", tmp_path / "run")
    assert (code, err.count("error:")) == (2, 1)
    assert REFUSALS[name] in err and f"error: {tmp_path / name}" in err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("command", ["score", "monitor"])
@pytest.mark.parametrize("name", ["dictionary.parquet", "shards"])
def test_new_rows_meet_the_same_limits(cli, stored, tmp_path, command, name):
    FILES[name](tmp_path / name)
    code, _, err = cli(command, stored, tmp_path / name)
    assert code == 2 and "19 GB when unpacked, over the limit of 16 GB" in err


@on_linux
@pytest.mark.parametrize(
    ("name", "cap", "words"),
    [
        ("dictionary.parquet", "RLIMIT_AS", "19 GB when unpacked, over the limit of 16 GB"),
        ("within-the-limits.parquet", "RLIMIT_DATA", "it needed 2.93 GB more, and this process has a limit of 2 GB"),
    ],
)
def test_under_a_cap_of_2_gb(tmp_path, name, cap, words):
    FILES[name](tmp_path / name)
    ended = capped(["analyze", "--validation", tmp_path / name, "--out", tmp_path / "run"], cap)
    assert ended.returncode == 2 and words in ended.stderr
    assert "damaged" not in ended.stderr and "Traceback" not in ended.stderr


TEXTS = pa.array(["x" * 1000] * 2000)
ENCODED = {
    "large": (TEXTS.cast(pa.large_string()), {}),
    "categories": (TEXTS.dictionary_encode(), {}),
    "json": (pa.ExtensionArray.from_storage(pa.json_(), TEXTS), {}),
    "struct": (pa.StructArray.from_arrays([TEXTS.cast(pa.binary())], ["bytes"]), {}),
    "prefixes": (TEXTS, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    "fixed": (TEXTS.cast(pa.binary(1000)), {}),
    "runs": (lists(pa.array(np.zeros(250_000, np.int8)), 125), {}),
}


@pytest.mark.parametrize("kind", ENCODED)
def test_parquet_is_measured_as_it_decodes(tmp_path, monkeypatch, kind):
    column, options = ENCODED[kind]
    parquet.write_table(pa.table({"a.b": column}), path := tmp_path / "t.parquet", row_group_size=700, **options)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2_100_000)
    assert len(read_file(path, Wanted()).lines) == 2000
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_900_000)
    with pytest.raises(InputError, match=r"1\.9\d MB when unpacked, over the limit of 1\.81 MB"):
        read_file(path, Wanted())


def test_one_long_value_in_a_dictionary_counts_once(tmp_path, monkeypatch):
    parquet.write_table(pa.table({"note": ["x" * 50_000] + ["y"] * 2000}), path := tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 60_000)
    assert read_file(path, Wanted()).text("note")[-1] == "y"


def test_a_column_of_text_has_a_lower_limit_than_one_of_images(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_COLUMN_BYTES", 2**20)
    parquet.write_table(pa.table({"note": repeated(b"x" * 1024, 2048)}), path := tmp_path / "t.parquet")
    assert len(read_file(path, Wanted()).lines) == 2048
    parquet.write_table(pa.table({"note": repeated("x" * 1024, 2048)}), path)
    with pytest.raises(InputError, match="'note' holds at least 2 MB of text when unpacked, over the limit of 1 MB"):
        read_file(path, Wanted())


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_at_the_limits_is_read_and_one_more_row_is_not(tmp_path, monkeypatch, newline, encoding):
    monkeypatch.setattr(limits, "ROWS", 100)
    monkeypatch.setattr(limits, "TEXT_CELLS", 200)
    (path := tmp_path / "t.csv").write_bytes((f"a;b{newline}" + f"1,5;2{newline}" * 100).encode(encoding))
    assert len(read_file(path, Wanted()).lines) == 100
    path.write_bytes((f"a;b{newline}" + f"1,5;2{newline}" * 101).encode(encoding))
    with pytest.raises(InputError, match="101 lines after the first, over the limit of 100"):
        read_file(path, Wanted())


def test_the_rows_of_an_indented_json_list_are_its_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 100)
    pd.DataFrame({"a": range(100), "b": 1}).to_json(path := tmp_path / "t.json", orient="records", indent=2)
    assert len(read_file(path, Wanted()).lines) == 100
    pd.DataFrame({"a": range(101), "b": 1}).to_json(path, orient="records", indent=2)
    with pytest.raises(InputError, match="101 rows, over the limit of 100"):
        read_file(path, Wanted())


def test_a_gzipped_file_is_told_its_whole_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", 2**20)
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"x" * 9 * 2**20))
    with pytest.raises(InputError, match="at least 9 MB when unpacked, over the limit of 1 MB"):
        read_file(path, Wanted())


@pytest.mark.parametrize("mark", [b",", b'":', b"</c>", b'{"label"'])
def test_marks_are_counted_as_python_counts_them(mark):
    for block in (b"", b"<", b'{"label": 1, "b":"</c>,"}</c>' * 3):
        assert text_size.occurrences(mark, block) == block.count(mark)


def test_a_zip_of_too_many_files_is_refused_before_it_is_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 2)
    monkeypatch.setattr(limits, "IMAGES", 3)
    with zipfile.ZipFile(path := tmp_path / "images.zip", "w") as archive:
        for number in range(5):
            archive.writestr(f"{number}.png", b"")
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(InputError, match="5 files, over the limit of 3"):
        read_file(path, Wanted())


def test_a_log_of_decisions_is_held_against_its_rows_times_its_classes(tmp_path, monkeypatch):
    write_log(tmp_path / "log.csv", 300)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match=r"300 rows and 1,002 classes take 2\.29 MB, over the limit of 1 MB"):
        analyze(validation=tmp_path / "log.csv", classes=["a", "b", *(f"c{number}" for number in range(1000))])


def test_one_long_cell_among_many_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_COLUMN_BYTES", 2**20)
    write_log(tmp_path / "log.csv", 300, note="word " * 4000)
    with pytest.raises(InputError, match=r"'note' takes 1\.14 MB, as each of its 300 cells"):
        analyze(validation=tmp_path / "log.csv")
    with pytest.raises(InputError, match="one with 5,000 characters"):
        Split.from_arrays(logits=np.zeros(300), meta={"note": pd.Series(["x" * 5000] + ["y"] * 299)})


def test_a_model_file_past_the_limit(cli, tmp_path):
    write_log(tmp_path / "log.csv", 30)
    write_declaring(model := tmp_path / "model.skops", "schema.json", 19 * 2**30)
    code, _, err = cli("analyze", "--validation", tmp_path / "log.csv", "--model", model, "--out", tmp_path / "run")
    assert code == 2 and "19 GB when unpacked, over the limit of 16 GB" in err
    with pytest.raises(InputError, match="19 GB when unpacked, over the limit of 16 GB"):
        read_checkpoint(model)


@pytest.mark.parametrize(("size", "words"), [(0, "0 bytes"), (1023, "1,023 bytes"), (1536, "1.5 kB"), (2**34, "16 GB")])
def test_sizes_in_words(size, words):
    assert in_bytes(size) == words


def test_a_size_just_past_its_limit_is_not_rounded_into_it():
    assert [limits.size_beside(2**30 + more, 2**30) for more in (2**22, 1)] == ["1.004 GB", "1,073,741,825 bytes"]


def failing(error):
    def fail(*arguments, **options):
        raise error

    return fail


@pytest.mark.parametrize(
    "error",
    [
        pa.ArrowMemoryError("malloc of size 536870912 failed"),
        pa.ArrowException("Unknown error: Failed to launch worker thread: Resource temporarily unavailable"),
        OSError("ZSTD decompression failed: Allocation error : not enough memory"),
    ],
)
def test_a_parquet_file_is_not_called_damaged_for_lack_of_memory(tmp_path, monkeypatch, error):
    parquet.write_table(pa.table({"a": [1]}), tmp_path / "t.parquet")
    monkeypatch.setattr(parquet.ParquetFile, "read", failing(error))
    with pytest.raises(InputError, match=NO_MEMORY):
        read_file(tmp_path / "t.parquet", Wanted())


def test_nor_is_a_workbook_an_array_file_or_a_run(stored, tmp_path, monkeypatch):
    write_sheet(tmp_path / "t.xlsx", [row(1), row(2)])
    np.savez(tmp_path / "t.npz", logits=np.zeros((512, 2)))
    monkeypatch.setattr(excel, "_sheets", failing(MemoryError()))
    monkeypatch.setattr(mmap, "mmap", failing(OSError(errno.ENOMEM, "Cannot allocate memory")))
    monkeypatch.setattr(scratch, "IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(storage, "_MAPPED_BYTES", 100)
    with pytest.raises(InputError, match=NO_MEMORY):
        read_file(tmp_path / "t.xlsx", Wanted())
    with pytest.raises(InputError, match=f"{NO_MEMORY} for this input: it needed 8 kB more"):
        read_file(tmp_path / "t.npz", Wanted())
    with pytest.raises(InputError, match=NO_MEMORY):
        load_run(stored)


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("can't start new thread"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 8000000000 bytes."),
        ImportError("libtorch_cpu.so: failed to map segment from shared object"),
    ],
)
def test_a_command_calls_it_that_however_it_shows(cli, stored, monkeypatch, error):
    monkeypatch.setattr("alice_viz.cli.regions.regions_of", failing(error))
    code, _, err = cli("regions", stored)
    assert code == 2 and err.startswith(f"error: {NO_MEMORY}")


def test_a_users_own_words_are_no_lack_of_memory():
    with pytest.raises(InputError, match="no class"), telling_of_memory():
        raise InputError("'out of memory' is no class.")
