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
from alice_viz.text import listed, markdown, natural_order, percent
from alice_viz.ui import background, components, tasks, url, workspace
from alice_viz.ui.context import Context
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.load.analyses import free_folder

MOST_CHECKPOINTS, MOST_CLASSES = 5, 30
_TASK = "what-if"


def _alike(record: Record) -> dict[str, tuple[Path, Manifest]]:
    """The server's other runs with the same classes and as many test rows, going by their manifests."""
    found, manifests = {}, workspace.manifests()
    for name, path in workspace.available().items():
        if (manifest := manifests.get(name)) is None:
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
    titles = workspace.titles()

    def titled(name: str) -> str:
        return titles.get(name, name)

    st.multiselect(
        "Checkpoints to show beside this one",
        sorted(others, key=lambda name: natural_order(titled(name))),
        format_func=titled,
        max_selections=MOST_CHECKPOINTS,
        placeholder="Runs on the same test rows",
        **url.bound("beside", chosen),
    )
    if not chosen:
        return
    assessments = {
        titled(name): _same_rows(context, workspace.open_run(others[name][0])[0]).assessment for name in chosen
    }
    assessments[titled(str(url.get("run")))] = context.known.assessment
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
            + ("model." if record.scale or HOSTING.read_only else "model, or press **Try DIGITS** on the Load page.")
        )
        return
    if HOSTING.read_only:
        st.caption(
            "Retraining is off, because this server is read-only and starts no job. Make a what-if on a server of "
            "your own, and serve it beside this run to show it here."
        )
    else:
        _start_what_if(record)
    made = {
        name: (path, about["columns"], manifest["rows"]["train"])
        for name, (path, manifest) in sorted(
            _alike(record).items(), key=lambda item: item[1][1]["created"], reverse=True
        )
        if (about := manifest["model"].get("what_if")) and about["of"] == record.provenance.fingerprint
    }
    if not made:
        return

    titles, held = workspace.titles(), what_if.held_counts(record)

    def described(name: str) -> str:
        """By the counts of rows, as older what-ifs hold the share that was asked for."""
        _, columns, rows = made[name]
        share = what_if.removed_share(record, columns, rows - int(np.delete(held, columns).sum()))
        return f"Without {percent(share)} of {listed(record.classes[c] for c in columns)} ({titles.get(name, name)})"

    path, columns, _ = made[st.selectbox("Compare with", format_func=described, **url.choice("what_if", list(made)))]
    other, token = workspace.open_run(path)
    before, after = context.known, _same_rows(context, other)
    starved = np.isin(np.arange(len(record.classes)), columns)
    st.caption(markdown(f"Removed: {_removed_words(record, columns, other.results.training_counts[columns])}"))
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
    if not record.train.inputs:
        caption += " It is trained on the thumbnails, so larger images lose detail too."
    components.chart("Before and after", "what_if", what_if_figure(table[table[noun].isin(drawn)]), table, caption)
    scores = context.per_error(lambda: by_count(after, starved), "what if scores", token)
    caption = f"After the change. The {'sparse' if record.scale else 'low-count'} {nouns} are those that you chose."
    components.chart("Do the scores notice?", "what_if_scores", count_figure(scores), scores, caption)


def _removed_words(record: Record, columns: list[int], left: np.ndarray) -> str:
    """How many training rows each starved class or range loses, and why that may not be the share asked for."""
    (noun, nouns), counts, held = group_nouns(record.test), record.results.training_counts, what_if.held_counts(record)
    each = (
        f"{counts[column] - rows:,} of the {counts[column]:,} training rows of {record.classes[column]} "
        f"({percent(what_if.removed_share(record, [column], rows))})"
        for column, rows in zip(columns, left, strict=True)
    )
    words = f"{listed(each)}."
    if (left <= what_if.FEWEST_LEFT).any():
        words += f" A {noun} keeps at least {what_if.FEWEST_LEFT} rows."
    if held.sum() < counts.sum():
        words += f" The share is taken from the {held.sum():,} training rows that the run keeps"
        others = np.delete(np.arange(len(counts)), columns).tolist()
        lost = what_if.removed_share(record, others, int(held[others].sum()))
        words += f", so the other {nouns} lose {percent(lost)} too." if lost else "."
    return words


def _start_what_if(record: Record) -> None:
    _, nouns = group_nouns(record.test)

    def plan() -> tasks.Work:
        assert record.path is not None
        out = free_folder(f"{record.name}-what-if")
        call = {"run": record.path, "version": record.notes.version, "columns": columns, "share": share}
        title, tidy = f"Retraining {record.name}", storage.remove_unfinished
        return tasks.Work(title, out, background.retrain, call | {"out": out}, tidy=tidy)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        classes = st.multiselect(f"{nouns.capitalize()} to starve", record.classes, placeholder=f"Choose {nouns}")
        columns = [record.classes.index(name) for name in classes]
        share = st.slider("Share to remove (%)", 5, 99, 95, width=220) / 100
        tasks.start_button("Retrain", _TASK, plan, disabled=not classes)
    if columns:
        left = what_if.rows_left(record, columns, share)
        st.caption(markdown(f"Retraining would remove {_removed_words(record, columns, left)}"))
    tasks.open_when_done(_TASK, "what_if", workspace.name_of, cancelled="Nothing was stored.")
