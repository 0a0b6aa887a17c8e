"""Every metric against pycocoevalcap, and the properties that hold without it."""

import numpy as np
import pytest

import limner
from limner.metrics.cider import CiderD
from limner.metrics.scores import format_scores


@pytest.mark.parametrize("seed", range(30))
def test_scores_equal_the_reference_scorers(seed, random_corpus):
    pytest.importorskip("pycocoevalcap")
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    candidates, references = random_corpus(seed, longest=[2, 14, 80][seed % 3])
    ours, theirs = {i: [text] for i, text in enumerate(candidates)}, dict(enumerate(references))
    totals, each = Bleu(4).compute_score(theirs, ours, verbose=0)
    expected = {f"bleu{n + 1}": (totals[n], each[n]) for n in range(4)}
    expected["rouge_l"] = Rouge().compute_score(theirs, ours)
    expected["cider"] = Cider().compute_score(theirs, ours)

    scores = limner.score(candidates, references)
    for metric, (total, per_image) in expected.items():
        assert scores[metric] == pytest.approx(100 * total, abs=1e-8)
        assert scores.per_image(metric) == pytest.approx(100 * np.array(per_image), abs=1e-8)


def test_one_image_has_known_scores_and_cider_is_explained():
    scores = limner.score(["the cat was sat on the mat"], ["the cat sat on the mat"])
    found = [scores["bleu1"], scores["bleu4"], scores["rouge_l"]]
    assert found == pytest.approx([85.71, 48.89, 93.61], abs=0.005)
    # Six matches in two chunks, of 7 and 6 words.
    assert scores["meteor_exact"] == pytest.approx(100 * 6 / 6.25 * (1 - 0.7 * (2 / 6) ** 1.4))
    assert scores["cider"] is None
    assert scores.intervals == {}
    assert "two or more images" in format_scores(scores)


def test_the_order_of_images_and_references_does_not_matter(random_corpus):
    candidates, references = random_corpus(1, images=40)
    forward = limner.score(candidates, references)
    backward = limner.score(candidates[::-1], [image[::-1] for image in references[::-1]])
    for metric in ("bleu4", "rouge_l", "cider"):
        assert forward[metric] == pytest.approx(backward[metric])


def test_empty_predictions_score_zero():
    scores = limner.score(["", "."], ["a dog runs", "a cat sits"])
    assert [scores[metric] for metric in scores.metrics] == [0] * 7


def test_a_reward_does_not_depend_on_the_rest_of_its_batch(random_corpus):
    candidates, references = random_corpus(2)
    expected = limner.score(candidates, references).per_image("cider")

    def as_ids(text):
        return [int.from_bytes(word.encode()) for word in text.split()]

    cider = CiderD([list(map(as_ids, image)) for image in references])
    images = [7, 3, 7, 0]
    batch = [as_ids(candidates[image]) for image in images]
    assert cider.score(images, batch) == pytest.approx(expected[images])
    assert cider.score([3], batch[1:2]) == pytest.approx(expected[3])
    assert cider.score([], []).shape == (0,)


def test_unseen_words_count_apart_in_a_reward():
    cider = CiderD([[["a", "dog"]], [["a", "cat"]]])
    distinct, repeated = cider.score([0, 0], [["dog", "x", "y"], ["dog", "x", "x"]])
    assert [distinct, repeated] == pytest.approx(250 * np.exp(-1 / 72) / np.sqrt([3, 5]))


def test_a_long_phrase_loop_is_scored():
    loop = "a b " * 2000
    assert limner.score([loop], [loop])["meteor_exact"] == pytest.approx(100)


def test_meteor_uses_a_word_in_one_chunk_only():
    # "a b" and "b c" are both shared, but the candidate has one "b".
    scores = limner.score(["x y z"], ["x y q y z"])
    assert scores["meteor_exact"] == pytest.approx(100 * 3 / 4.5 * (1 - 0.7 * (2 / 3) ** 1.4))


def test_a_metric_can_be_added_from_per_image_values(random_corpus):
    scores = limner.score(*random_corpus(0, images=4))
    more = scores.with_metric("siglip", [10, 20, 30, 40], signature="base")
    assert more["siglip"] == 25
    assert 10 <= more.intervals["siglip"][0] < 25 < more.intervals["siglip"][1] <= 40
    assert more.intervals["cider"] == pytest.approx(scores.intervals["cider"])
    assert more["signature"].endswith("|siglip:base")
    assert "siglip" not in scores
    with pytest.raises(ValueError, match="4 images"):
        scores.with_metric("siglip", [1, 2])
