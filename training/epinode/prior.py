"""The epidemics that EpiNode expects, with any true rates and compartments that they have."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.models.epinode.inputs import Disease
from epitide.simulation.calendar import YEAR, Calendar, draw_calendar, holiday_growth
from epitide.simulation.chain import observe
from epitide.simulation.draws import Rng, drift, fading_sum, log_uniform, smooth_drift, sometimes
from epitide.simulation.dynamics.compartments import Compartments, compartment_epidemic
from epitide.simulation.dynamics.endemic import endemic_seasons, recurrent_outbreaks
from epitide.simulation.dynamics.returning import returning_strains
from epitide.simulation.dynamics.strains import competing_strains
from epitide.simulation.dynamics.waves import irregular_waves, wandering_levels, yearly_waves
from epitide.simulation.epidemic import Epidemic
from epitide.simulation.events import background
from epitide.simulation.reporting import Reporting
from training.priors.panels import draw_system, draw_waves

# Real curves follow no one mechanism, so most of the examples have none that is known.
WAVES = {
    returning_strains: 0.26,
    yearly_waves: 0.22,
    competing_strains: 0.24,
    endemic_seasons: 0.12,
    irregular_waves: 0.09,
    recurrent_outbreaks: 0.04,
    wandering_levels: 0.03,
}
DELAY_WEEKS = 10
# The solver's steps stay stable up to this.
FASTEST_DAILY_RATE = 0.95


class Truth(NamedTuple):
    """`[panel, place, week]`, with time in weeks. NaN where an epidemic has no such thing.

    Attributes:
        growth: The steady growth rate that the week's effective R would give.
        local_growth: Transmission x susceptible - recovery, which leaves out imports.
    """

    growth: Floats
    local_growth: Floats
    generation: Floats
    infectious: Floats
    waning: Floats
    immune: Floats


@dataclass(frozen=True, eq=False)
class Panels:
    """`disease` is `[panel]`, with its true generation interval."""

    reports: Floats
    calendar: Calendar
    disease: Disease
    truth: Truth


def draw_compartments(
    rng: Rng, calendar: Calendar, places: int, weeks: int, latent: bool
) -> Compartments:
    """SIRS or SEIRS with seasons, drift, measures, caution and immune escape; some with none.

    Slow diseases with long immunity and strong seasons, as dengue is, have outbreak years.
    """
    panels = len(calendar.season)
    panel, place, shape = (panels, 1, 1), (panels, places, 1), (panels, places, weeks)
    slow = sometimes(rng, 0.45, panel) > 0
    days = np.where(slow, log_uniform(rng, 9, 50, panel), log_uniform(rng, 2.6, 9, panel))
    infectious_days = np.maximum(days * (rng.uniform(0.45, 0.9, panel) if latent else 1), 2.2)
    latent_days = np.maximum(days - infectious_days, 1.7)
    r0 = 1 + log_uniform(rng, 0.12, 1.0, panel) * (days / 7) ** 0.7
    r0 = 1 + (r0 - 1) * rng.lognormal(0, 0.15, place)
    # The same change in R moves a slow disease's curve less.
    pace = (days / 7) ** 0.4

    week = np.arange(weeks, dtype=np.float32)
    peak = calendar.season + rng.normal(-6, 4, panel)
    peak = peak + rng.normal(0, 1, place) * log_uniform(rng, 0.3, 4, panel)
    angle = (2 * np.pi / YEAR * (week - peak)).astype(np.float32)
    season = np.cos(angle) + rng.uniform(0, 0.3, panel) * np.cos(
        2 * angle + rng.uniform(0, 7, panel)
    )
    logs = sometimes(rng, 0.72, panel) * log_uniform(rng, 0.04, 0.3, panel) * pace * season
    restless = sometimes(rng, 0.8, panel)
    for part in ((panels, 1, weeks), shape):
        quick = smooth_drift(rng, part, log_uniform(rng, 1.5, 10, panel))
        size = restless * log_uniform(rng, 0.015, 0.15, panel) * pace
        logs += size * (quick + 0.6 * drift(rng, part, 50.0))
    rate = restless * sometimes(rng, 0.35, panel) * rng.uniform(0, 3, panel) / YEAR
    measures = sometimes(rng, rate, (panels, 1, weeks)) * rng.normal(-0.15, 0.3, (panels, 1, weeks))
    logs += fading_sum(measures, 14.0) * rng.normal(1, 0.3, place)
    logs += restless * ~slow * holiday_growth(rng, week, calendar.holiday) * days / 7

    lasting = sometimes(rng, 0.1, panel) > 0
    immune_years = np.where(
        lasting, log_uniform(rng, 6, 60, panel), log_uniform(rng, 0.25, 6, panel)
    )
    variants = restless * sometimes(rng, 0.5, panel) * log_uniform(rng, 0.15, 2, panel) / YEAR
    escape = sometimes(rng, variants, (panels, 1, weeks)) * rng.uniform(
        0.1, 0.7, (panels, 1, weeks)
    )
    swing = 1 + sometimes(rng, 0.3, panel) * rng.uniform(-0.15, 0.15, panel) * np.cos(angle)
    waning = swing / (365 * immune_years) + fading_sum(escape, 3.0) / 25 * rng.lognormal(
        0, 0.2, place
    )
    new = sometimes(rng, 0.6, panel) > 0
    return Compartments(
        transmission=np.minimum(
            r0 / infectious_days * np.exp(logs), FASTEST_DAILY_RATE, dtype=np.float32
        ),
        removal=swing / infectious_days,
        waning=waning,
        onset=1 / latent_days if latent else None,
        infected=log_uniform(rng, 1e-6, 1e-2, panel) * rng.lognormal(0, 0.7, place).clip(0, 5),
        susceptible=np.where(new, 0.95, np.minimum(rng.lognormal(0, 0.1, place) / r0, 0.95)),
        mixing=log_uniform(rng, 1e-3, 0.05, panel),
        imports=log_uniform(rng, 1e-7, 2e-4, panel) * days / 7,
        caution=restless * sometimes(rng, 0.3, panel) * log_uniform(rng, 3, 200, panel) * 7 / days,
        cadence=Cadence.WEEK,
        substeps=4 if latent else 2,
    )


def interval_of(model: Compartments) -> tuple[Floats, Floats]:
    """The generation interval's mean in weeks and its squared coefficient of variation."""
    infectious = 1 / np.mean(model.removal, axis=(1, 2), keepdims=True) / 7
    latent = 0 if model.onset is None else 1 / model.onset / 7
    return infectious + latent, (infectious**2 + latent**2) / (infectious + latent) ** 2


def mechanistic_panels(rng: Rng, panels: int, places: int, weeks: int, latent: bool) -> Panels:
    calendar, panel = draw_calendar(rng, panels), (panels, 1, 1)
    model = draw_compartments(rng, calendar, places, weeks, latent)
    epidemic = compartment_epidemic(model)
    hidden, (generation, dispersion) = epidemic.hidden, interval_of(model)
    stock = sometimes(rng, 0.25, panel)
    counted = np.where(stock, hidden["infected"], epidemic.infections)
    counted = counted / (counted.mean(axis=(1, 2), keepdims=True) + 1e-20)
    reports, delay, others = _reported(rng, counted, calendar, plain=0.3, syndromes=0)

    # Cases from other causes cannot be told apart, so they count as a part with an R of 1.
    recovery = 7 * hidden["recovery_rate"]
    infected = hidden["infected"] + 1e-20
    earlier = np.concatenate([infected[..., :1], infected[..., :-1]], axis=-1)
    own = epidemic.infections / (recovery * np.sqrt(infected) * np.sqrt(earlier))
    own[..., :2] = hidden["rt"][..., :2]
    effective_r = (counted + others) / (counted / own.clip(0.02, 30) + others + 1e-20)
    truth = Truth(
        growth=(effective_r**dispersion - 1) / (dispersion * generation),
        local_growth=(hidden["rt"] ** dispersion - 1) / (dispersion * generation),
        generation=generation,
        infectious=1 / recovery,
        waning=7 * hidden["waning_rate"],
        immune=1 - hidden["susceptible"],
    )
    return _panels(reports, calendar, (generation, dispersion, delay, stock), truth)


def wave_panels(rng: Rng, panels: int, places: int, weeks: int) -> Panels:
    calendar, panel = draw_calendar(rng, panels), (panels, 1, 1)
    infections = draw_waves(rng, calendar, places, weeks, WAVES).infections
    reports, delay, others = _reported(rng, infections, calendar, plain=0.03, syndromes=0.25)
    growth = np.gradient(np.log(infections + others + 1e-9), axis=-1)
    # No curve falls faster than those infected recover.
    fall = -np.quantile(growth, 0.02, axis=(1, 2), keepdims=True)
    dispersion = rng.uniform(0.03, 1.2, panel).clip(max=1)
    generation = np.minimum(log_uniform(rng, 2.3, 20, panel) ** 0.9 / 7, 0.8 / fall.clip(0.1))
    lagged = np.minimum(generation / 2, 1)
    growth[..., 1:] += (lagged * (growth[..., :-1] - growth[..., 1:])).astype(np.float32)
    unknown = np.float32(np.nan)
    # The infectious part of an interval that has a latent stage, as in SEIRS.
    share = (0.5 + np.sqrt((2 * dispersion - 1).clip(0)) / 2) * rng.lognormal(
        0, 0.25 - dispersion / 5
    )
    truth = Truth(growth, unknown, generation, generation * share, unknown, unknown)
    return _panels(
        reports, calendar, (generation, dispersion, delay, sometimes(rng, 0.3, panel)), truth
    )


def _panels(
    reports: Floats, calendar: Calendar, disease: tuple[Floats, ...], truth: Truth
) -> Panels:
    return Panels(
        reports.astype(np.float32),
        calendar,
        Disease(*(np.ravel(trait).astype(np.float32) for trait in (*disease, 0 * disease[0]))),
        Truth(*(np.broadcast_to(np.asarray(part, np.float32), reports.shape) for part in truth)),
    )


def _secular_change(rng: Rng, shape: tuple[int, ...]) -> Floats:
    """In the log of the share found: systems mostly grow, and a new case definition stays."""
    panels, places, weeks = shape
    panel, place = (panels, 1, 1), (panels, places, 1)
    yearly = rng.normal(0.015, 0.05, panel) + rng.normal(0, 0.02, place)
    steps = sometimes(rng, rng.uniform(0, 0.25, panel) / YEAR, (panels, 1, weeks))
    steps = np.cumsum(steps * rng.normal(0, 0.3, steps.shape), axis=-1) * rng.normal(1, 0.3, place)
    return (yearly * (np.arange(weeks) - weeks / 2) / YEAR + steps).astype(np.float32)


def _reported(
    rng: Rng, curves: Floats, calendar: Calendar, plain: float, syndromes: float
) -> tuple[Floats, Floats, Floats]:
    """Reports, their mean delay in weeks, and the cases from other causes.

    Args:
        plain: The share of panels whose reports have nothing but noise in them.
        syndromes: The share, beyond the usual, in which most cases have other causes.
    """
    panels, places, weeks = curves.shape
    panel = (panels, 1, 1)
    system = draw_system(rng, calendar, places, weeks, Cadence.WEEK)
    delay = sometimes(rng, 0.25, panel) * log_uniform(rng, 0.3, 3.5, panel)
    shape = rng.uniform(2, 12, panel)
    delays = (delay * rng.gamma(shape, 1 / shape, (panels, 1, 200))).clip(0, DELAY_WEEKS - 1)
    kernel = (1 - np.abs(delays[..., None] - np.arange(DELAY_WEEKS))).clip(0).mean(axis=2)
    faulty, detection = sometimes(rng, 1 - plain, panel), system.detection
    # A syndrome has other causes all year. A system that has run for years drifts little.
    syndromic = sometimes(rng, syndromes, panel) > 0
    others = log_uniform(rng, 0.4, 4, panel) * rng.lognormal(0, 0.3, (panels, places, 1)) / 7
    unsteady = log_uniform(rng, 0.08, 1, panel)
    detection = replace(
        detection,
        delay=kernel.astype(np.float32),
        background=np.where(syndromic, others, detection.background) * faulty,
        background_season=np.where(
            syndromic, rng.uniform(0.1, 0.8, panel), detection.background_season
        ),
        share=detection.share * np.exp(faulty * _secular_change(rng, curves.shape)),
        drifts=tuple(
            replace(
                part, sd=part.sd * faulty * np.where(np.greater(part.memory_weeks, 50), unsteady, 1)
            )
            for part in detection.drifts
        ),
        holidays=tuple(replace(day, effect=day.effect * faulty) for day in detection.holidays),
        outliers=detection.outliers * faulty,
    )
    # A file's gaps are repaired before the network sees it, which leaves them blank or filled.
    reporting = Reporting(blank=system.reporting.blank | system.reporting.lost)
    epidemic = Epidemic(curves.astype(np.float32), Cadence.WEEK)
    observed = observe(
        rng, epidemic, replace(system, detection=detection, reporting=reporting), calendar
    )
    return (
        observed.reported,
        delay,
        np.asarray(background(detection, epidemic, calendar), np.float32),
    )
