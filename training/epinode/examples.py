"""Origins in simulated panels, described by the same code as a user's file."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.models.epinode.blocks import weeks_from_months
from epitide.models.epinode.inputs import (
    HISTORY_WEEKS,
    Controls,
    Origin,
    Series,
    event_size,
    origin_of,
)
from epitide.models.epinode.past import past_controls
from epitide.models.shared.features import Windows, describe
from epitide.numerics.backend import jax
from epitide.numerics.series import right_aligned
from epitide.simulation.calendar import YEAR
from epitide.simulation.draws import Rng, log_uniform, sometimes
from training.epinode.prior import Panels, Truth, mechanistic_panels, wave_panels
from training.priors.panels import newly_arrived

WEEKS = 660
# Rows in a batch, and weeks. Short rollouts are cheap, and the near weeks matter most.
NEAR, FAR, PAST = (224, 6), (40, 70), (24, 20)
# How many places a panel has, and how many series of such panels are drawn at a time.
GROUPS = {1: 1000, 4: 1800, 9: 2600, 18: 1800}
KEPT_PLACES = 5
MECHANISTIC_SHARE = 0.3
# Near and far origins in each panel. One in `PAST_EVERY` also serves to learn the past.
ORIGINS, PAST_EVERY = (12, 4), 3
PASSES = 2
SHORT_SHARE = 0.27
MONTHLY_SHARE, MONTH_WEEKS = 0.08, (4, 4, 5)


class Ahead(NamedTuple):
    """An origin and what followed it.

    Attributes:
        future: `[row, week]` counts on the origin's scale; NaN where unknown.
        event: `[row]`: one reported case on that scale.
        truth: At the origin, `[row]`, but for `local_growth`, which is `[row, week]` ahead.
    """

    origin: Origin
    future: Floats
    event: Floats
    truth: Truth
    most_immune: Floats
    weeks_seen: Floats


class Past(NamedTuple):
    """`[row, week]`: true growth, and the logs of the rates over their medians."""

    controls: Controls
    growth: Floats
    recovery: Floats
    waning: Floats


class Batch(NamedTuple):
    near: Ahead
    far: Ahead
    past: Past
    seed: int


def rows_of(tree: Any, rows: Any) -> Any:
    return jax.tree.map(lambda array: array[rows], tree)


def with_monthly_scatter(rng: Rng, reports: Floats, length: int) -> Floats:
    """Monthly returns are compiled by hand, and err a month at a time. One ends at `length`."""
    panels, places, weeks = reports.shape
    month_ends = np.resize(MONTH_WEEKS, weeks).cumsum()
    before, after = (
        np.searchsorted(month_ends, np.arange(n), side="right") for n in (length, weeks - length)
    )
    month = np.append(-1 - before[::-1], after)
    errors = rng.standard_normal((panels, places, np.ptp(month) + 1))[..., month]
    factor = np.exp(log_uniform(rng, 0.04, 0.45, (panels, 1, 1)) * errors)
    return np.floor(reports * factor + rng.random(reports.shape))


def by_month(weeks: Floats) -> Floats:
    """What the network would be given, had `[row, week]` been reported a month at a time."""
    length = weeks.shape[1]
    lengths = np.resize(MONTH_WEEKS, length)
    lengths = lengths[lengths.cumsum() <= length][::-1]
    months = np.add.reduceat(weeks, length - lengths[::-1].cumsum()[::-1], axis=1)
    return right_aligned(weeks_from_months(months, 7 * lengths, 1)[0], length)


def examples(rng: Rng, panels: Panels, length: int, ahead: int) -> tuple[Ahead, Callable[[], Past]]:
    """One origin in each panel, with at most `length` weeks of history, and its past on demand."""
    count, places, weeks = panels.reports.shape
    panel, place = (count, 1, 1), (count, places, 1)
    # Many short files start with the epidemic itself.
    from_start = rng.random(count) < (0.3 if length < 130 else 0.05)
    stop = np.where(from_start, length, rng.integers(length, weeks - ahead + 1, count))

    def cut(array: Floats, kept: int = KEPT_PLACES) -> Floats:
        views = np.lib.stride_tricks.sliding_window_view(array[:, :kept], length + ahead, axis=-1)
        return views[np.arange(count), :, stop - length]

    reports, truth = cut(panels.reports, places), Truth(*map(cut, panels.truth))
    arriving = (rng.random(count) < (0.15 if length < 130 else 0.04)) & np.isnan(
        truth.immune[:, 0, 0]
    )
    reports[arriving] = newly_arrived(rng, reports[arriving], Cadence.WEEK)
    truth.growth[arriving, :, :30] = np.nan
    monthly = (rng.random(count) < MONTHLY_SHARE) & (length >= sum(MONTH_WEEKS))
    reports[monthly] = with_monthly_scatter(rng, reports[monthly], length)
    position = np.arange(length)
    stale = sometimes(rng, 0.03, place) * log_uniform(rng, 1, 20, place)
    late = rng.uniform(0, 0.3, panel) + sometimes(rng, 0.05, place) * rng.uniform(0, 0.7, place)
    unseen = (position >= length - stale.round()) | (
        position < late * (length - 1) * ~from_start[:, None, None]
    )
    past = np.where(unseen, np.float32(np.nan), reports[..., :length])
    if monthly.any():
        past[monthly] = by_month(past[monthly].reshape(-1, length)).reshape(-1, places, length)

    measure = "count" if rng.random() < 0.65 else "rate"
    today = panels.calendar.days_since_year_end(7 * stop - 1)
    nothing = np.zeros((count, places))
    windows = Windows(
        past,
        Cadence.WEEK,
        measure,
        log_sd=nothing,
        in_group=nothing + 1,
        days_since_year_end=np.where(rng.random(count) < 0.1, np.nan, today),
        generation_days=np.full((2, count, places), np.nan),
    )
    shared = describe(windows, np.arange(1, ahead + 1))
    usable = np.isfinite(past[:, :KEPT_PLACES]).any(axis=-1)

    def kept(array: Floats) -> Floats:
        return array[:, :KEPT_PLACES][usable]

    scale, truth = kept(shared.scale), Truth(*map(kept, truth))
    told = np.where(rng.random(count) < 0.55, panels.disease.generation, np.float32(np.nan))
    disease = panels.disease._replace(generation=told, monthly=monthly.astype(np.float32))
    disease = rows_of(disease, np.nonzero(usable)[0])
    series = Series.of(kept(past) * scale, YEAR)

    seen = Truth(*(part[:, :length] for part in truth))
    usual = {
        name: np.median(getattr(seen, name)[:, -52:], axis=1) for name in ("infectious", "waning")
    }
    now = Truth(*(part[:, -1] for part in seen))._replace(
        local_growth=truth.local_growth[:, length:], **usual
    )
    most_immune = (seen.immune * series.begun).max(axis=1)
    origin = origin_of(
        series, shared, np.ravel_multi_index(np.nonzero(usable), (count, places)), disease
    )
    event = event_size(kept(past), measure == "count").astype(np.float32) * scale[:, 0]
    weeks_seen = series.known.sum(axis=1, dtype=np.float32)
    forward = Ahead(origin, kept(reports)[:, length:] * scale, event, now, most_immune, weeks_seen)

    # The past is learned from one place of a panel, since it does not look at the others.
    first = np.nonzero(usable)[1] == 0
    span = np.arange(length - PAST[1], length)
    inside = series.begun[first][:, span.clip(0)] & (span >= 0)

    def recent(values: Floats) -> Floats:
        return np.where(inside, values[first][:, span.clip(0)], np.float32(np.nan))

    return forward, lambda: Past(
        past_controls(rows_of(series, first), rows_of(disease, first), PAST[1]),
        recent(seen.growth),
        -np.log(recent(seen.infectious) / usual["infectious"][first, None]),
        np.log(recent(seen.waning) / usual["waning"][first, None]),
    )


def draw_panels(rng: Rng, series: int, places: int, weeks: int) -> Panels:
    count = max(series // places, 6)
    mechanistic = max(round(count * MECHANISTIC_SHARE / 2), 1)
    parts = [
        mechanistic_panels(rng, mechanistic, places, weeks, latent) for latent in (False, True)
    ]
    parts.append(wave_panels(rng, count - 2 * mechanistic, places, weeks))
    return Panels(*joined([(p.reports, p.calendar, p.disease, p.truth) for p in parts]))


def joined(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *trees)


def draw_lengths(rng: Rng, count: int) -> Ints:
    """Weeks of history, spread evenly over their distribution so that every pool is alike."""
    level = (rng.permutation(count) + rng.random(count)) / count
    logs = np.interp(level, (0, SHORT_SHARE, 1), np.log((2, 80, 800)))
    return np.minimum(np.exp(logs).astype(int), HISTORY_WEEKS)


def batches(rng: Rng) -> Iterator[Batch]:
    while True:
        pools: tuple[list[Any], ...] = ([], [], [])
        near, far = (draw_lengths(rng, len(GROUPS) * n).reshape(len(GROUPS), n) for n in ORIGINS)
        for (places, series), *lengths in zip(GROUPS.items(), near, far, strict=True):
            panels = draw_panels(rng, series, places, WEEKS)
            for pool, some, (_, ahead) in zip(pools, lengths, (NEAR, FAR), strict=False):
                for origin, length in enumerate(some):
                    forward, backward = examples(rng, panels, length, ahead)
                    pool.append(forward)
                    if origin % PAST_EVERY == 0:
                        pools[2].append(backward())
        whole = [joined(pool) for pool in pools]
        steps = PASSES * len(whole[0].future) // NEAR[0]
        orders = [
            np.resize(rng.permutation(len(pool[1])), (steps, rows))
            for pool, (rows, _) in zip(whole, (NEAR, FAR, PAST), strict=True)
        ]
        for rows in zip(*orders, strict=True):
            yield Batch(*map(rows_of, whole, rows), int(rng.integers(2**31)))


def sample(rng: Rng) -> Batch:
    panels = draw_panels(rng, 12, 2, 130)
    near, past = examples(rng, panels, 100, 2)
    return Batch(near, examples(rng, panels, 10, 3)[0], past(), 0)
