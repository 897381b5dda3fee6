"""The charts that `Run.figure` offers by name."""

from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.figures.estimators import metrics_figure
from alice_viz.figures.layers import layers_figure
from alice_viz.figures.map import SCORE, colouring, map_figure
from alice_viz.figures.scores import distribution_figure, reliability_figure, risk_figure
from alice_viz.figures.style import Figure
from alice_viz.pipeline.maps import stored_points
from alice_viz.store.record import COMPETENCE, Record
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.layers import FACTORS, by_layer
from alice_viz.tables.metrics import estimator_metrics
from alice_viz.tables.scores import distribution, reliability_table, risk_table
from alice_viz.tables.stops import stop_counts
from alice_viz.tables.tolerance import current_stop
from alice_viz.text import listed


def named_figure(name: str, record: Record, assessment: Assessment) -> Figure:
    """``assessment`` is the run's test rows."""
    epsilon, known = assessment.settings.epsilon, RunRows.labelled(record, assessment)
    projection = COMPETENCE if record.results.competence_map else "nca"
    points = stored_points(record, projection, record.layer_position(assessment.settings))
    charts = {
        "scores": lambda: distribution_figure(
            distribution(stop_counts(assessment, [current_stop(assessment.settings)])), epsilon
        ),
        "map": lambda: map_figure(points, assessment, [colouring(assessment, SCORE)]),
        "layers": lambda: layers_figure(by_layer(RunRows(record, assessment, "test"), tuple(FACTORS))),
        "ablations": lambda: metrics_figure(estimator_metrics(known), ("map", "auroc", "augrc")),
        "reliability": lambda: reliability_figure(reliability_table(known.assessment), epsilon),
        "risk": lambda: risk_figure(risk_table(known.assessment)),
    }
    if name not in charts:
        raise InputError(f"There is no figure called {name!r}. Choose one of: {listed(charts)}.")
    return charts[name]()
