"""The products against NumPy's, at sizes on each side of a tile's edges."""

import numpy as np
import pytest

from gofish_train.networks import matrices

pytestmark = pytest.mark.slow


def fenced(values):
    """A copy with NaN on both sides, which any read or write out of bounds would show."""
    whole = np.full(values.size + 64, np.nan, np.float32)
    whole[32:-32] = values.ravel()
    return whole[32:-32].reshape(values.shape)


@pytest.mark.parametrize("columns", [1, 15, 16, 17, 40])
def test_a_product_is_numpys_and_stays_within_its_arrays(columns):
    rng = np.random.default_rng(0)
    for rows, inner in [(1, 1), (5, 3), (6, 20), (7, 1), (13, 33)]:
        left, right, out = (
            fenced(rng.normal(size=shape))
            for shape in [(rows, inner), (inner, columns), (rows, columns)]
        )
        wanted = out + left @ right
        matrices.add_product(out, left, right)
        assert out == pytest.approx(wanted, abs=1e-4)
        out[...] = np.nan
        matrices.multiply(out, left, right)
        assert out == pytest.approx(left @ right, abs=1e-4)
        assert np.isnan(out.base).sum() == 64


def test_rectifying_keeps_the_nan_by_which_a_diverged_run_is_known():
    values = np.float32([-1, 0, 2, np.nan] * 5)
    matrices.rectify(values)
    np.testing.assert_array_equal(values, [0, 0, 2, np.nan] * 5)
