import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from limner.data.photos import Photo
from limner.vision.cache import PhotoFeatures


class Mean:
    """The simplest of encoders, which also counts its work."""

    resample, batch_size, workers = "bilinear", 4, 2

    def __init__(self, size=4):
        self.size = self.identity = size
        self.encoded = []

    def encode(self, pixels):
        self.encoded += pixels
        return [{"pooled": one.mean((0, 1))} for one in pixels]


@pytest.fixture
def photos(world, tmp_path, monkeypatch):
    monkeypatch.setenv("LIMNER_CACHE", str(tmp_path / "cache"))
    return [Photo.of(path) for path in sorted(world.glob("*.png"))[:10]]


def test_the_key_is_the_content_and_the_settings(photos, tmp_path):
    first = PhotoFeatures([Mean()], photos)
    renamed = Photo.of(shutil.copy(photos[0].path, tmp_path / "other.png"))
    same, other = Mean(), Mean(8)
    assert np.array_equal(
        PhotoFeatures([same], [renamed])[renamed]["pooled"], first[photos[0]]["pooled"]
    )
    PhotoFeatures([other], [renamed])
    assert (len(same.encoded), len(other.encoded)) == (0, 1)


def test_only_a_shard_that_was_cut_short_is_computed_again(photos, tmp_path):
    PhotoFeatures([Mean()], photos[:3])
    (shard,) = tmp_path.rglob("*.safetensors")
    PhotoFeatures([Mean()], photos)
    shard.write_bytes(shard.read_bytes()[:-4])
    features = PhotoFeatures([encoder := Mean()], photos)
    assert len(encoder.encoded) == 3
    assert all(photo in features for photo in photos)


def test_two_jobs_share_a_cache(photos):
    with ThreadPoolExecutor(2) as pool:
        a, b = pool.map(lambda own: PhotoFeatures([Mean()], own), [photos, photos[::-1]])
    assert all(np.array_equal(a[photo]["pooled"], b[photo]["pooled"]) for photo in photos)


def test_unreadable_photos_are_reported(photos):
    bad = Photo.of(b"nothing", "bad.jpg")
    features = PhotoFeatures([Mean(), Mean(8)], [bad, *photos])
    assert [failure.name for failure in features.failures] == ["bad.jpg"]
    assert bad not in features
