import random
import shutil

import pytest


@pytest.fixture
def java():
    pytest.importorskip("pycocoevalcap")
    if not shutil.which("java"):
        pytest.skip("the reference tools need Java")


@pytest.fixture
def random_corpus():
    """Candidates and references from a few words, so that repeats and ties are common."""

    def make(seed, images=12, longest=14, words="a dog cat runs on the red grass"):
        chance = random.Random(seed)

        def sentence(shortest):
            return " ".join(chance.choices(words.split(), k=chance.randint(shortest, longest)))

        references = [[sentence(1) for _ in range(chance.randint(1, 5))] for _ in range(images)]
        return [sentence(0) for _ in range(images)], references

    return make
