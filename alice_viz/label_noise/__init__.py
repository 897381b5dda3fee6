"""Which labels are probably wrong: cross-fitted probes, and a model of how labels go astray."""
