"""Small runs and result files as a release stores them, each beside the answers that the release gives for it.

    python -m tests.store.make_golden tests/store/golden/format-N.tar.xz [CASE...]

Run it once, when a format is added. An archive is never written again. Only public calls are used, so that any
release can run this file. A region's note is the exception, as only the dashboard writes one.
"""

import contextlib
import dataclasses
import io
import json
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from alice_viz import load_run
from alice_viz.cli.main import main

CLASSES = np.array(["wren", "ant", "mole"])
WORDS = np.array([["sings", "flies", "nests"], ["digs", "marches", "bites"], ["digs", "hides", "sleeps"]])
RISK = 0.15
SETTINGS = [{}, {"method": "paper"}, {"error": "cross-entropy", "delta": 0.7}]
REGRESSION_SETTINGS = [{}, {"method": "paper"}, {"error": "absolute"}, {"error": "relative", "delta": 0.06}]


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([str(word) for word in words]) == 0
    return out.getvalue()


def drawn(n_rows, seed, shift=0.0):
    """Class numbers, and three features that tell them apart most of the time."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(n_rows) % 3
    return rng, codes, (1.8 * np.eye(3)[codes] + rng.normal(size=(n_rows, 3)) + shift).round(2)


def arrays(path, n_rows, seed, shift=0.0, width=0):
    rng, codes, features = drawn(n_rows, seed, shift)
    layers = {"layer_early": features}
    if width:
        mixing = np.random.default_rng(0).normal(size=(3, width))
        layers["layer_wide"] = np.rint(features @ mixing + rng.normal(size=(n_rows, width))).clip(0).astype(np.float32)
    names = {"ids": [f"r{row}" for row in range(n_rows)], "meta_week": np.arange(n_rows) % 4}
    np.savez(path, logits=2 * features, labels=CLASSES[codes], classes=CLASSES, **layers, **names)


def table(path, n_rows, seed, shift=0.0):
    rng, codes, features = drawn(n_rows, seed, shift)
    frame = pd.DataFrame(features, columns=["mass", "length", "age"]).assign(
        id=[f"{row:04}" for row in range(n_rows)],
        town=rng.choice(["Oslo", "Bern", "Zürich", ""], n_rows),
        remark=[f"it {rng.choice(WORDS[rng.choice([code, 1])])} at {rng.integers(24)} today" for code in codes],
        kind=CLASSES[codes],
    )
    frame.loc[::11, "age"] = np.nan
    frame.to_csv(path, index=False)


def images(path, n_rows, seed, shift=0.0):
    rng, codes, features = drawn(n_rows, seed, shift)
    pixels = 32 * np.rint(features[:, None, None] + 2 + rng.normal(0, 0.3, (n_rows, 8, 8, 3))).clip(0, 7)
    np.savez(path, images=pixels.astype(np.uint8), labels=CLASSES[codes])


def outputs(path, n_rows, seed, shift=0.0):
    _, codes, features = drawn(n_rows, seed, shift)
    odds = np.exp(2 * features)
    frame = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=[f"prob_{name}" for name in CLASSES])
    frame.round(4).assign(label=CLASSES[codes]).to_csv(path, index=False)


def log(path, n_rows, seed, shift=0.0):
    """A language model's, with refusals, codes, day-first dates and an embedding."""
    rng, codes, features = drawn(n_rows, seed, shift)
    odds = np.exp(2 * features)
    columns = {
        "request_id": [f"{seed}-{row}" for row in range(n_rows)],
        "day": (pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(n_rows) % 28, "D")).strftime("%d/%m/%Y"),
        "postcode": np.array(["01067", "04109", "09111"])[features.argmax(axis=1)],
        "vector": [json.dumps(row) for row in features.tolist()],
        "label": CLASSES[codes],
        "prediction": np.where(rng.random(n_rows) < 0.05, "I cannot tell.", CLASSES[features.argmax(axis=1)]),
        "logprob": np.log(odds.max(axis=1) / odds.sum(axis=1)).round(4),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def witnessed(path, n_rows, seed, shift=0.0):
    """With features of the user's own as a second opinion."""
    arrays(path, n_rows, seed, shift)
    rng, codes, _ = drawn(n_rows, seed)
    with np.load(path) as file:
        own = dict(file)
    np.savez(path, **own, opinion_own=(2 * np.eye(3)[codes] + rng.normal(size=(n_rows, 3))).round(2))


def mislabelled(path, n_rows, seed, shift=0.0):
    table(path, n_rows, seed, shift)
    frame = pd.read_csv(path, dtype={"id": str})
    frame[["mass", "length"]] += 5 * pd.get_dummies(frame["kind"])[["wren", "ant"]].to_numpy()
    frame.loc[::17, "kind"] = "wren"
    frame.to_csv(path, index=False)


def prices(path, n_rows, seed, shift=0.0):
    """In whole dollars and capped, beside a model's predictions."""
    rng, _, features = drawn(n_rows, seed, shift)
    said = 40 + 6 * features[:, 0] - 3 * features[:, 1]
    price = np.minimum(said + 4 * (features[:, 2] > 1) + rng.normal(size=n_rows) * (1 + (features[:, 0] > 1)), 55)
    frame = pd.DataFrame(features, columns=["mass", "length", "age"]).assign(prediction=said.round(2))
    frame.assign(price=[f"${value:.0f}" for value in price]).to_csv(path, index=False)


def wide(path, n_rows, seed, shift=0.0):
    arrays(path, n_rows, seed, shift, width=260)


def many_classes(path, n_rows, seed, shift=0.0):
    """Enough rows and classes for the test rows' arrays to be packed."""
    rng, means = np.random.default_rng(seed), np.random.default_rng(9).normal(0, 1.5, (128, 6))
    labels = np.arange({120: 384, 480: 1040}.get(n_rows, n_rows)) % 128
    features = (means[labels] + 0.5 * rng.normal(size=(len(labels), 6)) + shift).round(1)
    logits = np.rint(-2 * np.square(features[:, None] - means).sum(axis=2)).clip(-20).astype(np.float32)
    np.savez(path, logits=logits, labels=labels, layer_last=features)


# Each case's way of writing rows, its files' ending, and its options.
RUNS = {
    "wide": (wide, "npz", []),
    "many classes": (many_classes, "npz", []),
    "forest": (table, "csv", ["--target", "kind", "--model", "fit:forest"]),
    "bayes": (table, "csv", ["--target", "kind", "--ignore", "remark", "town", "--model", "fit:bayes"]),
    "cnn": (images, "npz", ["--model", "fit:cnn", "--layers", "block1", "penultimate"]),
    "outputs": (outputs, "csv", []),
    "log": (log, "csv", []),
    "notes": (arrays, "npz", ["--covariance", "per-class", "--cdf", "own-class"]),
    "promises": (outputs, "csv", []),
    "trees": (
        table,
        "csv",
        ["--target", "kind", "--ignore", "remark", "--model", "fit:logistic", "--second-opinion", "auto"],
    ),
    "mirror": (images, "npz", ["--model", "fit:logistic", "--second-opinion", "mirror"]),
    "opinion": (witnessed, "npz", []),
    "regions": (arrays, "npz", []),
    "image regions": (images, "npz", ["--model", "fit:logistic"]),
    "labels": (mislabelled, "csv", ["--target", "kind", "--ignore", "remark", "--model", "fit:logistic"]),
    "regression log": (prices, "csv", ["--target", "price"]),
    "regression": (
        prices,
        "csv",
        ["--target", "price", "--ignore", "prediction", "--task", "regression", "--model", "fit:mlp"],
    ),
}


def store_run(name, folder):
    write, ending, options = RUNS[name]
    write(folder / f"train.{ending}", 120, 0)
    write(folder / f"held.{ending}", 480, 1)
    write(folder / f"new.{ending}", 40, 2, shift=0.8)
    given = ["--train", folder / f"train.{ending}", "--validation", folder / f"held.{ending}"]
    command("analyze", *(given[2:] if name == "log" else given), *options, "--out", folder / "run")
    if name == "promises":
        write(folder / "labelled.csv", 900, 3)
        pd.DataFrame(1 - np.eye(3), CLASSES, CLASSES).to_csv(folder / "costs.csv")
        promise = ["--risk", RISK, "--by", "predicted", "--max-missed", "ant=0.3", "--error", folder / "costs.csv"]
        command("threshold", folder / "run", *promise, "--validation", folder / "labelled.csv", "--save")
        command("monitor", folder / "run", folder / "new.csv", "--save")
    if name == "regression log":
        command("threshold", folder / "run", "--risk", RISK, "--error", "relative", "--delta", 0.1, "--save")
        command("monitor", folder / "run", folder / "new.csv", "--save")
    if name == "opinion":
        command("monitor", folder / "run", folder / "new.npz", "--save")
    if name == "notes":
        command("threshold", folder / "run", "--risk", RISK, "--error", "cross-entropy", "--delta", 0.5, "--save")
        notes = json.loads((folder / "run" / "notes.json").read_text())
        notes |= {"name": "Bêtes", "regions": {"overlap-0-1": {"name": "Small ones", "note": "Ask the zoo."}}}
        (folder / "run" / "notes.json").write_text(json.dumps(notes))
    if name.endswith("regions"):
        name_a_region(folder / "run")


def name_a_region(path):
    from alice_viz.tables.findings import findings_of
    from alice_viz.tables.region_notes import write_note

    record = load_run(path)._record
    region = findings_of(record, record.on_test(record.settings())).regions[0]
    write_note(record, region.identity, None, "Petites bêtes", "Ask the zoo.")


def answers(folder):
    """What the stored run gives for its test rows and for the new rows beside it, as JSON values."""
    run, [new] = load_run(folder / "run"), folder.glob("new.*")
    found = {"classes": run.classes, "layers": run.layers, "metrics": run.metrics().to_dict("list")}
    by_layer = [{"method": method, "layer": layer} for method in ("calibrated", "paper") for layer in run.layers]
    chosen = REGRESSION_SETTINGS if folder.name.startswith("regression") else SETTINGS
    if folder.name == "many classes":
        by_layer += [{"error": "top-k", "k": 3}, {"error": "top-k", "k": 3, "method": "paper"}]
    for settings in chosen + by_layer:
        found[f"test rows {settings}"] = run.score(**settings).head(40).to_dict("list")
        found[f"new rows {settings}"] = run.score(new, **settings).to_dict("list")
    for settings in chosen:
        found[f"certificate {settings}"] = dataclasses.asdict(run.threshold(RISK, **settings))
        found[f"monitor {settings}"] = dataclasses.asdict(run.monitor(new, **settings))
    found["map"] = [np.asarray(run.figure("map").data[0][axis]).tolist() for axis in "xy"]
    if folder.name.endswith(("regions", "regression")):
        for rows, given in (("test", None), ("new", new)):
            found[f"{rows} rows' findings"] = run.score(given, findings=True).head(40).to_dict("list")
        regions = json.loads(command("regions", folder / "run", "--json"))["regions"]
        kept = ("id", "name", "note", "rows", "failures")
        found["noted regions"] = [{key: region[key] for key in kept} for region in regions if region["note"]]
    if folder.name == "labels":
        found["suspect labels"] = [run.suspect_labels(n=n).to_dict("list") for n in (None, 60)]
    found["threshold --json"] = json.loads(command("threshold", folder / "run", "--risk", RISK, "--json"))
    found["check --json"] = json.loads(command("check", folder / "run", "--risk", 0.5, "--min-coverage", 0, "--json"))
    with contextlib.chdir(folder):
        found["monitor --json"] = json.loads(command("monitor", "run", new.name, "--json"))
        found["timeline"] = Path("run/batches").exists() and json.loads(command("monitor", "run", "--json"))
    return json.loads(json.dumps(found))


def store_results(folder):
    table(folder / "rows.csv", 90, 1)
    models = ["--target", "kind", "--model", "fit:forest", "fit:logistic", "--splits", 3]
    answer = command("compare", folder / "rows.csv", *models, "--json", "--out", folder / "comparison.json")
    (folder / "answers.json").write_text(answer)
    command("reproduce", "overlap", "--trials", 1, "--out", folder / "overlap.csv")


def make(archive, names):
    with tempfile.TemporaryDirectory() as temporary, tarfile.open(archive, "x:xz") as packed:
        for name in names:
            folder = Path(temporary) / name
            folder.mkdir()
            if name == "results":
                store_results(folder)
            else:
                store_run(name, folder)
                (folder / "answers.json").write_text(json.dumps(answers(folder)))
            packed.add(folder, name)


if __name__ == "__main__":
    make(Path(sys.argv[1]), sys.argv[2:] or list(RUNS))
