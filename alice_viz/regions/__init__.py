"""Coherent groups of inputs on which the model fails: finding them, explaining them, and what to do next."""
