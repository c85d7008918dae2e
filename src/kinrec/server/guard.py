"""What every request passes first: who may ask, how large a body may be, and what a browser may do."""

import re
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinrec.errors import KinrecError
from kinrec.server import limits

# These tell nothing of the data. The page asks for the token, and probes carry none.
_OPEN_PATHS = re.compile(r"/(health|openapi\.json|explorer/.*)?")
_ADDRESS = re.compile(r"(?:https?://)?(?:\[(.*)\]|([^:]*))(?::\d+)?")
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """No name is looked up: whoever owns one can point it anywhere, here included."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_token(token: str | None) -> None:
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise KinrecError("A token is one or more ASCII letters, digits or signs, with no spaces.")


class Guard:
    """Admits whoever has the token; where there is none, programs and pages of this machine."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(Headers(scope=scope))
        scope["admitted"] = refusal is None
        is_open = self.token is not None and _OPEN_PATHS.fullmatch(scope["path"])
        answer = self.app if refusal is None or is_open else refusal
        return await answer(scope, _bounded(receive), send_with_headers)

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        if self.token is not None:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and compare_digest(given.strip().encode(), self.token.encode()):
                return None
            detail = "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        # A page elsewhere can point its own name at this machine, but the browser then sends that name.
        for name in ("host", "origin"):
            if (address := headers.get(name)) is not None and not _is_local(address):
                detail = (
                    f"The {name.title()} header names another machine than localhost. "
                    "To be reached under other names, start the server with a token."
                )
                return JSONResponse({"detail": detail}, 403)
        return None


@lru_cache(16)
def _is_local(address: str) -> bool:
    parts = _ADDRESS.fullmatch(address)
    return parts is not None and is_loopback(parts[1] or parts[2] or "")


def _bounded(receive: Receive) -> Receive:
    """Count a body as it arrives, since a chunked one declares no length."""
    size = 0

    async def receive_counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limits.BODY_BYTES:
            raise HTTPException(413, f"The body is over {limits.BODY_BYTES:,} bytes. Split the request.")
        return message

    return receive_counting
