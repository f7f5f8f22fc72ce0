"""The reader: everything that runs on the Pi. `palmgate.api` is the interface for Python programs."""
