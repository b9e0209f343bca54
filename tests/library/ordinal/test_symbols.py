import math
from collections import Counter
from itertools import permutations

import numpy as np
import ordpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dynascope import InputError
from dynascope.ordinal.entropy import entropy_and_complexity, symbol_counts
from dynascope.ordinal.pair_counts import PairCounts
from dynascope.ordinal.symbols import HOLE, count_tied, symbols_of
from tests.library.ordinal import naive
from tests.library.ordinal.codes import ordinal_codes

tied_with_holes = st.lists(st.sampled_from([*range(12), np.nan]), max_size=80).map(
    lambda values: np.array(values, float)
)


@given(tied_with_holes, st.integers(2, 8), st.integers(1, 4))
def test_symbols_and_ties_follow_the_paper(values, dimension, lag):
    codes = ordinal_codes(values, dimension, lag)
    ranks = symbols_of(codes, dimension).tolist()
    expected = naive.symbols(values, dimension, lag)
    assert [None if c == HOLE else tuple(r) for c, r in zip(codes, ranks, strict=True)] == expected
    windows = [values[i::lag][:dimension] for i, symbol in enumerate(expected) if symbol]
    assert count_tied(values, dimension, lag) == sum(len(set(w)) < dimension for w in windows)


@pytest.mark.parametrize(("dimension", "lag"), [(2, 1), (7, 3), (20, 2)])
def test_symbols_agree_with_ordpy_on_long_tied_data(dimension, lag):
    values = np.random.default_rng(0).integers(0, 30, 70_000).astype(float)
    expected = ordpy.ordinal_sequence(-values, dx=dimension, taux=lag).argsort(1) + 1
    found = symbols_of(ordinal_codes(values, dimension, lag), dimension)
    np.testing.assert_array_equal(found, expected)


def test_a_lag_longer_than_the_working_blocks_changes_nothing():
    values = np.random.default_rng(0).normal(size=90_000)
    codes = ordinal_codes(values, 4, 3_000)
    for start in (0, 1_234, 2_999):
        np.testing.assert_array_equal(codes[start::3_000], ordinal_codes(values[start::3_000], 4))


def test_a_code_is_the_place_among_sorted_symbols():
    assert [tuple(row) for row in symbols_of(np.arange(24), 4)] == list(permutations(range(1, 5)))
    assert ordinal_codes(np.arange(20.0), 20).tolist() == [math.factorial(20) - 1]


def test_pairs_keep_their_numbers_as_the_table_grows():
    firsts, seconds = np.random.default_rng(0).integers(-1, 150, (2, 50_000))
    pairs = PairCounts()
    numbers = np.r_[pairs.add(firsts[:999], seconds[:999]), pairs.add(firsts[999:], seconds[999:])]
    np.testing.assert_array_equal(pairs.firsts[numbers], firsts)
    np.testing.assert_array_equal(pairs.seconds[numbers], seconds)
    np.testing.assert_array_equal(pairs.counts, np.bincount(numbers))
    assert len(pairs) == len(set(zip(firsts, seconds, strict=True)))


@pytest.mark.parametrize("dimension", [2, 3, 6, 8])
def test_entropy_and_complexity_agree_with_ordpy_and_antropy(antropy, dimension):
    values = np.round(np.random.default_rng(0).normal(size=3_000).cumsum())
    found = entropy_and_complexity(values, dimension, 2)
    assert found == pytest.approx(ordpy.complexity_entropy(-values, dx=dimension, taux=2))
    assert found[0] == pytest.approx(antropy.perm_entropy(-values, dimension, 2, normalize=True))


@given(tied_with_holes, st.integers(2, 8))
def test_counts_leave_out_the_holes(values, dimension):
    expected = Counter(filter(None, naive.symbols(values, dimension, 1)))
    assert sorted(symbol_counts(values, dimension)) == sorted(expected.values())


def test_one_symbol_has_no_entropy_and_no_symbol_is_refused():
    assert entropy_and_complexity(np.arange(50.0), 20) == (0, 0)
    with pytest.raises(InputError, match="fill the holes"):
        entropy_and_complexity(np.tile([1, np.nan], 20), 3)
