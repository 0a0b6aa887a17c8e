"""Batched beam search over an engine's step. A beam of one is greedy search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from limner.inference.engine import Arrays, Engine, Start
from limner.inference.rules import Rules

# Each beam offers this many tokens more than it needs, as the rules may refuse some.
_SPARE = 6
_IMPOSSIBLE = -1e3


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...] = ()
    score: float = 0.0
    """The log probability, with the end token's if there is one."""
    traces: tuple[tuple[Arrays, int, int], ...] = ()
    """For each token, its step's trace and the row and beam in it."""


class _Beams:
    """One photo's search."""

    def __init__(self, rules: Rules, size: int, top: int, length_power: float) -> None:
        self.rules, self.size, self.top, self.power = rules, size, top, length_power
        self.alive = [Hypothesis()]
        self.finished: list[Hypothesis] = []
        self.best: Hypothesis | None = None

    def rank(self, hypothesis: Hypothesis) -> float:
        return hypothesis.score / (len(hypothesis.tokens) + 1) ** self.power

    def advance(self, tokens: list, scores: list, trace: Arrays, row: int) -> list[int]:
        """Take the best continuations. Returns each one's parent beam, or nothing when done."""
        options = sorted(
            (-hypothesis.score - score, beam, token)
            for beam, hypothesis in enumerate(self.alive)
            for token, score in zip(tokens[beam], scores[beam], strict=True)
            if score > _IMPOSSIBLE
        )
        alive, parents = [], []
        for cost, beam, token in options:
            before = self.alive[beam]
            if not self.rules.allows(before.tokens, token):
                continue
            if token == self.rules.end:
                self.finished.append(before._replace(score=-cost))
                continue
            traces = (*before.traces, (trace, row, beam))
            alive.append(Hypothesis((*before.tokens, token), -cost, traces))
            parents.append(beam)
            if len(alive) == self.size:
                break
        self.alive = alive or self.alive
        self.finished.sort(key=self.rank, reverse=True)
        ahead = [one for one in self.finished if self.rank(one) >= self.rank(self.alive[0])]
        if ahead and self.best is None:
            self.best = ahead[0]  # Searching on for runners-up does not change the caption.
        enough = len(ahead) >= self.top or (
            self.best is not None and len(self.finished) > 2 * self.top
        )
        return [] if enough else parents

    def results(self) -> list[Hypothesis]:
        if not self.finished:
            tokens, score, traces = self.alive[0]
            kept = self.rules.trimmed(tokens)
            return [Hypothesis(tokens[:kept], score, traces[:kept])]
        best = self.best or self.finished[0]
        return [best, *(one for one in self.finished if one is not best)]


def search(
    engine: Engine,
    start: Start,
    rules: Sequence[Rules],
    *,
    beam_size: int,
    top: int = 1,
    length_power: float = 0.0,
) -> list[list[Hypothesis]]:
    """For each photo, by its rules: its finished captions, best first, or the best unfinished."""
    _, context, state = start
    photos = [_Beams(own, beam_size, top, length_power) for own in rules]
    active, tokens = photos, np.full((len(photos), 1), rules[0].end, np.int64)
    for _ in range(rules[0].longest + 1):
        step = engine.step(tokens, context, state, beam_size + _SPARE)
        offers = zip(active, step.tokens.tolist(), step.scores.tolist(), strict=True)
        parents = [one.advance(t, s, step.trace, row) for row, (one, t, s) in enumerate(offers)]
        rows = np.flatnonzero([bool(found) for found in parents])
        if not len(rows):
            break
        if len(rows) < len(active):
            context = {name: array[rows] for name, array in context.items()}
            active = [active[row] for row in rows]
        # A photo that has fewer beams than the rest fills up with copies, which are ignored.
        beams = np.array([(parents[row] * beam_size)[:beam_size] for row in rows])
        state = {name: array[rows[:, None], beams] for name, array in step.state.items()}
        last = [[hypothesis.tokens[-1] for hypothesis in one.alive] for one in active]
        tokens = np.array([(row * beam_size)[:beam_size] for row in last], np.int64)
    return [one.results() for one in photos]
