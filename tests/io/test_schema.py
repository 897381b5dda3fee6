"""Each column gets a role and a type once, and later files are read by them."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from alice_viz import InputError, analyze, load_run
from alice_viz.api.run import run_record
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.store import storage
from tests.examples import CLASSES, NUMBERS, accuracy, animals, pictures

FIT = ("--target", "kind", "--model", "fit:logistic")


def roles(record):
    return {column.name: (column.role, column.type) for column in record.provenance.schema.columns}


def test_the_schema_is_guessed_printed_and_stored(user, cli):
    frame = animals(120, 0).assign(
        AnimalId=range(120),
        keeper_id=np.arange(120) % 3 * 7,
        paid=np.arange(120.0),
        seen=pd.date_range("2026-01-01", periods=120).strftime("%d/%m/%Y"),
        postcode=["01067", "04109"] * 60,
    )
    out = cli("analyze", "--train", user.table(frame, "all.csv"), *FIT, "--out", user.folder / "run")[1]
    record = storage.load(user.folder / "run")
    assert roles(record) == dict.fromkeys([*NUMBERS, "keeper_id", "paid"], ("input", "number")) | {
        "town": ("input", "category"),
        "kind": ("label", "category"),
        "AnimalId": ("id", "number"),
        "seen": ("time", "day-first"),
        "postcode": ("input", "category"),
    }
    assert ["seen", "time", "day-first"] in [line.split() for line in out.splitlines()]
    scores = user.score(user.table(frame, "new.csv"))
    assert scores["id"].tolist() == scores["AnimalId"].tolist() == list(range(120))


def test_a_later_file_is_not_guessed_at_afresh(user, cli):
    days = pd.date_range("2026-01-01", periods=120)
    frame = animals(120, 0).assign(seen=days.strftime("%d/%m/%Y"), size=["1", "2", "3+"] * 40)
    user.analyze("--train", user.table(frame, "all.csv"), *FIT)
    later = frame.iloc[[31, 60]].assign(score=0.5, label="other")
    assert later["seen"].tolist() == ["01/02/2026", "02/03/2026"]
    path = user.table(later[later.columns[::-1]].rename(columns=str.upper), "new.csv")
    expected = user.score(user.folder / "all.csv")["competence"][[31, 60]]
    np.testing.assert_allclose(user.score(path)["competence"], expected, atol=1e-6)
    batches = json.loads(cli("monitor", user.folder / "run", path, "--time", "seen", "--json")[1])["batches"]
    assert [batch["name"] for batch in batches] == ["2026-02-01", "2026-03-02"]


def test_types_overrules_the_guess(user):
    frame = animals(120, 0).assign(
        store=np.arange(120) % 4, seen=[f"0{1 + row % 9}/0{1 + row % 7}/2026" for row in range(120)]
    )
    words = "--train", user.table(frame, "all.csv"), *FIT, "--time", "seen"
    assert "--types seen=day-first" in user.refusal("analyze", *words)
    found = roles(user.analyze(*words, "--types", "seen=month-first", "store=category"))
    assert (found["seen"], found["store"]) == (("time", "month-first"), ("input", "category"))
    assert "'town' cannot be read as number" in user.refusal("analyze", *words, "--types", "town=number")


def test_a_training_file_without_a_header(user):
    frame, path = animals(150, 0), user.folder / "animals.data"
    frame.to_csv(path, index=False, header=False)
    assert "seems to have no header" in user.refusal("analyze", "--train", path, "--model", "fit:logistic")
    record = user.analyze("--train", path, "--model", "fit:logistic", "--no-header")
    assert (sum(record.provenance.rows.values()), record.test.inputs) == (150, ("0", "1", "2", "3"))
    user.assert_scores_again(path)


@pytest.mark.parametrize("names", [[0, 1, 2], [400, 410, 420], ["2020", "2021", "2022"]])
def test_numbers_can_be_a_header(tmp_path, names):
    animals(60, 0).set_axis([*names, "town", "kind"], axis=1).to_csv(tmp_path / "all.csv", index=False)
    assert len(read_data(tmp_path / "all.csv", ColumnRoles())) == 60


def test_a_later_file_without_a_header_reads_by_position_where_it_fits(user):
    frame, path = animals(150, 0), user.folder / "new.csv"
    user.analyze("--train", user.table(frame, "all.csv"), *FIT)
    expected = user.score(user.folder / "all.csv")["competence"]
    for rows in (frame, frame.drop(columns="kind"), frame[:1]):
        rows.to_csv(path, index=False, header=False)
        np.testing.assert_allclose(user.score(path)["competence"], expected[: len(rows)], atol=1e-6)
        assert "read by position" in user.said
    for rows, cause in (
        (frame[NUMBERS], "3 columns where the run has 5"),
        (frame[frame.columns[::-1]], "the number 'body mass'"),
    ):
        rows.to_csv(path, index=False, header=False)
        assert cause in user.refusal("score", path)


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "csv"])
def test_lists_are_vectors(user, ending):
    frame, path = animals(150, 0), user.folder / f"all.{ending}"
    lists = pd.DataFrame({"vector": frame[NUMBERS].to_numpy().tolist(), "kind": frame["kind"]})
    lists.to_json(path, orient="records", lines=True) if ending == "jsonl" else getattr(lists, f"to_{ending}")(
        path, index=False
    )
    record = user.analyze("--train", path, *FIT)
    assert (roles(record)["vector"], record.test.layers["input"].shape[1]) == (("input", "vector"), 3)
    assert accuracy(record) > 0.85
    user.assert_scores_again(path)


def test_uneven_lists_are_left_out_and_that_is_said(user):
    animals(90, 0).assign(tokens=[[1, 2, 3][: 1 + row % 3] for row in range(90)]).to_parquet(
        user.folder / "all.parquet"
    )
    assert "tokens" not in user.analyze("--train", user.folder / "all.parquet", *FIT).test.inputs
    assert "'tokens' has lists of" in user.said


def test_hugging_faces_image_structs_are_images_in_a_file_and_in_shards(user):
    images, codes = pictures(90, 0)
    structs = []
    for image in images:
        Image.fromarray(image).save(file := io.BytesIO(), "PNG")
        structs.append({"bytes": file.getvalue(), "path": None})
    frame = pd.DataFrame({"image": structs, "kind": np.array(CLASSES)[codes]})
    (user.folder / "shards").mkdir()
    for part in range(2):
        frame[45 * part : 45 * part + 45].to_parquet(user.folder / "shards" / f"train-{part}.parquet", index=False)
    frame.to_parquet(user.folder / "all.parquet")
    record = user.analyze("--train", user.folder / "shards", *FIT)
    np.testing.assert_array_equal(record.test.images, images[record.test.source_rows])
    assert accuracy(record) > 0.9
    user.assert_scores_again(user.folder / "all.parquet")


def test_a_timestamp_is_no_input_unless_it_is_named_and_reads_alike_from_every_source(tmp_path):
    when = pd.date_range("2026-01-01", periods=600, freq="h")
    frame = pd.DataFrame({"when": when, "x": np.random.default_rng(0).normal(size=600), "label": when.hour >= 12})
    assert run_record(analyze(frame, model="fit:logistic")).test.inputs == ("x",)
    run = analyze(frame, model="fit:logistic", input=["when", "x"])
    assert accuracy(run_record(run)) > 0.9
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame.to_excel(tmp_path / "all.xlsx", index=False)
    for name in ("all.csv", "all.xlsx"):
        np.testing.assert_allclose(run.score(tmp_path / name)["competence"], run.score(frame)["competence"], atol=1e-6)


def workbook(path, change):
    book = openpyxl.Workbook()
    for line in (
        ["Animals of the zoo"],
        ["town", "legs", "eyes", "label"],
        *([["Oslo", 2, 2, "hen"], ["Bern", 4, 2, "cat"]] * 3),
    ):
        book.active.append(line)
    change(book.active)
    book.save(path)
    return path


def test_a_merged_cell_holds_for_all_that_it_covers(tmp_path):
    def merge(sheet):
        for cells in ("A1:D1", "A3:A5", "B7:C7"):
            sheet.merge_cells(cells)

    rows = read_data(workbook(tmp_path / "all.xlsx", merge), ColumnRoles())
    assert rows.columns["town"].tolist() == ["Oslo", "Oslo", "Oslo", "Bern", "Oslo", "Bern"]
    assert rows.columns["eyes"].tolist() == [2] * 6
    assert "merged" in rows.notes[0]


def test_a_formula_without_a_stored_value_is_not_silently_empty(tmp_path):
    path = workbook(tmp_path / "all.xlsx", lambda sheet: sheet.cell(4, 3, "=B4/2"))
    with pytest.raises(InputError, match="'eyes' has a formula without a stored value in cell C4"):
        read_data(path, ColumnRoles())
    assert "cell C4" in read_data(path, ColumnRoles(ignored=("eyes",))).notes[-1]


def stores(n_rows, seed, n_stores=150):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, n_stores, n_rows)
    return pd.DataFrame({"store": [f"S{code}" for code in codes], "x": rng.normal(size=n_rows), "label": codes % 2})


def test_every_category_counts():
    assert accuracy(run_record(analyze(stores(2000, 0), model="fit:logistic"))) > 0.98


@pytest.mark.parametrize("method", ["calibrated", "paper"])
def test_a_cell_that_training_never_had_lowers_familiarity_by_what_it_decides(tmp_path, caplog, method):
    analyze(stores(600, 0, 6), model="fit:forest", out=tmp_path / "run")
    run, new = load_run(tmp_path / "run"), stores(50, 1, 6)
    assert run.score(new, method=method)["familiarity"].max() > 0.9
    caplog.clear()
    assert run.score(new.assign(store="S99"), method=method)["familiarity"].max() < 0.45
    assert "'store' is 'S99' in 50 rows" in caplog.text
    assert 0.9 < run.score(new.assign(x=np.nan), method=method)["familiarity"].max() <= 0.99
    assert "'x' is missing in 50 rows" in caplog.text


def test_other_spellings_of_a_known_category_and_of_a_gap_are_not_new(caplog):
    frame = stores(600, 0, 6)
    run = analyze(frame.assign(store=frame["store"].replace("S0", None)), model="fit:logistic")
    caplog.clear()
    scores = run.score(pd.DataFrame({"store": ["S1", " s1", None, "NA", "None"], "x": 0.0}))["competence"]
    assert (scores.round(9).nunique(), caplog.text) == (2, "")


def test_a_later_file_in_another_unit_is_refused():
    frame = animals(90, 0)
    grams, kilograms = (frame.assign(age=frame["age"].astype(str) + unit) for unit in (" g", " kg"))
    with pytest.raises(InputError, match="'age' is in kg, and the run's own rows are in g"):
        analyze(grams, target="kind", model="fit:logistic").score(kilograms)
