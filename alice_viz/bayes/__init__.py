"""The Bayesian softmax models, and the criteria that posterior draws allow."""
