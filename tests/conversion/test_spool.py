import numpy as np
import pytest

from genoscale.conversion import spool


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("shape", [(1, 1), (8, 2048), (37, 1001), (16_391, 1), (3, 10_239)])
@pytest.mark.parametrize("share_above_one", [0, 0.0002, 0.5])
def test_packing_loses_nothing(dtype, shape, share_above_one):
    rng = np.random.default_rng(0)
    above = rng.random(shape) < share_above_one
    above[-1, -1] = share_above_one > 0
    array = np.where(above, rng.integers(2, 256, shape), rng.integers(2, size=shape)).astype(dtype)
    for laid_out in (array, array.T):
        np.testing.assert_array_equal(spool.unpack(spool.pack(laid_out)), laid_out, strict=True)
