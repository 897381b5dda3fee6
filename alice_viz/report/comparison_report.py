"""The report of a comparison."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from alice_viz.comparison.measures import ALL_MEASURES
from alice_viz.comparison.outcome import Comparison, about, regression_notes, sampler_notes, usual_weights
from alice_viz.comparison.stored_runs import SideBySide
from alice_viz.figures.html import document
from alice_viz.report.sections import Section, run_sections, table_sections
from alice_viz.version import __version__


def table_report(comparison: Comparison, weights: Mapping[str, float] | None = None) -> str:
    chosen, notes = weights or usual_weights(comparison), [words for words, _ in sampler_notes(comparison)]
    weighed = ", ".join(f"{ALL_MEASURES[name].title} {weight:g}" for name, weight in chosen.items())
    words = [f"{about(comparison)}.", f"Weights: {weighed}.", *notes, *regression_notes(comparison)]
    return _report(comparison.recommendation(chosen), words, table_sections(comparison), bayesian=bool(notes))


def runs_report(compared: SideBySide) -> str:
    settings = compared.settings
    tolerance = "" if settings.binary else f" at δ = {settings.delta:g}"
    words = [f"By the {settings.method} score, under {settings.error_name} error{tolerance}."]
    if compared.judged_at:
        words = [f"By the {settings.method} score. {compared.judged_at}"]
    return _report(compared.sentence, words, run_sections(compared))


def _report(answer: str, asides: Sequence[str], sections: Sequence[Section], *, bayesian: bool = False) -> str:
    views = {
        section.key: {"view": "chart", "figure": section.shown, "offline": True}
        for section in sections
        if not isinstance(section.shown, Markup)
    }
    fields = {"answer": answer, "asides": asides, "sections": sections, "bayesian": bayesian, "version": __version__}
    return document("comparison_report", views, **fields)
