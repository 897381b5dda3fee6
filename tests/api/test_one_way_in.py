"""`analyze` takes what the command takes, and every way in gives the same run."""

import numpy as np
import pandas as pd
import pytest

from alice_viz import ALICE, InputError, analyze, extract, load_run
from alice_viz.execution.jobs import Job
from alice_viz.ui import background
from tests.examples import CLASSES, NUMBERS, animals, image_folder, pictures

KEYWORDS = {"target": "kind", "id": "tag", "ignore": "age", "model": "fit:logistic", "seed": 3}


@pytest.fixture
def frame():
    rows = animals(300, 0).assign(tag=lambda table: [f"t{row}" for row in table.index])
    rows.loc[::7, "length"] = np.nan
    return rows


def test_a_path_a_frame_the_command_and_the_load_pages_job_give_the_same_scores(frame, user, tmp_path):
    path = user.table(frame, "animals.csv")
    expected = analyze(path, **KEYWORDS, cache=False).score()
    assert expected["id"].str.startswith("t").all()
    user.analyze("--train", path, *(word for name, value in KEYWORDS.items() for word in (f"--{name}", value)))
    Job(background.analyze, {"root": tmp_path, "keywords": KEYWORDS | {"train": path, "out": tmp_path / "job"}}).wait()
    for run in (analyze(frame, **KEYWORDS, cache=False), load_run(tmp_path / "run"), load_run(tmp_path / "job")):
        pd.testing.assert_frame_equal(run.score(), expected, atol=1e-9)


def test_a_frame_of_predictions_needs_no_model(world):
    split = world.split(600, seed=1)
    log = pd.DataFrame(split.probabilities, columns=[f"prob_{name}" for name in split.classes])
    run = analyze(log.assign(truth=split.label_names), target="truth", unseen=True)
    assert run.score(log)["prediction"].tolist() == np.array(split.classes)[split.predictions].tolist()


def test_ones_own_estimator_reads_a_file_and_a_frame_alike(frame, user):
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(max_iter=5).fit(frame[NUMBERS], frame["kind"])
    new = animals(300, 1)
    by_frame = analyze(frame, new, model=model, target="kind")
    by_path = analyze(user.table(frame, "a.csv"), user.table(new, "b.csv"), model=model, target="kind")
    np.testing.assert_allclose(by_path.score()["competence"], by_frame.score()["competence"], atol=1e-9)
    assert by_path.score(new)["prediction"].tolist() == model.predict(new[NUMBERS]).tolist()


def test_images_in_a_folder_and_in_an_array(tmp_path):
    images, codes = pictures(90, 0)
    run = analyze(image_folder(tmp_path / "images", 90, 0), model="fit:logistic")
    assert (run.score(images)["prediction"] == np.array(CLASSES)[codes]).mean() > 0.9


def test_progress_rises_to_one_through_named_steps(frame, tmp_path):
    calls = []
    analyze(frame, **KEYWORDS, out=tmp_path / "run", progress=lambda step, share: calls.append((step, share)))
    steps, shares = zip(*calls, strict=True)
    assert (shares[0], shares[-1], list(shares)) == (0, 1, sorted(shares))
    assert {"Reading", "Training", "Running", "Fitting", "Scoring", "Storing"} <= {step.split()[0] for step in steps}


def test_the_destination_is_checked_before_any_work(tmp_path):
    (tmp_path / "thesis.txt").write_text("keep")
    with pytest.raises(InputError, match="left alone"):
        analyze(tmp_path / "missing.csv", out=tmp_path)


def test_the_disk_cache_is_written_only_where_it_is_wanted(world, tmp_path, monkeypatch):
    monkeypatch.setenv("ALICE_VIZ_CACHE", str(tmp_path / "cache"))
    train, validation = world.split(200, seed=1), world.split(200, seed=2)
    analyze(train, validation, cache=False)
    ALICE().fit(train, validation=validation)
    assert not list(tmp_path.iterdir())
    ALICE(cache=True).fit(train, validation=validation)
    assert list((tmp_path / "cache" / "fits").iterdir())


def test_a_network_reads_a_frame_as_it_reads_the_array(frame):
    import torch

    network, numbers = torch.nn.Sequential(torch.nn.Linear(3, 3)), frame[NUMBERS].fillna(0)
    np.testing.assert_allclose(extract(network, numbers).logits, extract(network, numbers.to_numpy()).logits, atol=1e-5)
    with pytest.raises(InputError, match="A network reads numbers"):
        extract(network, frame)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda frame: analyze((frame, frame["kind"]), model="fit:logistic"), "'kind' holds the labels themselves"),
        (lambda frame: analyze(frame[NUMBERS], frame["kind"], model="fit:logistic"), r"as a pair: \(X, y\)"),
        (lambda frame: analyze(frame, target=frame["kind"], model="fit:logistic"), "by its name, not its values"),
    ],
)
def test_labels_in_the_wrong_place_are_refused(frame, call, words):
    with pytest.raises(InputError, match=words):
        call(frame)
