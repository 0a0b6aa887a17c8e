import socket
from contextlib import contextmanager

import pytest

from limner.errors import LimnerError, UsageError
from limner.serve.guard import Limits
from limner.serve.listening import listen

KEY = {"Authorization": "Bearer open-sesame"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_only_programs_and_the_servers_own_page_are_answered(client, headers, status):
    reply = client.get("/api/models", headers=headers)
    assert reply.status_code == status
    assert "access-control-allow-origin" not in reply.headers


def test_a_key_guards_the_apis_under_any_host_name(locked, photos):
    assert locked.get("/health").status_code == locked.get("/").status_code == 200
    for headers in ({}, {"Authorization": "Bearer open"}, {"Authorization": b"Bearer \xe9"}):
        assert locked.get("/api/models", headers=headers).status_code == 401
        assert locked.post("/api/caption", headers=headers).status_code == 401
    headers = {**KEY, "Host": "studio.example"}
    assert locked.post("/api/caption", headers=headers, content=photos[0].read_bytes()).is_success


@pytest.mark.parametrize("key", [None, ""])
def test_listening_beyond_loopback_needs_a_key(key):
    with pytest.raises(UsageError, match="needs a key"):
        listen("0.0.0.0", 0, key)


def test_a_port_in_use_is_named(client):
    with pytest.raises(LimnerError, match=f"port {client.base_url.port}"):
        listen("127.0.0.1", client.base_url.port, None)


@contextmanager
def announced(client, length):
    """Announce an upload and send none of it. Yields the reply's lines, the first one ready."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), 30) as connection:
        connection.sendall(
            b"POST /api/caption HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            b"Content-Length: %d\r\n\r\n" % length
        )
        with connection.makefile("rb") as lines:
            yield lines


def test_a_large_body_is_refused_before_it_is_sent(client):
    with announced(client, Limits.body + 1) as reply:
        assert b" 413 " in reply.readline()


@pytest.mark.parametrize("route", ["/api/caption", "/v1/chat/completions"])
def test_a_chunked_body_is_counted_as_it_comes(start, route):
    client = start(limits=Limits(body=1000, held=1000))
    assert client.post(route, content=iter([b"x" * 600] * 2)).status_code == 413
    assert client.post("/api/caption", content=b"x" * 1000).status_code == 415


@pytest.mark.parametrize("limit", [{"requests": 1}, {"held": 1000}])
def test_a_full_queue_refuses_until_a_stalled_upload_loses_its_place(start, limit):
    client = start(limits=Limits(silence=1.5, **limit))
    with announced(client, 1000) as stalled:
        assert b" 100 " in stalled.readline()
        refused = client.post("/api/caption", content=b"x")
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert client.get("/health").is_success
        assert b" 408 " in stalled.read()
    assert client.post("/api/caption", content=b"x").status_code == 415
