import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import limner
from limner.data.photos import Photo
from limner.errors import UsageError
from limner.inference.search import Hypothesis
from limner.inference.writer import Draft


def truth(caption):
    thing, wall, _ = caption.photo.path.name.split("-")
    return f"A {thing} box on the {wall} wall."


def test_both_engines_write_what_was_learned(trained, world):
    tuned = list(limner.load(trained, device="cpu").caption(world))
    exact = list(limner.load(trained, device="cpu", engine="float32").caption(world))
    assert len(tuned) == 60
    assert sum(one.text == truth(one) for one in tuned) >= 57
    assert sum(a.text == b.text for a, b in zip(tuned, exact, strict=True)) >= 57


def test_a_photo_has_the_same_caption_alone_as_in_a_batch(examples):
    captioner = limner.load("en", device="cpu")
    photos = [
        Image.open(p).rotate(turn) for p in sorted(examples.glob("*.jpg")) for turn in (0, 20, 90)
    ]
    for photo, batched in zip(photos, captioner.caption(photos), strict=True):
        (alone,) = captioner.caption(photo)
        assert alone.text == batched.text
        assert alone.confidence == pytest.approx(batched.confidence, rel=1e-4)


def test_an_unreadable_photo_is_raised_or_handed_over(trained, world, tmp_path):
    (tmp_path / "bad.jpg").write_bytes(b"nothing")
    photos, captioner = [tmp_path / "bad.jpg", next(world.glob("*.png"))], limner.load(trained)
    with pytest.raises(limner.PhotoError, match=r"bad\.jpg"):
        list(captioner.caption(photos))
    failures = []
    assert len(list(captioner.caption(photos, on_error=failures.append))) == len(failures) == 1


def test_captions_come_before_the_input_ends(trained, world):
    def endless():
        while True:
            yield next(world.glob("*.png"))

    assert next(limner.load(trained).caption(endless())).text


def test_top_and_prefix(examples):
    captioner = limner.load("en")
    (plain,) = captioner.caption(examples / "cat.jpg")
    (more,) = captioner.caption(examples / "cat.jpg", top=5, prefix="ohwx,")
    assert more.text == f"ohwx, {plain.text}"
    assert len({more.text, *(other.text for other in more.alternatives)}) == 5
    with pytest.raises(UsageError, match="beam size"):
        captioner.caption([], beam_size=0)


def test_an_explanation_covers_the_captions_words(trained, world):
    explanation = limner.load(trained).explain(next(world.glob("*.png")))
    text = explanation.caption.text
    assert [word.text for word in explanation.words] == text.split()
    for word in explanation.words:
        assert text.startswith(word.text, word.start)
        assert word.attention.shape == (4, 4)
        assert word.attention.max() == 1


def test_captioning_imports_no_pytorch_and_caches_nothing_of_the_photos(trained, world, own_cache):
    limner.load(trained, device="cpu")
    before = set(own_cache.rglob("*"))
    program = (
        "import limner, sys\n"
        f"assert list(limner.load({str(trained)!r}, device='cpu').caption({str(world)!r}))\n"
        "assert not {'torch', 'transformers', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert set(own_cache.rglob("*")) == before


@pytest.mark.parametrize("model", ["en", "bn"])
def test_a_blank_page_has_no_confidence(model):
    scanned = np.random.default_rng(0).normal(235, 5, (900, 700)).astype(np.uint8)
    pages = [Image.fromarray(scanned), *(Image.new("RGB", (64, 64), c) for c in ("white", "navy"))]
    assert max(caption.confidence for caption in limner.load(model).caption(pages)) < 0.05


def test_a_misspelling_in_the_training_captions_is_not_reported_as_seen():
    writer = limner.load("en").writer
    words = ["sandwhich", "sandwich", "skateboarder", "skateboard", "clock tower", "clocktower"]
    seen = [writer.lexicon.words.index(word) for word in words]
    draft = Draft([Hypothesis()], {}, 1.0, seen, [True] * len(seen))
    assert writer.caption(draft, Photo.of(b"")).words == (
        "sandwich",
        "skateboarder",
        "clock tower",
        "clocktower",
    )
