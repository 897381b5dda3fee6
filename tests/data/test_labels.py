"""Labels meet a model's classes by name, whatever their type and order."""

import numpy as np
import pandas as pd
import pytest

from alice_viz import Split
from alice_viz.data.classes import classes_of
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import UNKNOWN, UNLABELLED, match
from alice_viz.io.reading import read_data
from alice_viz.io.roles import ColumnRoles
from alice_viz.models.base import Outputs
from alice_viz.models.matching import label_classes, name_outputs

CASES = {
    "strings": (["dog", "cat", "ant"], ["cat", "ant", "dog"], [1, 2, 0]),
    "case and spaces": (["Big Dog", "cat"], ["CAT", " big_dog"], [1, 0]),
    "digit strings": ([10, 2, 1], ["1", "10", "02"], [2, 0, 1]),
    "integers to digit strings": (["10", "2", "1"], [1, 2, 10], [2, 1, 0]),
    "floats": ([3, 1], [1.0, 3.0, np.nan], [1, 0, UNLABELLED]),
    "fractions": ([1.5, 0.5], [0.5, 1.5], [1, 0]),
    "booleans": ([True, False], [False, True], [1, 0]),
    "booleans to numbers": ([1, 0], [False, True], [1, 0]),
    "numbers to booleans": ([True, False], [0, 1], [1, 0]),
    "booleans to answers": (["yes", "no"], [False, True], [1, 0]),
    "column numbers": (["dog", "cat"], [1, 0, -1], [1, 0, UNKNOWN]),
    "minus one as a class": ([1, -1], [-1, 1], [1, 0]),
    "unknown and missing": (["dog", "cat"], ["cat", "emu", "N/A", ""], [1, UNKNOWN, UNLABELLED, UNLABELLED]),
    "a class called None": (["Some", "None"], ["None", "Some"], [1, 0]),
    "synonyms": (["tabby, tabby cat", "tench, Tinca tinca"], ["tench", "tabby_cat"], [1, 0]),
}


@pytest.mark.parametrize("case", CASES)
def test_in_arrays(case):
    classes, labels, codes = CASES[case]
    probabilities = np.full((len(labels), len(classes)), 1 / len(classes))
    assert Split.from_arrays(probabilities=probabilities, labels=labels, classes=classes).labels.tolist() == codes


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("case", CASES)
def test_in_tables(tmp_path, case, ending):
    classes, labels, codes = CASES[case]
    frame, path = pd.DataFrame({"x": range(len(labels)), "label": labels}), tmp_path / f"table.{ending}"
    {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[ending](path, index=False)
    assert match(read_data(path, ColumnRoles()).labels, tuple(map(str, classes)))[0].tolist() == codes


def rows_with(labels):
    return Dataset("rows", np.arange(len(labels)), np.array(labels, dtype=object))


def test_spellings_of_one_class_are_one_class():
    assert label_classes(rows_with(["10", "2.0", "2", "NA", "-", "1"])) == ("1", "2", "10")
    assert label_classes(rows_with(["cat", "Cat ", "cat", "ant"])) == ("ant", "cat")
    assert label_classes(rows_with(["+", "-"])) == ("+", "-")


def test_unnamed_outputs_are_matched_by_the_predictions_and_that_is_said():
    notes = []
    assert name_outputs(None, rows_with(["dog", "ant", "cat"]), Outputs(logits=np.eye(3), layers={}), notes) == (
        "dog",
        "ant",
        "cat",
    )
    assert "0 = dog, 1 = ant, 2 = cat" in notes[0]


@pytest.mark.parametrize(
    ("counts", "classes", "said"),
    [
        ({"A": 30, "a": 30, "B": 30, "b": 30}, ("A", "a", "B", "b"), "kept apart"),
        ({"Apple": 30, "apple": 30, "pear": 30}, ("Apple", "apple", "pear"), "kept apart"),
        ({"cat": 30, "Cat": 20, "dog": 30, "DOG": 20}, ("cat", "dog"), "'Cat' for 'cat'"),
        ({"yes": 30, "Yes": 25, "no": 30}, ("no", "yes"), "'Yes' for 'yes'"),
        ({"cat": 90, "dog": 90, "None": 1}, ("cat", "dog"), "no label: 'None' (1 row)"),
        ({"cat": 90, "dog": 90, "dgo": 1}, ("cat", "dgo", "dog"), "perhaps no class: 'dgo'"),
        ({"cat": 90, "dog": 90, "NA": 40}, ("cat", "dog"), "no label: 'NA' (40 rows)"),
        ({"Gas": 30, "None": 30, "Oil": 30}, ("Gas", "None", "Oil"), None),
        ({"EU": 30, "NA": 30, "AS": 30}, ("AS", "EU", "NA"), None),
        ({"01": 30, "02": 30, "10": 30}, ("01", "02", "10"), None),
    ],
)
def test_the_classes_that_labels_show(counts, classes, said):
    found = classes_of(np.repeat(list(counts), list(counts.values())))
    assert found.names == classes
    assert [said in doubt for doubt in found.doubts] == ([True] if said else [])


def test_named_classes_decide_the_spellings():
    labels = np.repeat(["cat", "Cat", "dog", "DOG", "NA"], 20)
    assert classes_of(labels, ["cat", "Cat", "dog", "NA"]).names == ("Cat", "cat", "dog", "NA")
