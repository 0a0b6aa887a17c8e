import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image

import limner

PHOTO = Path(__file__).parents[2] / "examples" / "cat.jpg"


def explain(*arguments):
    command = [sys.executable, "-m", "limner", "explain", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_it_draws_the_picture_and_prints_the_caption(tmp_path):
    done = explain(PHOTO, "-m", "en", "--output", tmp_path / "why.png")
    assert done.stdout == f"{next(limner.load('en').caption(PHOTO)).text}\n", done.stderr
    with Image.open(tmp_path / "why.png") as picture:
        assert picture.format == "PNG"


def test_the_photo_is_refused_as_the_output(tmp_path):
    photo = Path(shutil.copy(PHOTO, tmp_path))
    assert explain(photo, "--output", photo).returncode == 2
    assert photo.read_bytes() == PHOTO.read_bytes()
