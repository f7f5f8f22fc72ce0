"""Talking to systemd. Without it, all of this does nothing."""

import math
import os
import socket
from contextlib import suppress
from pathlib import Path


def runtime_file(name: str) -> Path | None:
    """A place in the unit's RuntimeDirectory=, which is in memory and goes when the unit stops."""
    folder = os.environ.get("RUNTIME_DIRECTORY")
    return Path(folder, name) if folder else None


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self.every_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6 or math.inf
        self._last_s = -math.inf

    def send(self, message: str) -> None:
        if self._address:
            with suppress(OSError):
                self._socket.sendto(message.encode(), self._address)

    def keep_alive(self, now_s: float) -> None:
        """Call this only from the loop that relocks the door: the watchdog must fire if that loop stops."""
        if self.every_s < math.inf and now_s >= self._last_s + self.every_s:
            self._last_s = now_s
            self.send("WATCHDOG=1")
