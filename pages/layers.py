"""Each factor and each metric through the network."""

import pandas as pd
import streamlit as st

from alice_viz.data.layers import ALL_LAYERS
from alice_viz.figures.layers import class_layers_figure, layers_figure
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.groups import group_nouns, groupings
from alice_viz.tables.layers import by_layer, by_layer_and_class, factors_of, measures_of
from alice_viz.tables.metrics import metrics_of
from alice_viz.text import markdown
from alice_viz.ui import components, url
from alice_viz.ui.context import current

MOST_CLASSES = 40

context = current().sample
record, settings = context.record, context.settings
own_factors, measures, (noun, _) = factors_of(record.test), measures_of(record.test), group_nouns(record.test)
everything, known = RunRows(record, context.assessment, "test"), context.known
factors = context.per_delta(lambda: by_layer(everything, tuple(own_factors)), "factors")
metrics = context.per_delta(lambda: by_layer(known, ("auroc", "augrc", "ece", "brier")), "layer metrics")

ranked = metrics[(metrics["measure"] == "auroc") & (metrics["method"] == settings.method)].dropna(subset="value")
single = ranked[ranked["layer"] != ALL_LAYERS]
if ranked.empty:
    answer = f"The layers cannot be ranked here: {metrics['reason'].iloc[0]}."
elif len(record.layers) == 1:
    answer = (
        f"This run has one layer, {markdown(record.layers[0])}, where the score has an "
        f"AUROC of {single['value'].max():.3f}."
    )
else:
    best = single.loc[single["value"].idxmax()]
    helped = " and the second opinion" if known.assessment.split.opinions else ""
    together = f"; all together{helped} reach {ranked['value'].iloc[-1]:.3f}" if len(ranked) > len(single) else ""
    answer = (
        f"Of the single layers, {markdown(best['layer'])} tells failures apart best, at an "
        f"AUROC of {best['value']:.3f}{together}."
    )
st.header(answer, anchor=False)
context.say_sampled("These figures", labelled=False)
if record.test.opinions:
    st.caption("The second opinion is no layer. It counts only in “all”, and Ablations shows what it adds there.")


def explained(named: dict[str, tuple[str, str]]) -> str:
    return "\n".join(f"- **{title}**: {markdown(words)}" for title, words in named.values())


components.chart(
    "The score and its three factors",
    "layer_factors",
    layers_figure(factors, record.test),
    factors,
    f"Means over {len(context.assessment):,} test rows, with 95% intervals. At a single layer the calibrated score "
    "also reads the model's output, so the published one shows best what that layer knows by itself.",
    explained(own_factors),
)

context.require_labels()
precision = context.per_error(lambda: by_layer(known, ("map",)), "layer map")
metrics = pd.concat([precision, metrics], ignore_index=True)
components.chart(
    "How good the score is at each layer",
    "layer_metrics",
    layers_figure(metrics, record.test),
    metrics,
    f"On {len(known.assessment):,} labelled rows, with 95% intervals.",
    explained(metrics_of(record.test)),
)

name = st.selectbox(
    f"By {noun}",
    format_func={key: words[0] for key, words in measures.items()}.__getitem__,
    width=240,
    **url.choice("measure", list(measures)),
)
run_rows = everything if name in own_factors else known
by = groupings(run_rows.assessment.split)[0]
remember = context.per_error if name == "map" else context.per_delta
classes = remember(lambda: by_layer_and_class(run_rows, name, by), "by class", name)
worst = classes.groupby(noun)["value"].mean().sort_values(ascending=name not in ("augrc", "ece", "brier")).index
cut = f" The {MOST_CLASSES} worst classes are drawn; the table has all." if len(worst) > MOST_CLASSES else ""
figure = class_layers_figure(classes[classes[noun].isin(worst[:MOST_CLASSES])], record.test)
components.chart(
    f"{measures[name][0]} by {by.lower()}",
    "layer_classes",
    figure,
    classes,
    markdown(measures[name][1] + cut),
)
