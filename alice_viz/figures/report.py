"""The report: one HTML file that opens offline, prints well, and asks nothing of any server."""

from html import escape
from string import Template
from typing import Any

from alice_viz import __version__
from alice_viz.competence.settings import Settings
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.live import map_data
from alice_viz.figures.map import SCORE, colouring, framed
from alice_viz.figures.markup import document
from alice_viz.figures.regions import card_html, outline_regions, regions_sentence
from alice_viz.figures.scores import reliability_figure
from alice_viz.regions.cards import Card
from alice_viz.resources import ASSETS
from alice_viz.runs.certificate import CONDITIONS, certified_position, promise, standing
from alice_viz.runs.monitoring import monitor_test_rows, shift_cause
from alice_viz.runs.record import Record
from alice_viz.split import ALL_LAYERS
from alice_viz.tables.estimators import Evidence
from alice_viz.tables.health import all_checks, tally
from alice_viz.tables.regions import annotation, region_cards, survey
from alice_viz.tables.sampling import sample_note, sampled
from alice_viz.tables.scores import reliability_table, verdict
from alice_viz.tables.stops import epsilon_stops, headline_grid
from alice_viz.tables.stops import tally as summed
from alice_viz.text import counted

TOP_REGIONS = 5
MOST_POINTS = 50_000


def report_html(
    record: Record,
    view: Assessment,
    *,
    raw: bool = True,
    rows: str = "",
    costs: dict[str, float] | None = None,
) -> str:
    """``view`` is test rows, and ``rows`` says how they were filtered. Only ``raw`` lets inputs, ids and columns in."""
    settings, known = view.settings, Evidence.labelled(record, view)
    sample = view.take(sampled(len(view)))
    every = region_cards(survey(record, sample))
    cards = [card for card in every if card.confirmed or not view.labelled.any()][:TOP_REGIONS]
    checks = all_checks(known.sample())
    fields = {
        "title": escape(record.name),
        "about": escape(f"{counted(len(view), 'test row')}{rows}, {counted(len(record.classes), 'class')}"),
        "verdict": escape(verdict(view)),
        "operating_point": _operating_point(record, settings),
        "regions_sentence": escape(f"{regions_sentence(every, sample)} {sample_note(len(sample), len(view))}".strip()),
        "regions": "".join(_region(record, sample, place, card, raw=raw) for place, card in enumerate(cards, 1)),
        "map": "" if len(view) <= MOST_POINTS else f"An even sample of the {len(view):,} inputs is drawn.",
        "reliability": f"Measured on {counted(len(known.view), f'labelled {known.part} row')}.",
        "tally": tally(checks),
        "checks": "".join(
            f'<li><span class="status {check.status.split()[0]}">{check.status}</span><b>{check.name}.</b> '
            f"{escape(check.detail)}</li>"
            for check in checks
        ),
        "provenance": _provenance(record, settings, raw=raw),
    }
    body = Template((ASSETS / "report.html").read_text(encoding="utf-8")).substitute(fields)
    return document(f"{record.name}: where the model can be trusted", body, _views(record, view, known, cards, costs))


def _views(
    record: Record, view: Assessment, known: Evidence, cards: list[Card], costs: dict[str, float] | None
) -> dict[str, Any]:
    settings = view.settings
    stops = [settings.delta], epsilon_stops(record, settings)
    points = framed(record.results.maps["nca"][record.layer_position(settings)])[view.rows]
    step = -(-len(view) // MOST_POINTS)
    drawn = map_data(
        points[::step], view.take(view.rows.argsort()[::step]), lambda at: [colouring(at, SCORE)], stops, 500
    )
    outline_regions(
        drawn["figure"],
        [
            (card.key, f"{i}. {annotation(record, card)[0]}", points[sampled(len(view))[card.rows]])
            for i, card in enumerate(cards, 1)
        ],
    )
    certified, why = standing(record, settings)
    views: dict[str, dict[str, Any]] = {
        "sliders": {
            "view": "sliders",
            "deltas": stops[0],
            "epsilons": stops[1],
            "hints": {"delta": "", "epsilon": ""},
            "plain": True,
        }
        | {
            "certified": certified_position(record, settings),
            "uncertified": "This is not the certified threshold." if certified else why,
        },
        "verdict": {"view": "verdict", "grid": headline_grid(summed(view, *stops)), "costs": costs},
        "map": {"view": "map", **drawn},
    }
    if len(known.view):
        views["reliability"] = {
            "view": "chart",
            "figure": reliability_figure(reliability_table(known.view), settings.epsilon),
        }
    return {
        name: data | {"delta": settings.delta, "epsilon": settings.epsilon, "offline": True}
        for name, data in views.items()
    }


def _operating_point(record: Record, settings: Settings) -> str:
    point = record.notes.operating_point
    if point is None or certified_position(record, settings) is None:
        words = (
            "No threshold is certified for these settings. "
            f"{standing(record, settings)[1]} The figures describe the test rows and promise nothing."
        )
        return f"<p>{escape(words)}</p>"
    paragraphs = [
        f"<b>{promise(point.risk, point.confidence)}</b> This is certified for a trust threshold (ε) of "
        f"{point.settings.epsilon:.4g}.",
        CONDITIONS,
    ]
    if cause := shift_cause(monitor_test_rows(record), "the test rows"):
        paragraphs.append(f"{cause}, so the guarantee does not cover them.")
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)


def _region(record: Record, view: Assessment, place: int, card: Card, *, raw: bool) -> str:
    name, note = annotation(record, card)
    return f'<article class="av-root"><h3>{place}. {escape(name)}</h3>{card_html(card, view, note, raw=raw)}</article>'


def _provenance(record: Record, settings: Settings, *, raw: bool) -> str:
    made = record.provenance
    tolerance = (
        f", k = {settings.k}"
        if settings.error_name == "top-k"
        else ""
        if settings.binary
        else f", δ = {settings.delta:g}"
    )
    layer = "all layers together" if settings.layer == ALL_LAYERS else f"layer {settings.layer}"
    facts = {
        "Score": (
            f"ALICE (Rajendran and LeVine 2019), {settings.method} method, recipe "
            f"{made.recipes[settings.method]}, on {layer}"
        ),
        "Error": f"{settings.error_name}{tolerance}",
        "Model": f"{made.model['name']} (digest {made.model['digest'][:12]})" if made.model else "given as arrays",
        "Rows": ", ".join(f"{count:,} {role}" for role, count in made.rows.items()),
        "Regions": "found on one half of the test rows, and measured on the other",
        "Analysed": f"{made.created[:10]}, with "
        + ", ".join(f"{name} {version}" for name, version in made.libraries.items()),
        "Report": f"alice-viz {__version__}" + "; the inputs are left out" * (not raw),
    }
    return "".join(f"<dt>{term}</dt><dd>{escape(words)}</dd>" for term, words in facts.items())
