"""The lull between an outbreak's generations is no decline, even with no disease named."""

import numpy as np
import pytest
from support import make_data

import epitide
from epitide.repair.waves import wave_spacing


def generations(spacing, sizes, days, seed=0):
    rng = np.random.default_rng(seed)
    onsets = [
        rng.normal(n * spacing, 0.1 * spacing * (n > 0), size) for n, size in enumerate(sizes)
    ]
    return np.bincount(np.rint(np.concatenate(onsets)).astype(int), minlength=days)[:days] * 1.0


@pytest.mark.parametrize("spacing", [11, 18])
def test_the_spacing_of_generations_is_found(spacing):
    counts = generations(spacing, [1, 9, 60], round(2.5 * spacing))
    assert wave_spacing(counts[None])[0] == pytest.approx(spacing, abs=1.5)


def test_bursts_and_steady_growth_show_no_waves():
    rng = np.random.default_rng(0)
    rate = 0.1 * np.exp(rng.uniform(0.05, 0.2, (300, 1)) * np.arange(40))
    shape = rng.choice([0.3, 1, 50], (300, 1))
    counts = rng.poisson(rate * rng.gamma(shape, 1 / shape, rate.shape)) * 1.0
    assert np.isfinite(wave_spacing(counts)).mean() < 0.02


def test_a_lull_after_a_larger_generation_is_growth():
    data = make_data(generations(11, [1, 9, 60], 28))
    result = epitide.report(data, origins=0)
    headline = result.to_frame().row(0, named=True)
    assert headline["p_growing"] > 0.5
    assert headline["rt"] is None
    assert "waves about 1" in epitide.read(data).open_questions["p0"]
