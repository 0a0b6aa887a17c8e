import pytest
from hypothesis import given
from hypothesis import strategies as st

from limner.model.settings import TrainingSettings
from limner.training.reward import Reward

REFERENCES = [["a red kite over the beach"], ["a dog on the beach"], ["a cat on the bed"]]


def reward(text, bleu=0, detail=0):
    settings = TrainingSettings(bleu_reward=bleu, detail_reward=detail)
    return Reward(REFERENCES, "en", settings)([0], [text])[0]


def test_the_end_counts():
    assert reward("kite over the beach") > reward("a red kite over")


def test_detail_is_the_share_of_the_telling_words():
    def detail(text):
        return reward(text, detail=1) - reward(text)

    assert detail("the beach over a kite red") == pytest.approx(1)
    assert detail("a red kite") > detail("a kite on the beach") > detail("a the") == 0


@given(st.lists(st.sampled_from(["a", "red", "kite", "over", "the", "beach", "dog"]), max_size=12))
def test_nothing_beats_the_reference(words):
    assert 0 <= reward(" ".join(words), 3, 5) <= reward(REFERENCES[0][0], 3, 5)
