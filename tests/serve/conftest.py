import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest

import limner
from limner.model.folder import shipped_models
from limner.serve.app import create_app
from limner.serve.listening import listen, server_for, url_of


@pytest.fixture(scope="session")
def photos():
    return sorted((Path(__file__).parents[2] / "examples").glob("*.jpg"))


@pytest.fixture(scope="session")
def served():
    """The shipped models by name, English first."""
    return {name: limner.load(name) for name in dict.fromkeys(["en", *shipped_models()])}


@pytest.fixture(scope="session")
def alone(served, photos):
    """The English caption of each photo, made without the server and outside any batch."""
    return {photo: next(served["en"].caption(photo)) for photo in photos}


@contextmanager
def running(app):
    server = server_for(app)
    with listen("127.0.0.1", 0, None) as listener:
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
            yield client
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def start(served):
    """Start a real server with the options of `create_app`, and return a client of it."""
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(
            running(create_app(list(served.values()), **options))
        )


@pytest.fixture(scope="session")
def client(start):
    return start()


@pytest.fixture(scope="session")
def locked(start):
    return start(key="open-sesame")
