"""The public names and arguments, which no release may take back, and the docstrings that explain them."""

import dataclasses
import doctest
import inspect
from operator import attrgetter
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import alice_viz
from alice_viz.cli.main import build_parser

SETTINGS = "method=None layer=None error=None delta=None k=None epsilon=None"
NEW_ROWS = f"self data=None * model=None weights=None allow_pickle=False {SETTINGS}"
SIGNATURES = {
    "analyze": "train=None validation=None test=None * model=None layers=None classes=None unseen=False seed=0 "
    "group=None time=None covariance=tied cdf=all progress=True target=None id=None input=None ignore=None "
    "weights=None image_size=None mean=None std=None allow_pickle=False scheduler=None out=None overwrite=False "
    "cache=True prediction=None probabilities=None top_probability=None embedding=None decision_threshold=None "
    "types=None no_header=False second_opinion=None task=None",
    "extract": "model data labels=None * layers=None classes=None ids=None meta=None device=None batch_size=128 "
    "progress=True task=None",
    "load_run": "path",
    "compare": "models X=None y=None * splits=50 test_share=0.3 seed=0 risk=0.02 confidence=0.9 method=None layer=None "
    "error=None delta=None k=None task=None",
    "ALICE": "model=None * method=calibrated layer=None error=zero-one delta=None k=None epsilon=0.9 layers=None "
    "classes=None covariance=tied cdf=all random_state=0 cache=False task=None",
    "BayesianSoftmax": "* temperatures=False prior_scale=2.5 temperature_scale=0.5 standardize=True chains=4 "
    "warmup=500 draws=1000 random_state=0",
    "Split.from_arrays": "* probabilities=None logits=None layers=None labels=None labelled=None predictions=None "
    "classes=None ids=None meta=None images=None opinions=None task=None",
    "Run.score": f"{NEW_ROWS} findings=False level=None",
    "Run.metrics": NEW_ROWS,
    "Run.monitor": f"{NEW_ROWS} labels=None save=False scheduler=None",
    "Run.figure": f"self name=scores * {SETTINGS} projection=None colour=None by=None measure=None data=None",
    "Run.regions": f"self * {SETTINGS}",
    "Run.region_rows": f"self region * {SETTINGS}",
    "Run.explain": f"self row * model=None weights=None allow_pickle=False {SETTINGS}",
    "Run.health": f"self * {SETTINGS}",
    "Run.suspect_labels": "self split=all * kind=wrong label n=None",
    "Run.to_label": NEW_ROWS.replace("self", "self n=100"),
    "Run.report": f"self path * no_inputs=False overwrite=False {SETTINGS}",
    "Run.serve": "self * port=None height=800",
    "Run.threshold": f"self risk=None * confidence=0.9 save=False {SETTINGS} by=None max_missed=None validation=None "
    "labels=None model=None weights=None allow_pickle=False",
    "Run.check": "self data=None * risk=None confidence=None min_coverage=0.0 by=None max_missed=None labels=None "
    "model=None weights=None allow_pickle=False method=None layer=None error=None delta=None k=None",
    "Run.save": "self path * overwrite=False",
}


def public_objects():
    """Every public function, class and method by name."""
    found = {name: getattr(alice_viz, name) for name in alice_viz.__all__ if name != "InputError"}
    for name, kind in list(found.items()):
        members = inspect.getmembers(kind, inspect.isfunction) if inspect.isclass(kind) else []
        own = [(member, value) for member, value in members if value.__module__ == kind.__module__]
        found |= {f"{name}.{member}": value for member, value in own if not member.startswith("_")}
    return found


PUBLIC = public_objects()


def test_the_public_names():
    names = [
        "ALICE",
        "BatchSummary",
        "BayesianSoftmax",
        "Certificate",
        "Comparison",
        "Dashboard",
        "Explanation",
        "InputError",
        "Run",
        "RunComparison",
        "Split",
        "analyze",
        "compare",
        "extract",
        "load_run",
    ]
    assert alice_viz.__all__ == names
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}" not in manual] == []
    assert all(getattr(alice_viz, name).__doc__ for name in alice_viz.__all__)
    public = {name for name in dir(alice_viz.Run) if not name.startswith("_")}
    assert public == {"classes", "layers", "task", *(name[4:] for name in SIGNATURES if name.startswith("Run."))}


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_public_arguments(name):
    words = []
    for parameter in inspect.signature(attrgetter(name)(alice_viz)).parameters.values():
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        words.append(parameter.name + ("" if parameter.default is parameter.empty else f"={parameter.default}"))
    assert " ".join(words) == SIGNATURES[name]


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if not dataclasses.is_dataclass(value)])
def test_a_docstring_explains_every_parameter_and_the_result(name):
    text, signature = NumpyDocString(inspect.getdoc(PUBLIC[name])), inspect.signature(PUBLIC[name])
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "self"]
    explained = [name for entry in text["Parameters"] for name in entry.name.split(", ")]
    assert explained == [parameter.name for parameter in parameters]
    assert all(entry.type and entry.desc for entry in text["Parameters"])
    assert not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
    assert bool(text["Returns"]) == (signature.return_annotation not in (None, "None"))


@pytest.mark.parametrize("name", ["Certificate", "BatchSummary", "Explanation"])
def test_a_results_docstring_explains_every_field(name):
    entries = NumpyDocString(inspect.getdoc(PUBLIC[name]))["Attributes"]
    explained = [field for entry in entries for field in entry.name.split(", ")]
    assert explained == [field.name for field in dataclasses.fields(PUBLIC[name]) if field.name[0] != "_"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] if "Bayes" in name else []) for name in PUBLIC]
)
def test_a_docstrings_example_runs_as_it_is_written(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0 == failed


def test_every_option_of_analyze_is_a_keyword():
    options = vars(build_parser("analyze").parse_args(["analyze", "--train", "a", "--out", "b"])).keys() - {"handler"}
    assert options == inspect.signature(alice_viz.analyze).parameters.keys() - {"progress", "cache"}
