"""An adapter for each kind of model, and the models that are trained here."""
