"""The default method: LBP codes compared in selected regions, after the probe is aligned with each candidate."""
