"""Who is heard on a row's class: the model's own output, and probes on its layers and on each second opinion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alice_viz.competence.neighbours import spread_sample
from alice_viz.data.copies import copies, input_keys, repeats_by_chance
from alice_viz.data.layers import INPUT_LAYER
from alice_viz.data.opinions import MIRROR, TREES
from alice_viz.data.split import SMALLEST_PROBABILITY, Split, take
from alice_viz.label_noise.noise_model import MANY_CLASSES, Evidence
from alice_viz.label_noise.probes import FOLDS, Probes, fit_feature_probes, fit_tree_probes

MOST_ROWS, ROWS_FOR_A_CLASS = 20_000, 40
"""The probes are fitted on this many rows, or on this many for each class if that is more."""
MOST_TREE_CLASSES, MOST_TREE_COLUMNS = 20, 200
OUTPUT, LATE, INDEPENDENT = "output", "late", "independent"
"""The kinds of member. The model's output may have memorised a training label, and so may its late layers."""
_FEWEST_ROWS, _LEAST_SEEN_SHARE = 2 * FOLDS, 0.2


@dataclass(frozen=True)
class Source:
    """Some layers together, or one second opinion."""

    kind: str
    layers: tuple[str, ...] = ()
    opinion: str | None = None
    by_trees: bool = False

    def read(self, split: Split) -> list[np.ndarray]:
        return [split.opinions[self.opinion]] if self.opinion else [split.features[name] for name in self.layers]


@dataclass(frozen=True)
class Members:
    probes: tuple[tuple[Source, Probes], ...]

    def evidence(self, split: Split, folds: np.ndarray, opinions: Sequence[str], *, seen: bool) -> Evidence:
        """Of labelled rows that all have these ``opinions``."""
        dtype = np.float32 if len(split.classes) > MANY_CLASSES else np.float64
        given = split.probabilities.astype(dtype, copy=False)
        # A forest's exact 0 is no certainty, so the output is also heard with a floor under it.
        outputs = [np.log(np.maximum(given, SMALLEST_PROBABILITY)), np.log(given + 0.02 / given.shape[1])]
        if MIRROR in opinions:
            outputs.append(np.log(np.maximum(split.opinions[MIRROR][:, : given.shape[1]], SMALLEST_PROBABILITY)))
        scores, novelty = [np.array(outputs, dtype=dtype)], np.full(len(split), -np.inf)
        kinds = [OUTPUT] * len(outputs)
        for source, probes in self.probes:
            if source.opinion in (None, *opinions):
                found, distances = probes.output(source.read(split), folds)
                scores.append(found)
                kinds += [source.kind] * len(found)
                # An unusual output is only an unsure one, and a memorised label makes the late layers unusual.
                if source.kind == INDEPENDENT or (source.kind == LATE and not seen):
                    novelty = np.maximum(novelty, distances)
        return Evidence(np.concatenate(scores, dtype=dtype), split.labels, novelty, np.array(kinds))


def folds_of(splits: Sequence[Split]) -> list[np.ndarray]:
    """Each row's fold. Copies of an input share one, in whichever splits they are, or one would vouch for the other."""
    sizes, keys = [len(split) for split in splits], [input_keys(split) for split in splits]
    if any(own is None for own in keys) or repeats_by_chance(max(splits, key=len)):
        groups = np.arange(sum(sizes))
    else:
        groups = np.unique(copies(np.concatenate([np.asarray(own) for own in keys])), return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    return np.split(folds, np.cumsum(sizes)[:-1])


def has_opinion(split: Split, name: str) -> np.ndarray:
    """Only some training rows are read by an encoder, and none in a mirror."""
    return ~np.isnan(split.opinions[name][:, 0]) if name in split.opinions else np.zeros(len(split), dtype=bool)


def fit_members(splits: Sequence[Split], folds: Sequence[np.ndarray], n_seen: int) -> Members:
    """Fit on the labelled rows of all splits together, of which the first ``n_seen`` are training rows."""
    last, n_classes = splits[-1], len(splits[-1].classes)
    names = tuple(last.features)
    sources = [Source(LATE, names), Source(INDEPENDENT, names[: len(names) // 2])]
    if len(names) == 1:
        sources = [Source(INDEPENDENT if last.layers else OUTPUT, names)]
    sources += [Source(INDEPENDENT, opinion=name) for name in last.opinions if name not in (MIRROR, TREES)]
    probes: list[tuple[Source, Probes]] = []
    for source in [*sources, *_for_trees(last)]:
        layers, rows = _sample(source, splits)
        labels, own = np.concatenate([split.labels for split in splits])[rows], np.concatenate(folds)[rows]
        if not _can_teach(labels, own):
            continue
        if source.by_trees:
            probes.append((source, fit_tree_probes(layers, labels, own, n_classes)))
            continue
        familiar = rows < n_seen
        if familiar.mean() < _LEAST_SEEN_SHARE or not _can_teach(labels[familiar], own[familiar]):
            familiar[:] = True
        probes.append((source, fit_feature_probes(layers, labels, own, n_classes, familiar)))
    return Members(tuple(probes))


def _for_trees(split: Split) -> list[Source]:
    """A table's columns, unless they or the classes are so many that trees would be slow."""
    if len(split.classes) > MOST_TREE_CLASSES:
        return []
    if TREES in split.opinions:
        return [Source(INDEPENDENT, opinion=TREES, by_trees=True)]
    is_narrow = INPUT_LAYER in split.layers and split.layers[INPUT_LAYER].shape[1] <= MOST_TREE_COLUMNS
    return [Source(INDEPENDENT, (INPUT_LAYER,), by_trees=True)] * is_narrow


def _can_teach(labels: np.ndarray, folds: np.ndarray) -> bool:
    return len(labels) >= _FEWEST_ROWS and all(len(np.unique(labels[folds != fold])) > 1 for fold in range(FOLDS))


def _sample(source: Source, splits: Sequence[Split]) -> tuple[list[np.ndarray], np.ndarray]:
    """The features and positions of the rows to fit on, with all of any small class among them."""
    usable = [(split.labels >= 0) & (source.opinion is None or has_opinion(split, source.opinion)) for split in splits]
    rows, labels = np.flatnonzero(np.concatenate(usable)), np.concatenate([split.labels for split in splits])
    most = max(MOST_ROWS, ROWS_FOR_A_CLASS * len(splits[0].classes))
    chosen = np.zeros(len(labels), dtype=bool)
    chosen[rows[spread_sample(np.random.default_rng(0).random(len(rows)), labels[rows], most)]] = True
    masks = np.split(chosen, np.cumsum([len(split) for split in splits])[:-1])
    parts = [source.read(take(split, mask)) for split, mask in zip(splits, masks, strict=True) if mask.any()]
    return [np.concatenate(layer) for layer in zip(*parts, strict=True)], np.flatnonzero(chosen)
