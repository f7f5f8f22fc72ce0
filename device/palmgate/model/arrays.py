"""Names for the arrays that pass between the parts."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Image: TypeAlias = NDArray[Any]
"""8-bit pixels: height x width for grey, height x width x 3 in OpenCV's blue, green, red order for colour."""
