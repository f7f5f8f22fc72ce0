"""A way to watch each stage of recognition. The pictures are biometric data, so nothing watches by default."""

from collections.abc import Callable
from typing import TypeAlias

from palmgate.model.arrays import Image

Trace: TypeAlias = Callable[[str, Image], None]
"""Called with a stage's name and its picture. Functions take `trace: Trace | None` and draw only when it is set."""
