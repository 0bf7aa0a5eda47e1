"""The growth to come in a file of releases, each of which may restate earlier periods."""

from itertools import pairwise

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.core.cadence import Cadence
from epitide.core.releases import Releases
from epitide.core.signal import Signal
from epitide.core.timeline import Timeline
from epitide.repair.nowcast.errors import far_swing, past_errors
from epitide.repair.nowcast.growth import FAR_DAYS, OPEN_CHANGE, Doubts, Growth, draw_count
from epitide.repair.nowcast.holidays import BEHIND_DAYS, put_off
from epitide.repair.nowcast.ladder import falls_expected, fit_ladder, revisions_in
from epitide.repair.nowcast.triangle import reporting_triangle

OLDEST_AGE = {Cadence.DAY: 84, Cadence.WEEK: 16, Cadence.MONTH: 12}
PERIODS_READ = {Cadence.DAY: 140, Cadence.WEEK: 78, Cadence.MONTH: 36}
TAIL = 0.7
"""Changes that go on past the oldest age fade with about the square of the age."""
SPELL_DAYS = 28
FINEST_UNIT = 1e-5
"""The share of a place's highest value below which no step is taken for one event."""
BATCH_POWER, LARGEST_BATCH = 0.6, 6
"""The part of a place's dispersion that is put down to batches, and not to changing delays."""
TRUST = 0.2
"""Below 1 because most of the variance of these draws is in their tails."""


def restated_growth(
    rng: np.random.Generator, signal: Signal, releases: Releases, timeline: Timeline, pooled: Bools
) -> Growth | None:
    """None if no recent release changed a recent period."""
    cadence, locations = timeline.cadence, len(signal.values)
    ages = min(OLDEST_AGE[cadence] + 1, timeline.length)
    triangle, came = reporting_triangle(releases, timeline, locations, PERIODS_READ[cadence], ages)
    changed = np.zeros(ages - 1, bool)
    for before, after in pairwise(triangle):
        changed |= (np.abs(after[:, 1:] - before[:, :-1]) > 0).any(axis=0)
    if not changed.any():
        return None
    ages = int(np.flatnonzero(changed)[-1]) + 2
    triangle, unit = triangle[..., :ages], _unit(releases, locations, signal.kind == "count")
    triangle /= unit
    revisions = revisions_in(triangle, pooled, cadence.cycle)
    batch = np.minimum(revisions.dispersion**BATCH_POWER, LARGEST_BATCH)
    ladder = fit_ladder(revisions, TAIL * ages * (ages > OLDEST_AGE[cadence]))
    errors = past_errors(triangle, came, revisions, batch)

    rise, fall = ladder.ahead(np.full(ages, ages))
    moving = (rise + fall) * (1 + 2 * errors.scale) > OPEN_CHANGE
    width = int(np.flatnonzero(moving.any(axis=0)).max(initial=0)) + 1
    rise, fall = rise[:, :width], fall[:, :width]
    draws = errors.draw(rng, rise + fall, draw_count(rise.size), cadence.cycle)
    draws += (rise - falls_expected(revisions) * fall)[:, None]
    if revisions.lost[-BEHIND_DAYS:].any():
        climbed = ladder.climbed[0, :, :, :width].mean(axis=1)
        draws += put_off(rng, revisions.lost, climbed, draws.shape[1])
    first_seen = int(releases.days[-1]) - timeline.last_day
    within_periods = np.median(np.diff(releases.days)) < cadence.days / 2

    def ahead(days: float) -> tuple[Floats, Floats]:
        age, part = divmod(min((days - first_seen) / cadence.days, ages), 1)
        sooner, later = (ladder.ahead(np.full(width, int(age) + step)) for step in (0, 1))
        rise, fall = (sooner + within_periods * part * (later - sooner))[..., ::-1]
        return rise, fall

    return Growth(
        so_far=signal.values,
        draws=draws[..., ::-1],
        ahead=ahead,
        doubts=Doubts(errors.failure, errors.shortfall, TRUST),
        unit=unit,
        batch=batch,
        far_swing=far_swing(revisions, *map(cadence.periods_in, (FAR_DAYS, SPELL_DAYS))),
    )


def _unit(releases: Releases, locations: int, counts: bool) -> Floats:
    """`[location, 1]`. For a rate, the smallest step between its values stands for one event."""
    if counts and not np.nansum(releases.value % 1):
        return np.ones((locations, 1))
    rows = np.flatnonzero(releases.value > 0)
    rows = rows[np.lexsort((releases.value[rows], releases.location[rows]))]
    location, value = releases.location[rows], releases.value[rows]
    step = np.where(np.diff(location, prepend=-1) > 0, value, np.diff(value, prepend=0))
    smallest, highest = np.full(locations, np.inf), np.zeros(locations)
    np.minimum.at(smallest, location[step > 0], step[step > 0])
    np.maximum.at(highest, location, value)
    unit = np.maximum(smallest, FINEST_UNIT * highest)
    return np.where(np.isfinite(unit), unit, unit.min())[:, None]
