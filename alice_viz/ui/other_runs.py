"""The open run beside others: checkpoints of its model, and what-ifs of its training data."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from alice_viz.data.same_rows import matching_rows
from alice_viz.evaluation.calibration import reliability
from alice_viz.exceptions import InputError
from alice_viz.figures.estimators import count_figure, what_if_figure
from alice_viz.figures.paper import stages_figure
from alice_viz.figures.style import estimator_colour
from alice_viz.pipeline import what_if
from alice_viz.store import storage
from alice_viz.store.manifest import Manifest
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.groups import group_nouns
from alice_viz.tables.imbalance import before_and_after, by_count
from alice_viz.text import exact_percent, listed, markdown, natural_order, percent
from alice_viz.ui import background, components, tasks, url, workspace
from alice_viz.ui.context import Context
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load.analyses import free_name

MOST_CHECKPOINTS, MOST_CLASSES = 5, 30
_TASK = "what-if"


def _alike(record: Record) -> dict[str, tuple[Path, Manifest]]:
    """The server's other runs with the same classes and as many test rows, going by their manifests."""
    found = {}
    for name, path in workspace.available().items():
        try:
            manifest = storage.read_manifest(path)
        except InputError:
            continue
        same = set(manifest["classes"]) == set(record.classes) and manifest["rows"]["test"] == len(record.test)
        if same and path.resolve() != record.path:
            found[name] = (path, manifest)
    return found


def _same_rows(context: Context, other: Record) -> RunRows:
    """The other run on the labelled rows that are shown, under the same settings as far as it has the layer."""
    settings, known = context.settings, context.known
    layer = settings.layer if settings.layer in other.layers else None
    settings = replace(settings, layer=other.settings(method=settings.method, layer=layer).layer)
    try:
        order = matching_rows(context.record.test, other.test)
    except InputError as error:
        raise InputError(f"{other.name} has other test rows: {error}") from None
    if known.part == "validation":
        return RunRows.labelled(other, other.on_test(settings))
    return RunRows(other, other.on_test(settings).take(order[known.assessment.rows]), "test")


def checkpoints_card(context: Context) -> None:
    others = _alike(context.record)
    if not others:
        st.caption(
            "To see several checkpoints of one model side by side, analyse each with the same validation and test "
            "data, and open them together: `alice-viz serve RUN RUN …`"
        )
        return
    chosen = [name for name in others if name in url.get_all("beside")][:MOST_CHECKPOINTS]
    st.multiselect(
        "Checkpoints to show beside this one",
        sorted(others, key=natural_order),
        max_selections=MOST_CHECKPOINTS,
        placeholder="Runs on the same test rows",
        **url.bound("beside", chosen),
    )
    if not chosen:
        return
    assessments = {name: _same_rows(context, workspace.open_run(others[name][0])[0]).assessment for name in chosen}
    assessments[str(url.get("run"))] = context.known.assessment
    parts = [
        pd.DataFrame({"panel": name, **asdict(reliability(assessments[name].scores, assessments[name].competent))})
        for name in sorted(assessments, key=natural_order)
    ]
    table, colour = pd.concat(parts, ignore_index=True), estimator_colour(f"alice-{context.settings.method}")
    shares = listed(
        f"{name} {percent(assessments[name].competent.mean())}" for name in sorted(assessments, key=natural_order)
    )
    caption = markdown(f"On the same rows, with 95% intervals. Competent: {shares}.")
    components.chart(
        "Checkpoints", "checkpoints", stages_figure(table, colour, min(3, len(assessments))), table, caption
    )


def what_if_card(context: Context) -> None:
    record = context.record
    noun, nouns = group_nouns(record.test)
    st.subheader(f"What if some {nouns} had fewer rows?", anchor=False)
    if not what_if.can_retrain(record):
        st.caption(
            "This needs a model that alice-viz can train again. Analyse with `--model fit:forest` or another `fit:` "
            + ("model." if record.scale else "model, or press **Try DIGITS** on the Load page.")
        )
        return
    if not HOSTING.read_only:
        _start_what_if(record)
    made = {
        name: (path, about)
        for name, (path, manifest) in sorted(
            _alike(record).items(), key=lambda item: item[1][1]["created"], reverse=True
        )
        if (about := manifest["model"].get("what_if")) and about["of"] == record.provenance.fingerprint
    }
    if not made:
        return

    def described(name: str) -> str:
        about = made[name][1]
        return (
            f"Without {exact_percent(about['share'])} of {listed(record.classes[c] for c in about['columns'])} ({name})"
        )

    path, about = made[st.selectbox("Compare with", format_func=described, **url.choice("what_if", list(made)))]
    other, token = workspace.open_run(path)
    before, after = context.known, _same_rows(context, other)
    starved = np.isin(np.arange(len(record.classes)), about["columns"])
    table = context.per_delta(lambda: before_and_after(before, after), "what if", token)
    own = table[table[noun].isin(np.array(record.classes)[starved]) & (table["rows"] > 0)]
    if len(own):
        (was, scored), (now, scores_now) = (
            np.average(part[["competent", "score"]], axis=0, weights=part["rows"])
            for _, part in own.groupby("model", sort=False)
        )
        missed = was - now > 0.05 and scored - scores_now < (was - now) / 2
        st.markdown(
            f"**On those {nouns} the competent share goes from {percent(was)} to {percent(now)}, and the mean score "
            f"from {percent(scored)} to {percent(scores_now)}.**"
            + (f" The score misses most of that drop, so do not rely on it for these {nouns}." if missed else "")
        )
    drawn = np.array(record.classes)[np.sort(np.argsort(~starved, kind="stable")[:MOST_CLASSES])]
    caption = (
        f"Rows are grouped by their true {noun}, with 95% intervals. The what-if is a run of its own in the sidebar."
    )
    if len(record.train) < record.results.training_counts.sum():
        caption += f" It starts from the {len(record.train):,} training rows that the run keeps, and lacks the rest."
    if not record.train.inputs:
        caption += " It is trained on the thumbnails, so larger images lose detail too."
    components.chart("Before and after", "what_if", what_if_figure(table[table[noun].isin(drawn)]), table, caption)
    scores = context.per_error(lambda: by_count(after, starved), "what if scores", token)
    caption = f"After the change. The {'sparse' if record.scale else 'low-count'} {nouns} are those that you chose."
    components.chart("Do the scores notice?", "what_if_scores", count_figure(scores), scores, caption)


def _start_what_if(record: Record) -> None:
    _, nouns = group_nouns(record.test)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        classes = st.multiselect(f"{nouns.capitalize()} to starve", record.classes, placeholder=f"Choose {nouns}")
        share = st.slider("Share to remove (%)", 5, 99, 95, width=220) / 100

        def start() -> None:
            assert record.path is not None
            out = workspace.library() / free_name(f"{record.path.name}-what-if")
            columns = [record.classes.index(name) for name in classes]
            call = {"run": record.path, "columns": columns, "share": share, "out": out}
            tasks.start(_TASK, "Retraining", out, background.retrain, call)

        st.button("Retrain", type="primary", on_click=start, disabled=not classes or tasks.busy(_TASK))
    tasks.open_when_done(
        _TASK, "what_if", lambda out: out.name, cancelled="Nothing was stored.", tidy=storage.remove_unfinished
    )
