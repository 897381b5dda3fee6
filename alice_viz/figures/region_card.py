"""A region, or a selection, as a card of HTML."""

import numpy as np
from markupsafe import Markup

from alice_viz.data.groups import TRUE_CLASS
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.html import macros
from alice_viz.figures.inputs import gallery
from alice_viz.figures.value_facts import value_facts
from alice_viz.regions.naming import called, rule_words
from alice_viz.regions.summaries import FINE, Description, RegionSummary, ValueDescription
from alice_viz.tables.groups import UNKNOWN_MARK, group_codes
from alice_viz.tables.regions import ListedRegion, RegionList
from alice_viz.text import counted, percent


def region_html(found: RegionList, listed: ListedRegion, *, raw: bool = True, plain: bool = False) -> Markup:
    """``raw`` shows the inputs and the values of their columns. ``plain`` leaves the technical parts out."""
    summary, rows = listed.region.summary, found.rows_of(listed)
    facts = [] if found.record.scale else _classes(found, listed)
    if len(rows) < (whole := len(listed.region.identity.test_rows)):
        how = "How far off it is" if found.record.scale else "Its mistakes"
        scope = f"{how}, what stands out and the advice are about all of them."
        facts.append(("In view", f"{len(rows):,} of its {whole:,} inputs. {scope}"))
    facts += _facts(found, summary, rows, raw=raw)
    if not plain:
        if not (observed := summary.observed).reason:
            checked = (
                f"On the {counted(observed.rows, 'row')} that had no part in finding it, {percent(observed.value)}"
            )
            facts.append(("Checked", f"{checked} fail ({percent(observed.low)} to {percent(observed.high)})."))
        facts += _technical_facts(summary, rows)
    if listed.note and listed.note.note:
        facts.append(("Note", listed.note.note))
    galleries = _galleries(summary, found.sample) if raw else []
    return macros("regions").card(_stats(rows, len(found.assessment)), facts, galleries)


def selection_html(found: RegionList, rows: Assessment, summary: RegionSummary, among: Assessment) -> Markup:
    """``among`` is the rows that the summary was made from."""
    facts = _facts(found, summary, rows, raw=True) + _technical_facts(summary, rows)
    return macros("regions").card(_stats(rows, len(found.assessment)), facts, _galleries(summary, among))


def _stats(rows: Assessment, total: int) -> list[tuple[str, str, str]]:
    """Counted on all of the rows, as their export is."""
    labelled, failed = int(rows.labelled.sum()), int(rows.failed.sum())
    stats = [("Size", counted(len(rows), "input"), f"{percent(len(rows) / total)} of all")]
    if not labelled:
        held_back = f"{int((~rows.trusted).sum()):,} of {len(rows):,}"
        return [
            *stats,
            ("Expected to fail", percent(1 - rows.scores.mean()), "by the scores: they have no labels"),
            ("Not trusted", percent(1 - rows.trusted.mean()), held_back),
        ]
    among = f"{failed:,} of {labelled:,}{' labelled' * (labelled < len(rows))}"
    stats.append(("The model fails on", "all of them" if failed == len(rows) else percent(failed / labelled), among))
    if failed:
        caught = int((rows.failed & ~rows.trusted).sum())
        stats.append(("The threshold catches", percent(caught / failed), f"{caught:,} of {counted(failed, 'failure')}"))
    return stats


def _classes(found: RegionList, listed: ListedRegion) -> list[tuple[str, str]]:
    """A region that is mostly one class is easily taken for that class, whose failure rate is another."""
    rows = found.assessment
    names, codes = group_codes(rows.split, TRUE_CLASS)
    own = np.bincount(codes[listed.region.rows], rows.labelled[listed.region.rows]).astype(int)
    code, size = int(own.argmax()), len(listed.region.rows)
    if len(rows.split.classes) == 2 or 2 * own[code] <= size:
        return []
    whole, name = np.count_nonzero(codes == code), called(names[code].removesuffix(UNKNOWN_MARK))
    others = f", and {counted(size - own[code], 'other')}" * bool(size - own[code])
    return [("It holds", f"{own[code]:,} of the {whole:,} that are truly {name}{others}.")]


def _mistakes(described: Description) -> list[tuple[str, str]]:
    if not (pair := (wrong := described.mistakes).commonest):
        return []
    truth, answer = map(called, pair)
    if not wrong.guessed:
        among = f"{wrong.counts[pair]:,} of {counted(wrong.counts.total(), 'wrong answer')}"
        return [("Commonest mistake", f"The model says {answer} and the truth is {truth}, in {among}.")]
    return [("Likely mistake", f"The model says {answer} where {truth} may be true.")] if wrong.pair else []


def _facts(found: RegionList, summary: RegionSummary, rows: Assessment, *, raw: bool) -> list[tuple[str, str]]:
    described, rule = summary.description, summary.description.rule
    if isinstance(described, ValueDescription):
        facts = value_facts(described, rows, raw=raw)
        typical = f"In {rule.share:.0%} of them, {rule_words(rule)}." if rule and not described.is_exact else ""
    else:
        facts = [] if summary.cause == FINE else _mistakes(described)
        typical = f"Your data says “{rule}” of {rule.share:.0%} of them." if rule else ""
    if raw and rule and typical:
        facts.append(("Typically" if rule.share >= 0.5 else "Often", typical))
    if raw and (more := [one.words for one in described.differences if not rule or one.column not in rule.columns]):
        facts.append(("They stand out", ";\n".join(more) + "."))
    if raw and described.words:
        facts.append(("Distinctive words", ", ".join(described.words)))
    return [*facts, *zip(("Why", "What to do"), found.advice(summary), strict=True)]


def _technical_facts(summary: RegionSummary, rows: Assessment) -> list[tuple[str, str]]:
    expected = [("The scores expect", f"{percent(1 - rows.scores.mean())} to fail.")] if rows.labelled.any() else []
    return expected + ([("Starts at layer", summary.start_layer)] if summary.start_layer else [])


def _galleries(summary: RegionSummary, among: Assessment) -> list[tuple[str, Markup]]:
    labelled = among.labelled.any()
    examples = (
        ("Typical failures" if among.failed[summary.prototypes].any() else "Typical inputs", summary.prototypes),
        ("Similar inputs that do not fail" if labelled else "Similar inputs with a high score", summary.contrasts),
    )
    shown = [(title, rows) for title, rows in examples if len(rows)]
    return [
        (title, gallery(among, rows, first=summary.description.columns, key=title == shown[-1][0]))
        for title, rows in shown
    ]
