"""The dashboard's charts by name, for `Run.figure`."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from alice_viz.data.columns import find_column
from alice_viz.data.groups import PREDICTED
from alice_viz.data.split import Split
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.expected import usual_competence
from alice_viz.exceptions import InputError
from alice_viz.execution.cache import cached
from alice_viz.figures.batches import class_shift_figure, layer_shift_figure, timeline_figure
from alice_viz.figures.estimators import class_figure, count_figure, leading_curves, metrics_figure, sweep_figure
from alice_viz.figures.label_ranges import ranges_figure
from alice_viz.figures.layers import class_layers_figure, layers_figure
from alice_viz.figures.map import (
    DECISION,
    REGION,
    SCORE,
    TRUE_ERROR,
    Colouring,
    colour_choices,
    colouring,
    map_figure,
    paper_panels,
)
from alice_viz.figures.map_amounts import EXPECTED_LEAN, PREDICTED_VALUE, SIGNED_ERROR, TRUE_VALUE
from alice_viz.figures.map_labels import region_colour
from alice_viz.figures.plane import plane_figure
from alice_viz.figures.predictions import prediction_figure
from alice_viz.figures.regions import ranking_figure
from alice_viz.figures.scores import distribution_figure, group_figure, reliability_figure, risk_figure
from alice_viz.figures.style import GREY, Figure
from alice_viz.lazy import lazy
from alice_viz.pipeline.batches import TEST_ROWS, Batch, batches, reference
from alice_viz.pipeline.maps import stored_points, with_competence_map
from alice_viz.pipeline.monitoring import summarise
from alice_viz.pipeline.timeline import shown_names
from alice_viz.projection.framing import framed
from alice_viz.projection.umap_layout import FEWEST_ROWS, umap_layout
from alice_viz.store.batches import load_batch, saved_batches
from alice_viz.store.record import COMPETENCE, Record
from alice_viz.tables.batches import class_shift, layer_shift, timeline
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.groups import by_group, groupings, own_groupings
from alice_viz.tables.imbalance import by_class, by_count, natural_boundary
from alice_viz.tables.label_ranges import EvenRanges, by_range, even_ranges
from alice_viz.tables.layers import by_layer, by_layer_and_class, factors_of, measures_of
from alice_viz.tables.metrics import METRICS, estimator_metrics, sweep_table, sweeps
from alice_viz.tables.predictions import prediction_table
from alice_viz.tables.regions import RegionList, region_codes, regions_of, regions_sentence
from alice_viz.tables.scores import distribution, reliability_table, risk_table
from alice_viz.tables.stops import epsilon_stops, grid_table, headline_grid, stop_counts
from alice_viz.tables.tolerance import current_stop, delta_stops, stop_words
from alice_viz.text import listed

PROJECTIONS = (COMPETENCE, "nca", "pca", "umap")
_FOR_RANGES = {"class_shift": "range_shift", "layer_classes": "layer_ranges", "classes": "ranges"}
_COLOURS = {"competence": SCORE, "region": REGION, "trusted": DECISION, "error": TRUE_ERROR}
_COLOURS |= {"signed_error": SIGNED_ERROR, "expected_lean": EXPECTED_LEAN}
_COLOURS |= {"predicted_value": PREDICTED_VALUE, "true_value": TRUE_VALUE}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Drawing:
    """What a chart is asked for with. ``assessment`` is the test rows, and the rest are options of `Run.figure`."""

    record: Record
    assessment: Assessment
    projection: str | None = None
    colour: str | None = None
    by: str | None = None
    measure: str | None = None
    data: Split | None = None

    @property
    def everything(self) -> RunRows:
        return RunRows(self.record, self.assessment, "test")

    @lazy
    def labelled(self) -> RunRows:
        """There may be none, and a figure that is drawn from these is then empty."""
        return RunRows.labelled(self.record, self.assessment)

    @property
    def known(self) -> RunRows:
        if not len(self.labelled.assessment):
            raise InputError("This figure needs labels, and no row of the run has one. Analyse with labelled rows.")
        return self.labelled

    @lazy
    def regions(self) -> RegionList:
        return regions_of(self.record, self.assessment)


Chart = tuple[Callable[[Drawing], Figure], tuple[str, ...]]


def charts_of(record: Record) -> dict[str, Chart]:
    return REGRESSION_CHARTS if record.scale else CHARTS


def named_figure(name: str, drawing: Drawing) -> Figure:
    charts = charts_of(drawing.record)
    if not isinstance(name, str) or name not in charts:
        raise InputError(f"{_why_not(name)} Choose one of: {listed(charts, len(charts))}.")
    draw, options = charts[name]
    for option in ("projection", "colour", "by", "measure", "data"):
        if getattr(drawing, option) is not None and option not in options:
            logger.warning("%s has no effect on the figure %r.", option, name)
    return draw(drawing)


def _why_not(name: object) -> str:
    if isinstance(name, str) and name in _FOR_RANGES:
        return f"The figure {name!r} does not apply to a regression, which has {_FOR_RANGES[name]!r} in its place."
    if isinstance(name, str) and name in REGRESSION_CHARTS:
        return f"The figure {name!r} is for a regression, and this model has classes."
    return f"There is no figure called {name!r}."


def _short_groupings(split: Split) -> dict[str, str]:
    true, predicted = own_groupings(split)
    return {"label": true, "prediction": predicted, PREDICTED: predicted}


def _chosen(option: str, given: object, choices: list[str], short: Mapping[str, str]) -> str:
    """A choice as a page spells it, in any letter case, or by its short name."""
    found = find_column(choices, [str(given)]) or short.get(str(given).casefold())
    if found is None or found not in choices:
        names = [next((key for key, title in short.items() if title == choice), choice) for choice in choices]
        raise InputError(f"{option} cannot be {given!r} here. Choose one of: {listed(names, 40)}.")
    return found


def _points(drawing: Drawing) -> np.ndarray:
    record = drawing.record
    projection = _chosen("projection", drawing.projection or record.usual_map, list(PROJECTIONS), {})
    position = record.layer_position(drawing.assessment.settings)
    if projection != "umap":
        return stored_points(with_competence_map(record) if projection == COMPETENCE else record, projection, position)
    if len(record.test) < FEWEST_ROWS:
        raise InputError(f"UMAP needs at least {FEWEST_ROWS} test rows. Choose another projection.")
    return framed(cached(umap_layout, list(record.test.features.values())[position]))


def _map(drawing: Drawing) -> Figure:
    assessment = drawing.assessment
    short = {key: title for key, (title, _) in factors_of(assessment.split).items()}
    short |= _short_groupings(assessment.split) | _COLOURS
    colour = _chosen("colour", drawing.colour or SCORE, colour_choices(assessment), short)
    if colour != REGION:
        return map_figure(_points(drawing), assessment, [colouring(assessment, colour)])
    findings = drawing.regions.findings
    legend = [*((region.heading, region_colour(region)) for region in findings), ("In no region", GREY)]
    panel = Colouring(REGION, region_codes(findings, len(assessment)), [colour for _, colour in legend], legend)
    return map_figure(_points(drawing), assessment, [panel])


def _scores(drawing: Drawing) -> Figure:
    settings = drawing.assessment.settings
    counts = stop_counts(drawing.assessment, [current_stop(settings)])
    return distribution_figure(distribution(counts), settings.epsilon)


def _plane(drawing: Drawing) -> Figure:
    record, settings = drawing.record, drawing.assessment.settings
    deltas, epsilons = delta_stops(record, settings), epsilon_stops(record, settings)
    grid = headline_grid(stop_counts(drawing.assessment, deltas, epsilons, by_group=settings.groups is not None))
    return plane_figure(grid_table(grid, [stop_words(record, settings, stop) for stop in deltas]), len(epsilons))


def _predictions(drawing: Drawing) -> Figure:
    rows = drawing.known.assessment
    return prediction_figure(prediction_table(rows), rows)


def _regions(drawing: Drawing) -> Figure:
    if not drawing.regions.regions:
        raise InputError(f"There is nothing to draw. {regions_sentence(drawing.regions)} More test rows may show one.")
    return ranking_figure(drawing.regions)


def _groups(drawing: Drawing) -> Figure:
    rows = drawing.assessment if drawing.known.part == "test" else drawing.known.assessment
    choices = groupings(rows.split)
    return group_figure(by_group(rows, _chosen("by", drawing.by or choices[0], choices, _short_groupings(rows.split))))


def _risk(drawing: Drawing) -> Figure:
    return risk_figure(risk_table(drawing.labelled.assessment, drawing.labelled.own_scores()))


def _reliability(drawing: Drawing) -> Figure:
    table = reliability_table(drawing.known.assessment, drawing.known.own_scores())
    return reliability_figure(table, drawing.assessment.settings.epsilon)


def _calibration(drawing: Drawing) -> Figure:
    table = estimator_metrics(drawing.known)
    return metrics_figure(
        table[table["reason"] != "this score is no probability"], ("ece", "brier"), drawing.record.scale
    )


def _precision(drawing: Drawing) -> Figure:
    settings = drawing.assessment.settings
    if settings.binary or (curves := sweep_table(sweeps(drawing.known))).empty:
        if drawing.record.scale:
            raise InputError("There is no curve to draw, as no δ leaves both competent and failed rows.")
        raise InputError('Under this error the curve is a single point, the mAP. Give error="cross-entropy" or "mse".')
    leading = curves["estimator"].isin(leading_curves(curves, settings.method))
    return sweep_figure(curves[leading], settings, drawing.record.scale)


def _layer_classes(drawing: Drawing) -> Figure:
    test = drawing.record.test
    measure = _chosen("measure", drawing.measure or "score", list(measures_of(test)), {})
    rows = drawing.everything if measure in factors_of(test) else drawing.known
    return class_layers_figure(by_layer_and_class(rows, measure, groupings(rows.assessment.split)[0]), test)


def _imbalance(drawing: Drawing) -> Figure:
    counts = drawing.record.results.training_counts
    if counts.min() == counts.max():
        raise InputError(f"Every class has {counts[0]:,} training rows, so none is rare. Draw 'classes' instead.")
    return count_figure(by_count(drawing.known, counts < natural_boundary(counts)))


def _in_ranges(drawing: Drawing) -> tuple[EvenRanges, np.ndarray]:
    by = _chosen("by", drawing.by or "label", ["label", "prediction"], {PREDICTED: "prediction"})
    ranges = even_ranges(drawing.record)
    return ranges, ranges.codes(drawing.known.assessment, by_prediction=by == "prediction")


def _ranges(drawing: Drawing) -> Figure:
    ranges, codes = _in_ranges(drawing)
    return ranges_figure(by_range(drawing.known.assessment, ranges, codes, ranges.usual_boundary), ranges.scale)


def _sparse_ranges(drawing: Drawing) -> Figure:
    ranges, codes = _in_ranges(drawing)
    if not (sparse := ranges.counts < ranges.usual_boundary).any():
        raise InputError("No range of the label is sparse in the training rows. Draw 'ranges' instead.")
    return count_figure(by_count(drawing.known, sparse, codes))


def _batches(drawing: Drawing) -> list[Batch]:
    """The given rows, or else the saved batches, or else the test rows. A single one is cut by a column."""
    record, entries = drawing.record, saved_batches(drawing.record).entries
    if drawing.data is not None or not entries:
        return batches(record, drawing.data, TEST_ROWS if drawing.data is None else "batch", drawing.by)
    if drawing.by is not None and len(entries) > 1:
        raise InputError("by cuts one batch into periods, and the run has saved several. Name one as data.")
    saved = zip(shown_names(entries), (load_batch(record, entry.key) for entry in entries), strict=True)
    return [batch for name, split in saved for batch in batches(record, split, name, drawing.by)]


def _timeline(drawing: Drawing) -> Figure:
    record, settings = drawing.record, drawing.assessment.settings
    table = timeline([summarise(record, batch, settings) for batch in _batches(drawing)])
    return timeline_figure(table, usual_competence(reference(record).rows.assessment(record, settings)))


CHARTS: dict[str, Chart] = {
    "scores": (_scores, ()),
    "plane": (_plane, ()),
    "map": (_map, ("projection", "colour")),
    "panels": (lambda d: map_figure(_points(d), d.assessment, paper_panels(d.assessment)), ("projection",)),
    "regions": (_regions, ()),
    "risk": (_risk, ()),
    "groups": (_groups, ("by",)),
    "timeline": (_timeline, ("data", "by")),
    "layer_shift": (lambda d: layer_shift_figure(layer_shift(_batches(d)[-1].shift)), ("data", "by")),
    "class_shift": (lambda d: class_shift_figure(class_shift(_batches(d)[-1].shift, d.record.test)), ("data", "by")),
    "reliability": (_reliability, ()),
    "ablations": (
        lambda d: metrics_figure(estimator_metrics(d.labelled), ("map", "auroc", "augrc"), d.record.scale),
        (),
    ),
    "calibration": (_calibration, ()),
    "precision": (_precision, ()),
    "layers": (lambda d: layers_figure(by_layer(d.everything, tuple(factors_of(d.record.test))), d.record.test), ()),
    "layer_metrics": (lambda d: layers_figure(by_layer(d.known, tuple(METRICS)), d.record.test), ()),
    "layer_classes": (_layer_classes, ("measure",)),
    "imbalance": (_imbalance, ()),
    "classes": (lambda d: class_figure(by_class(d.known)), ()),
}
"""In the order of the pages, each with the options that it takes."""
REGRESSION_CHARTS: dict[str, Chart] = {
    "predictions": (_predictions, ()),
    **{_FOR_RANGES.get(name, name): chart for name, chart in CHARTS.items()},
    "imbalance": (_sparse_ranges, ("by",)),
    "ranges": (_ranges, ("by",)),
}
