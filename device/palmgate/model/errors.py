"""The root of every fault that Palmgate reports. A poor capture or a stranger is a result, not a fault."""


class PalmgateError(Exception):
    """A fault whose message names the cause and, where there is one, the fix."""
