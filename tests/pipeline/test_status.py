"""Whether the certificate applies, and the batches that are monitored against it."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from alice_viz import InputError, Split, analyze, load_run
from alice_viz.competence.settings import shown_epsilon
from alice_viz.data.labels import UNLABELLED
from alice_viz.io.late_labels import with_labels
from alice_viz.report.run_report import report_html
from benchmarks.simulated import SCENARIOS
from tests.examples import animals
from tests.pages import show_page
from tests.synthetic import FAR, as_split


@pytest.fixture(scope="module")
def stored(world, tmp_path_factory):
    path = tmp_path_factory.mktemp("status") / "run"
    analyze(world.split(800, seed=1), world.split(1600, seed=2), world.split(1000, seed=3), out=path).threshold(
        0.03, save=True
    )
    return path


@pytest.fixture
def path(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "run")


@pytest.fixture
def certified(path):
    return load_run(path)


def mislabelled(world, n_rows, seed, share=0.25):
    arrays = world.arrays(n_rows, seed)
    wrong = np.random.default_rng(seed).random(n_rows) < share
    return as_split(arrays | {"labels": np.where(wrong, np.roll(arrays["labels"], 1), arrays["labels"])})


def test_the_four_states(certified, world):
    batches = (
        world.split(500, seed=4),
        world.split(500, seed=4, shift=5),
        mislabelled(world, 500, 4),
        world.split(9, seed=4),
    )
    assert [certified.monitor(batch).status for batch in batches] == [
        "holds",
        "does not apply",
        "contradicted",
        "could not check",
    ]
    assert certified.monitor(batches[0], epsilon=0.5).status == "does not apply"


def test_python_says_when_its_decisions_are_not_certified(certified, world, caplog):
    certified.score(world.split(500, seed=4)), certified.score(world.split(1, seed=4, shift=5)), certified.score()
    assert not caplog.messages
    for call, words in (
        (lambda: certified.score(method="paper"), "settings differ"),
        (lambda: certified.figure(epsilon=0.3), "settings differ"),
        (lambda: certified.score(world.split(500, seed=4, shift=5)), "unlike the validation rows"),
        (lambda: certified.score(mislabelled(world, 500, 4)), "labels contradict"),
    ):
        call()
        assert words in caplog.messages[-1]
        caplog.clear()


def test_the_displayed_threshold_counts_as_the_certified_one(certified):
    epsilon = certified.monitor().settings["epsilon"]
    assert float(shown_epsilon(epsilon)) != epsilon
    typed = certified.monitor(epsilon=float(shown_epsilon(epsilon)))
    assert (typed.status, typed.settings["epsilon"]) == ("holds", epsilon)
    assert certified.monitor(epsilon=epsilon + 0.001).status == "does not apply"


def test_a_risk_that_is_seen_above_the_promise_gets_its_reason(certified, world):
    found = next(f for seed in range(50) if (f := certified.monitor(world.split(300, seed + 10))).observed_risk > 0.03)
    assert found.status == "holds"
    assert "against 3% promised: that is within chance" in found.status_reason


def test_a_filter_voids_the_badge_on_the_page_and_in_the_report(path, certified):
    assert show_page(path, "Overview")[1]["sliders"]["certified"]["words"] == "✓ certified"
    badge = show_page(path, "Overview", by="True class", show="ant")[1]["sliders"]["certified"]
    assert (badge["holds"], "filtered part" in badge["reason"]) == (False, True)
    rows = certified._record.on_test(certified._record.settings())
    assert "filtered part" not in report_html(certified._record, rows)
    assert "filtered part" in report_html(
        certified._record, rows.take(rows.split.labels == 0), filtered=("True class", "ant")
    )


@pytest.mark.parametrize(
    "page", ["Overview", "Map", "Regions", "Threshold", "Monitor", "Reliability", "Ablations", "Imbalance"]
)
def test_each_page_follows_groups_and_a_cost_matrix(path, certified, page):
    certificate = certified.threshold(0.05, by="predicted", max_missed={"ant": 0.2}, error=2 - 2 * np.eye(4), save=True)
    _, views = show_page(path, page)
    assert (views["sliders"]["certified"]["holds"], views["sliders"]["grouped"]) == (True, True)
    if grid := views.get("verdict", {}).get("grid"):
        stop = grid["deltas"].index(0.5), grid["epsilons"].index(views["sliders"]["epsilon"])
        assert np.array(grid["trusted"])[stop] == round(1000 * certificate.coverage)


def test_the_report_has_each_groups_threshold_and_keeps_a_columns_values_out_if_asked():
    run = SCENARIOS["by site"].analysed(0)
    certificate = run.threshold(0.05, by="site", save=True)
    rows = run._record.on_test(run._record.settings())
    whole, bare = (report_html(run._record, rows, raw=raw).split("<script")[0] for raw in (True, False))
    assert all(shown_epsilon(group["epsilon"]) in bare for group in certificate.groups)
    assert (">north<" in whole, "north" in bare) == (True, False)


def as_version_1(path, epsilon):
    settings = {"method": "calibrated", "layer": "all", "error": "zero-one", "delta": 0.5, "k": 1, "epsilon": epsilon}
    point = {
        "settings": settings,
        "risk": 0.05,
        "confidence": 0.9,
        "analysis": load_run(path)._record.provenance.fingerprint,
    }
    (path / "notes.json").write_text(json.dumps({"operating_point": point}))
    return load_run(path)


def test_an_earlier_operating_point_applies_and_says_where_it_is_not_valid(tmp_path, path, world, caplog):
    SCENARIOS["20 groups of 120, 8% fail"].analysed(0).save(tmp_path / "groups")
    table = as_version_1(tmp_path / "groups", 0.6).score()
    assert (table["trusted"] == (table["competence"] > 0.6)).all()
    assert "rows were independent" in caplog.messages[-1]
    assert as_version_1(path, 0.9).monitor().status == "holds"
    assert as_version_1(path, 0.0).score(world.split(5, seed=1, shift=FAR))["trusted"].all()
    assert "score of nearly 0: 5 inputs" in caplog.messages[-1]


def test_labels_are_shown_beside_the_estimate_and_a_drop_is_a_shift(run, world):
    batch = mislabelled(world, 1000, 4)
    found = run.monitor(batch)
    assert found.observed_low < found.observed_competence == np.mean(batch.predictions == batch.labels) < found.low
    assert (found.shifted, "By their labels" in found.warning) == (True, True)


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    frame = animals(2400, 0).assign(keeper=np.tile(["Ann", "Bo"], 1200), id=np.arange(2400), date="2026-01-05")
    path = tmp_path_factory.mktemp("zoo") / "run"
    analyze(frame, target="kind", ignore=["keeper"], model="fit:logistic", out=path).threshold(0.05, save=True)
    return path


def week(n_rows, seed):
    return animals(n_rows, seed).assign(
        keeper=np.resize(["Ann", "Bo"], n_rows), id=seed * 10_000 + np.arange(n_rows), date="2026-03-02"
    )


@pytest.mark.parametrize(
    ("change", "words", "shifted"),
    [
        ({"age": lambda frame: frame["age"] + 456}, r"age: median 0\.\d+ → 45\d", True),
        ({"length": lambda frame: 6 * frame["length"] - 3}, r"length: \d+th percentile", True),
        ({"age": np.nan}, "age: empty", True),
        ({"age": lambda frame: frame["age"].where(frame.index % 2 == 0)}, "age: missing in 0% → 50%", True),
        ({"age": 0}, "age: constant at 0", True),
        ({"town": "Oslo"}, "town: constant at Oslo", True),
        ({"town": lambda frame: frame["town"].replace("Bern", "Rome")}, "town: Rome in 0% → 3", True),
        ({"keeper": "Ann"}, "keeper: constant at Ann", False),
    ],
)
def test_a_moved_column_is_named_with_how_it_moved(zoo, change, words, shifted):
    found = load_run(zoo).monitor(week(400, 1).assign(**change).drop(columns="kind"))
    assert found.moved_columns == tuple(change)
    assert re.match(words, found.column_changes[0])
    assert (found.shifted, found.status) == (shifted, "does not apply" if shifted else "holds")


@pytest.mark.parametrize(("n_rows", "batches"), [(200, 60), (5000, 10)])
def test_clean_batches_raise_few_alarms(zoo, n_rows, batches):
    run = load_run(zoo)
    found = [run.monitor(week(n_rows, seed + 1)) for seed in range(batches)]
    assert sum(bool(each.warning or each.moved_columns) for each in found) <= 0.05 * batches


def test_saved_batches_get_their_labels_later_and_can_certify(zoo, tmp_path, cli):
    path, weeks = shutil.copytree(zoo, tmp_path / "run"), [week(400, seed) for seed in (1, 2)]
    for frame in weeks:
        frame.drop(columns="kind").to_csv(tmp_path / "today.csv", index=False)
        assert (
            cli("monitor", path, tmp_path / "today.csv", "--save")[0]
            == cli("monitor", path, tmp_path / "today.csv", "--save")[0]
            == 0
        )
    pd.concat([weeks[0][:100], weeks[1]])[["kind", "id"]].sample(frac=1, random_state=0).to_excel(
        tmp_path / "labels.xlsx", index=False
    )
    assert cli("monitor", path, "--labels", tmp_path / "labels.xlsx", "--save")[0] == 0
    load_run(path).save(tmp_path / "copy")
    first, second = json.loads(cli("monitor", tmp_path / "copy", "--json")[1])["batches"]
    assert [(each["name"], each["labelled_rows"]) for each in (first, second)] == [
        ("today.csv", 100),
        ("today.csv (2)", 400),
    ]
    direct = load_run(path).monitor(weeks[1])
    assert (second["observed_competence"], second["estimated_competence"]) == pytest.approx(
        (direct.observed_competence, direct.estimated_competence)
    )
    anew = json.loads(cli("threshold", path, "--validation", "today.csv (2)", "--json")[1])
    assert (anew["epsilon"], anew["certifying_rows"]) == (load_run(path).threshold(validation=weeks[1]).epsilon, 400)
    assert str(tmp_path).encode() not in b"".join(file.read_bytes() for file in (path / "batches").iterdir())


def test_one_bad_batch_does_not_blank_the_others(zoo, tmp_path, cli):
    path = shutil.copytree(zoo, tmp_path / "run")
    for seed in (1, 2):
        week(100, seed).to_csv(tmp_path / f"{seed}.csv", index=False)
    week(100, 3).drop(columns="age").to_csv(tmp_path / "bad.csv", index=False)
    code, out, err = cli("monitor", path, *(tmp_path / name for name in ("1.csv", "bad.csv", "2.csv")), "--save")
    assert (code, out.count("expect the model"), err.count("error: "), "'age'" in err) == (2, 2, 1, True)
    next((path / "batches").iterdir()).write_bytes(b"cut short")
    code, out, err = cli("monitor", path)
    assert (code, out.count("expect the model"), "damaged" in err) == (2, 1, True)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ({7: "ant"}, "None of its ids"),
        ({10_000: "eel"}, "None of its labels"),
        (pd.DataFrame({"id": [10_000] * 2, "kind": ["ant", "mole"]}), "two different labels"),
        (pd.DataFrame({"id": [10_000], "prediction": ["ant"]}), "needs the columns 'id' and 'kind'"),
    ],
)
def test_labels_that_cannot_be_joined_are_refused(zoo, labels, words):
    with pytest.raises(InputError, match=words):
        load_run(zoo).monitor(week(50, 1).drop(columns="kind"), labels=labels)


@pytest.mark.parametrize(
    ("ids", "given", "joined"),
    [
        (["007", "012", "x"], ["7", "12.0"], [0, 1, -2]),
        (["007", "7", "x"], ["7", "x"], [-2, 0, 1]),
        (["1.5", "1.50", "10"], ["1.50", "10.0"], [-2, 0, 1]),
    ],
)
def test_ids_that_a_spreadsheet_has_turned_into_numbers_are_joined_unless_two_would_become_one(ids, given, joined):
    rows = Split.from_arrays(probabilities=[0.7] * 3, classes=["no", "yes"], ids=ids)
    [found] = with_labels([rows], dict(zip(given, ["no", "yes"], strict=True)), None, None)
    assert found.labels.tolist() == [UNLABELLED if code < 0 else code for code in joined]


def test_a_category_in_another_letter_case_has_not_moved(zoo):
    found = load_run(zoo).monitor(week(400, 1).assign(town=lambda frame: frame["town"].str.upper()))
    assert (found.moved_columns, found.shifted) == ((), False)


def log(n_rows, seed):
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.5, 0.5, n_rows)
    truth, said = (np.where(yes, "yes", "no") for yes in (rng.random(n_rows) < chance, chance > 0.5))
    columns = {"y_true": truth, "y_pred": said, "confidence": np.maximum(chance, 1 - chance)}
    return pd.DataFrame({"id": np.arange(n_rows), "age": rng.normal(40, 9, n_rows), **columns})


@pytest.fixture
def logged(tmp_path):
    run = analyze(validation=log(1500, 0), out=tmp_path / "run")
    run.threshold(0.1, save=True)
    return run


@pytest.mark.parametrize(
    ("change", "shifted"),
    [
        (lambda own: own.round(2), False),
        (lambda own: 0.99, True),
        (lambda own: own.clip(upper=0.7), True),
        (lambda own: own**0.25, True),
    ],
)
def test_a_logs_outputs_are_watched_beside_its_columns(logged, change, shifted):
    batch = log(800, 1).drop(columns="y_true")
    found = logged.monitor(batch.assign(confidence=change(batch["confidence"])))
    assert (found.shifted, found.status == "holds", "confidence has moved" in str(found.warning)) == (
        shifted,
        not shifted,
        shifted,
    )


def test_check_names_labels_that_are_no_class_and_does_not_pass_on_a_few(logged, caplog):
    batch = log(600, 1)
    assert (
        "pending (200 rows)"
        in logged.check(batch.assign(y_true=batch["y_true"].mask(batch.index < 200, "pending"))).status_reason
    )
    logged.check(batch.assign(y_true=1 * (batch["y_true"] == "no")))
    assert "numbers are read as places, from 0, in no, yes" in caplog.messages[-1]
    few = logged.check(batch.assign(y_true=batch["y_true"].where(batch.index < 5)))
    assert (few.passed, few.status) == (False, "could not check")


def test_ids_that_start_again_in_each_batch_need_the_batch_named(logged, tmp_path, cli):
    path, weeks = tmp_path / "run", [log(300, seed) for seed in (1, 2)]
    for frame in weeks:
        logged.monitor(frame.drop(columns="y_true"), save="week")
    weeks[1][["id", "y_true"]].to_csv(labels := tmp_path / "labels.csv", index=False)
    code, _, err = cli("monitor", path, "--labels", labels, "--save")
    assert (code, "names different rows" in err) == (2, True)
    assert cli("monitor", path, "week (2)", "--labels", labels, "--save")[0] == 0
    assert [each["labelled_rows"] for each in json.loads(cli("monitor", path, "--json")[1])["batches"]] == [0, 300]


def test_a_saved_contradiction_reaches_the_report_and_the_gate(certified, world):
    def told():
        rows = certified._record.on_test(certified._record.settings())
        return [
            "latest labelled batch" in text
            for text in (report_html(certified._record, rows), str(certified.check().warnings))
        ]

    certified.monitor(mislabelled(world, 500, 4), save=True)
    assert told() == [True, True]
    certified.monitor(world.split(500, seed=5), save=True)
    assert told() == [False, False]
