"""Files and data frames in, a Dataset or a Split out. Nothing here knows a model."""
