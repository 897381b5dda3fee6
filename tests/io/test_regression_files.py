"""A regression's labels and predictions as people save them, and how its task is told."""

import numpy as np
import pandas as pd
import pytest

from alice_viz import InputError, analyze
from alice_viz.data.label_scale import fit_label_scale
from alice_viz.io.amounts import label_amounts
from alice_viz.io.reading import read_data, roles_like, shown_task
from alice_viz.io.recognition import is_continuous
from alice_viz.io.roles import ColumnRoles

RNG = np.random.default_rng(0)
TRUE = RNG.normal(50, 10, 400).round(2)
SAID = TRUE + RNG.normal(size=400)
COIN, STARS = np.arange(400) % 2, np.arange(400) % 5 + 1


def read(source, **roles):
    return read_data(source, ColumnRoles(**roles), training=True)


def written(folder, labels, predictions=None, separator=";"):
    rows = zip(labels, predictions or ["7"] * len(labels), strict=True)
    lines = [separator.join(cells) for cells in [("label", "prediction"), *rows]]
    (folder / "log.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder / "log.csv"


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["$452,600", "$80,000", "-$1,500", "($20)"], [452600, 80000, -1500, -20], "$"),
        (["12.5 kg", "3kg", "0", "1e3 kg"], [12.5, 3, 0, 1000], "kg"),
        (["12%", "0.5 %", "100%"], [12, 0.5, 100], "%"),
        (["3,75", "1.200,5", "8"], [3.75, 1200.5, 8], ""),
        (["1.200,50 €", "80 €"], [1200.5, 80], "€"),
        (["USD 12.5", "USD 8"], [12.5, 8], "USD"),
        (["-3.5 °C", "20 °C"], [-3.5, 20], "°C"),
        (["1.5", "", "NA", "n/a", "-", "?", "2"], [1.5, *[np.nan] * 5, 2], ""),
    ],
)
def test_amounts_are_read_with_their_unit(tmp_path, cells, values, unit):
    found = label_amounts(read(written(tmp_path, cells), task="regression"))
    np.testing.assert_array_equal(found[0], values)
    assert found[1] == unit


@pytest.mark.parametrize(
    ("labels", "predictions", "cause"),
    [
        (["1.5", "2", "soon"], None, "'soon' on line 4, where a regression has a number"),
        (["1.5 kg", "2 lb"], None, "'2 lb' on line 3, and is in kg elsewhere"),
        (["450k", "900"], None, "'900' on line 3, and is in k elsewhere"),
        (["1,500", "2,250"], None, "decimals or thousands"),
        (["1.5", "2", "3"], ["1", "", "3"], "'prediction' lacks a number on line 3"),
        (["1.5 kg", "2 kg"], ["3 lb", "4 lb"], "'label' is in kg, and 'prediction' in lb"),
    ],
)
def test_amounts_that_could_be_misread_are_refused(tmp_path, labels, predictions, cause):
    with pytest.raises(InputError, match=cause):
        read(written(tmp_path, labels, predictions), task="regression")


def test_a_later_file_is_held_to_the_first_ones_task_and_unit(tmp_path):
    roles = roles_like(read(pd.DataFrame({"label": [f"${value}" for value in TRUE], "y_pred": SAID})), ColumnRoles())
    later = read_data(pd.DataFrame({"label": [1, 0], "y_pred": [1, 1]}), roles)
    assert (shown_task(later), later.labels.tolist()) == ("regression", [1.0, 0.0])
    with pytest.raises(InputError, match=r"'y_pred' is in €, and the run's own rows are in \$"):
        read_data(pd.DataFrame({"y_pred": ["€3"]}), roles)


@pytest.mark.parametrize(
    ("columns", "task"),
    [
        ({"label": TRUE, "prediction": SAID}, "regression"),
        ({"label": (TRUE * 1000).round(), "yhat": SAID * 1000}, "regression"),
        ({"label": TRUE / 100, "predicted_label": SAID / 100}, "regression"),
        ({"label": STARS, "y_pred": STARS + SAID - TRUE}, "regression"),
        ({"label": TRUE, "pred": SAID.round()}, "regression"),
        ({"label": TRUE.round(), "prediction": SAID.round()}, None),
        ({"label": STARS / 2, "prediction": STARS[::-1] / 2}, None),
        ({"label": COIN, "prediction": SAID / 100}, None),
        ({"label": COIN - (STARS == 1), "prediction": SAID / 100}, None),
        ({"label": TRUE, "prediction": SAID, "prob_a": COIN, "prob_b": 1 - COIN}, None),
    ],
)
def test_a_log_is_a_regressors_only_where_it_can_be_nothing_else(tmp_path, columns, task):
    frame = pd.DataFrame(columns)
    frame.to_csv(tmp_path / "log.csv", index=False)
    frame.to_parquet(tmp_path / "log.parquet")
    assert {shown_task(read(source)) for source in (frame, tmp_path / "log.csv", tmp_path / "log.parquet")} == {task}


def test_a_prediction_may_be_named_after_its_label_and_two_are_refused():
    frame = pd.DataFrame({"price": TRUE, "predicted_price": SAID})
    np.testing.assert_array_equal(read(frame, target="price").predictions, SAID)
    with pytest.raises(InputError, match="Both 'pred' and 'predicted_price'"):
        read(frame.assign(pred=SAID + 1), target="price")
    chosen = read(frame.assign(mine=SAID + 1), target="price", prediction="mine")
    assert (chosen.inputs, chosen.predictions[0]) == ((), SAID[0] + 1)


def test_a_continuous_label_is_told_from_many_classes():
    rng, tail = np.random.default_rng(0), np.repeat(np.arange(40), 400 // np.arange(1, 41) ** 2 + 1)
    amounts = [TRUE, rng.integers(0, 700, 3000), rng.poisson(10, 4000), np.array([f"${v:,}" for v in TRUE * 100])]
    classes = [np.arange(5000) % 1000, np.arange(900) % 9 / 2, np.arange(900) % 60 * 101, tail]
    classes += [np.char.zfill(np.arange(300).astype(str), 4), np.array([f"{n}{c}" for n in range(60) for c in "abc"])]
    assert [is_continuous(labels) for labels in amounts] == [True] * len(amounts)
    assert [is_continuous(labels) for labels in classes] == [False] * len(classes)


def test_an_array_file_of_predictions_alone(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, predictions=SAID[:, None], labels=[f"{value} kg" for value in TRUE], layer_last=np.c_[SAID, TRUE])
    split = read(path)
    assert (split.scale.unit, list(split.layers), split.true_values.tolist()) == ("kg", ["last"], TRUE.tolist())
    with pytest.raises(InputError, match="output is missing"):
        read(path, task="classification")
    np.savez(path, predictions=SAID.round(), labels=TRUE.round())
    with pytest.raises(InputError, match="--task regression"):
        read(path)
    assert read(path, task="regression").task == "regression"


@pytest.mark.parametrize(
    ("arrays", "task", "cause"),
    [
        ({"predictions": np.c_[SAID, SAID], "labels": np.c_[TRUE, TRUE]}, None, "several outputs"),
        ({"logits": np.c_[SAID, SAID], "labels": np.c_[COIN, COIN]}, None, "Multi-label"),
        ({"logits": SAID, "labels": TRUE}, "regression", "a classifier's 'logits'"),
    ],
)
def test_an_array_file_of_another_task_is_refused(tmp_path, arrays, task, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.npz", task=task)


@pytest.mark.parametrize("ending", ["npz", "parquet"])
def test_shards_follow_the_first_ones_task_and_get_the_ranges_of_all(tmp_path, ending):
    true, said = np.sort(TRUE), np.r_[np.sort(SAID)[:398], 90, 91]
    for number, rows in enumerate((slice(100), slice(100, 398), slice(398, None))):
        arrays = {"predictions": said[rows], "labels": true[rows]}
        if ending == "npz":
            np.savez(tmp_path / f"part-{number}.npz", **arrays)
        else:
            pd.DataFrame(arrays).to_parquet(tmp_path / f"part-{number}.parquet")
    whole = read(tmp_path)
    np.testing.assert_array_equal(whole.predicted_values if ending == "npz" else whole.predictions, said)
    assert ending != "npz" or whole.scale == fit_label_scale(true)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([[1.5, 2.5], [3.0, 1.0]], "several outputs"),
        ([["cat"], ["cat", "dog"]], "Multi-label"),
        (["[1, 0, 1]", "[0, 0, 1]"], "Multi-label"),
        (["[[0, 0, 5, 5]]", "[[1, 1, 4, 4], [2, 2, 3, 3]]"], "Detection"),
        ([{"bbox": [0, 0, 5, 5], "category": 1}] * 2, "Detection"),
    ],
)
def test_several_labels_in_a_cell_are_refused_by_name(cells, cause):
    with pytest.raises(InputError, match=cause):
        read(pd.DataFrame({"x": [1, 2], "label": cells}))


def test_several_columns_of_labels_are_refused_by_name():
    frame = pd.DataFrame({"x": SAID, "width": TRUE, "height": TRUE})
    with pytest.raises(InputError, match="several outputs"):
        read(frame, target="width,height")
    with pytest.raises(InputError, match="several outputs"):
        read((frame[["x"]], frame[["width", "height"]]))


def test_a_few_dozen_counts_stay_classes_with_a_warning_that_names_the_task(caplog):
    frame = pd.DataFrame({"x": RNG.normal(size=2000), "label": np.random.default_rng(0).poisson(10, 2000)})
    assert analyze(frame, model="fit:logistic").task == "classification"
    assert "Give --task regression if they are amounts" in caplog.text


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["57.512", "61.003"], ";"), (["57.512 €", "61.003 €"], ","), (["958", "1.212"], ","), (["57.500", "1.210"], ",")],
)
def test_a_point_that_may_mark_thousands_is_refused(tmp_path, cells, separator):
    with pytest.raises(InputError, match=r"on line [23], where the point could mark decimals or thousands"):
        read(written(tmp_path, cells * 20, separator=separator), task="regression")


@pytest.mark.parametrize(("cells", "first"), [(["57.512", "61.003"], 57.512), (["57.500", "0.125"], 57.5)])
def test_three_decimals_are_decimals_where_nothing_speaks_against_it(tmp_path, cells, first):
    assert read(written(tmp_path, cells * 20, separator=","), task="regression").labels[0] == first


def test_a_forecasts_log_keeps_the_amounts_that_are_named_like_times():
    columns = {"sales_last_week": TRUE.round(), "prep_time": STARS, "week": STARS, "start_time": 1.7e9 + 60 * TRUE}
    rows = read(pd.DataFrame({"actual": TRUE, "forecast": SAID, **columns}))
    assert (rows.inputs, rows.predictions[0]) == (("sales_last_week", "prep_time"), SAID[0])
