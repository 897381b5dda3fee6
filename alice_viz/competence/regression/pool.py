"""What the tuning rows teach a regression: how the members' votes make a distribution of the label.

    label = prediction + centre + spread × z

The centre is linear in the members' offsets, the logarithm of the spread in their sizes, and z takes the quantiles
of residuals that were held out of both fits.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import expit, log_expit, logit, ndtr, stdtrit

from alice_viz.competence.arrays import Arrays
from alice_viz.competence.label_values import KNOTS, LabelValues
from alice_viz.competence.regression.members import Votes

_FREEDOM = 4
"""Of the Student's t under which centre and spread are fitted, so that a few wild labels do not decide them."""
_KNOT_LEVELS = ndtr(KNOTS)
_USUAL_SHAPE = stdtrit(_FREEDOM, _KNOT_LEVELS)
_FOLDS, _BANDS = 5, 7
_TINY = 1e-9
_BEYOND = 0.5
_MEMBER_LEEWAY, _LINE_LEEWAY, _LONE_LINE_LEEWAY = 0.3, 0.12, 0.6
"""The deviations of the priors on a member's weight, and on a broken line beside members or without any."""
_BAND_ROWS, _OVERALL_ROWS = 40, 2
"""With so many rows beyond a quantile, a band's own counts for half, and that of all rows does against Student's."""


@dataclass(frozen=True)
class Evidence:
    """All that the pool reads of some rows."""

    votes: Votes
    predicted: np.ndarray
    novelty: np.ndarray

    def take(self, rows: np.ndarray) -> "Evidence":
        return Evidence(self.votes.take(rows), self.predicted[rows], self.novelty[rows])


@dataclass(frozen=True)
class Terms:
    """The centre and the spread. Each also has a broken line through ``bands``, which are values of the label."""

    bands: np.ndarray
    unit: float
    centre_weights: np.ndarray
    spread_weights: np.ndarray
    spread_means: np.ndarray

    def __call__(self, rows: Evidence) -> tuple[np.ndarray, np.ndarray]:
        centre = _centre_design(rows, self.bands, self.unit) @ self.centre_weights
        design = _spread_design(rows, centre, self.bands, self.unit) - self.spread_means
        return centre, self.unit * np.exp(np.clip(design @ self.spread_weights, -12, 12))


@dataclass(frozen=True)
class Pool:
    """``shapes`` has the quantiles of z by ``spread_bands``, which are logarithms, and by the terms' bands.

    ``pile_weights`` has a row for the floor and one for the cap, and ``pile_places`` those of the two that exist.
    """

    terms: Terms
    spread_bands: np.ndarray
    shapes: np.ndarray
    pile_weights: np.ndarray | None
    pile_places: np.ndarray

    def __call__(self, rows: Evidence) -> LabelValues:
        centre, spread = self.terms(rows)
        by_centre, by_spread = (
            _hats(rows.predicted + centre, self.terms.bands),
            _hats(np.log(spread), self.spread_bands),
        )
        shapes = sum(
            weights[:, None] * (by_centre @ own) for weights, own in zip(by_spread.T, self.shapes, strict=True)
        )
        # Past the training rows every member levels off, and so they agree. No tuning row can show what that is worth.
        unknown = _BEYOND * rows.votes.beyond.max(axis=1, initial=0)
        offsets = (centre[:, None] + spread[:, None] * shapes + unknown[:, None] * KNOTS).astype(np.float32)
        if self.pile_weights is None:
            return LabelValues(offsets)
        piles = expit(_pile_design(rows, centre, spread, self.pile_places) @ self.pile_weights.T)
        piles[:, 1] *= 1 - piles[:, 0]
        piles *= (spread / (spread + unknown))[:, None]
        return LabelValues(offsets, piles.astype(np.float32))

    def arrays(self) -> Arrays:
        terms = {name: getattr(self.terms, name) for name in _TERMS}
        return terms | {name: getattr(self, name) for name in ("spread_bands", "shapes", "pile_weights", "pile_places")}

    @staticmethod
    def from_arrays(stored: Arrays) -> "Pool":
        terms = Terms(*(stored[name] for name in _TERMS))
        return Pool(terms, stored["spread_bands"], stored["shapes"], stored.get("pile_weights"), stored["pile_places"])


_TERMS = ("bands", "unit", "centre_weights", "spread_weights", "spread_means")


def fit_pool(rows: Evidence, true: np.ndarray, piles: np.ndarray) -> Pool:
    """``piles`` has the floor and the cap, or NaN for either. The rows are in the order of their predictions."""
    piled = true[:, None] == piles
    rest = ~piled.any(axis=1)
    rest = rest if rest.sum() >= _FOLDS else np.ones(len(true), dtype=bool)
    own, offsets = rows.take(rest), (true - rows.predicted)[rest]
    bands = np.unique(np.quantile(own.predicted, np.linspace(0.01, 0.99, _BANDS)))
    terms = _fit_terms(own, offsets, bands)
    centre, spread = terms(own)
    folds = np.arange(len(offsets)) % _FOLDS
    for fold in range(_FOLDS if len(offsets) >= _FOLDS else 0):
        others = _fit_terms(own.take(folds != fold), offsets[folds != fold], bands)
        centre[folds == fold], spread[folds == fold] = others(own.take(folds == fold))
    spreads = np.unique(np.quantile(np.log(spread), [0.1, 0.5, 0.9]))
    shapes = _shapes((offsets - centre) / spread, _hats(np.log(spread), spreads), _hats(own.predicted + centre, bands))
    places = piles[~np.isnan(piles)]
    if not len(places):
        return Pool(terms, spreads, shapes, None, places)
    design = _pile_design(rows, *terms(rows), places)
    weights = np.zeros((2, design.shape[1]))
    weights[:, 0] = -50
    for side, among in enumerate((np.ones(len(true), dtype=bool), ~piled[:, 0])):
        if not np.isnan(piles[side]):
            weights[side] = _logistic(design[among], piled[among, side])
    return Pool(terms, spreads, shapes, weights, places)


def _fit_terms(rows: Evidence, offsets: np.ndarray, bands: np.ndarray) -> Terms:
    """The greatest posterior, by turns. The prior has the members share equally, and the broken lines flat."""
    n_members, n_sizes = rows.votes.offsets.shape[1], rows.votes.sizes.shape[1]
    line = _LINE_LEEWAY if n_members else _LONE_LINE_LEEWAY
    start = np.r_[np.full(n_members, 1 / (n_members + 1)), np.zeros(1 + len(bands))]
    # The members may be far better than the model, or far worse.
    misses = min(offsets - rows.votes.offsets @ start[:n_members], offsets, key=usual_size)
    unit = usual_size(misses) + _TINY
    design = _centre_design(rows, bands, unit)
    leeway = np.r_[np.full(n_members, _MEMBER_LEEWAY), 1, np.full(len(bands), line)]
    lowest = np.r_[np.zeros(n_members), np.full(1 + len(bands), -np.inf)]
    spread_start = np.r_[0, np.full(n_sizes, 0.8 / max(n_sizes, 1)), 0.1, 0.1, 0.03, np.zeros(len(bands))]
    spread_leeway = np.r_[5, np.full(n_sizes, _MEMBER_LEEWAY), 0.2, 0.2, 0.05, np.full(len(bands), line)]
    spread, spread_weights = np.full(len(offsets), unit), spread_start
    for _ in range(4):
        roots = np.sqrt((_FREEDOM + 1) / (_FREEDOM * np.square(spread) + np.square(misses)))
        system = np.vstack([design * roots[:, None], np.diag(1 / leeway)]), np.r_[offsets * roots, start / leeway]
        weights = optimize.lsq_linear(*system, bounds=(lowest, np.inf), method="bvls").x
        misses = offsets - design @ weights
        sizes = _spread_design(rows, design @ weights, bands, unit)
        means = np.r_[0, sizes[:, 1:].mean(axis=0)]
        spread_weights = _scale_regression(sizes - means, misses / unit, spread_start, spread_leeway, spread_weights)
        spread = unit * np.exp(np.clip((sizes - means) @ spread_weights, -12, 12))
    return Terms(bands, unit, weights, spread_weights, means)


def usual_size(misses: np.ndarray) -> float:
    """Their mean size, which a few wild ones do not decide."""
    sizes = np.abs(misses)
    return float(np.minimum(sizes, np.quantile(sizes, 0.98)).mean() or sizes.mean())


def _scale_regression(
    design: np.ndarray, misses: np.ndarray, prior: np.ndarray, leeway: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The weights whose sum is the logarithm of the scale of a Student's t."""
    logs = np.log(np.square(misses) / _FREEDOM + 1e-8)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scales, steps = design @ weights, (weights - prior) / leeway
        loss = scales.sum() - (_FREEDOM + 1) / 2 * log_expit(2 * scales - logs).sum() + steps @ steps / 2
        return loss, (1 - (_FREEDOM + 1) * expit(logs - 2 * scales)) @ design + steps / leeway

    return optimize.minimize(objective, start, jac=True, method="L-BFGS-B").x


def _logistic(design: np.ndarray, is_in: np.ndarray) -> np.ndarray:
    signs, leeway = np.where(is_in, 1, -1), np.r_[10, np.ones(design.shape[1] - 1)]

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, steps = signs * (design @ weights), weights / leeway
        return steps @ steps / 2 - log_expit(margins).sum(), steps / leeway - (signs * expit(-margins)) @ design

    return optimize.minimize(objective, np.zeros(len(leeway)), jac=True, method="L-BFGS-B").x


def _shapes(scores: np.ndarray, by_spread: np.ndarray, by_centre: np.ndarray) -> np.ndarray:
    """Spread bands × centre bands × KNOTS. Where rows are few, each leans on the next wider group of rows, and all
    rows on a Student's t."""
    student = _USUAL_SHAPE * np.median(np.abs(scores)) / stdtrit(_FREEDOM, 0.75)
    overall = _leaning(np.quantile(scores, _KNOT_LEVELS, method="weibull"), len(scores), student, _OVERALL_ROWS)

    def of_band(weights: np.ndarray, wider: np.ndarray) -> np.ndarray:
        own = np.quantile(scores, _KNOT_LEVELS, weights=weights + _TINY, method="inverted_cdf")
        return _leaning(own, weights.sum(), wider, _BAND_ROWS)

    bands = [(weights, of_band(weights, overall)) for weights in by_spread.T]
    return np.array([[of_band(weights * more, wider) for more in by_centre.T] for weights, wider in bands])


def _leaning(own: np.ndarray, n_rows: float, wider: np.ndarray, half_at: float) -> np.ndarray:
    beyond = n_rows * np.minimum(_KNOT_LEVELS, 1 - _KNOT_LEVELS)
    return np.sort(wider + (own - wider) * beyond / (beyond + half_at))


def _hats(values: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """n × bands: each value shared between the two bands that it lies between."""
    return np.column_stack([np.interp(values, bands, heights) for heights in np.eye(len(bands))])


def _centre_design(rows: Evidence, bands: np.ndarray, unit: float) -> np.ndarray:
    return np.column_stack(
        [rows.votes.offsets, np.full(len(rows.predicted), unit), unit * _hats(rows.predicted, bands)]
    )


def _spread_design(rows: Evidence, centre: np.ndarray, bands: np.ndarray, unit: float) -> np.ndarray:
    """Besides their own sizes: how far the members lie apart, how far from the model, and how new the row is."""
    apart = np.column_stack([rows.votes.offsets, 0 * centre]).std(axis=1)
    doubts = np.log(np.column_stack([apart, np.abs(centre)]) / unit + 0.2)
    novelty, hats = np.clip(rows.novelty, 0, 9), _hats(rows.predicted + centre, bands)
    return np.column_stack([np.ones(len(centre)), rows.votes.sizes, doubts, novelty, hats])


def _pile_design(rows: Evidence, centre: np.ndarray, spread: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The trees' log odds, and how far each pile lies from the centre, the first member and the prediction."""
    first = rows.votes.offsets[:, :1].sum(axis=1)
    gaps = [np.arcsinh((places - (rows.predicted + own)[:, None]) / spread[:, None]) for own in (centre, first, 0)]
    return np.column_stack([np.ones(len(centre)), logit(np.clip(rows.votes.piles, 0.003, 0.997)), *gaps])
