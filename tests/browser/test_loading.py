"""The Load page, users' markup, and the installed package, in Chromium."""

import io
import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from alice_viz import analyze, extract, load_run
from alice_viz.text import percent
from benchmarks.driving import serving, settle
from tests.browser.reading import MARKUP, go_to
from tests.examples import animals
from tests.pipeline.test_logs import bookkeeping, everyday
from tests.synthetic import World, as_split

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parents[2]


@pytest.fixture
def library(tmp_path):
    return tmp_path / "library"


@pytest.fixture
def loading(visit, library):
    """The Load page of a server of its own, which keeps its runs in ``library``."""
    with serving(env=os.environ | {"ALICE_VIZ_RUNS": str(library)}) as address:
        visit("load", address)
        yield


def upload(page, key, path):
    page.locator(f".st-key-upload_{key} input[type=file]").set_input_files(path)


def analyse_and_open(page):
    settle(page)
    page.get_by_role("button", name="Analyse").click()
    page.get_by_role("button", name="Open its map").click(timeout=180_000)
    expect(page.locator(".av-map .js-plotly-plot")).to_be_visible()
    settle(page)


def insects(path, n_rows):
    arrays = World().arrays(n_rows, seed=1)
    table = pd.DataFrame(arrays["layer_early"]).add_prefix("size ").assign(Species=arrays["labels"])
    table.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    return path


def test_an_uploaded_table_reaches_its_map_and_the_run_is_renamed_and_deleted(page, loading, library, tmp_path):
    upload(page, "train", insects(tmp_path / "insects.csv", 600))
    expect(page.get_by_test_id("stCode")).to_contain_text(
        "--train insects.csv --target Species --model fit:forest --out insects"
    )
    analyse_and_open(page)
    run = load_run(library / "insects")
    pd.testing.assert_frame_equal(
        run.score(), analyze(tmp_path / "insects.csv", target="Species", model="fit:forest", cache=False).score()
    )
    expect(
        page.get_by_role("img", name=f"Map of {len(run.score())} inputs, {run.score()['trusted'].sum()} of")
    ).to_be_attached()
    expect(page.locator(".av-tile").first).to_contain_text("size 0")
    go_to(page, "Load")
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("New name").fill("Field trial")
    page.keyboard.press("Enter")
    expect(page.locator(".st-key-run_insects")).to_contain_text("Field trial")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator(".st-key-run_insects")).to_have_count(0)
    assert not list(library.iterdir())


def test_a_log_goes_to_its_map_with_no_choice_corrected_and_the_files_accuracy(page, loading, library, tmp_path):
    log = bookkeeping(everyday(1000), 0)[["request_id", "date", "Year", "y_true", "y_pred", "score"]]
    log.to_csv(tmp_path / "log.csv", index=False)
    right = log["y_true"] == log["y_pred"]
    upload(page, "train", tmp_path / "log.csv")
    expect(
        page.get_by_text(f"1,000 rows of a model's outputs; label y_true; {percent(right.mean())} right.")
    ).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="Year")).to_contain_text("time")
    expect(page.get_by_test_id("stCode")).to_contain_text("analyze --validation log.csv --target y_true --out log")
    analyse_and_open(page)
    expect(page.get_by_role("img", name="Map of 1,000 inputs")).to_be_attached()
    page.goto(f"{page.url.partition('/map')[0]}/?run=log&epsilon=0")
    expect(
        page.get_by_text(f"100% of inputs are trusted, and the model fails on {percent(1 - right.mean())} of those.")
    ).to_be_visible()
    assert load_run(library / "log").score()["prediction"].tolist() == log["y_pred"].astype(str).tolist()


def test_a_second_opinion_is_offered_with_its_cost_and_shown_in_ablations(page, loading, tmp_path):
    upload(page, "train", insects(tmp_path / "insects.csv", 1500))
    expect(page.get_by_text("Boosted trees: they add a few seconds.")).to_be_visible()
    page.locator("button", has_text="Boosted trees").click()
    expect(page.get_by_test_id("stCode")).to_contain_text("--second-opinion auto")
    analyse_and_open(page)
    page.locator(".av-tile").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("the second opinion")
    page.keyboard.press("Escape")
    go_to(page, "Ablations")
    expect(page.get_by_text("The second opinion (boosted trees)")).to_be_visible()


def test_the_pages_own_controls_are_the_remedies(page, loading, tmp_path):
    log = everyday()
    log.rename(columns={"y_pred": "label"}).to_csv(tmp_path / "unclear.csv", index=False)
    upload(page, "train", tmp_path / "unclear.csv")
    expect(page.get_by_test_id("stAlert")).to_contain_text(
        "Name it with “Label”, and the other with “The model's decision”"
    )
    for control, column in (("Label", "y_true"), ("The model's decision", "label")):
        page.get_by_role("combobox", name=control, exact=True).click()
        page.get_by_role("option", name=column, exact=True).click()
        settle(page)
    expect(page.get_by_test_id("stCode")).to_contain_text("--target y_true --prediction label")
    expect(page.get_by_text(f"{percent((log['y_true'] == log['y_pred']).mean())} right.")).to_be_visible()

    animals(60, 0).to_csv(tmp_path / "bare.csv", index=False, header=False)
    upload(page, "train", tmp_path / "bare.csv")
    expect(page.get_by_test_id("stAlert")).to_contain_text("or use “The first line is a row”")
    page.get_by_text("The first line is a row", exact=True).click()
    expect(page.get_by_test_id("stCode")).to_contain_text("--no-header --target 4 --model fit:forest")


def test_a_zip_and_a_checkpoint_get_the_scores_of_the_module_and_of_its_array_file(page, loading, library, tmp_path):
    import torch
    import torchvision

    rng, classes = np.random.default_rng(0), ["red", "green"]
    labels = np.repeat(["green", "red"], 40)  # the order in which the zip's names are read
    images = (rng.integers(0, 150, (80, 32, 32, 3)) + 100 * np.eye(3)[(labels == "green") * 1][:, None, None]).astype(
        np.uint8
    )
    with zipfile.ZipFile(tmp_path / "colours.zip", "w") as archive:
        for row, (image, label) in enumerate(zip(images, labels, strict=True)):
            Image.fromarray(image).save(file := io.BytesIO(), "PNG")
            archive.writestr(f"colours/{label}/{row:02}.png", file.getvalue())
    torch.manual_seed(0)
    model = torchvision.models.squeezenet1_1(num_classes=2)
    torch.save(
        {"state_dict": {f"module.{k}": v for k, v in model.state_dict().items()}, "classes": classes},
        tmp_path / "net.pt",
    )

    upload(page, "train", tmp_path / "colours.zip")
    page.get_by_text("torchvision", exact=True).click()
    page.get_by_role("combobox", name="Architecture").fill("squeezenet1_1")
    page.keyboard.press("Enter")
    page.get_by_label("Image size", exact=True).fill("32")
    page.keyboard.press("Enter")
    settle(page)
    upload(page, "weights", tmp_path / "net.pt")
    expect(page.get_by_text("Preprocessing: resize to 32 × 32")).to_be_visible()
    analyse_and_open(page)
    expect(page.locator(".av-tile img").first).to_be_visible()

    inputs = (torch.tensor(images) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    inputs = inputs.permute(0, 3, 1, 2)
    split = extract(model, inputs, labels, classes=classes)
    layers = {f"layer_{name}": values for name, values in split.layers.items()}
    np.savez(tmp_path / "arrays.npz", logits=split.logits, labels=labels, classes=classes, **layers)
    uploaded = load_run(library / "colours").score()["competence"]
    for other in (analyze((inputs, labels), model=model, classes=classes), analyze(tmp_path / "arrays.npz")):
        np.testing.assert_allclose(other.score()["competence"], uploaded, atol=2e-3)


def test_a_job_survives_a_reload_and_leaves_nothing_when_cancelled(page, loading, library, tmp_path):
    upload(page, "train", insects(tmp_path / "many.csv", 150_000))
    expect(page.get_by_test_id("stCode")).to_contain_text("many.csv")
    settle(page)
    page.get_by_role("button", name="Analyse").click()
    expect(page.get_by_text("Analysing many")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Analysing many")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("was cancelled. Nothing was stored.")).to_be_visible()
    assert not list(library.glob("*"))


def test_an_example_takes_one_click_and_a_bad_file_one_message(page, loading, tmp_path):
    (tmp_path / "ragged.csv").write_text("a,b,label\n1,2,x\n1,2,3,4,y\n1,2,x\n1,2,x\n")
    upload(page, "train", tmp_path / "ragged.csv")
    expect(page.get_by_test_id("stAlert")).to_contain_text("ragged.csv: Line 3 has 5 cells")
    page.get_by_role("button", name="Try Iris").click()
    page.get_by_role("button", name="Open its map").click()
    expect(page.locator(".av-tile").first).to_contain_text("sepal length")


def test_markup_in_users_text_stays_text_on_every_page_and_in_the_report(page, visit, cli, tmp_path):
    world = World(classes=(MARKUP, "[a](http://outside.example)", "www.outside.example", "=1+1"), separation=2)

    def part(n_rows, seed):
        arrays = world.arrays(n_rows, seed, shares=[0.04, 0.32, 0.32, 0.32] if seed == 1 else None)
        arrays["logits"][:, 0] -= 6
        arrays[f"layer_{MARKUP}"] = arrays.pop("layer_late")
        return as_split(
            arrays | {f"meta_{MARKUP}": arrays["labels"], "ids": [f"{MARKUP}{row}" for row in range(n_rows)]}
        )

    analyze(part(600, 1), part(600, 2), part(800, 3)).save(tmp_path / "run")
    load_run(tmp_path / "run")._record.notes.update(name=MARKUP, regions={"missed-0": {"note": MARKUP}})
    assert cli("report", tmp_path / "run", "--out", tmp_path / "report.html")[0] == 0

    def check():
        assert page.locator('a[*|href*="outside"], img[src*="outside"], .katex').count() == 0

    with serving(tmp_path / "run") as address:
        visit("map?colour=True+class&input=0", address)
        expect(page.locator(".legendtext").first).to_contain_text("<img src=")
        check()
        visit("", address)
        for name in ("Threshold", "Monitor", "Reliability", "Ablations", "Layers", "Imbalance", "Load", "Regions"):
            go_to(page, name)
            check()
        page.get_by_role("button", name="All rows").click()
        expect(page.get_by_test_id("stPopoverBody")).to_contain_text("**b**")
        check()
        expect(page.locator('.av-facts dt:text-is("Note") + dd')).to_have_text(MARKUP)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".av-facts dd", has_text=MARKUP).first).to_be_visible()
    check()


def test_streamlit_run_app_py_serves_a_deep_link(page, visit):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless", "true"]
    with serving(command=command, port_option="--server.port", cwd=ROOT) as address:
        visit("layers", address)
        expect(page.locator(".js-plotly-plot")).to_have_count(3)
