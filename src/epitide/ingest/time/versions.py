"""`Releases` from rows that restate values, and from reports that add up."""

from collections.abc import Callable

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.releases import Releases
from epitide.core.timeline import Timeline
from epitide.ingest.text.cells import distinct, first_rows, groups

WITHHELD = np.inf
"""A part that has a row with no number in it, as against one that has no row."""


def restated(
    shape: tuple[int, int],
    day: Ints,
    location: Ints,
    period: Ints,
    value: Floats,
    convert: Callable[[Floats], Floats] | None = None,
) -> Releases:
    """Keeps the rows that change a cell. `convert` is applied to each release on its own.

    A file may list whole releases or only their changes. In a whole release, a cell that is
    absent between the periods that it covers has been withdrawn.
    """
    days, release = distinct(day)
    order = np.argsort(release, kind="stable")
    batches = np.split(order, np.cumsum(np.bincount(release))[:-1])
    written, published = np.full(shape, np.nan), np.full(shape, np.nan)
    changes, end = [], 0
    for release_day, rows in zip(days, batches, strict=True):
        where, when = location[rows], period[rows]
        window = slice(when.min(), when.max() + 1)
        end = max(end, window.stop)
        old = written[where, when]
        is_restated = ~np.isnan(old)
        places = distinct(where)[0]
        held = np.count_nonzero(~np.isnan(written[places, window]))
        if is_restated.sum() >= 0.8 * held and (old == value[rows]).sum() > 0.2 * held:
            written[places, window] = np.nan
        written[where, when] = value[rows]
        window = slice(0, end) if convert else window
        new = convert(written[:, window]) if convert else written[:, window]
        before = published[:, window]
        changed = np.nonzero((new != before) & ~(np.isnan(new) & np.isnan(before)))
        published[:, window] = new
        changes.append(
            (
                np.full(len(changed[0]), release_day),
                changed[0],
                changed[1] + window.start,
                new[changed],
            )
        )
    return Releases(days, *map(np.concatenate, zip(*changes, strict=True)))


def accumulated(
    location_count: int,
    timeline: Timeline,
    day: Ints,
    location: Ints,
    period: Ints,
    value: Floats,
    lost: Bools | None = None,
) -> Releases:
    """One release a period or report. A cell is 0 from its own last day until its first report.

    It is unknown from any report that was `lost`.
    """
    every_location, every_period = np.indices((location_count, timeline.length)).reshape(2, -1)
    ends = timeline.days
    day = np.concatenate([ends[every_period], np.maximum(day, ends[period])])
    location, period = np.append(every_location, location), np.append(every_period, period)
    report = groups(location, period, day)
    arrived = np.bincount(
        report, np.append(np.zeros(len(every_period)), np.nan_to_num(value))
    ).astype(float)
    rows = first_rows(report)
    day, location, period = day[rows], location[rows], period[rows]
    cell = location * timeline.length + period
    so_far = _running(arrived, cell)
    if lost is not None:
        losses = np.bincount(report[len(every_period) :], lost, len(rows)).astype(float)
        so_far[_running(losses, cell) > 0] = np.nan
    return _by_day(distinct(day)[0], day, location, period, so_far)


def added(
    releases: Releases,
    location: Ints,
    period: Ints,
    due: Callable[[Ints, Ints, Ints], Ints] | None = None,
    *,
    averaged: bool = False,
) -> Releases:
    """The releases of sums, where each row of `releases` belongs to that `location` and `period`.

    A sum is unknown until `due(location, period, day)` of its parts are known, or else any one.
    It is also unknown while a part is `WITHHELD`.
    """
    order = np.argsort(source := groups(releases.location, releases.period), kind="stable")
    step = groups(location, period, releases.day)
    rows = first_rows(step)
    day, location, period = releases.day[rows], location[rows], period[rows]

    def so_far(levels: Floats) -> Floats:
        before = np.append(0, levels[order][:-1]) * (np.diff(source[order], prepend=-1) == 0)
        changes = np.bincount(step[order], levels[order] - before).astype(float)
        return _running(changes, groups(location, period))

    is_number = np.isfinite(releases.value)
    parts = so_far(1.0 * is_number)
    sums = so_far(np.where(is_number, releases.value, 0)).round(6)
    is_known = parts >= (due(location, period, day).clip(1) if due else 1)
    is_known &= so_far(1.0 * (releases.value == WITHHELD)) == 0
    value = np.where(is_known, sums / parts.clip(1) if averaged else sums, np.nan)
    return _by_day(releases.days, day, location, period, value)


def joined(first: Releases, second: Releases) -> Releases:
    """Two sets of series that came in the same releases."""
    names = ("day", "location", "period", "value")
    return _by_day(first.days, *(np.append(getattr(first, n), getattr(second, n)) for n in names))


def _running(changes: Floats, cell: Ints) -> Floats:
    """The sum so far within each cell, for changes sorted by cell and then day."""
    running = np.cumsum(changes)
    return running - (running - changes)[first_rows(cell)][cell]


def _by_day(days: Ints, day: Ints, location: Ints, period: Ints, value: Floats) -> Releases:
    order = np.argsort(day, kind="stable")
    return Releases(days, day[order], location[order], period[order], value[order])
