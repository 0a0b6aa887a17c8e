"""Who may use the server, and how much of it. Each refusal comes before the body is read."""

import asyncio
import ipaddress
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from limner.serve.refusals import refusal

MIB = 2**20
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
# Swagger UI starts from an inline script and styles its elements inline.
_DOCS_POLICY = _POLICY.replace("'self'", "'self' 'unsafe-inline'", 1)


@dataclass(frozen=True)
class Limits:
    body: int = 256 * MIB
    """Bytes in one request: room for a medium-format RAW file."""
    requests: int = 256
    """Uploads in progress, waiting or being captioned."""
    held: int = 1024 * MIB
    """Bytes in all of those together."""
    silence: float = 30
    """Seconds that an upload may stall before it loses its place."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """ASGI middleware. It runs on the event loop alone, so its counts need no lock."""

    def __init__(self, app: ASGIApp, key: str | None, limits: Limits) -> None:
        self._app = app
        self._key = key
        self._limits = limits
        self._requests = 0
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {
                        "Content-Security-Policy": (
                            _DOCS_POLICY if scope["path"] == "/docs" else _POLICY
                        ),
                        "X-Content-Type-Options": "nosniff",
                        "Cache-Control": "no-cache",
                    }
                )
            await send(message)

        headers = Headers(scope=scope)
        try:
            self._check_caller(scope, headers)
            if scope["method"] == "POST":
                await self._upload(scope, headers, receive, send_guarded)
            else:
                await self._app(scope, receive, send_guarded)
        except HTTPException as error:
            await refusal(error)(scope, receive, send_guarded)

    def _check_caller(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # A page can point its own domain at this machine and so pass for the same origin. It
        # cannot change the Host header, and it does not know the key.
        if not self._key and not is_loopback(name):
            raise HTTPException(403, "without a key, the server answers only to localhost")
        if _from_another_page(scope["method"], headers, host):
            raise HTTPException(403, "other web pages cannot use this server")
        public = scope["method"] == "GET" and not scope["path"].startswith(("/api", "/v1"))
        if self._key and not public:
            scheme, _, key = headers.get("authorization", "").partition(" ")
            matches = secrets.compare_digest(key.encode(), self._key.encode())
            if scheme.lower() != "bearer" or not matches:
                raise HTTPException(401, "send the server's key as 'Authorization: Bearer KEY'")

    async def _upload(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        limits = self._limits
        reserved = received = 0

        def reserve(size: int) -> None:
            nonlocal reserved
            if size > limits.body:
                raise HTTPException(413, f"the body is over {limits.body / MIB:g} MiB")
            more = max(0, size - reserved)
            if self._held + more > limits.held:
                raise HTTPException(503, "the queue is full: try again in a moment")
            self._held += more
            reserved += more

        complete = False

        async def receive_counted() -> Message:
            nonlocal received, complete
            try:
                async with asyncio.timeout(None if complete else limits.silence):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
            complete = not message.get("more_body")
            received += len(message.get("body", b""))
            reserve(received)  # A chunked body declares no length.
            return message

        if self._requests >= limits.requests:
            raise HTTPException(503, "the queue is full: try again in a moment")
        reserve(int(headers.get("content-length", 0)))
        self._requests += 1
        try:
            await self._app(scope, receive_counted, send)
        finally:
            self._requests -= 1
            self._held -= reserved


def _from_another_page(method: str, headers: Headers, host: str) -> bool:
    if site := headers.get("sec-fetch-site"):
        followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not followed_link
    # Browsers send no Sec-Fetch-Site over plain HTTP beyond loopback. Programs send neither.
    return "origin" in headers and headers["origin"].lower().partition("://")[2] != host
