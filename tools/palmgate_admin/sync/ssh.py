"""Sync over SSH. The same sealed files pass as on a stick, and the reader also gets the signed time."""

import shutil
from contextlib import ExitStack
from typing import BinaryIO

from palmgate.exchange import wire
from palmgate.exchange.wire import Verb
from palmgate.model.errors import PalmgateError
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors.readers import Reader
from palmgate_admin.site.doors.signing import earlier_ssh_keys, signer_for, ssh_key
from palmgate_admin.sync import openssh
from palmgate_admin.sync.pipe import PipeTransport


class SshTransport(PipeTransport):
    def __init__(self, site: Site, reader: Reader, stack: ExitStack) -> None:
        if reader.ssh is None:
            raise PalmgateError("It is not paired for SSH. Sync it through a folder on a stick, or pair it first.")
        self._site, self._reader, self._has_the_time = site, reader, False
        self._key_folder = folder = stack.enter_context(openssh.scratch_folder())
        # The reader runs its forced command, whatever is named here.
        super().__init__([*openssh.sync_command_line(site, reader.ssh, folder), "palmgate-sync"], stack)

    def fetch_report(self) -> BinaryIO:
        if not self._has_the_time:
            self.order()
        return super().fetch_report()

    def order(self, capture: str | None = None) -> None:
        site = self._site
        sync_key = ssh_key(site, openssh.make_key)[1] if earlier_ssh_keys(site) else None
        order = wire.Order(self.ask(Verb.CHALLENGE).decode(errors="replace"), site.now_ms(), capture, sync_key)
        self.ask(Verb.ORDER, wire.seal_order(order, signer_for(site, self._reader), self._reader.identity))
        self._has_the_time = True
        # ssh has logged in, so a kill during the long part of a sync leaves no key behind.
        shutil.rmtree(self._key_folder, ignore_errors=True)

    def explain_failure(self, last_error_line: str) -> str:
        if openssh.HOST_KEY_FAILURE not in last_error_line:
            return super().explain_failure(last_error_line)
        return (
            "Its SSH host key is not the one pinned at pairing, so nothing was sent. Either something else "
            "answers at its address, or the Pi was reinstalled and must be paired again."
        )
