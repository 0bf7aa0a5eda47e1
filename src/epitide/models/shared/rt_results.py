"""What every Rt model shares: the result, built from batches of locations and eras of a disease."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.estimate import ChangePoint, RtEstimate, Status
from epitide.core.progress import track
from epitide.core.surveillance import Note, Surveillance
from epitide.models.shared.renewal_inputs import kernels_of, required_generation
from epitide.models.shared.rt_months import as_months, as_weeks
from epitide.numerics.renewal import growth_of_rt

CELLS_PER_BATCH, MOST_THREADS = 32_768, 4
# One generation interval gives way to the next over so many days. Each is fitted with a margin.
CHANGEOVER_DAYS, ERA_MARGIN_DAYS = 28, 35


@dataclass(frozen=True, eq=False)
class RtBatch:
    """A model's answer for some locations. `bands` and `infections` start with a level."""

    bands: Floats
    p_above_1: Floats
    status: Ints
    change_points: tuple[ChangePoint, ...] = ()
    details: Mapping[str, np.ndarray] = field(default_factory=dict)
    infections: Floats | None = None


@dataclass(frozen=True, eq=False)
class RtFit:
    """The fit of a model that only estimates."""

    result: RtEstimate

    def estimate(self) -> RtEstimate:
        return self.result


class Piece(NamedTuple):
    """Some locations over the `periods` in which one set of generation intervals held.

    Attributes:
        share: `[period]`: how far this era has replaced the one before.
        handover: The position in it from which the next era counts for more.
    """

    era: Surveillance
    rows: slice
    periods: slice
    share: Floats
    handover: int


Answer = tuple[dict[str, np.ndarray], list[ChangePoint]]


def rt_by_batches(
    model: str,
    data: Surveillance,
    estimate: Callable[[Surveillance], RtBatch],
    cells: int = CELLS_PER_BATCH,
) -> RtEstimate:
    """Run `estimate` on a few locations at a time, so that memory is that of the result."""
    if data.timeline.cadence is Cadence.MONTH:
        return as_months(rt_by_batches(model, as_weeks(data), estimate, cells), data)
    columns: dict[str, np.ndarray] = {}
    change_points: list[ChangePoint] = []
    pieces = list(_pieces(data, cells))
    answers = _on_threads(partial(_answer, estimate), pieces)
    for piece, (found, points) in zip(
        pieces, track(answers, "Estimating Rt", len(pieces)), strict=True
    ):
        for name, new in found.items():
            if name not in columns:
                columns[name] = np.zeros((*new.shape[:-2], *data.values.shape), new.dtype)
            _blend(columns[name][..., piece.rows, piece.periods], new, piece.share)
        change_points += points
    quantities = {
        name: columns.pop(name) for name in ("rt", "growth_rate", "infections") if name in columns
    }
    return RtEstimate(
        model=model,
        data=data,
        quantities=quantities,
        p_above_1=columns.pop("p_above_1"),
        status=columns.pop("status"),
        change_points=tuple(change_points),
        details=columns,
        failures=_failures(data, quantities["growth_rate"][0]),
        notes=_notes(data),
    )


def _on_threads(work: Callable[[Piece], Answer], pieces: list[Piece]) -> Iterator[Answer]:
    """NumPy lets go of the interpreter for most of the work, so a few threads do help."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        yield from pool.map(work, pieces) if len(pieces) > 1 else map(work, pieces)
    finally:
        pool.shutdown(cancel_futures=True)


def _answer(estimate: Callable[[Surveillance], RtBatch], piece: Piece) -> Answer:
    part = piece.era.of_locations(np.arange(len(piece.era.locations))[piece.rows])
    batch, position = estimate(part), part.timeline.positions
    owned = (piece.share > 0.5) & (np.arange(len(piece.share)) < piece.handover)
    return _columns(batch, part), [p for p in batch.change_points if owned[position(p.day)]]


def _pieces(data: Surveillance, cells: int) -> Iterator[Piece]:
    required_generation(data)
    timeline, generation = data.timeline, data.generation or ()
    changes = {day for interval in set(generation) for day, _ in interval.earlier}
    ends = sorted(day for day in changes if timeline.first_day <= day < timeline.last_day)
    counts = replace(data.signal, releases=None)
    bare = replace(data, signal=counts, signals={}, parts={}, line_list=None)
    for began, ended in zip([None, *ends], [*ends, timeline.last_day], strict=True):
        start = 0 if began is None else timeline.periods_until(began - ERA_MARGIN_DAYS)
        stop = timeline.periods_until(ended + CHANGEOVER_DAYS + ERA_MARGIN_DAYS)
        intervals = {each: replace(each.on(ended), earlier=()) for each in set(generation)}
        era = replace(
            bare.of_periods(start, stop), generation=tuple(intervals[each] for each in generation)
        )
        since = np.inf if began is None else era.timeline.days - began
        share = np.clip(np.ones(stop - start) * since / (CHANGEOVER_DAYS + 1), 0, 1)
        handover = era.timeline.periods_until(ended + CHANGEOVER_DAYS // 2)
        size = _even_size(len(data.locations), max(cells // (stop - start), 1))
        for first in range(0, len(data.locations), size):
            yield Piece(era, slice(first, first + size), slice(start, stop), share, handover)


def _even_size(rows: int, most: int) -> int:
    """Rows in a piece, such that no thread is left with the last piece while the others wait."""
    rounds = -(-rows // (most * MOST_THREADS))
    return most if rows <= most else -(-rows // (rounds * MOST_THREADS))


def _columns(batch: RtBatch, data: Surveillance) -> dict[str, np.ndarray]:
    generation, absent = required_generation(data), batch.status == Status.NO_DATA
    rt = np.where(absent, np.nan, batch.bands).astype(float)
    columns = {
        "growth_rate": growth_of_rt(rt, kernels_of(generation)),
        "p_above_1": np.where(np.isnan(rt[0]), np.nan, batch.p_above_1).astype(float),
        "rt": rt,
        "status": batch.status,
    }
    rt[:, [interval.stand_in for interval in generation]] = np.nan
    if batch.infections is not None:
        columns["infections"] = np.where(absent, np.nan, batch.infections).astype(float)
    return columns | dict(batch.details)


def _blend(old: np.ndarray, new: np.ndarray, share: Floats) -> None:
    """Move `old` to `new` in place, by a `share` that rises from 0 to 1 over the periods."""
    begun, halfway, done = (int(np.sum(share <= part)) for part in (0, 0.5, 1 - 1e-9))
    if new.dtype.kind != "f":
        old[..., halfway:] = new[..., halfway:]
        return
    between = np.s_[..., begun:done]
    old[between] += share[begun:done] * (new[between] - old[between])
    old[..., done:] = new[..., done:]


def _failures(data: Surveillance, growth: Floats) -> dict[str, str]:
    def reason(row: int) -> str:
        if np.isnan(data.values[row]).all():
            return "it has no data"
        if not np.nansum(data.values[row]):
            return "it has no cases"
        return "less than one generation has passed since its first case"

    failed = np.flatnonzero(np.isnan(growth).all(axis=1))
    return {data.locations[row]: reason(int(row)) for row in failed}


def _notes(data: Surveillance) -> tuple[Note, ...]:
    if data.kind == "count" or data.signal.stock:
        return ()
    text = (
        f"{data.signal.name} is a {data.kind}, taken to be proportional to new infections. "
        "Its uncertainty comes from its own scatter, not from a number of cases."
    )
    return (Note("assumed", text),)
