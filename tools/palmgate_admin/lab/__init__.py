"""Measuring and fitting recognition methods on labelled pictures."""
