"""A run with three planted kinds of failure, and the steps that tests of its regions share."""

from html.parser import HTMLParser

import numpy as np

from alice_viz import analyze
from alice_viz.tables.findings import findings_of
from alice_viz.tables.regions import region_list
from tests.synthetic import World, as_split

WORLD = World(classes=tuple("abcdefgh"), width=12, separation=6)
CAUSES = {"missed": "missed", "torn": "overlap", "strange": "unfamiliar"}


def planted(n_rows, seed, strangers=0):
    """The model never answers "a", the labels "b" and "c" are mixed up, and some rows are of no class."""
    arrays, rng = WORLD.arrays(n_rows, seed, shares=[0.05, 0.025, 0.025, *[0.18] * 5]), np.random.default_rng(seed)
    labels = arrays["labels"]
    kinds = np.select([labels == "a", np.isin(labels, ["b", "c"])], ["missed", "torn"], "plain").astype("U8")
    labels[kinds == "torn"] = np.where(rng.random((kinds == "torn").sum()) < 0.5, "b", "c")
    arrays["logits"][:, 0] = -50
    rows = np.flatnonzero(kinds == "plain")[:strangers]
    kinds[rows], labels[rows] = "strange", "z"
    arrays["layer_late"][rows] += 25 * (np.arange(16) % 2)
    return arrays | {
        "meta_kind": kinds,
        "meta_noise": rng.random(n_rows),
        "ids": np.array([f"secret{seed}-{row}" for row in range(n_rows)]),
    }


def usual_test_rows():
    return planted(3000, 3, strangers=120)


def some_rows(arrays, rows):
    return {key: values if key == "classes" or values is None else values[rows] for key, values in arrays.items()}


def planted_run(test, **options):
    return analyze(as_split(planted(2000, 1)), as_split(planted(2000, 2)), as_split(test), **options)


def listed(record, rows=None, *, raw=True, **settings):
    """The regions as every front gets them. ``rows`` is a filter."""
    assessment = record.on_test(record.settings(**settings))
    assessment = assessment if rows is None else assessment.take(rows)
    return region_list(record, assessment, findings_of(record, assessment), raw=raw)


def of_kind(found, kind):
    """The one region that has most of this planted kind, and little else."""
    own = found.assessment.split.meta["kind"] == kind
    [region] = [one for one in found.regions if own[one.region.rows].sum() > own.sum() / 2]
    assert own[region.region.rows].mean() > 0.85
    return region


def visible_text(html):
    """What a reader sees of some HTML, with one space between its pieces."""
    pieces = []

    class Reader(HTMLParser):
        def handle_data(self, data):
            if self.cdata_elem is None:
                pieces.extend(data.split())

    Reader().feed(str(html))
    return " ".join(pieces)
