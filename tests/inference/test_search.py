import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limner.inference.engine import Start, Step
from limner.inference.rules import Rules
from limner.inference.search import search
from limner.text.style import Style

END = 0


def rules(longest=4, dangling=(), content=(), doubled=(), size=100):
    sets = map(frozenset, (dangling, content, doubled))
    return Rules(Style(True, ".", longest, *sets), size, END, str)


class Tables:
    """A language model of four tokens whose next token depends on all before it."""

    def __init__(self, seeds, ends=True):
        self.seeds, self.ends = seeds, ends

    def scores(self, seed, prefix):
        logits = np.random.default_rng([seed, prefix]).normal(size=4) * 2
        logits[END] -= 0 if self.ends else 1e4
        return logits - np.logaddexp.reduce(logits)

    def begin(self):
        seeds = np.array(self.seeds)
        return Start(
            {"familiar": seeds}, {"seed": seeds}, {"prefix": np.ones((len(seeds), 1), int)}
        )

    def step(self, tokens, context, state, count):
        prefix = state["prefix"] * 4 + tokens
        rows = zip(context["seed"], prefix, strict=True)
        scores = np.array([[self.scores(seed, one) for one in row] for seed, row in rows])
        return Step(np.broadcast_to(np.arange(4), scores.shape), scores, {"prefix": prefix}, {})

    def total(self, seed, tokens):
        prefixes = itertools.accumulate(tokens, lambda prefix, token: prefix * 4 + token, initial=4)
        return sum(self.scores(seed, p)[t] for p, t in zip(prefixes, [*tokens, END], strict=True))


def best(seeds, allowed, **options):
    engine = Tables(seeds)
    return [found[0] for found in search(engine, engine.begin(), [allowed] * len(seeds), **options)]


@given(st.integers(0, 10**6))
def test_a_wide_beam_finds_what_exhaustive_search_does(seed):
    allowed = rules(longest=3)
    every = [c for n in (1, 2, 3) for c in itertools.product((1, 2, 3), repeat=n)]
    legal = [c for c in every if allowed.accepts(c)]
    expected = max(legal, key=lambda tokens: Tables([]).total(seed, tokens))
    (found,) = best([seed], allowed, beam_size=27)
    assert found.tokens == expected
    assert found.score == pytest.approx(Tables([]).total(seed, expected))


@given(
    st.lists(st.integers(0, 10**6), min_size=2, max_size=5), st.integers(1, 3), st.integers(1, 3)
)
def test_neither_the_batch_nor_the_runners_up_change_a_caption(seeds, beam_size, top):
    options = {"beam_size": beam_size, "length_power": 0.7}
    together = best(seeds, rules(6), top=top, **options)
    assert [one.tokens for one in together] == [
        best([s], rules(6), **options)[0].tokens for s in seeds
    ]


@given(st.integers(0, 10**6))
def test_without_an_end_the_best_unfinished_beam_is_given_and_does_not_dangle(seed):
    engine = Tables([seed], ends=False)
    ((found,),) = search(engine, engine.begin(), [rules(dangling={1})], beam_size=3)
    assert len(found.tokens) >= 4
    assert found.tokens[-1] != 1


@pytest.mark.parametrize(
    ("caption", "allowed"),
    [
        ("a toilet and a toilet", False),
        ("a white and white dog", False),
        ("a dog dog", False),
        ("a dog with a .", False),
        (".", False),
        ("a black dog and a white dog .", True),
        ("small small dog .", True),
        ("small small small", False),
    ],
)
def test_rules(caption, allowed):
    words = [".", "a", "and", "with", "toilet", "white", "black", "dog", "small"]
    tokens = [words.index(word) for word in caption.split()]
    judge = rules(dangling={1, 2, 3}, content={4, 5, 6, 7, 8}, doubled={8})
    assert judge.accepts(tokens) == allowed


def test_a_copied_phrase_does_not_double_a_word():
    words = [".", "a", "card", "credit", "credit card"]
    style = Style(True, ".", 9, frozenset(), frozenset(), frozenset())
    judge = Rules(style, 4, END, lambda tokens: " ".join(words[token] for token in tokens))
    assert judge.accepts([1, 4, END])
    assert not judge.accepts([1, 4, 2])
    assert not judge.accepts([1, 3, 4])
