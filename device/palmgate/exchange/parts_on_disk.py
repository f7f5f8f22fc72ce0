"""A sealed file's parts, left on the disk and opened one at a time."""

import threading
from array import array
from typing import BinaryIO

from palmgate.exchange.envelope import Header, open_part, sealed_parts, unseal_key
from palmgate.exchange.keys import Keys


class PartsOnDisk:
    """The whole file is checked once. A part opens only under that file's key and its own number.

    So whatever becomes of the file afterwards, a read gives the same bytes or raises `Refused` or `OSError`.
    """

    def __init__(self, file: BinaryIO, header: Header, recipient: Keys) -> None:
        """`file` is just past its header, and the caller keeps it open."""
        self._file, self._header, self._key = file, header, unseal_key(header, recipient)
        self._starts, self._sizes = array("Q"), array("I")
        self._seeking = threading.Lock()
        for sealed in sealed_parts(file, header):
            self._starts.append(file.tell() - len(sealed))
            self._sizes.append(len(sealed))

    def __len__(self) -> int:
        return len(self._starts)

    def read(self, index: int) -> bytes:
        """Any thread may call it."""
        with self._seeking:
            self._file.seek(self._starts[index])
            sealed = self._file.read(self._sizes[index])
        return open_part(sealed, index, self._header, self._key)
