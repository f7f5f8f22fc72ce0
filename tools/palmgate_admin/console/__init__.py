"""The browser console: pages over the same site functions that the commands call."""
