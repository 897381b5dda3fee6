"""The usual priors: θ ~ N(0, PRIOR_SCALE²) on standardised features, and log β ~ N(0, TEMPERATURE_SCALE²)."""

PRIOR_SCALE, TEMPERATURE_SCALE = 2.5, 0.5
