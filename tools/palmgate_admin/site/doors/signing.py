"""The site's signing and SSH keys: changing them, and choosing the key that each reader can check."""

from collections.abc import Callable
from itertools import pairwise

from palmgate.exchange.envelope import FORMAT_VERSION, GUARDED_VERSION, MAX_KEY_CHANGES, Signer, sign_key_change
from palmgate.exchange.keys import Identity, Keys
from palmgate_admin.site import audit
from palmgate_admin.site.database import Site
from palmgate_admin.site.doors.readers import Reader
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.people import revocation


def change_signing_key(site: Site) -> Identity:
    """For after a theft. Each reader follows at its next sync, and from then on refuses the old key."""
    with site.writing():
        if len(earlier := site.all_keys) > MAX_KEY_CHANGES:
            raise SiteError(Code.CONFLICT, f"A site's signing key can be changed {MAX_KEY_CHANGES} times at most.")
        site.store(keys=Keys.for_site().to_bytes(), earlier_keys=b"\n".join(keys.to_bytes() for keys in earlier))
        # The old SSH key still has to open each door once, to hand it the new one.
        if old_key := site.stored("ssh_key"):
            site.store(ssh_key=None, earlier_ssh_keys=site.stored("earlier_ssh_keys", b"") + old_key + b"\0")
        revocation.sign_tombstones_again(site)
        audit.record(site, audit.Action.CHANGE_SIGNING_KEY, site.identity.fingerprint, doors=audit.every_door(site))
        return site.identity


def ssh_key(site: Site, make: Callable[[], tuple[bytes, str]]) -> tuple[bytes, str]:
    """The site's private and public SSH key, which `make` supplies on first use."""
    with site.writing():
        if site.stored("ssh_key") is None:
            private, public = make()
            site.store(ssh_key=private, ssh_public_key=public)
        return site.stored("ssh_key"), site.stored("ssh_public_key")


def earlier_ssh_keys(site: Site) -> list[bytes]:
    """Newest first."""
    return [key for key in reversed(site.stored("earlier_ssh_keys", b"").split(b"\0")) if key]


def signer_for(site: Site, reader: Reader, guarded: bool = False) -> Signer:
    """`guarded` is for a bundle that a reader on Palmgate 0.1.0 must refuse."""
    all_keys = site.all_keys
    since = all_keys[[keys.identity.id for keys in all_keys].index(reader.identity.trusts or "") :]
    version = GUARDED_VERSION if guarded else FORMAT_VERSION
    if reader.heads is None:
        # It may run Palmgate 0.1.0, which cannot follow. It must still get revocations.
        return Signer(since[0], version=version)
    return Signer(since[-1], b"".join(sign_key_change(old, new.identity) for old, new in pairwise(since)), version)
