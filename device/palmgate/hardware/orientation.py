"""Turning and mirroring frames as the config asks."""

from dataclasses import dataclass, replace

from palmgate.hardware.sensor import Box
from palmgate.model.frame import Frame


@dataclass(frozen=True)
class Orientation:
    """First the turn, clockwise, and then the mirror."""

    rotation: int = 0
    mirror: bool = False

    def upright(self, frame: Frame) -> Frame:
        """No pixel is moved: the picture becomes a view, which `model.pixels` can use as it lies."""
        image, (x, y) = frame.image, frame.sweep
        for _ in range(self.rotation // 90):
            image, x, y = image[::-1].swapaxes(0, 1), -y, x
        if self.mirror:
            image, x = image[:, ::-1], -x
        return replace(frame, image=image, sweep=(x, y))

    def on_sensor(self, box: Box) -> Box:
        if self.mirror:
            box = Box(1 - box.right, box.top, 1 - box.left, box.bottom)
        for _ in range(self.rotation // 90):
            box = Box(box.top, 1 - box.right, box.bottom, 1 - box.left)
        return box
