"""Promises for groups, copies and classes, on few labels, and on new ones."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import alice_viz
from alice_viz import InputError, analyze, load_run
from alice_viz.tables.tolerance import delta_stops
from benchmarks.simulated import SCENARIOS, Scenario
from tests.synthetic import FAR, World

SITES = SCENARIOS["by site"]


def rows(scenario, n_units, seed, repeats=1):
    return scenario.draw(np.random.default_rng(seed), n_units, repeats)[0]


@pytest.fixture
def by_site(tmp_path):
    run = analyze(validation=rows(SITES, 3000, 0), test=rows(SITES, 1500, 1), out=tmp_path / "run")
    return run, tmp_path / "run"


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_promise_is_broken_no_more_often_than_its_confidence_allows(name):
    """One analysis, certified anew on fresh rows. `benchmarks.promises` analyses each of 500 draws."""
    scenario, trials = replace(SCENARIOS[name], units=min(SCENARIOS[name].units, 1000)), 12 if "layer" in name else 30
    run = scenario.analysed(0)
    found = [
        scenario.outcome(run, rows(scenario, scenario.units, seed, scenario.repeats)) for seed in range(2, 2 + trials)
    ]
    certified, broken, _ = np.sum(found, axis=0)
    assert broken <= binom.isf(0.005, trials, 0.1)
    assert certified >= trials / 2 or "fail" in name or name.startswith("20")


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name.startswith("20")])
def test_twenty_cases_certify_nothing_however_often_each_is_seen(name):
    for seed in range(4):
        certificate = SCENARIOS[name].analysed(seed).threshold(0.05)
        assert (certificate.epsilon, certificate.certifying_rows <= 20) == (None, True)
        assert "count once between them" in certificate.reason


def test_the_conditions_say_what_counted_and_what_time_assumes():
    assert "a row of a new 'case'" in SCENARIOS["600 groups of 4"].analysed(0).threshold(0.1).conditions
    assert (
        "Copies of an input counted once"
        in SCENARIOS["600 inputs, 4 copies each"].analysed(0).threshold(0.1).conditions
    )
    assert (
        "nothing changes with 'case'" in analyze(validation=rows(SITES, 600, 0), time="case").threshold(0.2).conditions
    )


@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_rounded_outputs_are_no_copies(decimals):
    rng = np.random.default_rng(decimals)
    chance = rng.beta(0.3, 0.3, 2000)
    log = alice_viz.Split.from_arrays(probabilities=chance.round(decimals), labels=rng.random(2000) < chance)
    assert analyze(validation=log).threshold(0.05).certifying_rows == 2000


def test_all_labels_certify_where_the_score_keeps_the_models_order():
    log = rows(SITES, 400, 0)
    run = analyze(validation=log)
    scores = run.score()["competence"].to_numpy()
    assert (np.diff(scores[np.argsort(log.confidence)]) > 0).all()
    assert scores.mean() == pytest.approx(np.mean(log.predictions == log.labels), abs=0.01)
    assert run.threshold(0.1).certifying_rows == 400
    assert (
        run.threshold(0.1, method="paper").certifying_rows
        == run.threshold(0.1, error="cross-entropy", delta=2).certifying_rows
        == 200
    )
    assert analyze(log, unseen=True).threshold(0.1).certifying_rows == pytest.approx(320, abs=2)


def test_labels_that_teach_a_better_order_are_used_for_that_and_do_not_certify():
    lopsided = Scenario(lambda doubt, answers, _: doubt + 0.35 * answers)
    run = analyze(validation=rows(lopsided, 1000, 0))
    assert run.threshold(0.1).certifying_rows == 500
    ranking = run.metrics().query("metric == 'auroc'").set_index("estimator")["value"]
    assert ranking["alice-calibrated"] > ranking["softmax"] + 0.1
    assert analyze(validation=rows(lopsided, 1000, 0)).score().equals(run.score()), "the cache must give the same fit"


@pytest.mark.parametrize("more", [{}, {"by": "predicted"}, {"max_missed": {"ant": 0.06}}])
def test_a_runs_coverage_never_falls_as_the_promise_loosens(run, more):
    risks, confidences = (0.01, 0.02, 0.03, 0.05, 0.1, 0.4), (0.999, 0.99, 0.9, 0.6)
    found = np.array([[run.threshold(r, confidence=c, **more).coverage or 0 for c in confidences] for r in risks])
    assert (np.diff(found, axis=0) >= 0).all()
    assert (np.diff(found, axis=1) >= 0).all()
    assert found[0, 0] < 0.5 < found[-1, -1]


def test_trust_follows_each_groups_saved_threshold_and_a_new_group_is_not_trusted(by_site):
    run, path = by_site
    certificate = run.threshold(0.05, by="Site", save=True)
    epsilons = {group["group"]: group["epsilon"] for group in certificate.groups}
    assert (certificate.epsilon, certificate.reason, list(epsilons)) == (None, None, ["north", "south", "west"])
    assert epsilons["north"] < epsilons["west"]
    table = load_run(path).score()
    assert (table["trusted"] == (table["competence"] > table["site"].map(epsilons))).all()
    assert [group["coverage"] for group in certificate.groups] == pytest.approx(
        table.groupby("site")["trusted"].mean().tolist()
    )
    new = rows(SITES, 50, 2)
    assert not run.score(replace(new, meta={"site": np.full(50, "east")}))["trusted"].any()
    assert run.score(new, epsilon=0.5)["trusted"].all()
    with pytest.raises(InputError, match="no column called 'Site'"):
        run.score(replace(new, meta={}))


def test_a_group_that_cannot_be_certified_is_not_trusted():
    bad_west = Scenario(lambda doubt, _, sites: np.where(sites == 2, 0.3, doubt))
    run = analyze(validation=rows(bad_west, 2000, 0), test=rows(bad_west, 500, 1))
    *_, west = run.threshold(0.05, by="site", save=True).groups
    assert west == {"group": "west", "epsilon": None, "coverage": 0, "observed_risk": None}
    assert run.score().groupby("site")["trusted"].any().tolist() == [True, True, False]


@pytest.fixture(scope="module")
def rare():
    """A model that is right about the common class, and mostly wrong about the rare one."""

    def log(seed):
        rng = np.random.default_rng(seed)
        labels = rng.random(4000) < 0.07
        odds = rng.normal(size=4000) + 1.6 * labels
        return alice_viz.Split.from_arrays(
            probabilities=1 / (1 + np.exp(4 - 2 * odds)), labels=labels * 1, classes=["no", "yes"]
        )

    return analyze(validation=log(0), test=log(1)), log(1)


def test_the_plain_certificate_names_a_class_that_its_average_hides(rare, run):
    answers, misses = rare[0].threshold(0.1).caveats
    assert re.search(r"\d+ of the \d+ trusted 'yes' are wrong", answers)
    assert re.search(r"\d+ of the \d+ true 'yes' are trusted and wrong", misses)
    assert run.threshold(0.05).caveats == ()


def test_the_misses_of_a_class_are_bounded_with_or_without_a_risk(rare):
    run, test = rare
    for risk in (None, 0.1):
        certificate = run.threshold(risk, max_missed={"YES": 0.2})
        missed = (run.score(epsilon=certificate.epsilon)["trusted"] & (test.predictions == 0))[test.labels == 1].mean()
        assert 0.05 < certificate.observed_missed["yes"] == missed < 0.2
    assert "it takes 2,302" in run.threshold(max_missed={"yes": 0.001}).reason


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "The risk is missing"),
        ({"by": "site", "max_missed": {"yes": 0.1}}, "The risk is missing"),
        ({"risk": 0.1, "by": "town"}, "no column called 'town'"),
        ({"risk": 0.1, "by": "case"}, "a column of a few categories"),
        ({"max_missed": {"maybe": 0.1}}, "no class called 'maybe'"),
        ({"max_missed": {"yes": 10}}, "above 0 and below 1"),
        ({"max_missed": "yes=0.1"}, "Give classes with their shares"),
    ],
)
def test_a_promise_that_cannot_be_read_is_refused(by_site, options, words):
    with pytest.raises(InputError, match=words):
        by_site[0].threshold(**options)


@pytest.mark.parametrize(("rate", "risk"), [(0.3, 0.02), (0.05, 0.052), (0.01, 1e-6)])
def test_where_no_number_of_rows_would_help_it_says_so(rate, risk):
    flat = Scenario(lambda doubt, *_: np.full(len(doubt), rate))
    certificate = analyze(validation=rows(flat, 3000, 3)).threshold(risk)
    assert (certificate.epsilon, certificate.more_rows) == (None, None)
    assert "would not help" in certificate.reason


def test_a_lenient_risk_still_refuses_an_odd_input(run, world):
    certificate = run.threshold(0.5)
    assert certificate.coverage > 0.97
    assert not run.score(world.split(50, seed=5, shift=FAR), epsilon=certificate.epsilon)["trusted"].any()


def test_new_labels_certify_again_and_later_batches_are_set_against_them(world, tmp_path):
    run = analyze(world.split(600, seed=1), world.split(1000, seed=2), world.split(300, seed=3), out=tmp_path / "run")
    later, labelled = (world.split(1500, seed, shift=2.5) for seed in (4, 5))
    before = run.score()["competence"]
    run.threshold(0.05, save=True)
    assert run.monitor(later).status == "does not apply"
    certificate = run.threshold(validation=labelled, save=True)
    assert (certificate.target_risk, certificate.certifying_rows) == (0.05, 1500)
    again = load_run(tmp_path / "run")
    assert (again.monitor(later).status, again.check(later).passed) == ("holds", True)
    assert again.monitor(world.split(1500, seed=6)).shifted
    assert again.score()["competence"].equals(before)
    assert again.threshold() == certificate
    assert (again.check().status, again.check(risk=0.1).certifying_rows) == (certificate.status, 1500)
    again.threshold(validation=later, save=True)
    assert len(list((tmp_path / "run" / "certifying").iterdir())) == 1


def test_rows_that_the_score_was_fitted_on_do_not_certify_again(run, world):
    assert run.threshold(0.05, validation=world.split(1600, seed=2)).certifying_rows == 800
    with pytest.raises(InputError, match="only 1,200 rows that the model or the score was fitted on"):
        run.threshold(0.05, validation=world.split(1200, seed=1))


def customers(n_rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    return frame.assign(left=frame["a"] + rng.normal(size=n_rows) > 0, customer=seed * 10_000 + np.arange(n_rows) // 2)


def test_rounded_training_rows_and_their_groups_do_not_certify():
    train = customers(600, 1)
    run = analyze(train, customers(600, 2), customers(200, 3), target="left", group="customer", model="fit:forest")
    new = customers(400, 4)
    for old in (
        train.round(3).assign(customer=-np.arange(1, 601)),
        customers(600, 5).assign(customer=train["customer"]),
    ):
        assert run.threshold(0.3, validation=pd.concat([old, new])).certifying_rows == 200


def test_new_labels_that_are_too_good_are_doubted():
    run, new = analyze(validation=rows(SITES, 1500, 0)), rows(SITES, 1500, 1)
    assert not run.threshold(0.05, validation=new).warnings
    assert (
        "If it was trained on them" in run.threshold(0.05, validation=replace(new, labels=new.predictions)).warnings[0]
    )


@pytest.mark.parametrize("columns", [[], ["age"]])
@pytest.mark.parametrize("copies", [1, 20])
def test_copies_count_once_in_a_log_of_two_decimals(columns, copies):
    rng, n_cases = np.random.default_rng(0), 1200 // copies
    chance = rng.beta(0.5, 0.5, n_cases)
    log = pd.DataFrame(
        {"y_true": 1 * (rng.random(n_cases) < chance), "prob_1": chance.round(2), "age": rng.integers(18, 80, n_cases)}
    )
    log = pd.concat([log.assign(prob_0=1 - log["prob_1"])[["y_true", "prob_0", "prob_1", *columns]]] * copies)
    certifying = analyze(validation=log.reset_index(drop=True)).threshold(0.1).certifying_rows
    assert n_cases / 5 <= certifying <= n_cases


def test_copies_of_any_number_show_in_failing_as_one():
    rng = np.random.default_rng(0)
    chance, times = rng.choice(np.arange(1, 100), 50, replace=False) / 100, rng.integers(5, 20, 50)
    log = alice_viz.Split.from_arrays(
        probabilities=chance.repeat(times), labels=(rng.random(50) < chance).repeat(times)
    )
    assert analyze(validation=log).threshold(0.1).certifying_rows <= 50


def test_costs_that_never_reach_the_tolerance_certify_nothing(run):
    costs = 0.4 - 0.4 * np.eye(4)
    assert "No cost reaches δ = 0.5" in run.threshold(0.05, error=costs).reason
    assert run.threshold(0.05, error=costs, delta=0.4).epsilon == run.threshold(0.05).epsilon


def test_a_group_is_known_in_another_letter_case_and_a_new_one_is_named(by_site, caplog):
    run, new = by_site[0], rows(SITES, 300, 2)
    run.threshold(0.05, by="site", save=True)
    upper, renamed = (
        replace(new, meta={"site": sites})
        for sites in (np.char.upper(new.meta["site"]), np.char.add(new.meta["site"], "ern"))
    )
    assert run.score(upper)["trusted"].equals(run.score(new)["trusted"])
    assert not run.score(renamed)["trusted"].any()
    assert "new values of 'site': 'northern'" in caplog.messages[-1]


COSTS = pd.DataFrame(
    [[0, 1, 1, 1], [9, 0, 1, 1], [9, 1, 0, np.inf], [2.5, 1, 1, 0]], index=World.classes, columns=World.classes
)
COST_FILES = {
    "named.csv": lambda path: COSTS.iloc[::-1, [2, 0, 3, 1]].to_csv(path),
    "german.csv": lambda path: COSTS.rename(columns=str.upper).to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "header.csv": lambda path: COSTS.iloc[::-1, ::-1].to_csv(path, index=False),
    "bare.csv": lambda path: COSTS.to_csv(path, index=False, header=False),
    "noted.csv": lambda path: COSTS.assign(note="agreed", true=COSTS.index, empty="").to_csv(path, index=False),
    "named.xlsx": lambda path: COSTS.to_excel(path),
    "named.parquet": lambda path: COSTS.reset_index().to_parquet(path),
}


@pytest.mark.parametrize("name", COST_FILES)
def test_a_table_of_costs_is_read_by_the_classes_names(run, tmp_path, name):
    COST_FILES[name](tmp_path / name)
    np.testing.assert_array_equal(run._record.settings(error=tmp_path / name).error, COSTS)
    np.testing.assert_array_equal(run._record.settings(error=COSTS.iloc[::-1]).error, COSTS)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (COSTS.iloc[:2, :2], "needs 4 × 4"),
        (COSTS.rename(index={"ant": "eel"}), "Name each class once"),
        (COSTS.replace(9, np.nan), "is no cost"),
    ],
)
def test_a_table_that_is_no_cost_matrix_is_refused(run, tmp_path, table, words):
    table.to_csv(tmp_path / "costs.csv")
    with pytest.raises(InputError, match=words):
        run.score(error=str(tmp_path / "costs.csv"))


def test_a_cost_matrix_is_saved_with_the_operating_point(world, tmp_path, caplog):
    run = analyze(world.split(600, seed=1), world.split(1000, seed=2), world.split(300, seed=3), out=tmp_path / "run")
    certificate = run.threshold(0.02, error=COSTS, delta=2, save=True)
    caplog.clear()
    expected = run.score(error=COSTS.to_numpy(), delta=2, epsilon=certificate.epsilon)
    assert load_run(tmp_path / "run").score().equals(expected)
    assert not caplog.messages and "an answer that costs 2 or more" in certificate.conditions
    assert delta_stops(run._record, run._record.settings()) == [0.5, 1, 2, 2.5, 9]
