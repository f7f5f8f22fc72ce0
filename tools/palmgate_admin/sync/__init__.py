"""Carrying bundles to readers and reports back, by stick or over SSH."""
