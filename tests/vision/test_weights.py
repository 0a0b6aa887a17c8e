"""The first download, from a stand-in hub on loopback."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

FILE = save({"text_model.a": np.zeros(10**5), "vision_model.a": np.arange(3.0), "z": np.zeros(9)})
PROGRAM = """
from limner.vision.settings import Backbone
from limner.vision.weights import open_tower
print(open_tower(Backbone("some/model", "0" * 40), "vision_model.").get_tensor("vision_model.a"))
"""


@pytest.fixture
def hub(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start, end = map(int, self.headers.get("Range", "=0-0").partition("=")[2].split("-"))
            body = FILE[start : end + 1] if server.ranges else FILE
            server.sent += len(body)
            self.send_response(206 if server.ranges else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def fetch():
        address = f"http://127.0.0.1:{server.server_port}"
        places = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "LIMNER_CACHE": str(tmp_path)}
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.run(command, env=os.environ | places, capture_output=True, text=True)

    def stop():
        server.shutdown()
        server.server_close()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.ranges, server.sent, server.fetch, server.stop = True, 0, fetch, stop
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    stop()


def test_only_the_tower_is_fetched_and_only_once(hub):
    assert hub.fetch().stdout == "[0. 1. 2.]\n"
    assert hub.sent < 1000
    hub.stop()
    assert hub.fetch().stdout == "[0. 1. 2.]\n"


def test_a_mirror_without_ranges_works(hub):
    hub.ranges = False
    assert hub.fetch().stdout == "[0. 1. 2.]\n"


def test_without_a_network_the_first_run_says_so(hub, tmp_path):
    hub.stop()
    assert "The first run needs the network" in hub.fetch().stderr
    assert not list(tmp_path.rglob("*.safetensors"))
