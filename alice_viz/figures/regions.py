"""Regions side by side: as a chart, as a short list and as a table."""

import textwrap
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.html import macros
from alice_viz.figures.map_labels import region_colour
from alice_viz.figures.style import GREY, Figure, axis, category_axis, figure, numbers, texts
from alice_viz.tables.regions import ListedRegion, RegionList, failure_words
from alice_viz.text import percent

_LONGEST_NAME = 130


def ranking_figure(found: RegionList) -> Figure:
    """How many failures each region accounts for. One that is not confirmed is grey and hatched."""
    regions = found.regions
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(len(regions))),
        "x": numbers([listed.region.failures for listed in regions]),
        "marker": {
            "color": [region_colour(listed) if listed.is_finding else GREY for listed in regions],
            "pattern": {"shape": ["" if listed.is_finding else "/" for listed in regions]},
        },
        "customdata": [len(listed.region.rows) for listed in regions],
        "hovertemplate": "%{x:,.0f} failures in %{customdata:,} rows<extra></extra>",
    }
    title = "Failures" if found.assessment.labelled.any() else "Expected failures"
    names, each = category_axis([listed.heading for listed in regions], downwards=True), 26
    if found.record.scale:  # where a region is comes last in its name
        whole = (textwrap.shorten(listed.heading, _LONGEST_NAME, placeholder="…") for listed in regions)
        names["ticktext"], each = texts(whole), 36
    return figure([bars], 70 + each * len(regions), showlegend=False, bargap=0.3, xaxis=axis(title), yaxis=names)


def list_html(found: RegionList, regions: Sequence[ListedRegion]) -> Markup:
    """A button for each region."""
    return macros("regions").short_list(
        [(listed, region_colour(listed), failure_words(found.rows_of(listed))) for listed in regions]
    )


def table_html(found: RegionList) -> Markup:
    """The findings, and the rows that are in none."""
    assessment, labelled = found.assessment, bool(found.assessment.labelled.any())

    def failures(rows: Assessment) -> float:
        return float((rows.failed if labelled else 1 - rows.scores).sum())

    def cells(rows: Assessment) -> list[str]:
        judged = int(rows.labelled.sum()) if labelled else len(rows)
        rate = f"{failures(rows):,.0f} ({percent(failures(rows) / judged)})" if judged else "no labels"
        return [f"{len(rows):,}", rate, percent(failures(rows) / max(failures(assessment), 1e-9))]

    lines = [(listed, region_colour(listed), cells(found.rows_of(listed))) for listed in found.findings]
    elsewhere = np.ones(len(assessment), dtype=bool)
    for listed in found.findings:
        elsewhere[listed.region.rows] = False
    header = ["Region", "Inputs", "The model fails on" if labelled else "Expected to fail", "Share of all failures"]
    return macros("regions").table(header, lines, cells(assessment.take(elsewhere)) if elsewhere.any() else None)
