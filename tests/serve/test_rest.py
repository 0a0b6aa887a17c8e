import base64
import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from limner.errors import UsageError
from limner.serve.app import create_app


def test_health_models_and_schema(client, served):
    assert client.get("/health").json() == {"status": "ok"}
    assert [model["name"] for model in client.get("/api/models").json()] == list(served)
    assert {"/api/caption", "/v1/chat/completions"} < set(
        client.get("/openapi.json").json()["paths"]
    )


def test_concurrent_requests_get_the_captions_that_they_would_get_alone(client, photos, alone):
    bodies = [photo.read_bytes() for photo in photos] + [b"not a photo"]
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda body: client.post("/api/caption", content=body), bodies * 4))
    for photo, reply in zip([*photos, None] * 4, replies, strict=True):
        if photo is None:
            assert reply.status_code == 415
        else:
            assert reply.json()["text"] == alone[photo].text
            assert reply.json()["confidence"] == pytest.approx(alone[photo].confidence, abs=1e-3)


def test_options_reach_the_chosen_model(client, served, photos):
    name = list(served)[-1]
    for options in ({"beam_size": 4, "top": 3}, {"prefix": "a photo of"}):
        expected = next(served[name].caption(photos[1], **options))
        query = {"model": name, **options}
        reply = client.post("/api/caption", params=query, content=photos[1].read_bytes()).json()
        assert (reply["text"], reply["lang"], reply["model"]) == (expected.text, name, name)
        assert [a["text"] for a in reply["alternatives"]] == [a.text for a in expected.alternatives]
        assert reply["words"] == list(expected.words)


def test_explain_gives_each_word_its_place_and_an_upright_preview(client, photos):
    exif = Image.Exif()
    exif[0x0112] = 6
    with Image.open(photos[2]) as upright:
        upright.rotate(90, expand=True).save(sideways := io.BytesIO(), "JPEG", exif=exif)
    reply = client.post("/api/explain?preview=true", content=sideways.getvalue()).json()
    assert reply["explanation"]
    for word in reply["explanation"]:
        assert reply["text"].startswith(word["text"], word["start"])
        assert np.max(word["attention"]) == 1
    preview = Image.open(io.BytesIO(base64.b64decode(reply["preview"].partition(",")[2])))
    assert preview.size == upright.size


def huge_png():
    """A small file that declares 40,000 pixels a side."""
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 40_000, 40_000) + file.getvalue()[24:29]
    return (
        file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]
    )


@pytest.mark.parametrize("route", ["/api/caption", "/api/explain"])
def test_bad_requests_are_told_their_cause(client, photos, route):
    good = photos[0].read_bytes()
    for request, status, cause in [
        ({"content": b""}, 415, "photo: "),
        ({"content": good[: len(good) // 2]}, 415, "photo: "),
        ({"content": str(photos[0])}, 415, "photo: "),
        ({"json": {"path": str(photos[0])}}, 415, "--data-binary"),
        ({"files": {"file": good}}, 415, "--data-binary"),
        ({"content": huge_png()}, 413, "pixels"),
        ({"content": good, "params": {"beam_size": 1000}}, 400, "beam_size"),
        ({"content": good, "params": {"model": str(photos[0].parent)}}, 404, "has: en"),
    ]:
        reply = client.post(route, **request)
        assert (reply.status_code, cause in reply.json()["error"]["message"]) == (status, True)


def test_two_models_of_one_name_are_refused(served):
    with pytest.raises(UsageError, match="distinct names"):
        create_app([served["en"], served["en"]])
