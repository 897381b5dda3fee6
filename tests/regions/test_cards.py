"""A region's card, its export and `regions --json` tell the same, and its tiles can be read."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from alice_viz import analyze
from alice_viz.figures.inputs import detail_card, gallery, hover_card, preview
from alice_viz.figures.region_card import region_html
from alice_viz.store import storage
from alice_viz.tables.rows import as_csv, score_table
from alice_viz.ui import components
from tests.examples import animals
from tests.pages import show_page
from tests.planted import listed, of_kind, visible_text
from tests.synthetic import as_split

KEY = "“said” is the model's answer, and ✓ a right one. The bar is the score from 0 to 1: a low one is not trusted."


def tiles(html):
    """Each tile's text by its row."""
    return {
        int(row): visible_text(tile) for row, tile in re.findall(r'data-row="(\d+)"[^>]*>(.*?)</button>', html, re.S)
    }


@pytest.mark.parametrize("settings", [{}, {"error": "cross-entropy", "delta": "0.2"}], ids=str)
def test_a_card_its_export_and_the_command_agree(planted_record, tmp_path, cli, monkeypatch, settings):
    path, exports, card = storage.save(planted_record, tmp_path / "run").path, {}, components.card

    def keeping_the_table(title, key, table, *more, **options):
        exports[key] = table
        return card(title, key, table, *more, **options)

    monkeypatch.setattr(components, "card", keeping_the_table)
    views = show_page(path, "Regions", **settings)[1]
    options = [word for name, value in settings.items() for word in (f"--{name}", value)]
    entries = json.loads(cli("regions", path, *options, "--json")[1])["regions"]
    confirmed, ranking = [entry for entry in entries if entry["confirmed"]], exports["regions"]()
    assert len(confirmed) >= 3
    assert ranking[["id", "name", "rows", "failures"]].values.tolist() == [
        [entry[key] for key in ("id", "name", "rows", "failures")] for entry in entries
    ]
    for entry in confirmed:
        export, html = pd.read_csv(io.BytesIO(as_csv(exports[entry["id"]]()))), views[f"card_{entry['id']}"]["html"]
        rows, failures, trusted = len(export), (export["outcome"] == "failed").sum(), export["trusted"].sum()
        assert (rows, failures, trusted) == (entry["rows"], entry["failures"], entry["trusted"])
        assert re.match(rf"Size {rows} inputs .* fails on [^,]* {failures} of {rows} ", visible_text(html))
        assert all(text.startswith(planted_record.test.ids[row]) for row, text in tiles(html).items())
        assert set(list(tiles(html))[:6]) <= set(export["row"][export["outcome"] == "failed"])


@pytest.fixture
def zoo(user):
    """Its test rows are held out of one file. The model cannot tell the animals of one farm apart."""
    frame, rng = animals(4000, 0), np.random.default_rng(0)
    frame = frame.assign(**{f"extra {number}": rng.normal(size=4000).round(2) for number in range(4)})
    frame["farm"] = np.where(rng.random(4000) < 0.08, "Hill", "Vale")
    train = frame[:1500][frame["farm"][:1500] == "Vale"]
    hill = frame["farm"] == "Hill"
    frame.loc[hill, "kind"] = rng.permutation(frame["kind"][hill])
    frame["depth"] = (rng.normal(size=4000) + 12 * hill).round(2)
    train = train.assign(depth=frame["depth"])
    files = ["--train", user.table(train, "train.csv"), "--validation", user.table(frame[1500:], "held.csv")]
    return user.analyze(*files, "--target", "kind", "--ignore", "farm", "--model", "fit:logistic")


def test_a_tables_tiles_show_the_rules_columns_and_the_exports_row(zoo):
    found = listed(zoo)
    region = found.findings[0]
    rule, export = region.region.summary.description.rule, score_table(found.rows_of(region), labels=True)
    assert set(rule.columns) <= {"farm", "depth"}
    assert region.name == f"Unusual rows where {rule.conditions[0]}"
    assert (export["row"] != export["file_row"]).any()
    for row, text in list(tiles(region_html(found, region)).items())[:6]:
        [line] = export[export["row"] == row].to_dict("records")
        assert text.startswith(f"row {row} {rule.columns[0]} {line[rule.columns[0]]} ")
        assert f"said {line['prediction']} truth {line['label']} {line['competence']:.2f}" in text
        assert visible_text(hover_card(zoo.test, row)).startswith(f"row {row} ")
        assert visible_text(detail_card(zoo.test, row)).startswith(f"row {row} (file_row {line['file_row']}) ")


def test_a_tile_has_what_the_model_said_and_the_truth_with_a_key(run):
    record = run._record
    whole = record.on_test(record.settings())
    rows = whole.take(np.arange(len(whole)) >= 500)
    positions = [rows.failed.argmax(), rows.competent.argmax()]
    html, table = gallery(rows, positions), score_table(rows, labels=True)
    wrong, right = table.iloc[positions].itertuples()
    assert tiles(html)[wrong.row].startswith(f"row {wrong.row} said {wrong.prediction} truth {wrong.label} ")
    assert tiles(html)[right.row].startswith(f"row {right.row} said {right.label} ✓ ")
    assert visible_text(html).endswith(KEY)


def test_a_tile_without_a_label_claims_nothing(run, world):
    record = run._record
    rows = record.on(as_split(world.arrays(5, 9) | {"labels": None}), record.settings())
    assert all(re.fullmatch(r"row \d said \w+ [\d.]+", text) for text in tiles(gallery(rows, range(5))).values())


def test_a_card_has_one_key_and_a_plain_one_no_layer(planted_record):
    found = listed(planted_record)
    full, plain = (visible_text(region_html(found, of_kind(found, "strange"), plain=plain)) for plain in (False, True))
    assert (full.count(KEY), plain.count(KEY)) == (1, 1)
    assert ("Starts at layer late" in full, "layer" in plain) == (True, False)


def test_a_text_beside_other_columns_stands_for_its_row(tmp_path):
    rng = np.random.default_rng(0)
    liked = rng.random(300) < 0.5
    texts = [f"Review number {n} says that the soup was {'fine' if good else 'cold'}" for n, good in enumerate(liked)]
    table = pd.DataFrame({"shop": rng.choice(["north", "south"], 300), "review": texts, "liked": liked})
    run = analyze(table, target="liked", model="fit:logistic")
    run.save(tmp_path / "run")
    test = run._record.test
    assert preview(test, 0) == test.meta["review"][0]
    assert all(words in visible_text(hover_card(test, 0)) for words in (test.meta["review"][0], test.meta["shop"][0]))
    assert show_page(tmp_path / "run", "Map")[1]["map"]["previews"]["pictures"] is False
