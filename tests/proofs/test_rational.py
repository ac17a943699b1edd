from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rosenblatt.proofs.rational import ONE, product, rationals

ANY = st.floats(allow_nan=False, allow_infinity=False)
SHORT = st.builds(lambda n, k: n / 10**k, st.integers(-(10**9), 10**9), st.integers(0, 22))


@given(st.lists(ANY, min_size=1) | st.lists(SHORT, min_size=1, max_size=3))
def test_a_float_becomes_the_decimal_that_it_prints_as(values):
    expected = [Fraction(repr(value)) for value in values]
    column = np.array(values)[:, None]
    for found in (rationals(column[:, 0]), product(column, np.array([ONE]))):
        assert [Fraction(int(value.p), int(value.q)) for value in found] == expected


def test_decimals_of_every_length_and_at_every_edge():
    random, count = np.random.default_rng(0), 5000
    edges = np.append(2.0 ** np.arange(-40, 60), 10.0 ** np.arange(-9, 18))
    values = np.concatenate(
        [
            random.normal(size=count) * 10 ** random.uniform(-9, 17, count),
            random.integers(1, 10**9, count) / 10.0 ** random.integers(0, 18, count),
            # Short binary fractions, among which are ties between two decimals.
            random.integers(1, 2**24, count) * 2.0 ** random.integers(-45, 25, count),
            np.outer(edges, 1 + np.arange(-8, 9) * 2.0**-53).ravel(),
        ]
    )
    found = [Fraction(int(value.p), int(value.q)) for value in rationals(values)]
    assert found == [Fraction(repr(value)) for value in values.tolist()]
