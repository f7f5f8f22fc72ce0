"""Drawn hands and simulated parts, for the demo and the tests."""
