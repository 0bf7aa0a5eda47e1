"""The network that weighs a second signal: one epidemic seen twice, or two unrelated series."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.core.cadence import Cadence
from epitide.models.pretrained import signal_network
from epitide.models.pretrained.committee import log_quantiles, weights_path
from epitide.models.pretrained.network import MIDDLE, members
from epitide.models.pretrained.signal_inputs import (
    FRESHEST,
    STALEST,
    STEPS,
    signal_inputs,
    signal_track,
    track,
)
from epitide.models.shared.features import year_of
from epitide.numerics.backend import jax, jnp, optax
from epitide.numerics.layers import Weights
from epitide.simulation.calendar import Calendar, draw_calendar
from epitide.simulation.chain import System, observe
from epitide.simulation.draws import Rng, drift, log_uniform, smooth_drift, sometimes
from epitide.simulation.epidemic import Epidemic
from epitide.simulation.events import Detection, Drift
from training.forecaster.committees import OPTIMISER, pooled, quantile_loss
from training.forecaster.examples import MEASURES, group_size, in_unit, windows_of
from training.forecaster.waves import Panels, draw_agency, draw_epidemics
from training.runner import Recipe

BATCH, POOL, PASSES, NETWORKS = 1024, 200_000, 3, 2
ORIGINS, MONTHLY_SHARE = 8, 0.08
GROUPS = {1: 0.25, 3: 0.15, 6: 0.2, 12: 0.25, 20: 0.15}
# The same epidemic; partly the same, as in another age group; another disease; one with the same
# season; and noise.
KINSHIP_SHARES = (0.58, 0.08, 0.11, 0.19, 0.04)
# Of a signal's newest step, from `STALEST` to `FRESHEST`.
OFFSET_SHARES = (0.03, 0.05, 0.2, 0.6, 0.09, 0.03)
LONGEST_DELAY_WEEKS = 9


class Pairs(NamedTuple):
    """One row a place and origin. `quantiles` and `floor` are relative to the median."""

    evidence: Floats
    gaps: Floats
    spreads: Floats
    quantiles: Floats
    target: Floats
    floor: Floats
    related: Floats


def paired_panels(
    rng: Rng, pairs: int, places: int, cadence: Cadence
) -> tuple[Panels, Panels, Bools]:
    """The main series, a signal for each, and whether the two are of one epidemic."""
    # Neighbouring panels share a calendar, so each is another disease in the other's country.
    calendar = Calendar(*(np.repeat(dates, 2, axis=0) for dates in draw_calendar(rng, pairs)))
    panel = calendar.season.shape
    curves = draw_epidemics(rng, calendar, places, cadence).infections
    kinship = rng.choice(len(KINSHIP_SHARES), panel, p=KINSHIP_SHARES)
    another = curves[np.arange(len(curves)) ^ 1]
    own = rng.uniform(0.6, 0.95, panel)
    wander = sometimes(rng, 0.6, panel) * drift(rng, curves.shape, log_uniform(rng, 1, 50, panel))
    noise = np.exp(wander * rng.uniform(0, 1, panel))
    kinds = [curves, own * curves + (1 - own) * another, another, _look_alike(rng, curves), noise]
    other = (np.choose(kinship, kinds) + 1e-20) ** rng.lognormal(0, 0.15, panel)
    # Weather and care seeking move any disease a little, and one epidemic's signals alike.
    alike = np.choose(kinship, [1, 1, *rng.uniform(0, 1, (2, *panel)), 0])
    for shape in ((panel[0], 1, curves.shape[2]), curves.shape):
        size, memory = log_uniform(rng, 0.02, 0.15, panel), log_uniform(rng, 0.7, 5, panel)
        swings = size * drift(rng, shape, memory)
        curves, other = curves * np.exp(swings), other * np.exp(alike * swings)

    main_system = _system(rng, calendar, places, cadence, (0.3, 2.5))
    system = _system(rng, calendar, places, cadence, (0.15, 2))
    detection = _beside(rng, system.detection, main_system.detection)

    def seen(infections: Floats, by: System) -> Panels:
        epidemic = Epidemic(infections.astype(np.float32), Cadence.WEEK)
        reported = observe(rng, epidemic, by, calendar).reported.astype(np.float32)
        year_end = calendar.days_since_year_end(np.full(panel[0], cadence.days - 1.0))
        return Panels(reported, cadence, year_end, np.full((2, panel[0], places), np.nan))

    signal = seen(other, replace(system, detection=detection))
    return seen(curves, main_system), signal, kinship[:, 0] < 2


def _look_alike(rng: Rng, curves: Floats) -> Floats:
    """Another disease of the same season: its waves come some weeks apart, at other heights."""
    panels, _, weeks = curves.shape
    panel, shared = (panels, 1, 1), (panels, 1, weeks)
    lead = rng.normal(0, 3, panel) + rng.uniform(1.5, 5, panel) * smooth_drift(rng, shared, 20.0)
    when = (np.arange(weeks) + lead + rng.normal(0, 1, (*curves.shape[:2], 1))).clip(
        0, weeks - 1.01
    )
    early, late = (np.take_along_axis(curves, when.astype(int) + n, axis=-1) for n in (0, 1))
    height = rng.uniform(0.3, 0.9, panel) * smooth_drift(
        rng, shared, log_uniform(rng, 4, 20, panel)
    )
    height = height + rng.uniform(0.1, 0.4, panel) * smooth_drift(rng, curves.shape, 8.0)
    return (early + when % 1 * (late - early)) * np.exp(height)


def _beside(rng: Rng, own: Detection, main: Detection) -> Detection:
    """Visits outnumber admissions, and wastewater is plentiful but very noisy."""
    place = np.shape(own.share)
    panel = (place[0], 1, 1)
    # Signals from the same hospitals share holidays and other causes, and stray little.
    twin = rng.random(panel) < 0.5
    steady = np.where(twin, rng.uniform(0.15, 0.7, panel), 1)
    larger = main.share * log_uniform(rng, 1, 40, panel)
    noisy = log_uniform(rng, 0.15, 0.9, panel) * rng.lognormal(0, 0.3, place)
    holidays = (
        replace(ours, week=np.where(twin, theirs.week, ours.week), effect=effect)
        for ours, theirs in zip(own.holidays, main.holidays, strict=True)
        for effect in [np.where(twin, theirs.effect * rng.uniform(0.5, 1.5, panel), ours.effect)]
    )
    sewage = ~twin & (rng.random(panel) < 0.55)
    shedding = Drift(
        sd=sewage * noisy * rng.random(panel), memory_weeks=log_uniform(rng, 2, 15, panel)
    )
    return replace(
        own,
        share=np.where(twin | (rng.random(panel) < 0.5), larger, own.share),
        scatter=np.where(sewage, noisy, own.scatter * steady),
        outliers=own.outliers * steady**2,
        background=np.where(twin, main.background * rng.lognormal(0, 0.4, panel), own.background),
        drifts=(shedding, *(replace(part, sd=part.sd * steady) for part in own.drifts)),
        holidays=tuple(holidays),
    )


def _system(
    rng: Rng, calendar: Calendar, places: int, cadence: Cadence, delay_weeks: tuple[float, float]
) -> System:
    """An agency's system with a delay. Part of its swings are now the epidemic's own."""
    system, panel = draw_agency(rng, calendar, places, cadence), calendar.season.shape
    mean, lag = log_uniform(rng, *delay_weeks, panel), np.arange(LONGEST_DELAY_WEEKS)
    pmf = (1 + mean * rng.uniform(0, 0.6, panel) - np.abs(lag - mean)).clip(0)
    steadier = rng.uniform(0.2, 1, panel)
    detection = replace(
        system.detection,
        delay=(pmf / pmf.sum(axis=-1, keepdims=True)).astype(np.float32),
        drifts=tuple(replace(part, sd=part.sd * steadier) for part in system.detection.drifts),
    )
    return replace(system, detection=detection)


def pairs_from(rng: Rng, main: Panels, signal: Panels, related: Bools) -> Pairs:
    count, _, periods = main.reported.shape
    most = min(year_of(main.cadence).window, periods - 60)
    length = int(rng.uniform(40, most) if rng.random() < 0.6 else log_uniform(rng, 2, 60, ()))
    other_length = rng.choice([length, most // 2, int(log_uniform(rng, 4, most, ()))])
    offset = int(rng.choice(np.arange(STALEST, FRESHEST + 1), p=OFFSET_SHARES))
    stop = rng.integers(max(length, other_length) + LONGEST_DELAY_WEEKS, periods - STEPS, count)

    def cut(panels: Panels, first: int, last: int, counts: float) -> tuple[Floats, int]:
        positions = stop[:, None, None] + np.arange(first, last)
        measure = rng.choice(3, p=(counts, (1 - counts) / 2, (1 - counts) / 2))
        values = np.take_along_axis(panels.reported, positions, axis=-1)
        return in_unit(rng, values, MEASURES[measure]), measure

    values, measure = cut(main, -length, STEPS, counts=0.8)
    final = values[..., length:]
    windows = windows_of(rng, main, values[..., :length], stop, MEASURES[measure])
    logs, scale = log_quantiles(windows, np.arange(1, STEPS + 1))
    past = windows.values * scale
    values, other_measure = cut(signal, offset - other_length, offset, counts=0.35)
    other = windows_of(rng, signal, values, stop + offset, MEASURES[other_measure])
    inputs = signal_inputs(
        track(past, windows.log_sd, logs),
        signal_track(other, offset),
        offset,
        windows.in_group,
        main.cadence is Cadence.MONTH,
    )

    target = np.log1p(final * scale) - logs[MIDDLE]
    usable = np.isfinite(target).any(axis=-1) & (past > 0).any(axis=-1) & (values > 0).any(axis=-1)
    quantiles = np.nan_to_num(np.moveaxis(logs - logs[MIDDLE], 0, -1))
    arrays = (inputs.evidence, inputs.gaps, inputs.spreads, quantiles, target)
    arrays += (np.nan_to_num(-logs[MIDDLE]), np.broadcast_to(related, usable.shape))
    return Pairs(*(array[usable].astype(np.float16) for array in arrays))


def simulated(rng: Rng) -> Iterator[Pairs]:
    while True:
        places, monthly = group_size(rng, GROUPS), rng.random() < MONTHLY_SHARE
        cadence, series = (Cadence.MONTH, 250) if monthly else (Cadence.WEEK, 500)
        files = paired_panels(rng, series // (places + 1), places, cadence)
        yield from (pairs_from(rng, *files) for _ in range(ORIGINS * (1 + monthly)))


def batches(rng: Rng) -> Iterator[list[Pairs]]:
    stream = simulated(rng)
    while True:
        pool = pooled(stream, POOL)
        for _ in range(PASSES):
            orders = np.stack([rng.permutation(len(pool[0])) for _ in range(NETWORKS)])
            for start in range(0, len(pool[0]) - BATCH, BATCH):
                picks = orders[:, start : start + BATCH]
                yield [Pairs(*(array[rows] for array in pool)) for rows in picks]


def sample(rng: Rng) -> list[Pairs]:
    cadences = (Cadence.WEEK, Cadence.MONTH)
    parts = [pairs_from(rng, *paired_panels(rng, 10, 2, cadence)) for cadence in cadences]
    return [Pairs(*map(np.concatenate, zip(*parts, strict=True)))]


def initial(rng: Rng, batch: list[Pairs]) -> Weights:
    sizes = [array.shape[-1] for array in batch[0][:3]]
    return {
        f"{number}.{name}": values
        for number in range(NETWORKS)
        for name, values in signal_network.initial_weights(rng, *sizes).items()
    }


def loss(committee: Weights, batch: list[Pairs]) -> jax.Array:
    def of_member(weights: Weights, halves: Pairs) -> jax.Array:
        pairs: Pairs = jax.tree.map(lambda array: jnp.asarray(array, jnp.float32), halves)
        log_odds, shift, log_factor = signal_network.predict(weights, *pairs[:3])
        quantiles = shift[..., None] + pairs.quantiles * jnp.exp(log_factor)[..., None]
        errors = quantile_loss(quantiles, pairs.target, pairs.floor) * pairs.related[:, None]
        steps = jnp.arange(1, STEPS + 1)
        mistaken = optax.sigmoid_binary_cross_entropy(log_odds, pairs.related)
        return (errors * 10 / jnp.sqrt(1 + steps / 2)).mean() + 0.15 * mistaken.mean()

    return jnp.stack([*map(of_member, members(committee), cycle(batch))]).mean()


RECIPE = Recipe(
    name="signals",
    path=weights_path("signals"),
    steps=1750,
    sample=sample,
    batches=batches,
    initial=initial,
    loss=loss,
    optimiser=OPTIMISER,
)
