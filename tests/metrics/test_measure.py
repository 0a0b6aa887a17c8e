from itertools import product

import numpy as np
import pytest

from limner.metrics.measure import Measure, intervals, p_values


def test_an_interval_is_repeatable_and_as_wide_as_theory_says():
    values = np.random.default_rng(1).normal(50, 10, 400)
    [(low, high)] = intervals([Measure.mean(values)])
    margin = 1.96 * values.std() / 20
    assert [low, high] == pytest.approx([values.mean() - margin, values.mean() + margin], abs=0.12)
    assert intervals([Measure.mean(values)]) == [(low, high)]


def test_a_p_value_is_that_of_trying_every_swap():
    first, second = np.random.default_rng(2).normal([[0], [0.6]], 1, (2, 10))
    gaps = abs(np.array(list(product([1, -1], repeat=10))) @ (second - first))
    exact = (gaps >= gaps[0] - 1e-9).mean()
    pairs = [(Measure.mean(first), Measure.mean(other)) for other in (second, first)]
    assert p_values(pairs) == pytest.approx([exact, 1], abs=0.015)


def test_pairing_finds_a_small_steady_gain_among_large_differences_between_images():
    values = np.random.default_rng(3).normal(80, 50, 30)
    assert p_values([(Measure.mean(values), Measure.mean(values + 0.1))])[0] < 0.001
