"""A kind of model that is defined here, and one line in the registry, reach every front."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

from alice_viz import InputError, analyze, load_run
from alice_viz.models.adapters import ADAPTERS
from alice_viz.models.base import Adapter, Layer, Model, Outputs
from tests.examples import CLASSES, NUMBERS, animals
from tests.pages import show_page


@dataclass(eq=False)
class Largest(Model):
    """Says the class whose column has the largest number."""

    steepness: float

    def digest(self):
        return str(self.steepness)

    def layers(self):
        return [Layer("numbers", "input", 3, True)]

    def run(self, rows, layers):
        numbers = np.column_stack([rows.columns[name] for name in NUMBERS])
        return Outputs(logits=self.steepness * numbers, layers={"numbers": numbers}, inputs=NUMBERS)


TOY = Adapter(
    "largest",
    "largest:STEEPNESS",
    accepts=lambda given: isinstance(given, str) and given.startswith("largest:"),
    load=lambda spec, options: Largest(spec, float(spec.partition(":")[2]), classes=CLASSES),
)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setitem(ADAPTERS, TOY.name, TOY)
    analyze(animals(200, 0), animals(1000, 1), target="kind", model="largest:2", out=tmp_path / "run")
    return tmp_path / "run"


def test_its_run_is_stored_and_takes_that_model_again(stored):
    new = animals(30, 2)
    found = load_run(stored).score(new, model="largest:2")["prediction"]
    assert found.tolist() == np.array(CLASSES)[new[NUMBERS].to_numpy().argmax(axis=1)].tolist()
    with pytest.raises(InputError, match="not the model"):
        load_run(stored).score(new, model="largest:3")


def test_the_commands_offer_and_certify_it(stored, cli):
    assert "largest:STEEPNESS" in cli("analyze", "--help")[1]
    assert "numbers" in cli("layers", "--model", "largest:1")[1]
    assert json.loads(cli("threshold", stored, "--risk", 0.05, "--json")[1])["coverage"] > 0.8


def test_a_page_shows_its_layer(stored):
    assert "numbers" in str(show_page(stored, "Layers")[1])
