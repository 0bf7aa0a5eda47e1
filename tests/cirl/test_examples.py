import numpy as np
import pytest

from epitide.core.cadence import Cadence
from epitide.numerics.renewal import infectiousness, mean_lag_days
from training.cirl.epidemics import infectious_course
from training.cirl.examples import draw_examples
from training.priors.outbreaks import draw_kernels


def test_the_examples_span_what_the_model_claims_to_cover():
    examples = draw_examples(np.random.default_rng(0), 600, 80, Cadence.DAY, delay=False)
    seen = examples.rt[examples.data.values > 0]
    assert seen.min() < 0.1 and seen.max() > 15
    means = [interval.mean_days for interval in examples.data.generation]
    assert min(means) < 2 and max(means) > 25
    assert (np.nan_to_num(examples.data.signal.reported[examples.reporting_failure]) == 0).all()
    jumps = np.abs(np.diff(np.log(examples.rt + 1e-9), axis=1))
    assert np.median(jumps[examples.change[:, 1:]]) > 20 * np.median(jumps)


def test_delayed_reports_are_the_infections_moved_by_the_stated_delay():
    examples = draw_examples(np.random.default_rng(1), 200, 130, Cadence.DAY, delay=True)
    kernels = np.array([np.pad(d.pmf, (0, 81 - len(d.pmf))) for d in examples.data.delay])
    # A kernel starts at a lag of one day, so the result is one day late.
    expected = infectiousness(examples.infections, kernels)[:, 82:]
    reported = examples.data.values[:, 81:-1]
    busy = (expected > 100) & (reported > 0)
    error = np.abs(np.log(reported[busy] / expected[busy]))
    undelayed = np.abs(np.log(reported[busy] / (examples.infections[:, 81:-1][busy] + 1)))
    assert np.median(reported[busy] / expected[busy]) == pytest.approx(1, abs=0.03)
    assert np.median(error) < 0.4 * np.median(undelayed)


def test_one_persons_course_of_infectiousness_adds_up_to_the_generation_interval():
    rng = np.random.default_rng(2)
    kernels = draw_kernels(rng, 300)[0]
    course = infectious_course(rng, kernels)
    mean = mean_lag_days(course.onsets) + course.rising_days + course.fading_days
    np.testing.assert_allclose(course.onsets.sum(axis=1), 1)
    # No wait is under a day, which makes the longest courses a little late.
    late = mean / mean_lag_days(kernels) - 1
    assert abs(np.median(late)) < 0.01 and np.abs(late).max() < 0.3
