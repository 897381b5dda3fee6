"""A region's summary as a card of HTML."""

from markupsafe import Markup

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.html import macros
from alice_viz.figures.inputs import gallery
from alice_viz.regions.summaries import CAUSES, FINE, RegionSummary
from alice_viz.text import counted, percent


def card_html(
    summary: RegionSummary,
    assessment: Assessment,
    note: str = "",
    *,
    raw: bool = True,
    plain: bool = False,
    size: tuple[int, int] | None = None,
) -> Markup:
    """``raw`` shows the inputs and the values of their columns. ``plain`` leaves the technical parts out.

    ``size`` is the true count of its rows and of all rows, where the summary was made from fewer.
    """
    labelled = bool(assessment.labelled.any())
    facts = _facts(summary, labelled=labelled, raw=raw, plain=plain)
    if note:
        facts.append(("Note", note))
    similar = "Similar inputs that it gets right" if labelled else "Similar inputs that are trusted"
    examples = (("Typical inputs", summary.prototypes), (similar, summary.contrasts))
    galleries = [(title, gallery(assessment, rows)) for title, rows in examples if raw and len(rows)]
    count, total = size or (len(summary.rows), len(assessment))
    return macros("parts").region_card(_stats(summary, count, total, plain=plain), facts, galleries)


def _stats(summary: RegionSummary, count: int, total: int, *, plain: bool) -> list[tuple[str, str, str]]:
    observed = summary.observed
    stats = [("Size", counted(count, "input"), f"{percent(count / total)} of all")]
    if observed.reason:
        return [*stats, ("Expected to fail", percent(summary.expected), f"by the scores; {observed.reason}")]
    interval = f"{percent(observed.low)} to {percent(observed.high)}"
    if plain:
        return [*stats, ("The model fails on", percent(observed.value), interval)]
    return [
        *stats,
        ("The model fails on", percent(observed.value), f"{interval} on {counted(observed.rows, 'row')}"),
        ("Expected to fail", percent(summary.expected), "by the scores"),
    ]


def _facts(summary: RegionSummary, *, labelled: bool, raw: bool, plain: bool) -> list[tuple[str, str]]:
    cause, remedy = CAUSES[summary.cause]
    facts = [("Why", cause), ("What to do", remedy)]
    if summary.confusion and summary.cause != FINE:
        truth, answer, part = summary.confusion
        basis = "" if labelled else ", going by the probe"
        facts.append(("Usual mistake", f"{truth} taken for {answer}: {percent(part)} of its wrong answers{basis}."))
    if summary.rule and raw:
        fit = (
            f" This holds for {percent(summary.rule.recall)} of them, and {percent(summary.rule.precision)} of the "
            "rows that it holds for are here."
        )
        facts.append(("Typically", f"{summary.rule}.{'' if plain else fit}"))
    if summary.words and raw:
        facts.append(("Distinctive words", ", ".join(summary.words)))
    if summary.start_layer and not plain:
        facts.append(("Starts at layer", summary.start_layer))
    return facts
