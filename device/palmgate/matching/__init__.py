"""From a palm to a person: matchers, the gallery and thresholds."""
