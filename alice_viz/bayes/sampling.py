"""NUTS for the softmax models, by NumPyro. A sampler is compiled once for each shape of data, and reused."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.distributions import Normal
from numpyro.infer import NUTS

DENSE_UP_TO = 150
"""Parameters. A softmax leaves their sum over the classes to the prior, which only a dense mass matrix can follow."""
_ACCEPTANCE = 0.9


@dataclass(frozen=True)
class Draws:
    """``weights`` is chains × draws × K × (d + 1), with the intercept last; ``temperatures`` chains × draws × K."""

    weights: np.ndarray
    temperatures: np.ndarray
    divergences: int
    compile_seconds: float


def sample(
    features: np.ndarray,
    targets: np.ndarray,
    n_classes: int,
    *,
    prior_scale: float,
    temperature_scale: float | None,
    chains: int,
    warmup: int,
    draws: int,
    seed: int,
) -> Draws:
    """Without a ``temperature_scale`` every temperature is 1."""
    # Padded with rows that count for nothing, so that splits of nearly equal size share one compilation.
    step = max(32, 2 ** (len(targets).bit_length() - 3))
    n_rows = -(-len(targets) // step) * step
    design, observed = np.zeros((features.shape[1] + 1, n_rows), np.float32), np.zeros((n_classes, n_rows), np.float32)
    design[:-1, : len(targets)], design[-1] = features.T, 1
    observed[targets, np.arange(len(targets))] = 1

    with jax.default_device(jax.devices("cpu")[0]):
        start, compiled_before = time.perf_counter(), _chain.cache_info().misses
        chain = _chain(len(design), n_classes, n_rows, temperature_scale is not None, warmup, draws)
        keys = [np.asarray(np.random.SeedSequence([seed, number]).generate_state(2)) for number in range(chains)]
        compiling = time.perf_counter() - start if _chain.cache_info().misses > compiled_before else 0.0
        scales = np.array([prior_scale, temperature_scale or 1], dtype=np.float32)
        found = [chain(key, design, observed, scales) for key in keys]
    scaled, logs, diverged = (np.stack(part) for part in zip(*found, strict=True))
    temperatures = np.exp(logs)
    return Draws(scaled / temperatures[..., None], temperatures, int(diverged.sum()), compiling)


@lru_cache(maxsize=16)
def _chain(width: int, n_classes: int, n_rows: int, tempered: bool, warmup: int, draws: int) -> Callable[..., Any]:
    """One chain as a compiled function of a key, the data and the priors' scales.

    It samples the products β·θ, in which the likelihood is that of the plain model. In θ and β themselves the
    posterior is a curved ridge, which NUTS follows badly. Given β, a product's prior is N(0, (β · scale)²).
    """
    n_weights = n_classes * width
    size = n_weights + n_classes * tempered

    def unpacked(point: jax.Array) -> tuple[jax.Array, jax.Array]:
        return point[:n_weights].reshape(n_classes, width), point[n_weights:] if tempered else jnp.zeros(n_classes)

    def run(key: jax.Array, design: jax.Array, observed: jax.Array, scales: jax.Array) -> tuple[jax.Array, ...]:
        counted = observed.sum(axis=0)

        def potential(point: jax.Array) -> jax.Array:
            scaled, logs = unpacked(point)
            logits = scaled @ design
            fit = (observed * logits).sum() - counted @ jax.nn.logsumexp(logits, axis=0)
            prior = Normal(0, scales[0] * jnp.exp(logs)[:, None]).log_prob(scaled).sum()
            return -(fit + prior + Normal(0, scales[1]).log_prob(logs).sum())

        kernel = NUTS(potential_fn=potential, dense_mass=size <= DENSE_UP_TO, target_accept_prob=_ACCEPTANCE)
        starting, sampling = jax.random.split(key)
        state = kernel.init(sampling, warmup, jax.random.uniform(starting, (size,), minval=-1, maxval=1), (), {})

        def advance(state: Any, _: None) -> tuple[Any, tuple[jax.Array, ...]]:
            state = kernel.sample(state, (), {})
            return state, (*unpacked(state.z), state.diverging)

        return tuple(part[warmup:] for part in jax.lax.scan(advance, state, length=warmup + draws)[1])

    shapes = (((2,), np.uint32), ((width, n_rows), np.float32), ((n_classes, n_rows), np.float32), ((2,), np.float32))
    return jax.jit(run).lower(*(jax.ShapeDtypeStruct(*shape) for shape in shapes)).compile()
