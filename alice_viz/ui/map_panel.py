"""The map on a page: its layout, its own filters, and what the browser sends back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.live import encoded, map_data, raster_data
from alice_viz.figures.map import WINDOW, Colouring
from alice_viz.projection.framing import framed
from alice_viz.projection.lasso import inside, simplified
from alice_viz.projection.umap_layout import FEWEST_ROWS
from alice_viz.tables.groups import group_codes, groupings, present_groups
from alice_viz.text import markdown
from alice_viz.ui import components, umap_job, url
from alice_viz.ui.context import Context
from alice_viz.ui.detail import open_input, opened_row
from alice_viz.ui.routes import cards_address

PROJECTIONS = ("NCA", "UMAP", "PCA")
DECISIONS = ("All", "Trusted", "Not trusted", "Trusted but failed")
MOST_POINTS = 50_000


def layout(context: Context, projection: str, position: int) -> tuple[np.ndarray, str]:
    """All test rows' places at a layer, and the projection that gave them: NCA until UMAP is ready."""
    record = context.record
    if projection == "UMAP" and len(record.test) >= FEWEST_ROWS:
        layer = list(record.test.features.values())[position]
        path = context.per_run(lambda: umap_job.layout_path(layer), "umap path", position)
        if (points := umap_job.finished_layout(path)) is not None:
            return context.per_run(lambda: framed(points), "layout", "umap", position), projection
    name = "pca" if projection == "PCA" else "nca"
    return context.per_run(lambda: framed(record.results.maps[name][position]), "layout", name, position), name.upper()


def umap_progress(context: Context, position: int) -> None:
    """Start UMAP in a worker, and watch it without holding the page up."""
    if len(context.record.test) < FEWEST_ROWS:
        st.info(f"UMAP needs at least {FEWEST_ROWS} test rows, so this is NCA.", icon=":material/info:")
        return
    layer = list(context.record.test.features.values())[position]
    path = context.per_run(lambda: umap_job.layout_path(layer), "umap path", position)

    @st.fragment(run_every=1)
    def watch() -> None:
        if umap_job.finished_layout(path) is not None:
            st.rerun()
        job = umap_job.layout_job(path, layer)
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            if job.running:
                st.markdown(
                    f":material/hourglass_top: {markdown(job.step)} ({job.seconds:.0f} s). NCA is shown meanwhile."
                )
                st.button("Cancel", on_click=job.cancel)
            else:
                st.markdown(
                    "UMAP was cancelled, so this is NCA." if job.cancelled else f"UMAP failed: {markdown(job.error)}"
                )
                if st.button("Start UMAP"):
                    umap_job.layout_job(path, layer, again=True)

    watch()


def filtered(context: Context) -> Assessment:
    """Draw the map's own filters, and return the rows that pass."""
    assessment = context.assessment
    by = groupings(context.record.test)[0]
    names, codes = group_codes(assessment.split, by)
    present = present_groups(assessment.split, by)
    classes = st.multiselect(
        by,
        present,
        placeholder="All",
        **url.bound("classes", [n for n in present if n in url.get_all("classes")]),
    )
    decision = st.selectbox("Trust decision", **url.choice("decision", DECISIONS))
    given = url.get_numbers("scores")
    ends = tuple(given) if len(given) == 2 and 0 <= given[0] <= given[1] <= 1 else (0.0, 1.0)
    st.session_state["score_range"] = ends
    st.slider(
        "Score",
        0.0,
        1.0,
        key="score_range",
        on_change=lambda: url.put_numbers("scores", st.session_state["score_range"]),
    )
    low, high = ends
    st.caption("Filter by your own columns with **Rows**, in the bar above.")
    keep = (assessment.scores >= low) & (assessment.scores <= high)
    keep &= (keep, assessment.trusted, ~assessment.trusted, assessment.trusted & assessment.failed)[
        DECISIONS.index(decision)
    ]
    if classes:
        keep &= np.isin(codes, [code for code, name in enumerate(names) if name in classes])
    return assessment.take(keep)


def search_box(context: Context) -> None:
    """Open the input with an id, or a row number where there are no ids."""
    split = context.record.test

    def search() -> None:
        wanted = st.session_state["search"].strip().casefold()
        if not wanted:
            return
        bare = wanted.removeprefix("row ")
        if split.ids is None:
            hits = np.flatnonzero(split.source_rows == (int(bare) if bare.isdecimal() and len(bare) < 18 else -1))
        else:
            names = np.char.lower(split.ids)
            hits = np.flatnonzero(exact if (exact := names == bare).any() else np.char.find(names, wanted) >= 0)
        if len(hits):
            url.put(input=int(hits[0]))
        else:
            st.toast(markdown(f"No test row is called {wanted}."), icon=":material/search_off:")

    example = split.source_rows[0] if split.ids is None else split.ids[0]
    label = "Find a row" if split.ids is None else "Find an id"
    st.text_input(label, key="search", placeholder=str(example)[:20], on_change=search, width=130)


def lassoed(context: Context) -> np.ndarray | None:
    """Which test rows the lasso holds. It is matched on the map that it was drawn on, whichever is shown now."""
    outline, drawn_on = url.get_numbers("lasso"), url.get_all("lasso_on")
    if len(outline) < 6 or len(outline) % 2 or len(drawn_on) != 2 or drawn_on[1] not in context.record.layers:
        return None
    points, projection = layout(context, drawn_on[0], context.record.layers.index(drawn_on[1]))
    if projection != drawn_on[0]:
        return None
    return context.per_run(lambda: inside(points, np.reshape(outline, (-1, 2))), "lasso", *outline, *drawn_on)


def show_map(
    context: Context,
    assessment: Assessment,
    drawn: tuple[np.ndarray, str],
    colour: Callable[[Assessment], list[Colouring]],
    *,
    height: int,
    selected: np.ndarray | None = None,
    decorate: Callable[[dict[str, Any]], None] = lambda figure: None,
    interactive: bool = True,
) -> None:
    """``drawn`` is from `layout`, and ``selected`` marks test rows. ``decorate`` may add to the frame."""
    points, projection = drawn

    def received(message: dict[str, Any]) -> None:
        open_input(message)
        if "zoom" in message:
            url.put_numbers("zoom", message["zoom"])
        if "lasso" in message:
            url.put_numbers("lasso", simplified(np.array(message["lasso"], dtype=float)).round(5).ravel().tolist())
            url.put(
                lasso_on=[projection, context.record.layers[context.record.layer_position(context.settings)]],
                region=None,
            )
        if "region" in message:
            url.put(region=message["region"], lasso=None, lasso_on=None)

    zoom: list[float] | None = url.get_numbers("zoom")
    zoom = zoom if zoom and len(zoom) == 4 and zoom[0] + 1e-7 < zoom[1] and zoom[2] + 1e-7 < zoom[3] else None
    windowed, whole = len(assessment) > MOST_POINTS, len(assessment)
    places = points if assessment.split is context.record.test else points[assessment.rows]
    left, right, bottom, top = window = zoom or [-WINDOW, WINDOW] * 2
    if windowed:
        seen = (places[:, 0] >= left) & (places[:, 0] <= right) & (places[:, 1] >= bottom) & (places[:, 1] <= top)
        in_view = int(seen.sum())
        if in_view <= MOST_POINTS:
            assessment, places = assessment.take(seen), places[seen]
    marked = None if selected is None else selected[assessment.rows]
    if len(assessment) > MOST_POINTS:
        data = raster_data(places, assessment, colour(assessment), window, height, marked)
        data["inView"] = in_view
    else:
        data = map_data(
            places,
            assessment,
            colour,
            ([assessment.settings.delta], context.stops[1]) if windowed else context.stops,
            height,
        )
        data["selected"] = None if marked is None else encoded(marked, "u1")
    decorate(data["figure"])
    data |= {"zoom": zoom, "windowed": windowed, "opened": opened_row(context), "cards": cards_address(context.token)}
    components.view(
        "map",
        "map",
        data | context.position | {"offline": not interactive},
        received if interactive else None,
    )
    if windowed:
        how = (
            f"as a raster. Zoom in to {MOST_POINTS:,} or fewer to see single inputs"
            if "raster" in data
            else "as points"
        )
        st.caption(f"All {in_view:,} rows in view, of {whole:,}, are drawn {how}. The lasso selects from all rows.")
