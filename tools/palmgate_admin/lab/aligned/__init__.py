"""Fitting and calibrating `aligned-lbp`."""
