"""The observation normaliser."""

import numpy as np
from toys import box

import spinup
from spinup.envs.normalizer import Normalizer


def test_normaliser_matches_the_whole_data():
    data = np.random.default_rng(0).normal([1000, 0], [0.5, 3], (300, 2)).astype(np.float32)
    encoder = Normalizer(spinup.Spec(box(2), box(1)), normalize=True, clip=2.0, min_std=1e-4)
    for part in np.split(data, [1, 120]):
        encoder.fit(part)
    expected = ((data - data.mean(0, np.float64)) / data.std(0, np.float64)).clip(-2, 2)
    np.testing.assert_allclose(encoder(data), expected, atol=1e-3)
