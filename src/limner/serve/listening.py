"""The socket, and the server that runs an application on it."""

import socket

import uvicorn
from fastapi import FastAPI

from limner.errors import LimnerError, UsageError
from limner.serve.guard import is_loopback


def listen(host: str, port: int, key: str | None) -> socket.socket:
    """Take the port. An address that other machines can reach is refused without a key."""
    if key and not all("!" <= character <= "~" for character in key):
        raise UsageError("the key goes into an HTTP header, so it must be ASCII without spaces")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0])  # IPv4, if there are both
        if not key and not is_loopback(str(address[0])):
            raise UsageError(
                f"other machines can reach {host}, so the server needs a key: "
                "set LIMNER_API_KEY or pass --key"
            )
        listener = socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        raise LimnerError(f"cannot listen on {host}, port {port}: {error}") from error
    # asyncio sets this only on sockets that it opens. Without it a reply can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: FastAPI) -> uvicorn.Server:
    """A quiet server. Start it with `.run([listener])`."""
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=10)
    return uvicorn.Server(config)
