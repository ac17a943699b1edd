import numba
import numpy as np
from scipy.special import expit

from rosenblatt.recurrent.cells import logistic, tanh


def test_the_fitted_curves_are_close_everywhere():
    both = numba.njit(lambda x: (tanh(x), logistic(x)))
    points = np.float32([-np.inf, *np.linspace(-20, 20, 4001), 1e30, np.nan])
    expected = np.column_stack([np.tanh(points), expit(points)])
    np.testing.assert_allclose([both(x) for x in points], expected, atol=2e-5)
