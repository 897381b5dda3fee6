"""A method that is defined here, and one line in the registry, reach every front."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.special import softmax

from alice_viz import InputError, analyze, load_run
from alice_viz.competence.factors import Factors
from alice_viz.competence.method import Method
from alice_viz.competence.methods import METHODS
from tests.pages import PAGE_NAMES, show_page


@dataclass
class Centroids:
    means: list

    def factors(self, block, positions):
        distances = [np.linalg.norm(block.layers[at][:, None] - self.means[at], axis=2) for at in positions]
        return [Factors(np.ones(len(each)), softmax(-(each**2) / 2, axis=1)) for each in distances]

    def arrays(self):
        return {"means": self.means}


def fit(training):
    train = training.train
    columns = range(len(train.classes))
    return Centroids(
        [np.array([layer[train.labels == c].mean(axis=0) for c in columns]) for layer in train.features.values()]
    )


TOY = Method("centroids", "Nearest centroid", 1, fit, readers={1: lambda stored: Centroids(stored["means"])})


@pytest.fixture(scope="module")
def stored(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    parts = world.split(300, seed=1), world.split(1200, seed=2), world.split(200, seed=3)
    analyze(*parts, out=folder / "earlier")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(METHODS, TOY.name, TOY)
        analyze(*parts, out=folder / "run")
        yield folder / "run"


def test_it_is_fitted_stored_and_scores_new_rows(stored, world):
    train, new = world.split(300, seed=1), world.split(20, seed=4)
    means = np.array([train.layers["early"][train.labels == column].mean(axis=0) for column in range(4)])
    expected = softmax(-((new.layers["early"][:, None] - means) ** 2).sum(axis=2) / 2, axis=1)
    found = load_run(stored).score(new, method="centroids", layer="early")["competence"]
    np.testing.assert_allclose(found, expected[np.arange(20), new.predictions])


def test_the_command_certifies_it(stored, cli):
    code, out, _ = cli("threshold", stored, "--method", "centroids", "--layer", "early", "--risk", 0.05, "--json")
    certificate = json.loads(out)
    assert (code, certificate["settings"]["method"]) == (0, "centroids")
    assert certificate["coverage"] > 0.5 > 0.05 > certificate["observed_risk"]


@pytest.mark.parametrize("page", [name for name in PAGE_NAMES if name not in ("Load", "Paper", "Compare")])
def test_each_page_takes_it(stored, page):
    app, views = show_page(stored, page, method="centroids")
    assert app.session_state["widget_method"] == "centroids"
    assert page != "Ablations" or "nearest centroid" in str(views["ranking"]["figure"]["layout"]["yaxis"]["ticktext"])


def test_a_run_from_before_it_opens_without_it(stored):
    earlier = stored.with_name("earlier")
    assert load_run(earlier).score().equals(load_run(stored).score())
    assert "centroid" not in str(show_page(earlier, "Ablations")[1])
    with pytest.raises(InputError, match=r"Choose one of: calibrated, paper\."):
        load_run(earlier).score(method="centroids")


def test_opening_picks_its_code_by_the_stored_recipe(stored, monkeypatch):
    monkeypatch.setitem(METHODS, TOY.name, replace(TOY, recipe=2, readers={**TOY.readers, 2: None}))
    assert len(load_run(stored).score(method="centroids")) == 200
    monkeypatch.setitem(METHODS, TOY.name, replace(TOY, readers={}))
    with pytest.raises(InputError, match=r"recipe 1 of the method 'centroids'.*Upgrade"):
        load_run(stored)
