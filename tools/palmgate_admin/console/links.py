"""IDs, names and searches, as they stand in an address: encrypted, since browsers write their history to disk.

That also lets a name hold any character, "/" and ".." included.
"""

import base64
import hashlib
import json
import secrets
from typing import Any

from flask import request, url_for
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox
from werkzeug.exceptions import NotFound
from werkzeug.routing import BaseConverter

_BOX = SecretBox(secrets.token_bytes(SecretBox.KEY_SIZE))
_NONCE_KEY = secrets.token_bytes(32)


def seal(value: Any) -> str:
    plain = json.dumps(value).encode()
    # The nonce follows from the text, so that a page keeps one address.
    nonce = hashlib.blake2b(plain, key=_NONCE_KEY, digest_size=SecretBox.NONCE_SIZE).digest()
    return base64.urlsafe_b64encode(_BOX.encrypt(plain, nonce)).decode().rstrip("=")


def unseal(text: str) -> Any:
    try:
        return json.loads(_BOX.decrypt(base64.urlsafe_b64decode(text + "==")))
    except (CryptoError, ValueError, TypeError) as error:
        raise NotFound from error


class SealedName(BaseConverter):
    def to_python(self, value: str) -> str:
        if not isinstance(name := unseal(value), str):
            raise NotFound
        return name

    def to_url(self, value: str) -> str:
        return seal(value)


def filters() -> dict[str, str]:
    """What a list is narrowed to: by the form above it, or by a link from `view_url`."""
    chosen = unseal(request.args["view"]) if "view" in request.args else request.args
    if isinstance(chosen, str):
        raise NotFound
    return {name: value.strip() for name, value in chosen.items() if value.strip()}


def view_url(endpoint: str, chosen: dict[str, str] | None = None, **changes: object) -> str:
    """A link to a list, with these filters. One that is changed to None is dropped."""
    view = {name: str(value) for name, value in ((chosen or {}) | changes).items() if value is not None}
    return url_for(endpoint, view=seal(view) if view else None)
