"""A table reads the same however it was saved, or is refused with the cause."""

import codecs
import gzip
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from alice_viz import InputError
from alice_viz.data import limits
from alice_viz.data.columns import column_key
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.text_file import decode

HEADER = ["body mass", "legs", "town", "label"]
ROWS = [
    [1.5, 4, "Zürich", "cat"],
    [-0.25, 2, "Besançon", "hen"],
    [12.75, 4, "Köln, Ost", "cat"],
    [3.0, 6, "Oslo", "ant"],
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def text(**options):
    return FRAME.to_csv(index=False, **{"lineterminator": "\n"} | options)


def read(tmp_path, content, name="table.csv", *, training=True, **roles):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_data(path, ColumnRoles(**{"target": "label"} | roles), training=training)


def assert_clean(rows):
    assert rows.labels.tolist() == FRAME["label"].tolist()
    found = {column_key(name): values.tolist() for name, values in rows.columns.items()}
    assert found == {column_key(name): FRAME[name].tolist() for name in HEADER[:3]}


def column(tmp_path, cells, delimiter=";"):
    lines = [f"x{delimiter}label", *(f"{cell}{delimiter}a" for cell in cells)]
    return read(tmp_path, "\n".join(lines)).columns["x"]


SAVED = {
    "plain": text(),
    "semicolons": text(sep=";"),
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "everything quoted": text(quoting=1),
    "Windows line ends": text(lineterminator="\r\n"),
    "old Mac line ends": text(lineterminator="\r"),
    "UTF-8 mark": text().encode("utf-8-sig"),
    "UTF-16": text(sep="\t").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + text().encode("utf-16-be"),
    "UTF-16 without a mark": text().encode("utf-16-le"),
    "UTF-32": text().encode("utf-32"),
    "Windows-1252": text(sep=";").encode("cp1252"),
    "sep line": "sep=;\r\n" + text(sep=";"),
    "sep line after a mark": ("sep=|\n" + text(sep="|")).encode("utf-8-sig"),
    "title": "Animals, March\n\n" + text(),
    "padded title": "Animals;;;\nExported today;;;\n;;;\n" + text(sep=";"),
    "empty rows": "\n" + text().replace("\n", "\n\n,,,\n"),
    "empty last column": text().replace("\n", ",\n"),
    "spaces and case in names": text(header=[" Body  Mass ", "LEGS", "Town ", " Label"]),
    "spaces around cells": text(sep=";").replace(";", " ; "),
    "repeated header": text().replace("3.0", ",".join(HEADER) + "\n3.0"),
    "footnote": text() + "\nSource: the zoo\n",
    "rule under the header": text().replace("\n", "\n---,-,-,---\n", 1),
    "totals": text() + "Total,16,,\n",
    "gzip": gzip.compress(text().encode(), mtime=0),
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_reads_as_the_clean_file(tmp_path, form):
    assert_clean(read(tmp_path, SAVED[form]))


@pytest.mark.parametrize(
    ("form", "said"),
    [("title", "above the header"), ("footnote", "Source"), ("totals", "totals"), ("Windows-1252", "Windows-1252")],
)
def test_what_was_left_out_or_guessed_is_said(tmp_path, form, said):
    [note] = read(tmp_path, SAVED[form]).notes
    assert said in note and "table.csv" in note


def test_parquet_and_a_json_list(tmp_path):
    assert_clean(read(tmp_path, FRAME.to_parquet(), "table.parquet"))
    assert_clean(read(tmp_path, FRAME.astype({"label": "category"}).to_parquet(), "table.parquet"))
    assert_clean(read(tmp_path, json.dumps(FRAME.to_dict("records"), indent=2), "table.json"))


def test_excel_is_read_from_the_sheet_with_the_target(tmp_path):
    book = openpyxl.Workbook()
    for line in range(20):
        book.active.append(["Read me", line])
    sheet = book.create_sheet("Data")
    for line in (["Animals"], [], HEADER, *ROWS[:2], [], *ROWS[2:]):
        sheet.append(line)
    book.save(tmp_path / "table.xlsx")
    rows = read_data(tmp_path / "table.xlsx", ColumnRoles("label"), training=True)
    assert_clean(rows)
    assert "Sheet 'Data' was read" in rows.notes[0]


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "NaN", "NULL", "None", "#N/A", "?", "-", ".", "#DIV/0!", "inf"])
def test_missing_numbers(tmp_path, spelling):
    np.testing.assert_array_equal(column(tmp_path, [1.5, spelling, 3]), [1.5, np.nan, 3])


@pytest.mark.parametrize("spelling", ["", "NA", "N/A", "nan", "null", "None"])
def test_text_is_never_emptied(tmp_path, spelling):
    assert column(tmp_path, ["red", spelling, "blue"]).tolist() == ["red", spelling, "blue"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2,25"], [1234.5, 2.25]),
        (["1,234.5", "2.25"], [1234.5, 2.25]),
        (["1.234", "2,25"], [1234, 2.25]),
        (["1 234,5", "1'000,5"], [1234.5, 1000.5]),
        (["$1.50", "-$2.25"], [1.5, -2.25]),
        (["12.5%", "7%"], [0.125, 0.07]),
        (["(1.5)", "−2.5", "3.5-"], [-1.5, -2.5, -3.5]),
        (["－１．５", "２"], [-1.5, 2]),
        (["1,5E-03", "2,5"], [0.0015, 2.5]),
        (["TRUE", "false"], [True, False]),
        ([f"{n}.5 mm" for n in range(12)], [n + 0.5 for n in range(12)]),
        (["36 months", "60 months"], ["36 months", "60 months"]),
        (["0", "1", "2", "3+"] * 5, ["0", "1", "2", "3+"] * 5),
    ],
)
def test_numbers_as_people_write_them(tmp_path, cells, values):
    assert column(tmp_path, cells).tolist() == values


def test_a_line_of_units_is_no_row(tmp_path):
    rows = read(tmp_path, "mass,length,label\nkg,mm,-\n" + "".join(f"{n}.5,{n},a\n" for n in range(15)))
    assert rows.columns["mass"].tolist() == [n + 0.5 for n in range(15)]
    assert "units" in rows.notes[0]


def test_rows_with_only_their_first_cell_are_no_footnotes(tmp_path):
    rows = read(tmp_path, "text,label,source\n" + "good,1,web\n" * 10 + "not yet labelled,,\n" * 8)
    assert rows.labels.tolist() == ["1"] * 10 + [""] * 8


def test_a_cell_spelt_like_the_target_is_no_header(tmp_path):
    rows = read(tmp_path, "age,smoker\n30,N\n41,Y\n52,N\n", target="y", training=False)
    assert rows.labels is None
    assert rows.columns["age"].tolist() == [30, 41, 52]


def test_texts_keep_their_quotes_and_line_breaks(tmp_path):
    texts = ['He said "no", twice', "two\nlines; one cell", "plain"]
    frame = pd.DataFrame({"text": texts, "label": [0, 1, 0]})
    assert read(tmp_path, frame.to_csv(index=False)).columns["text"].tolist() == texts
    assert read(tmp_path, 'text\tlabel\n"Wow" he said\t1\nfine\t0\n').columns["text"].tolist()[0] == '"Wow" he said'


def test_ids_stay_as_they_were_written(tmp_path):
    rows = read(tmp_path, "ID,x,label\n007,1,a\n12345678901234567890,2,b\n")
    assert rows.ids.tolist() == ["007", "12345678901234567890"]
    assert rows.inputs == ("x",)


NUMBERS = "x,label\n" + "".join(f"{n}.5,a\n" for n in range(20))
REFUSED = {
    "'1,234' on line 2, where the comma could mark decimals or thousands": "x;label\n1,234;a\n2,500;b\n",
    "'2,5' on line 3, and decimal points elsewhere": "x;label\n1.5;a\n2,5;b\n",
    "'about 3' on line 22, among numbers": NUMBERS + "about 3,a\n",
    "'about 3' on line 2, among numbers": NUMBERS.replace("\n", "\nabout 3,a\n", 1),
    "Line 22 has 3 cells, but the header has 2": NUMBERS + "1,5,a\n",
    "Line 3 has a quotation mark that is not closed": 'x,label\n1,a\n"2,b\n3,c\n',
    "More than one column is called 'x'": "x,X,label\n1,2,a\n",
    "no column called 'label' for --target. The columns are: x, kind": "x,kind\n1,a\n",
    "a header and no rows": "x,label\n",
    "It is empty": "",
    "Line 2 is not valid JSON": '{"label": 1}\n{"label": }\n',
    "Line 2 holds a zero byte": b"x,label\n1,\0a\n2,b\n",
    "old or password-protected Excel": b"\xd0\xcf\x11\xe0" + bytes(100),
    "damaged Parquet": b"PAR1 and nothing else",
    "not an Excel workbook": b"PK and nothing else",
    "damaged or cut short": gzip.compress(NUMBERS.encode())[:-12],
    "'prob_a' lacks a number on line 3": "prob_a,label\n0.5,a\n,b\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_unclear_file_is_refused_with_the_cause(tmp_path, cause):
    with pytest.raises(InputError, match=r"table\.csv: ") as caught:
        read(tmp_path, REFUSED[cause])
    assert cause in str(caught.value)


def test_a_column_that_is_no_input_may_be_untidy(tmp_path):
    content = NUMBERS.replace("x,", "x,z,").replace(",a", ",1,a") + "about 3,2,a\n"
    for roles in ({"ignored": ("x",)}, {"inputs": ("z",)}):
        rows = read(tmp_path, content, **roles)
        assert (rows.inputs, rows.columns["x"][-1]) == (("z",), "about 3")


def test_output_columns_are_kept_as_plain_columns_beside_a_model(tmp_path):
    content = "x,prob_rain,label\n1,0.5,a\n2,0.25,b\n"
    assert list(read(tmp_path, content).outputs) == ["rain"]
    beside = read(tmp_path, content, own_outputs=False)
    assert (beside.inputs, beside.outputs, beside.columns["prob_rain"].tolist()) == (("x",), {}, [0.5, 0.25])
    assert read(tmp_path, content, inputs=("prob_rain", "x")).inputs == ("prob_rain", "x")


LONG = pd.DataFrame({"a": range(300), "b": 1.5, "c": 2, "label": "x"})


@pytest.mark.parametrize(
    ("limit", "value", "ending"),
    [
        *(("ROWS", 100, ending) for ending in ("csv", "jsonl", "parquet")),
        *(("COLUMNS", 3, ending) for ending in ("csv", "jsonl", "parquet", "xlsx")),
        *(("TEXT_CELLS", 500, ending) for ending in ("csv", "jsonl", "xlsx")),
        *(("TEXT_BYTES", 1500, ending) for ending in ("csv", "csv.gz", "xlsx")),
        ("UNPACKED_BYTES", 1000, "parquet"),
    ],
)
def test_limits_on_tables(tmp_path, monkeypatch, limit, value, ending):
    path = tmp_path / f"table.{ending}"
    if ending == "jsonl":
        LONG.to_json(path, orient="records", lines=True)
    else:
        {"parquet": LONG.to_parquet, "xlsx": LONG.to_excel}.get(ending, LONG.to_csv)(path, index=False)
    assert len(read_data(path, ColumnRoles())) == 300
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="over the limit of"):
        read_data(path, ColumnRoles())


def test_a_zip_of_other_files_is_not_taken_for_a_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "tables.zip", "w") as archive:
        archive.writestr("table.csv", text())
    with pytest.raises(InputError, match=r"holds no images \(table\.csv\)"):
        read_data(tmp_path / "tables.zip", ColumnRoles())


def test_bad_input_is_one_line_and_exit_2(tmp_path, cli):
    (tmp_path / "table.csv").write_text("x;label\n1,234;a\n2,500;b\n")
    code, out, err = cli("analyze", "--train", tmp_path / "table.csv", "--model", "fit:forest", "--out", tmp_path / "r")
    assert (code, out) == (2, "")
    assert err.splitlines()[-1].startswith(f"error: {tmp_path / 'table.csv'}: Column 'x' has '1,234' on line 2")
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("word", ["½", "ÉÈÊ", "±0.1", "5 €", "“hi”", "µg", "Ærø"])
def test_a_few_odd_letters_are_read_in_their_own_encoding(word, encoding):
    for plain_rows in (0, 3, 2000):
        written = "name;label\n" + "a;0.125\r\n" * plain_rows + f"{word};1\r\n"
        assert decode(written.encode(encoding), []) == written
