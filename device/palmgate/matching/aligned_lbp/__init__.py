"""The default method: a shortlist from LBP histograms, then LBP codes compared region by region after alignment."""
