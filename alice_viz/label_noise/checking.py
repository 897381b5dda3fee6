"""Each labelled row's probability of a wrong label, in rows that the model has seen and in rows that it has not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from alice_viz.data.split import Split, take
from alice_viz.execution.blocks import CHUNK_CELLS, rowwise
from alice_viz.label_noise.fitting import fit_noise_model
from alice_viz.label_noise.members import INDEPENDENT, LATE, Members, fit_members, folds_of, has_opinion
from alice_viz.label_noise.noise_model import Evidence, Posterior

FEWEST_OF_A_CLASS = 5
"""With fewer rows, the probes cannot know a class, and would call each of its labels wrong."""
MOST_FITTED_ROWS, FEWEST_FITTED_ROWS = 10_000, 2000
_BLOCK_WIDTH = 64
_SHIFTS = np.linspace(-3, 12, 151)
"""How far the log-odds of a memorised label may be moved to make their number come out right."""

Judge = Callable[[Evidence], Posterior]


@dataclass(frozen=True)
class _Group:
    """Labelled rows of one split that have the same second opinions."""

    members: Members
    split: Split
    folds: np.ndarray
    rows: np.ndarray
    opinions: tuple[str, ...]
    seen: bool

    def sample(self, opinions: Sequence[str]) -> Evidence:
        most = np.clip(CHUNK_CELLS // 2 // len(self.split.classes), FEWEST_FITTED_ROWS, MOST_FITTED_ROWS)
        return self._evidence(np.sort(np.random.default_rng(0).permutation(self.rows)[:most]), opinions)

    def judged(self, judge: Judge) -> np.ndarray:
        """A row for each of its rows, with the fields of a `Posterior`."""

        def of_block(part: slice) -> np.ndarray:
            found = judge(self._evidence(self.rows[part], self.opinions))
            return np.column_stack([found.wrong, found.no_class, found.suggested])

        return rowwise(of_block, len(self.rows), max(_BLOCK_WIDTH, len(self.split.classes)))

    def _evidence(self, rows: np.ndarray, opinions: Sequence[str]) -> Evidence:
        return self.members.evidence(take(self.split, rows), self.folds[rows], opinions, seen=self.seen)


def label_posteriors(seen: Sequence[Split], unseen: Sequence[Split]) -> list[Posterior]:
    """One for each split, in that order. The model was trained on the rows of ``seen``, and ``unseen`` has labels.

    A row whose label is no class of the model, or a very rare one, is not checked, and has NaN.
    """
    splits = [*seen, *unseen]
    labels = np.concatenate([split.labels for split in splits])
    counts = np.bincount(labels[labels >= 0], minlength=len(splits[0].classes))
    folds = folds_of(splits)
    members = fit_members(splits, folds, sum(map(len, seen)))
    groups = [list(_groups(members, split, folds[place], place < len(seen))) for place, split in enumerate(splits)]
    held_out = [group for own in groups[len(seen) :] for group in own]
    every = _sample_of(held_out, held_out[0].opinions)
    pool = fit_noise_model(every)
    rate = float(pool.posterior(every).wrong.mean())
    found = []
    for split, own in zip(splits, groups, strict=True):
        table, credible = np.full((len(split), 3), np.nan), pool.credible
        for group in own:
            sample = group.sample(group.opinions)
            if group.seen:
                alike = every if group.opinions == held_out[0].opinions else _sample_of(held_out, group.opinions)
                judge = _for_seen_rows(sample, alike, rate)
            else:  # each split has its own rate of wrong labels
                model = fit_noise_model(sample, pool)
                judge, credible = model.posterior, model.credible
            table[group.rows] = group.judged(judge)
        table[counts[split.labels.clip(0)] < FEWEST_OF_A_CLASS] = np.nan
        found.append(Posterior(table[:, 0], table[:, 1], np.nan_to_num(table[:, 2]).astype(int), credible))
    return found


def _for_seen_rows(sample: Evidence, held_out: Evidence, held_out_rate: float) -> Judge:
    """The model may have memorised a wrong label, so its agreement proves nothing, while its disagreement does.

    A label is wrong if all members together find it so, or else if it is among those that the model has memorised.
    The independent members treat seen and held-out rows alike, so they tell how many of those there are. All probes
    tell which, with the weights that they earn on held-out rows.
    """
    with_output = fit_noise_model(sample)
    if INDEPENDENT not in sample.kinds:
        return with_output.posterior
    ours, theirs = sample.of_kinds(INDEPENDENT), held_out.of_kinds(INDEPENDENT)
    pool = fit_noise_model(theirs)
    independent = fit_noise_model(ours, pool)
    rate = held_out_rate + independent.posterior(ours).wrong.mean() - pool.posterior(theirs).wrong.mean()
    if LATE in sample.kinds:
        pool = fit_noise_model(held_out.of_kinds(LATE, INDEPENDENT))
    probes = replace(pool.among(independent.shares), transitions=independent.transitions)

    def posteriors(evidence: Evidence) -> tuple[Posterior, Posterior, Posterior]:
        alone = independent.posterior(evidence.of_kinds(INDEPENDENT))
        together = probes.posterior(evidence.of_kinds(LATE, INDEPENDENT)) if LATE in evidence.kinds else alone
        return with_output.posterior(evidence), together, alone

    found = posteriors(sample)
    shift = _SHIFTS[np.argmin([abs(_with_memorised(*found, shift).wrong.mean() - rate) for shift in _SHIFTS])]
    return lambda evidence: _with_memorised(*posteriors(evidence), shift)


def _with_memorised(first: Posterior, probes: Posterior, independent: Posterior, shift: float) -> Posterior:
    rest = 1 - first.wrong - first.no_class
    log_odds = logit(np.clip([probes.wrong, independent.wrong], 1e-300, 1 - 1e-9))
    memorised = rest * (1 - independent.no_class) * expit(log_odds.mean(axis=0) + shift)
    others = np.where(probes.wrong >= independent.wrong, probes.suggested, independent.suggested)
    suggested = np.where(first.wrong >= memorised, first.suggested, others)
    return Posterior(first.wrong + memorised, first.no_class + rest * independent.no_class, suggested)


def _groups(members: Members, split: Split, folds: np.ndarray, seen: bool) -> Iterator[_Group]:
    has = np.array([split.labels >= 0, *(has_opinion(split, name) for name in split.opinions)])
    codes = 2 ** np.arange(len(has)) @ has
    for code in np.unique(codes[has[0]]):
        rows = np.flatnonzero(codes == code)
        opinions = tuple(name for name, own in zip(split.opinions, has[1:, rows[0]], strict=True) if own)
        yield _Group(members, split, folds, rows, opinions, seen)


def _sample_of(groups: Sequence[_Group], opinions: Sequence[str]) -> Evidence:
    parts = [group.sample(opinions) for group in groups]
    labels, novelty = (np.concatenate([getattr(part, name) for part in parts]) for name in ("labels", "novelty"))
    return Evidence(np.concatenate([part.scores for part in parts], axis=1), labels, novelty, parts[0].kinds)
