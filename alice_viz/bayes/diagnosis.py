"""Whether a sampler's draws can be believed."""

from alice_viz.text import counted

WORST_R_HAT = 1.02
FEWEST_EFFECTIVE = 100
"""For each chain (Vehtari et al. 2021)."""


def convergence_problem(r_hat: float, ess: float, divergences: float, chains: int) -> str:
    """What is wrong with a fit, in words, or nothing."""
    found = {
        f"R-hat is {r_hat:.3f}": r_hat > WORST_R_HAT,
        f"the effective sample size is {ess:.0f}": ess < FEWEST_EFFECTIVE * chains,
        f"{counted(int(divergences), 'step')} diverged": divergences > 0,
    }
    return ", ".join(words for words, bad in found.items() if bad)
