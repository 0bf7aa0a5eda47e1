"""Simulated files, repaired as a user's file is, and the truth behind them."""

from dataclasses import dataclass, replace

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.core.cadence import Cadence
from epitide.core.delays import DelayDistribution
from epitide.core.signal import Reason, Signal
from epitide.core.surveillance import Surveillance
from epitide.core.timeline import Timeline
from epitide.numerics.incidence import period_totals
from epitide.repair.faults import filled_gaps
from epitide.simulation.chain import observe
from epitide.simulation.draws import Rng, log_uniform
from epitide.simulation.dynamics.renewal import renewal_epidemic
from epitide.simulation.epidemic import Epidemic
from epitide.simulation.events import delayed
from training.cirl.epidemics import draw_transmission
from training.cirl.systems import draw_delays, draw_system
from training.priors.outbreaks import draw_kernels, either

# A change in log Rt of this size, within three days, is a change point.
SMALLEST_JUMP = 0.2
# Cases a period: the shares of series between these bounds.
SIZES, SIZE_SHARES = np.array([0.2, 2, 2e3, 1e6]), (0.08, 0.82, 0.1)


@dataclass(frozen=True, eq=False)
class Examples:
    """Each truth is `[series, period]`, by date of infection but for `reporting_failure`.

    Attributes:
        infections: Those that are expected to be found.
        clustering: `[series, 1]`: log(1 + share found / k).
    """

    data: Surveillance
    rt: Floats
    infections: Floats
    change: Bools
    reporting_failure: Bools
    clustering: Floats


def draw_examples(rng: Rng, rows: int, periods: int, cadence: Cadence, delay: bool) -> Examples:
    def totals(daily: Floats) -> Floats:
        return period_totals(daily.reshape(rows, -1), cadence.days)

    kernels = draw_kernels(rng, rows)[0]
    size = rng.choice(len(SIZE_SHARES), rows, p=SIZE_SHARES)
    typical = SIZES[size] * (SIZES[size + 1] / SIZES[size]) ** rng.random(rows)
    share = either(rng, np.where(typical < 20, 0.6, 0.35), log_uniform(rng, 0.01, 1, (rows,)), 1)
    daily = typical / share / cadence.days
    delays = draw_delays(rng, rows) if delay else None
    waits = np.zeros(rows) if delays is None else delays @ np.arange(delays.shape[1])
    model, jumps = draw_transmission(rng, kernels, periods * cadence.days, cadence, daily, waits)
    epidemic = renewal_epidemic(rng, model)
    imported, weight = epidemic.hidden["imported"], epidemic.hidden["infectiousness"] + 1e-9
    local = epidemic.infections - imported
    # An outbreak's size is its own, so thinning it much would leave nothing to see.
    share = np.maximum(
        share[:, None, None], (30 / (local.max(axis=2, keepdims=True) + 1)).clip(0, 1)
    )

    if delays is not None:
        earlier = np.asarray(model.earlier)
        local = _after_delay(rng, np.concatenate([earlier, local], axis=2), delays)
        local, imported = local[..., earlier.shape[2] :], _after_delay(rng, imported, delays)
    system = draw_system(rng, share, periods, cadence)
    observed = observe(rng, Epidemic(local, people=True), system)
    closed = np.asarray(system.reporting.closed) & (observed.reported == 0)
    failure = (closed | system.reporting.lost)[:, 0]
    found = rng.binomial(totals(imported).astype(np.int64), share[:, 0]) * ~failure
    # Few files mark the odd import, but one that is driven by imports has to.
    marked = (found.mean(axis=1, keepdims=True) > 0.5) | (rng.random((rows, 1)) < 0.4)

    data = Surveillance(
        locations=tuple(map(str, range(rows))),
        timeline=Timeline(0, periods, cadence, dated=False),
        signal=_repaired(rng, observed.reported[:, 0] + found, cadence),
        companions={"imported": Signal("imported", (found * marked).astype(float))},
        generation=tuple(DelayDistribution(kernel, "simulated") for kernel in kernels),
        delay=None if delays is None else tuple(_delay(pmf) for pmf in delays),
    )
    return Examples(
        data,
        rt=totals(epidemic.hidden["rt"] * weight) / totals(weight),
        infections=totals(epidemic.infections * share),
        change=np.abs(totals(jumps)) >= SMALLEST_JUMP,
        reporting_failure=failure,
        clustering=np.log1p(share * model.superspreading)[:, 0],
    )


def _delay(pmf: Floats) -> DelayDistribution:
    return DelayDistribution(np.trim_zeros(pmf, "b"), "simulated", first_lag=0)


def _after_delay(rng: Rng, infections: Floats, delays: Floats) -> Floats:
    return delayed(rng, Epidemic(infections, people=True), delays[:, None])


def _repaired(rng: Rng, counts: Floats, cadence: Cadence) -> Signal:
    rows, periods = counts.shape
    # A line list begins with its first case.
    before_first = np.cumsum(counts > 0, axis=1) == 0
    raw = Signal("cases", np.where(before_first & (rng.random((rows, 1)) < 0.6), np.nan, counts))
    # Gaps are not looked for in line lists or rates, nor under --no-repair.
    filled, looked = filled_gaps(raw, cadence), rng.random((rows, 1)) < 0.8
    values = np.where(looked, filled.values, raw.values)
    reasons = np.where(looked, np.asarray(filled.reasons), Reason.UNCHANGED)

    # A nowcast gives the newest values a shared error, of known size, that fades with their age.
    chance = 0.1 if cadence is Cadence.DAY else 0.3
    newest = either(rng, chance, log_uniform(rng, 0.03, 0.7, (rows,)), 0)[:, None]
    fading = log_uniform(rng, 1, 10, (rows, 1)) / cadence.days**0.7
    log_sd = newest * np.exp(-np.arange(periods)[::-1] / fading)
    error = 0.8 * rng.standard_normal((rows, 1)) + 0.6 * rng.standard_normal(counts.shape)
    values = np.round(values * np.exp(log_sd * error))
    return replace(filled, values=values, reasons=reasons, log_sd=log_sd)
