"""The methods and baselines of a regression, where values of the label take the place of the classes."""
