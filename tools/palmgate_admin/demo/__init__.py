"""A short story told through a real site, sync and reader. `palmgate demo` runs it."""
