"""The manual's Python runs as it is printed."""

import re
from pathlib import Path

import pandas as pd
import pytest
from plotly.graph_objects import Figure
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import alice_viz
from tests.examples import animals

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def names(tmp_path, monkeypatch):
    """What the examples take as given."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Figure, "show", lambda figure: figure.write_json("shown.json"))
    X, y = load_iris(return_X_y=True)
    train, validation, test = ((X[part::3], y[part::3]) for part in range(3))
    model = LogisticRegression(max_iter=1000).fit(*train)
    animals(200, 0).rename(columns={"kind": "churned"}).to_csv("customers.csv", index=False)
    odds = model.predict_proba(X)[:, 1]
    pd.DataFrame({"y_true": y == 1, "y_pred": odds > 0.5, "score": odds}).to_csv("predictions.csv", index=False)
    given = {"train": train, "validation": validation, "test": test, "model": model, "my_pipeline": model}
    given |= {"X_train": train[0], "y_train": train[1], "X_validation": validation[0], "y_validation": validation[1]}
    return given | {
        "X": X,
        "y": y,
        "probabilities": model.predict_proba(X),
        "layers": {"input": X},
        "alice_viz": alice_viz,
    }


def test_the_readme(names):
    for block in blocks("README.md"):
        exec(block, names)
    names["dashboard"].stop()
    assert Path("report.html").exists()
    assert (len(names["scores"]), Path("shown.json").exists()) == (50, True)


@pytest.mark.slow
def test_the_page_on_python(names, monkeypatch):
    for name, value in {"chains": 2, "warmup": 50, "draws": 100}.items():
        monkeypatch.setitem(alice_viz.BayesianSoftmax.__init__.__kwdefaults__, name, value)
    for block in blocks("docs/python.md"):
        exec(block, names)
    assert (len(names["familiarity"]), len(names["comparison"].splits)) == (150, 3 * 10)
