"""A small network with real failures to find, on Fashion-MNIST."""
