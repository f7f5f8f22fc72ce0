"""Faults in the reader's parts."""

from palmgate.model.errors import PalmgateError


class PinError(PalmgateError):
    """The GPIO pins cannot be opened or claimed."""


class CameraError(PalmgateError):
    """The camera cannot be opened, or has stopped giving frames."""
