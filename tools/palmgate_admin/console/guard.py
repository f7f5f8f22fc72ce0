"""Keeps the console from everyone but the browser that was given its address.

The secret is the first part of every path, and not a cookie: a browser would hand a cookie to any other program that
listens on this computer, whatever its port.
"""

import secrets
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Response

HOST = "127.0.0.1"
CSRF_KEY = "palmgate.csrf"
"""Where the pages find the token that each POST must send back."""

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(self), microphone=(), geolocation=()",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "Open the address that `palmgate-admin serve` printed. It is different each time.\n"


class Guard:
    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._secret = secrets.token_urlsafe(24)
        self._csrf = secrets.token_urlsafe(24)
        self._ticket = secrets.token_urlsafe(24)
        self._ticket_used = threading.Lock()

    def address(self, port: int) -> str:
        return f"http://{HOST}:{port}/{self._secret}/"

    def single_use_address(self, port: int) -> str:
        """For starting a browser, whose command line other users of this computer can read."""
        return f"http://{HOST}:{port}/{self._ticket}"

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        first, _, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        if self._is_from_own_page(environ):
            if _same(first, self._secret):
                environ |= {"SCRIPT_NAME": f"/{first}", "PATH_INFO": f"/{rest}", CSRF_KEY: self._csrf}
                return self._app(environ, start_response)
            if _same(first, self._ticket) and self._ticket_used.acquire(blocking=False):
                return Response(status=303, headers={"Location": f"/{self._secret}/"})(environ, start_response)
        return Response(_REFUSAL, 403, HEADERS | {"Cache-Control": "no-store"})(environ, start_response)

    def _is_from_own_page(self, environ: WSGIEnvironment) -> bool:
        # Any other name could be a web site's, pointed at this computer.
        host, port = environ.get("HTTP_HOST", ""), environ["SERVER_PORT"]
        name, _, named_port = host.partition(":")
        if name not in (HOST, "localhost") or (named_port or "80") != port:
            return False
        if environ.get("HTTP_ORIGIN", f"http://{host}") != f"http://{host}":
            return False
        if environ.get("HTTP_SEC_FETCH_SITE", "none") not in ("none", "same-origin"):
            return False
        return environ["REQUEST_METHOD"] in ("GET", "HEAD") or _same(environ.get("HTTP_X_CSRF_TOKEN", ""), self._csrf)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
