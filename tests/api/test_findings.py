"""What a Run gives in Python is what the pages and the commands show."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from plotly.graph_objects import Figure
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from alice_viz import InputError, Run, analyze, compare, load_run
from alice_viz.demo.stored import ensure_demo
from alice_viz.figures.catalogue import CHARTS
from alice_viz.tables.rows import as_csv
from alice_viz.text import markdown
from alice_viz.ui import components
from tests.examples import NUMBERS, animals, image_folder, pictures, reviews
from tests.pages import show_page
from tests.planted import some_rows, usual_test_rows, visible_text
from tests.synthetic import as_split

PAGE_CHARTS = {
    "Overview": {"distribution": "scores"},
    "Regions": {"regions": "regions"},
    "Monitor": {"layer_shift": "layer_shift", "class_shift": "class_shift"},
    "Reliability": {"reliability": "reliability"},
    "Ablations": {"ranking": "ablations", "calibration": "calibration"},
    "Layers": {"layer_factors": "layers", "layer_metrics": "layer_metrics", "layer_classes": "layer_classes"},
    "Imbalance": {"imbalance": "imbalance", "classes": "classes"},
}


def noisy_animals():
    """Heavy wrens go by either name, a few other labels are wrong, and moles are rare."""
    frame, rng = animals(3000, 0), np.random.default_rng(0)
    frame.loc[(frame["body mass"] > 3.8) & (rng.random(3000) < 0.5), "kind"] = "ant"
    frame.loc[::97, "kind"] = "wren"
    return frame[(frame["kind"] != "mole") | (rng.random(3000) < 0.3)].reset_index(drop=True)


@pytest.fixture(scope="module")
def table_run(tmp_path_factory):
    return analyze(noisy_animals(), target="kind", model="fit:forest", out=tmp_path_factory.mktemp("table") / "run")


@pytest.fixture(scope="module", params=["table", pytest.param("demo", marks=pytest.mark.slow)])
def stored(request):
    return load_run(ensure_demo()) if request.param == "demo" else request.getfixturevalue("table_run")


def exports(run, page, **query):
    """The page, its views, and the file behind each download button."""
    tables, card = {}, components.card

    def noting(title, key, table, *rest, **options):
        tables[key] = table
        return card(title, key, table, *rest, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(components, "card", noting)
        app, views = show_page(run._record.path, page, **query)
    return app, views, {key: table() for key, table in tables.items()}


def assert_same_file(ours, theirs):
    """Python has numbers where an export has the cells as they were written."""
    assert len(ours) > 0
    pd.testing.assert_frame_equal(*(pd.read_csv(io.BytesIO(as_csv(table))) for table in (ours, theirs)))


@pytest.mark.parametrize("settings", [{}, {"error": "cross-entropy", "delta": 0.4}])
def test_the_regions_are_the_commands(stored, cli, settings):
    options = [word for name, value in settings.items() for word in (f"--{name}", value)]
    entries = json.loads(cli("regions", stored._record.path, "--json", *options)[1])["regions"]
    table = stored.regions(**settings)
    assert entries and list(table.columns) == list(entries[0])
    assert table.astype(object).where(table.notna(), None).to_dict("records") == entries


def test_the_regions_rows_and_both_lists_are_the_pages(stored):
    _, _, files = exports(stored, "Regions")
    regions = stored.regions()
    assert_same_file(regions.assign(words=regions["words"].map(" ".join)), files["regions"])
    for region in regions.query("confirmed").itertuples():
        assert_same_file(stored.region_rows(region.id), files[region.id])
        assert len(stored.region_rows(region.name)) == region.rows
    assert_same_file(stored.to_label(100), files["to_label"])
    assert_same_file(stored.suspect_labels(), files["suspect_labels"])


def test_the_checks_and_an_explanation_are_the_overviews(stored):
    row = int(stored.score()["competence"].idxmin())
    app, views, files = exports(stored, "Overview", input=row)
    explanation = stored.explain(row)
    assert_same_file(stored.health(), files["health"])
    assert_same_file(explanation.classes, files["input_classes"])
    assert_same_file(explanation.layers, files["input_layers"])
    within = f"{len(explanation.within_tolerance)} of {len(stored.classes)}"
    assert [shown.value for shown in app.metric] == [
        f"{explanation.familiarity:.3f}",
        within,
        f"{explanation.probe:.3f}",
    ]
    assert any(text.value[1:] == markdown(explanation.sentence.partition(": ")[2])[1:] for text in app.markdown)
    assert re.findall("<b>(.*?)</b>", views["input_neighbours"]["html"]) == explanation.neighbours["label"].tolist()
    assert explanation.figure("layers") == Figure(views["input_layers"]["figure"])
    assert explanation.competence == stored.score()["competence"][row]


def test_the_report_is_the_commands(stored, cli, tmp_path):
    stored.report(tmp_path / "python.html", no_inputs=True, epsilon=0.7)
    cli("report", stored._record.path, "--out", tmp_path / "command.html", "--no-inputs", "--epsilon", 0.7)
    assert (tmp_path / "python.html").read_bytes() == (tmp_path / "command.html").read_bytes()
    with pytest.raises(InputError, match="already exists"):
        stored.report(tmp_path / "python.html")


@pytest.mark.parametrize("page", PAGE_CHARTS)
def test_a_figure_is_the_pages_chart(table_run, page):
    views = show_page(table_run._record.path, page)[1]
    for key, name in PAGE_CHARTS[page].items():
        ours, theirs = table_run.figure(name).data, Figure(views[key]["figure"]).data
        assert ours == theirs or (name == "scores" and [bars.y for bars in ours] == [bars.y for bars in theirs]), name


def test_every_figure_is_documented_and_draws(table_run):
    for name in CHARTS:
        assert f'"{name}"' in table_run.figure.__doc__
        assert len(table_run.figure(name, error="cross-entropy").data) > 0


def test_the_map_takes_the_pages_options(run, table_run, caplog):
    drawn = run.figure("map", projection="PCA", layer="early", colour="label")
    assert np.corrcoef(drawn.data[0].x, run._record.results.maps["pca"][0][:, 0])[0, 1] > 0.99
    assert len(set(zip(drawn.data[0].marker.color, run._record.test.labels, strict=True))) == len(run.classes)
    assert [trace.name for trace in table_run.figure("map", colour="town").data[1:]] == ["Bern", "Lyon", "Oslo"]
    colours = np.array(table_run.figure("map", colour="region").data[0].marker.color)
    inside = table_run.region_rows(table_run.regions()["id"][0])["row"]
    assert np.flatnonzero(colours == colours[inside[0]]).tolist() == inside.tolist()
    with pytest.raises(InputError, match=r"colour cannot be 'size'.*region.*town"):
        table_run.figure("map", colour="size")
    run.figure("risk", projection="pca")
    assert "projection has no effect" in caplog.text


def test_a_run_without_regions_or_labels_says_so(world):
    arrays = world.arrays(300, 1)
    arrays["labels"] = arrays["classes"][arrays["logits"].argmax(axis=1)]
    perfect = analyze(validation=as_split(arrays))
    assert perfect.regions().empty and list(perfect.regions().columns[:2]) == ["id", "name"]
    with pytest.raises(InputError, match="None was found"):
        perfect.region_rows("r123456")
    unlabelled = analyze(test=as_split(arrays | {"labels": None}))
    assert "No row has a label" in visible_text(unlabelled._repr_html_())
    assert "not defined" in unlabelled.figure("ablations").to_json() and not unlabelled.figure("risk").data
    for call in (lambda: unlabelled.figure("reliability"), unlabelled.suspect_labels):
        with pytest.raises(InputError, match="label"):
            call()


def test_a_test_row_given_as_new_input_is_explained_alike(table_run):
    stored, frame = table_run.explain(7), noisy_animals()
    one = frame.iloc[[table_run.score()["file_row"][7]]].drop(columns="kind")
    for form in (one, one.iloc[0], one.iloc[0].to_dict()):
        new = table_run.explain(form)
        assert (new.sentence, new.label) == (stored.sentence, None)
        pd.testing.assert_frame_equal(new.layers, stored.layers)
        pd.testing.assert_frame_equal(new.neighbours, stored.neighbours)
    assert (frame.loc[stored.neighbours["file_row"], "kind"].to_numpy() == stored.neighbours["label"]).all()
    assert stored.neighbours["distance"].is_monotonic_increasing
    for wrong, words in ((frame.head(2), "These are 2 rows"), (-1, "no test row -1"), ("x7", "no test row 'x7'")):
        with pytest.raises(InputError, match=words):
            table_run.explain(wrong)


def test_one_text_and_one_image_need_no_batch():
    texts = analyze(reviews(200, 0), model="fit:logistic")
    assert texts.explain("the food was lovely and warm").prediction == "good"
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(784, 3)
    )
    images, labels = pictures(120, 0)
    tensors = torch.from_numpy(images).permute(0, 3, 1, 2) / 255
    run = analyze(*((tensors[part::2], labels[part::2]) for part in (0, 1)), (tensors[:9], labels[:9]), model=network)
    for form in (tensors[4], tensors[4:5], (tensors[4], labels[4])):
        assert run.explain(form).competence == pytest.approx(run.explain(4).competence, abs=1e-4)
    with pytest.raises(InputError, match="your own transform"):
        run.explain(Image.fromarray(images[4]))


def test_an_image_file_is_read_as_the_runs_own_were(tmp_path):
    run = analyze(image_folder(tmp_path / "images", 90, 0), model="fit:logistic")
    path = tmp_path / "images" / run.score()["id"][2]
    with Image.open(path) as image:
        for form in (path, str(path), image):
            assert run.explain(form).competence == pytest.approx(run.explain(2).competence)


def test_an_id_is_never_taken_for_a_text():
    run = analyze(reviews(200, 0).assign(id=[f"T-{row}" for row in range(200)]), model="fit:logistic")
    with pytest.raises(InputError, match="is a training row"):
        run.explain(str(run._record.train.ids[0]))
    with pytest.raises(InputError, match=r"no test row 'T-999'.*in a list"):
        run.explain("T-999")


def test_ones_own_estimator_takes_a_row_or_a_text_in_any_form():
    texts, table = reviews(300, 0), animals(300, 0)
    reader = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts["text"][:100], texts["label"][:100])
    run = analyze(*((part["text"], part["label"]) for part in (texts[:100], texts[100:])), model=reader)
    forms = ("so very lovely", ["so very lovely"], {"text": "so very lovely"}, pd.DataFrame({"x": ["so very lovely"]}))
    assert len({run.explain(form).competence for form in forms}) == 1
    assert run.score(texts[["text"]]).equals(run.score(texts["text"]))
    with pytest.raises(InputError, match="2 columns"):
        run.score(texts)
    X, y = table[NUMBERS], table["kind"]
    run = analyze((X[:100], y[:100]), (X[100:], y[100:]), model=LogisticRegression().fit(X[:100], y[:100]))
    assert len({run.explain(form).competence for form in (X[:1], X.iloc[0], X.iloc[0].to_dict(), table.iloc[0])}) == 1


def test_the_sentence_names_the_factor_that_decides(planted_record):

    run, kinds = Run(planted_record), planted_record.test.meta["kind"]
    for kind, words in (("strange", "unusual"), ("missed", "finds 'a'"), ("plain", "is familiar")):
        sentences = [run.explain(row).sentence for row in np.flatnonzero(kinds == kind)[:10]]
        assert sum(words in sentence for sentence in sentences) >= 8, sentences
    assert run.explain("secret3-5").competence == run.explain(5).competence
    assert "so unsurely" in run.explain(np.argmin(planted_record.test.confidence), error="mse", delta=1e-4).sentence


def test_rows_to_label_are_picked_among_those_without_a_label(planted_record):

    pool = as_split(some_rows(usual_test_rows(), slice(600)) | {"labelled": np.arange(600) % 2 == 0})
    run = Run(planted_record)
    picks = run.to_label(20, pool)
    assert len(set(picks["row"])) == 20 and (picks["row"] % 2 == 1).all()
    assert picks["competence"].mean() < 0.5 < run.score(pool)["competence"].mean()
    assert len(run.to_label(10**6)) == 3000
    with pytest.raises(InputError, match="how many rows"):
        run.to_label(pool)


def test_runs_compare_as_the_command_does(table_run, cli, tmp_path):
    frame = noisy_animals()
    parts = [frame.loc[getattr(table_run._record, role).source_rows] for role in ("train", "validation", "test")]
    other = analyze(parts[0][:12], *parts[1:], target="kind", model="fit:forest", out=tmp_path / "weak")
    answer = json.loads(cli("compare", table_run._record.path, tmp_path / "weak", "--risk", 0.1, "--json")[1])
    for compared in (compare([table_run, other], risk=0.1), compare(table_run, tmp_path / "weak", risk=0.1)):
        assert (compared.recommendation(), compared.regressions) == (answer["answer"], ["weak"])
        for name, table in (("runs", compared.summary), ("pairs", compared.pairs), ("regions", compared.regions)):
            assert table.astype(object).where(table.notna(), None).to_dict("records") == answer[name]
    assert compare({"old": other, "new": table_run}).pairs["better"].tolist() == ["new"]
    for wrong, words in (([other], "only one"), ([other, other], "twice"), (["fit:forest"] * 2, "give X and y")):
        with pytest.raises(InputError, match=words):
            compare(wrong)


def test_results_show_their_answer_in_a_notebook_and_users_text_stays_text():
    frame = noisy_animals().replace({"kind": {"ant": "<b>$ant$"}}).rename(columns={"age": "<i>age"})
    run, other = (analyze(frame, target="kind", model=model) for model in ("fit:forest", "fit:logistic"))
    certificate, scores = run.threshold(0.2, by="predicted"), run.score()
    shown = {
        run: f"{scores['trusted'].sum()} of {len(scores)}",
        run.explain(0): run.explain(0).sentence,
        compare([run, other]): compare([run, other]).recommendation(),
        compare(["fit:logistic", "fit:forest"], frame[["length"]][:90], frame["kind"][:90], splits=2): "Accuracy",
    }.items()
    moved = run.monitor(frame.assign(**{"<i>age": frame["<i>age"] + 9}))
    failed = run.check(risk=0.2, min_coverage=1.0, delta=0.1, error="cross-entropy")
    for result, words in (*shown, (certificate, "<b>$ant$"), (moved, "<i>age: median"), (failed, "Failed.")):
        html = result._repr_html_()
        assert words in visible_text(html)
        assert not re.search("<b>\\$|<i>|<script|<style", html)
    assert 'src="data:image/png' in run._repr_html_() and len(run._repr_html_()) < 100_000
