"""The shipped network's answer for one set of counts, checked against them."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from epitide.core.arrays import Bools, Floats
from epitide.core.surveillance import Surveillance
from epitide.core.tensors import load_tensors
from epitide.models.cirl.evidence import Evidence
from epitide.models.cirl.features import Inputs, network_inputs
from epitide.models.cirl.network import RT_OFFSET, WEIGHTS, forward, in_slices, numpy_recurrence
from epitide.models.cirl.noise import Noise
from epitide.models.cirl.results import MEDIAN, by_infection
from epitide.models.cirl.rhythms import in_usual_rhythm
from epitide.models.shared.renewal_inputs import events_per_unit
from epitide.numerics.incidence import window_sums

# The check pools this many periods either side, and fails past this many standard errors.
CHECK_REACH, CHECK_LIMIT = 5, 5.0
HIGHEST_LEARNED_RT = 16.0
FALLBACK_SMOOTHNESS = 100.0


class Estimates(NamedTuple):
    """`[location, period]` by date of infection, after an axis of levels for the first two.

    Attributes:
        infections: In the data's unit. Only a delay gives them.
        p_failure: By date of report.
        refitted: The network failed its check, and Rt was fitted directly.
    """

    rt: Floats
    infections: Floats | None
    p_change: Floats
    p_failure: Floats
    refitted: Bools
    inputs: Inputs


@cache
def shipped_weights() -> dict[str, Floats]:
    return load_tensors(WEIGHTS)[0]


def checked_estimates(data: Surveillance) -> Estimates:
    inputs = network_inputs(in_usual_rhythm(data))
    evidence, noise, length = inputs.evidence, inputs.noise, data.timeline.length
    inside = np.ascontiguousarray(evidence.inside.T, np.float32)
    answer = forward(shipped_weights(), inputs.stacked(), inside, numpy_recurrence, in_slices)
    rt = np.exp(np.ascontiguousarray(answer.log_rt.swapaxes(1, 2)).clip(max=12))
    rt = np.maximum(rt - RT_OFFSET, 0)
    p_change, p_failure = expit(answer.change_logit.T), expit(answer.failure_logit.T)

    refitted = (rt[MEDIAN] > HIGHEST_LEARNED_RT) & (evidence.seen_infectiousness > 1)
    refitted |= _misfits(evidence, noise, _blurred(rt, inputs), p_failure)
    if refitted.any():
        direct = _direct_bands(evidence, noise, refitted.any(axis=1))
        # The neighbours go too where the two disagree, so that no seam is left in the curve.
        disagree = (direct[MEDIAN] < rt[0]) | (direct[MEDIAN] > rt[-1])
        near = window_sums(refitted, 2 * CHECK_REACH, 2 * CHECK_REACH) > 0
        refitted = (refitted | (near & disagree)) & evidence.inside
        rt, p_change = np.where(refitted, direct, rt), np.where(refitted, 0, p_change)

    def dated(cells: np.ndarray) -> np.ndarray:
        return by_infection(cells, inputs.shift, length)

    infections = None
    if data.delay is not None:
        growth = np.exp(answer.log_infections.swapaxes(1, 2).clip(max=12))
        infections = dated(((inputs.level + 1) * growth - 1).clip(0)) / events_per_unit(data)
    return Estimates(
        dated(rt), infections, dated(p_change), p_failure[:, :length], dated(refitted), inputs
    )


def _blurred(rt: Floats, inputs: Inputs) -> Floats:
    """The lowest and the highest Rt that each period's cases can have come from."""
    if inputs.lags is None:
        return rt[[0, -1]]
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    reaches = np.abs(inputs.lags.offsets * (inputs.lags.spread > 0.005)).max(axis=1).astype(int)
    bounds = rt[[0, -1]]
    for reach in np.unique(reaches):
        for bound, extreme in zip(bounds, (minimum_filter1d, maximum_filter1d), strict=True):
            bound[reaches == reach] = extreme(bound[reaches == reach], 2 * reach + 1)
    return bounds


def _misfits(evidence: Evidence, noise: Noise, bounds: Floats, p_failure: Floats) -> Bools:
    """Where counts stay above what the highest Rt would give, or below the lowest.

    A score test of the negative-binomial renewal likelihood. Residuals are capped, so that one
    backlog cannot fail it, and zeros that may be an outage are left out.
    """
    testable = (evidence.weight > 0.5) & (evidence.unseen < 0.1) & (evidence.infectiousness > 0.5)
    testable &= (evidence.counts > 0) | (p_failure < 0.1)
    mean = bounds * (evidence.infectiousness * evidence.weekday)
    variance = mean + mean**2 * (noise.overdispersion + evidence.log_sd**2 + 0.05**2) + 1
    residuals = np.clip((evidence.counts - mean) / np.sqrt(variance), -3, 3) * testable
    low, high, periods = window_sums(np.stack([*residuals, testable]), CHECK_REACH, CHECK_REACH)
    return np.maximum(-low, high) > CHECK_LIMIT * np.sqrt(np.maximum(periods, 1))


def _direct_bands(evidence: Evidence, noise: Noise, rows: Bools) -> Floats:
    from epitide.models.cirl.direct import fit_directly, laplace_bands

    chosen = evidence.of_locations(rows)
    loss = (noise.overdispersion[rows] + chosen.log_sd**2, FALLBACK_SMOOTHNESS)
    some = laplace_bands(chosen, fit_directly(chosen, *loss), *loss)
    bands = np.ones((len(some), *evidence.counts.shape))
    bands[:, rows] = some
    return bands
