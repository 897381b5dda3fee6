"""The map on a page: its layout, and what the browser sends back."""

from typing import Any

import numpy as np
import streamlit as st

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.live import encoded
from alice_viz.figures.map import WINDOW
from alice_viz.figures.map_view import MapView
from alice_viz.pipeline.maps import stored_points, with_competence_map
from alice_viz.projection.framing import framed
from alice_viz.projection.lasso import inside, simplified
from alice_viz.projection.umap_layout import FEWEST_ROWS
from alice_viz.store.record import COMPETENCE
from alice_viz.tables.regions import ListedRegion, RegionList
from alice_viz.ui import components, regions, umap_job, url
from alice_viz.ui.context import Context
from alice_viz.ui.detail import open_input, opened_row
from alice_viz.ui.routes import cards_address, previews_address

COMPETENCE_MAP = "Competence"
PROJECTIONS = (COMPETENCE_MAP, "NCA", "UMAP", "PCA")
MOST_POINTS = 50_000
EXPLORED = "map"
"""The key of the Map page's own map, which has the lasso."""


def usual_projection(context: Context) -> str:
    """A run that was stored without a competence map gets one when someone asks for it."""
    return COMPETENCE_MAP if context.record.results.competence_map or url.get("projection") == COMPETENCE_MAP else "NCA"


def layout(context: Context, projection: str, position: int) -> tuple[np.ndarray, str]:
    """All test rows' places at a layer, and the projection that gave them: NCA until UMAP is ready."""
    record = context.record
    if projection == COMPETENCE_MAP:
        if record.results.competence_map:
            return stored_points(record, COMPETENCE, position), projection
        with st.spinner("Drawing the competence map, which takes some seconds"):
            return context.per_run(
                lambda: stored_points(with_competence_map(record), COMPETENCE, 0), "layout"
            ), projection
    if projection == "UMAP" and len(record.test) >= FEWEST_ROWS:
        layer = list(record.test.features.values())[position]
        path = context.per_run(lambda: umap_job.layout_path(layer), "umap path", position)
        if (points := umap_job.finished_layout(path)) is not None:
            return context.per_run(lambda: framed(points), "layout", "umap", position), projection
    name = "pca" if projection == "PCA" else "nca"
    return context.per_run(lambda: stored_points(record, name, position), "layout", name, position), name.upper()


def lassoed(context: Context) -> np.ndarray | None:
    """Which test rows the lasso holds. It is matched on the map that it was drawn on, whichever is shown now."""
    outline, drawn_on = url.get_numbers("lasso"), url.get_all("lasso_on")
    if len(outline) < 6 or len(outline) % 2 or len(drawn_on) != 2 or drawn_on[1] not in context.record.layers:
        return None
    points, projection = layout(context, drawn_on[0], context.record.layers.index(drawn_on[1]))
    if projection != drawn_on[0]:
        return None
    return context.per_run(lambda: inside(points, np.reshape(outline, (-1, 2))), "lasso", *outline, *drawn_on)


def show_regions(
    context: Context, found: RegionList, chosen: ListedRegion | None, *, key: str, height: int, interactive: bool = True
) -> None:
    """The default map with the findings, or with one region alone."""
    drawn = layout(context, usual_projection(context), context.record.layer_position(context.settings))
    view = MapView(drawn[0], found, [chosen] if chosen else found.findings, height=height)
    selected = regions.among_test_rows(context, chosen) if chosen else None
    show_map(context, context.assessment, view, drawn[1], key=key, selected=selected, interactive=interactive)


def show_map(
    context: Context,
    assessment: Assessment,
    view: MapView,
    projection: str,
    *,
    key: str = EXPLORED,
    selected: np.ndarray | None = None,
    interactive: bool = True,
) -> None:
    """``selected`` marks test rows. Each ``key`` keeps a zoom of its own, for the projection that it was made on."""
    record, zoom_name = context.record, "zoom" if key == EXPLORED else f"zoom_{key}"
    layer = record.layers[record.layer_position(context.settings)]

    def received(message: dict[str, Any]) -> None:
        if interactive:
            open_input(message)
            regions.choose_region(message)
        if "zoom" in message:
            url.put_numbers(zoom_name, message["zoom"])
            url.put(**{f"{zoom_name}_on": projection})
        if "lasso" in message:
            url.put_numbers("lasso", simplified(np.array(message["lasso"], dtype=float)).round(5).ravel().tolist())
            url.put(lasso_on=[projection, layer], region=None)

    zoom = _zoom(zoom_name) if (url.get(f"{zoom_name}_on") or "NCA") == projection else None
    windowed, whole = len(assessment) > MOST_POINTS, len(assessment)
    left, right, bottom, top = window = zoom or [-WINDOW, WINDOW] * 2
    if windowed:
        x, y = (view.points if assessment.split is record.test else view.points[assessment.rows]).T
        seen = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
        if (in_view := int(seen.sum())) <= MOST_POINTS:
            assessment = assessment.take(seen)
    marked = None if selected is None else selected[assessment.rows]
    if len(assessment) > MOST_POINTS:
        data = view.as_raster(assessment, window, marked) | {"inView": in_view}
    else:
        data = view.of_points(
            assessment, ([context.position["delta"]], context.stops[1]) if windowed else context.stops
        )
        data["selected"] = None if marked is None else encoded(marked, "u1")
    data |= {"zoom": zoom, "projection": projection, "windowed": windowed, "explores": key == EXPLORED}
    data |= {"opened": opened_row(context), "cards": cards_address(context.token)}
    if record.test.images is not None or record.test.text_column:
        data["previews"] = {"address": previews_address(context.token), "pictures": record.test.images is not None}
    components.view("map", key, data | context.position, received)
    if windowed:
        how = (
            f"as a raster. Zoom in to {MOST_POINTS:,} or fewer to see single inputs"
            if "raster" in data
            else "as points"
        )
        lasso = " The lasso selects from all rows." * (key == EXPLORED)
        st.caption(f"All {in_view:,} rows in view, of {whole:,}, are drawn {how}.{lasso}")


def _zoom(name: str) -> list[float] | None:
    zoom = url.get_numbers(name)
    return zoom if len(zoom) == 4 and zoom[0] + 1e-7 < zoom[1] and zoom[2] + 1e-7 < zoom[3] else None
