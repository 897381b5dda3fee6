"""Awkward cells reach a user's model, and `score`'s output, as they were written."""

import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from alice_viz import analyze, load_run

WORDS = [
    "None",
    "NA",
    "N/A",
    "null",
    "nan",
    " Private",
    "Private ",
    "A",
    "a",
    "Zürich",
    "a,b",
    'say "hi"',
    "two\nlines",
    "1e5",
    "TRUE",
    "?",
]
WRITERS = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}


class Spy(DummyClassifier):
    """Notes the frame that it is given."""

    def predict_proba(self, X):
        self._seen = X
        return super().predict_proba(X)


def awkward(seed, n_rows=60):
    rng = np.random.default_rng(seed)
    gaps = rng.permutation(n_rows) < 9
    long = rng.integers(10**17, 9 * 10**17, n_rows)
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in rng.permutation(n_rows)],
            "postcode": [f"{number:05}" for number in rng.integers(1, 20000, n_rows)],
            "account": long.astype(str),
            "parent": np.where(gaps, None, (long + 1).astype(str)),
            "children": pd.array(np.where(gaps[::-1], None, rng.integers(0, 5, n_rows)), dtype="Int64"),
            "word": ["None", "plain", *rng.choice(WORDS, n_rows - 2)],
            "share": rng.normal(size=n_rows).round(rng.integers(2, 7)) + 0.0,
            "label": rng.permutation(np.resize(["A", "a"], n_rows)),
        }
    )


def as_text(column):
    whole = column.dtype.kind == "f" and column.name == "children"
    return ["" if pd.isna(value) else str(int(value) if whole else value) for value in column.astype(object)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ending", WRITERS)
def test_each_cell_is_unchanged_at_the_model_and_in_the_scores(cli, tmp_path, ending, seed):
    frame, path = awkward(seed), tmp_path / f"table.{ending}"
    getattr(frame, WRITERS[ending])(path, index=False)
    inputs = list(frame.columns[1:-1])
    spy = Spy().fit(frame[inputs], frame["label"])
    spy.feature_names_in_ = np.array(inputs)
    analyze(validation=path, model=spy, out=tmp_path / "own")
    for name in inputs:
        assert as_text(spy._seen[name]) == as_text(frame[name]), name

    assert cli("analyze", "--train", path, "--model", "fit:logistic", "--out", tmp_path / "fit")[0] == 0
    assert cli("score", tmp_path / "fit", path, "--out", tmp_path / "scores.parquet")[0] == 0
    exports = [pd.read_parquet(tmp_path / "scores.parquet")]
    for words in ([tmp_path / "own"], [tmp_path / "fit", path]):
        exports.append(pd.read_csv(io.StringIO(cli("score", *words)[1]), dtype=str, keep_default_na=False))
    assert set(exports[-1]["prediction"]) == {"A", "a"}
    for scores, name in product(exports, frame.columns[:-1]):
        found, written = as_text(scores[name]), as_text(frame[name])
        if name == "share":  # Excel has no 1.0 but 1
            found, written = list(map(float, found)), list(map(float, written))
        assert found == written, name


def test_numbers_are_exported_as_they_were_written(user):
    cells = {
        "price": ["1.50", "2.00", "+3.25", "1e-3"],
        "share": ["12%", "7.5%", "?", "NA"],
        "sold": ["TRUE", "false"] * 2,
    }
    frame = pd.DataFrame({name: values * 15 for name, values in cells.items()}).assign(
        label=["a", "b"] * 30, x=range(60)
    )
    path = user.table(frame, "all.csv")
    user.analyze("--train", path, "--model", "fit:logistic")
    scores = pd.read_csv(io.StringIO(user.cli("score", user.folder / "run", path)[1]), dtype=str, keep_default_na=False)
    assert scores[list(cells)].to_dict("list") == frame[list(cells)].to_dict("list")
    assert load_run(user.folder / "run").score(path)["price"].tolist()[:4] == [1.5, 2, 3.25, 0.001]
