"""A comparison as sections of words, tables and charts, which the Compare page and the report both show."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import Markup

from alice_viz.comparison.error_sizes import SIZES
from alice_viz.comparison.measures import ALL_MEASURES, measure_words
from alice_viz.comparison.outcome import Comparison, calibration_table, content_of, is_regression, summary_cells
from alice_viz.comparison.paired import TIE
from alice_viz.comparison.stored_runs import SideBySide
from alice_viz.competence.settings import shown_epsilon
from alice_viz.display import Cell
from alice_viz.figures import comparison as charts
from alice_viz.figures.html import macros, table_html
from alice_viz.figures.style import Figure
from alice_viz.text import exact_percent, percent

MOST_PANELS, MOST_REGIONS = 18, 8


@dataclass(frozen=True, eq=False)
class Section:
    """``shown`` is a figure or HTML, drawn from ``table``. ``title`` and ``caption`` are plain text."""

    key: str
    title: str
    caption: str
    shown: Figure | Markup
    table: pd.DataFrame


def table_sections(comparison: Comparison) -> list[Section]:
    content, pairs = content_of(comparison), comparison.differences
    sections = [
        Section(
            "summary",
            "The measures",
            "Mean ± deviation over the splits. A difference within the noise is a tie.",
            table_html(*summary_cells(comparison)),
            comparison.summary,
        ),
        Section(
            "splits",
            "Each measure over the splits",
            "A dot for each split, and a line at the mean. All models had the same splits.",
            charts.distribution_figure(comparison.splits),
            comparison.splits,
        ),
        *([] if is_regression(comparison) else [_calibration_section(comparison)]),
        Section(
            "differences",
            "Paired differences",
            "Splits share rows, so the 95% intervals take Nadeau and Bengio's correction. With three models or more, "
            "the verdict also allows for the number of pairs, and for what the other verdicts imply.",
            table_html(*difference_cells(pairs, content.get("unit", ""))),
            pairs,
        ),
    ]
    if is_regression(comparison):
        return sections
    for place, (name, model) in enumerate(content["models"].items()):
        if posterior := model["posterior"]:
            sections.append(_posterior_section(place, name, posterior["parameters"]))
    features = content["features"]
    if features["columns"]:
        table = pd.DataFrame(features["columns"], dtype=float)
        some = f" These {table.shape[1]} of {features['of']} columns tell the classes apart best."
        caption = f"{len(table):,} rows, by class." + (some if table.shape[1] < features["of"] else "")
        drawn = charts.pair_figure(table, features["labels"], content["classes"])
        labelled = table.set_axis(pd.Index(content["classes"], name="class")[features["labels"]])
        sections.append(
            Section("features", "The features", caption, drawn, labelled.reset_index(allow_duplicates=True))
        )
    return sections


def difference_cells(pairs: pd.DataFrame, unit: str) -> tuple[list[str], list[list[Cell]]]:
    rows = []
    for row in pairs.itertuples():
        gap, low, high = (measure_words(row.measure, v, unit, signed=True) for v in (row.difference, row.low, row.high))
        gap += "" if pd.isna(row.low) else f" ({low} to {high})".replace(" points", "")
        texts = ALL_MEASURES[row.measure].title, f"{row.first} − {row.second}", gap
        rows.append([*map(Cell, texts), Cell(row.better, "", "" if row.better == TIE else "good")])
    return ["Measure", "Pair", "Difference", "Better"], rows


def _calibration_section(comparison: Comparison) -> Section:
    bins = calibration_table(comparison)
    caption = "Every class's probability on every test row, in SCE's eight bins, with 95% intervals."
    return Section("curves", "Are the probabilities trustworthy?", caption, charts.calibration_figure(bins), bins)


def _posterior_section(place: int, name: str, parameters: list[dict[str, Any]]) -> Section:
    names = list(dict.fromkeys(entry["name"] for entry in parameters))
    drawn = charts.posterior_figure([entry for entry in parameters if entry["name"] in names[:MOST_PANELS]])
    rows = [(entry["name"], entry["class"], *entry["quantiles"][1:4]) for entry in parameters]
    caption = "From the first split, on standardised features. The wider a curve, the less the data says of it."
    if len(names) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} parameters are drawn."
    table = pd.DataFrame(rows, columns=["parameter", "class", "low_5", "median", "high_95"])
    return Section(f"posterior_{place}", f"The posterior of {name}", caption, drawn, table)


def diagram_html() -> Markup:
    """The Bayesian models in plate notation."""
    return macros("parts").diagram()


def run_cells(compared: SideBySide) -> tuple[list[str], list[list[Cell]]]:
    rows, sizes, unit = [], SIZES if compared.scale else (), compared.scale.unit if compared.scale else ""
    for row in compared.summary.itertuples():
        words = [[measure_words(key, getattr(row, key + end), unit) for end in ("", "_low", "_high")] for key in sizes]
        errors = [Cell(value, f"{low} to {high}") for value, low, high in words]
        risk = "" if pd.isna(row.observed_risk) else f"; {percent(row.observed_risk)} of those fail"
        certified = (
            Cell("none", row.reason)
            if pd.isna(row.coverage)
            else Cell(percent(row.coverage), f"at ε = {shown_epsilon(row.epsilon)}{risk}")
        )
        competent = Cell(percent(row.competent), f"{percent(row.competent_low)} to {percent(row.competent_high)}")
        ranking = Cell(f"{row.augrc:.4f}", f"{row.augrc_low:.4f} to {row.augrc_high:.4f}")
        calibration = Cell(f"{row.ece:.3f}", f"{row.ece_low:.3f} to {row.ece_high:.3f}")
        rows.append([Cell(row.run), *errors, competent, certified, ranking, calibration])
    titles = [ALL_MEASURES[key].title for key in sizes]
    return ["Run", *titles, "Competent", f"Certified coverage at {exact_percent(compared.risk)}", "AUGRC", "ECE"], rows


def _difference_sections(compared: SideBySide) -> list[Section]:
    if compared.scale is None:
        return []
    caption = (
        "On the same rows, with 95% intervals. Lower is better for MAE and RMSE. Coverage is 0 without a "
        "certificate, and its interval allows for the draw of the validation rows. The verdicts allow for the "
        "number of tests."
    )
    shown = table_html(*difference_cells(compared.differences, compared.scale.unit))
    return [Section("differences", "Paired differences", caption, shown, compared.differences)]


def run_sections(compared: SideBySide) -> list[Section]:
    def better(row: Any) -> Cell:
        return Cell(row.better, "", "" if row.better == TIE else "good")

    pairs = [
        (Cell(f"{r.only_first:,}", r.first), Cell(f"{r.only_second:,}", r.second), better(r))
        for r in compared.pairs.itertuples()
    ]
    regions = [
        (
            r.region,
            f"{r.rows:,}",
            Cell(percent(r.first_fails), r.first),
            Cell(percent(r.second_fails), r.second),
            better(r),
        )
        for r in compared.regions.head(MOST_REGIONS).itertuples()
    ]
    drawn_from = (
        f" They are found on a random {compared.searched_rows:,} rows."
        if compared.searched_rows < len(compared)
        else ""
    )
    cut = f" These {MOST_REGIONS} differ most clearly." if len(compared.regions) > MOST_REGIONS else ""
    return [
        Section(
            "runs",
            "The runs",
            f"On {len(compared):,} shared, labelled test rows, with 95% intervals. {compared.conditions}",
            table_html(*run_cells(compared)),
            compared.summary,
        ),
        *_difference_sections(compared),
        Section(
            "risk_curves",
            "Risk against coverage",
            "Lower is better. The marks are the certified thresholds.",
            charts.curves_figure(compared.curves, compared.summary, compared.risk),
            compared.curves,
        ),
        Section(
            "pairs",
            "Rows that only one model handles",
            "By McNemar's exact test, a gap within the noise is a tie.",
            table_html(("Only the first", "Only the second", "Better"), pairs),
            compared.pairs,
        ),
        Section(
            "shared_regions",
            "One model's failure regions, as the other sees them",
            f"Each run's confirmed regions, measured on the rows that did not find them.{drawn_from}{cut}",
            table_html(("Region", "Rows", "Its own model fails on", "The other fails on", "Better"), regions)
            if regions
            else macros("parts").paragraph("No run has a confirmed region."),
            compared.regions,
        ),
    ]
