"""The case fatality ratio from counts of cases and deaths, which do not say who died."""

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.delays import gamma_delay
from epitide.core.surveillance import Surveillance
from epitide.outbreak.family import PARAMETERS, DelayDraws
from epitide.outbreak.fatality import TO_DEATH, Fatality, require_enough
from epitide.outbreak.pools import summed
from epitide.outbreak.posterior import DRAWS, posterior_draws
from epitide.outbreak.truncation import TooFewError

LONGEST_DAYS = 120
# The median and log sd of the variance that deaths have beyond Poisson's, over their mean squared.
DISPERSION_PRIOR = 0.01, 2.0
LEAST_RESOLVED_SHARE = 0.05
LEAST_SURVIVING_SHARE = 1e-9


def given_delay(mean_days: float, sd_days: float, data: Surveillance) -> Floats:
    """`[draw, lag in periods]`: the chance that a death has come by then."""
    step = data.timeline.cadence.mean_days
    # A gamma distribution is the member of the family whose power is 1.
    one = np.ones((1, 1))
    known = DelayDraws(mean_days * one, (mean_days / sd_days) ** 2 * one, one)
    longest = len(gamma_delay(mean_days, sd_days, "").pmf)
    return known.seen_by(int(longest // step) + 1, step).repeat(DRAWS, axis=0)


def learned_delay(data: Surveillance, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """As `given_delay`, from how deaths follow cases in all places; and draws of its mean."""
    from scipy.special import gammaln

    cadence = data.timeline.cadence
    longest = cadence.periods_in(LONGEST_DAYS)
    counts = (summed(data, s.as_reported) for s in (data.signal, data.companions["deaths"]))
    history, deaths = _aligned(*counts, longest=longest, data=data)
    lagged = np.lib.stride_tricks.sliding_window_view(history, longest + 1)[:, ::-1]
    # Whole weeks, counted back from the end, take out the weekday pattern.
    starts = np.unique(np.arange(len(deaths), -cadence.cycle, -cadence.cycle).clip(0))[:-1]
    lagged, observed = np.add.reduceat(lagged, starts), np.add.reduceat(deaths, starts).clip(0)

    def log_likelihood(normals: Floats) -> Floats:
        dead_by = DelayDraws.of(normals[:, :PARAMETERS], TO_DEATH).seen_by(
            longest, cadence.mean_days
        )
        expected = np.maximum(np.diff(dead_by, prepend=0) @ lagged.T, 0) + 1e-3
        ratio = observed.sum() / expected.sum(axis=1, keepdims=True)
        expected *= ratio
        size = 1 / (DISPERSION_PRIOR[0] * np.exp(DISPERSION_PRIOR[1] * normals[:, -1:]))
        terms = gammaln(observed + size) - gammaln(size) - size * np.log1p(expected / size)
        terms += observed * np.log(expected / (expected + size))
        # During growth a longer delay implies a higher ratio, and few diseases kill nearly all.
        return terms.sum(axis=1) + np.log(np.maximum(1 - ratio[:, 0], LEAST_SURVIVING_SHARE))

    normals = posterior_draws(log_likelihood, PARAMETERS + 1, rng)
    delay = DelayDraws.of(normals[:, :PARAMETERS], TO_DEATH)
    return delay.seen_by(longest, cadence.mean_days), delay.mean[:, 0]


def fatality_of_counts(
    cases: Floats, deaths: Floats, dead_by: Floats, data: Surveillance, rng: np.random.Generator
) -> Fatality:
    """Deaths over the cases whose outcome would be known by now."""
    longest = dead_by.shape[1]
    history, deaths = _aligned(cases, deaths, longest=longest, data=data)
    total, died = history[longest:].sum(), deaths.sum()
    # The newest cases' deaths are still to come, and the first deaths stem from earlier cases.
    resolved = total - (1 - dead_by) @ (history[-longest:] - history[:longest])[::-1]
    if np.median(resolved) < max(died, LEAST_RESOLVED_SHARE * total):
        raise TooFewError("too few cases are old enough for their outcome to be known")
    # Whether a case has died yet is itself a matter of chance, so the spread is that of all cases.
    expected_deaths = total * rng.beta(died + 0.5, total - died + 0.5, DRAWS)
    ratio = np.minimum(expected_deaths / np.maximum(resolved, died), 1)
    return Fatality(ratio, float(died / total), int(total))


def _aligned(
    cases: Floats, deaths: Floats, *, longest: int, data: Surveillance
) -> tuple[Floats, Floats]:
    """Both over the periods in which both are reported, and cases for `longest` periods before."""
    known = np.flatnonzero(~np.isnan(cases + deaths))
    if not len(known):
        raise TooFewError("no period has both cases and deaths")
    cases, deaths = np.nan_to_num(cases[: known[-1] + 1]), np.nan_to_num(deaths[: known[-1] + 1])
    require_enough(deaths[known[0] :].sum(), cases[known[0] :].sum())
    week = slice(data.timeline.cadence.periods_in(7))
    # In a first week that is the outbreak's own, few have had the time to die.
    usual = cases[week].sum() * deaths.sum() / cases.sum()
    is_under_way = deaths[week].sum() >= max(0.5 * usual, 3)
    before = np.full(longest, is_under_way * max(cases[week].mean(), 0))
    return np.concatenate([before, cases])[known[0] :], deaths[known[0] :]
