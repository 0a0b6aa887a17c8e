import pytest
from hypothesis import given
from hypothesis import strategies as st

from limner.runtime.parallel import map_batches


@given(st.integers(0, 100), st.integers(1, 9), st.integers(1, 4))
def test_results_keep_their_order(count, batch_size, workers):
    doubled = map_batches(lambda batch: [2 * n for n in batch], range(count), batch_size, workers)
    assert list(doubled) == list(range(0, 2 * count, 2))


def test_what_came_before_a_failing_input_is_not_lost():
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(map_batches(list, (n // (n < 20) for n in range(30)), 8, 2))
    assert results == list(range(20))
