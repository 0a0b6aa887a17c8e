import os
import re
import signal
import subprocess
import sys

import httpx2

SERVE = [sys.executable, "-m", "limner", "serve", "--port", "0"]


def test_it_serves_english_first_on_loopback_and_stops_quietly():
    environment = {**os.environ, "LIMNER_API_KEY": "open-sesame"}
    with subprocess.Popen(SERVE, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving"))
            url = re.search(r"http://127\.0\.0\.1:\d+", line)[0]
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert client.get("/api/models").status_code == 401
                reply = client.get("/api/models", headers={"Authorization": "Bearer open-sesame"})
            assert reply.json()[0] == {"name": "en", "lang": "en"}
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait()) == ("", 0)
