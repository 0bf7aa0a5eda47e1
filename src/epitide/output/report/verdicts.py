"""Each place's verdict, from the newest period whose growth can be relied on."""

from enum import StrEnum

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.estimate import RELIED_ON, GrowthEstimate, RtEstimate, Status
from epitide.core.levels import BAND_ROWS
from epitide.core.surveillance import Surveillance
from epitide.numerics.series import right_aligned
from epitide.output.outlook import WAVE_ROOT_GAP, adds_up

SURE, LIKELY = 0.9, 0.75
STALE_AFTER_DAYS = 28
FEW_RECENT_CASES = 12
SHORT_SERIES_DAYS = 14
# An outbreak reads as quiet after this many days without a case, or two generations if longer.
QUIET_DAYS = 21
# It is fading once it is this many times below a peak of the last so many days.
FADED_FACTOR, FADING_DAYS = 3, 91


class Verdict(StrEnum):
    GROWING = "growing"
    LIKELY_GROWING = "likely growing"
    UNCLEAR = "unclear"
    LIKELY_DECLINING = "likely declining"
    DECLINING = "declining"
    FADING = "fading"
    NO_RECENT_CASES = "no recent cases"
    TOO_FEW_CASES = "too few cases"
    TOO_EARLY = "too early to say"
    NO_RECENT_DATA = "no recent data"
    NO_ESTIMATE = "no estimate"


RISING = (Verdict.GROWING, Verdict.LIKELY_GROWING)
FALLING = (Verdict.DECLINING, Verdict.LIKELY_DECLINING)
WITHHELD = {
    Status.OK: Verdict.NO_ESTIMATE,
    Status.PARTIAL: Verdict.NO_ESTIMATE,
    Status.TOO_FEW_CASES: Verdict.TOO_FEW_CASES,
    Status.TOO_EARLY: Verdict.TOO_EARLY,
    Status.INCOMPLETE: Verdict.TOO_EARLY,
    Status.NO_DATA: Verdict.NO_RECENT_DATA,
}

Trend = RtEstimate | GrowthEstimate


def verdict_of(p_growing: float, in_question: bool = False) -> Verdict:
    """Where the reports can be read two ways, the less likely reading alone can make a lean."""
    # Judged on the whole percentage that the reader sees, so that word and number always agree.
    percent = round(100 * p_growing)
    lean = max(percent, 100 - percent) / 100
    if lean < (SURE if in_question else LIKELY):
        return Verdict.UNCLEAR
    if percent > 50:
        return Verdict.GROWING if lean >= SURE else Verdict.LIKELY_GROWING
    return Verdict.DECLINING if lean >= SURE else Verdict.LIKELY_DECLINING


def verdict_table(
    data: Surveillance, trend: Trend | None, rt: RtEstimate | None = None
) -> pl.DataFrame:
    """One row a place: `verdict, verdict_date, p_growing`, then Rt and growth on that date.

    `doubling_days` is negative for a halving time, and null where growth may be zero. A place
    with no chance of growth has no other number either.
    """
    places = len(data.locations)
    verdicts = _plain_reasons(data)
    day, judged = np.full(places, data.timeline.last_day), np.zeros(places, bool)
    p_growing, week_before = np.full((2, places), np.nan)
    if trend is not None:
        day, status = _newest_settled(trend)
        p_growing = _on(day, trend, trend.p_growing)
        earlier = data.timeline.cadence.shift(day, -data.timeline.cadence.cycle)
        week_before = _on(earlier, trend, trend.p_growing)
        judged = np.isfinite(p_growing) & np.isin(status, RELIED_ON)
        for row, location in enumerate(data.locations):
            if location in trend.failures:
                judged[row] = False
            elif judged[row]:
                verdicts[row] = verdict_of(p_growing[row], location in data.open_questions)
            else:
                verdicts[row] = WITHHELD[status[row]]
    last_case, ending = _endings(data)
    for row, verdict in ending.items():
        if not judged[row] and verdicts[row] != Verdict.NO_RECENT_DATA:
            verdicts[row] = verdict

    numbers = {"p_growing": p_growing, "p_growing_week_before": week_before}
    for quantity, estimate in (("rt", rt), ("growth_rate", trend)):
        for suffix, level in (("", "median"), ("_lower_95", "lower_95"), ("_upper_95", "upper_95")):
            numbers[quantity + suffix] = np.full(places, np.nan)
            if estimate is not None:
                cells = estimate.quantities[quantity][BAND_ROWS[level]]
                numbers[quantity + suffix] = _on(day, estimate, cells)
    one_way = numbers["growth_rate_lower_95"] * numbers["growth_rate_upper_95"] > 0
    numbers["doubling_days"] = np.log(2) / np.where(one_way, numbers["growth_rate"], np.nan)
    if rt is not None and rt is not trend:
        numbers["p_local_growing"] = _on(day, rt, rt.p_growing)
    timeline = data.timeline
    return pl.DataFrame(
        [
            pl.Series("verdict", [verdict.value for verdict in verdicts]),
            timeline.column(day, "verdict_date").scatter(np.flatnonzero(~judged), None),
            *(
                pl.Series(name, np.where(judged, values, np.nan), nan_to_null=True)
                for name, values in numbers.items()
            ),
            pl.Series("new_outbreak", _after_quiet(data)),
            timeline.column(timeline.days[last_case], "last_case_date").scatter(
                np.flatnonzero(last_case < 0), None
            ),
        ]
    )


def _newest_settled(trend: Trend) -> tuple[Ints, Ints]:
    """For each place, the day of the newest period that can be judged at all, and its status."""
    timeline = trend.data.timeline
    settled = ~np.isin(trend.status, (Status.INCOMPLETE, Status.NO_DATA))
    period = timeline.length - 1 - settled[:, ::-1].argmax(axis=1)
    stale = timeline.length - 1 - period > timeline.cadence.periods_in(STALE_AFTER_DAYS)
    status = trend.status[np.arange(len(period)), period]
    return timeline.days[period], np.where(stale, Status.NO_DATA, status)


def _on(days: Ints, estimate: Trend, cells: Floats) -> Floats:
    """Each place's cell on its own day; NaN where that cannot be relied on."""
    timeline = estimate.data.timeline
    period = timeline.positions(days)
    at = np.arange(len(days)), period.clip(0, timeline.length - 1)
    relied_on = np.isin(estimate.status[at], RELIED_ON) & (period == at[1])
    return np.where(relied_on, cells[at], np.nan).astype(float)


def _plain_reasons(data: Surveillance) -> list[Verdict]:
    """What to say of each place if no model can serve it, as far as the data show why."""
    cadence = data.timeline.cadence
    recent = data.values[:, -cadence.periods_in(STALE_AFTER_DAYS) :]
    reasons = {
        Verdict.NO_RECENT_DATA: np.isnan(recent).all(axis=1),
        Verdict.TOO_FEW_CASES: np.nansum(recent, axis=1)
        <= (FEW_RECENT_CASES if data.kind == "count" else 0),
        Verdict.TOO_EARLY: np.isfinite(data.values).sum(axis=1)
        <= max(cadence.periods_in(SHORT_SERIES_DAYS), 2),
    }
    words = np.select(list(reasons.values()), list(reasons), Verdict.NO_ESTIMATE)
    return [Verdict(word) for word in words]


def _endings(data: Surveillance) -> tuple[Ints, dict[int, Verdict]]:
    """Each row's last period with a case (-1 if none), and the rows that are quiet or fading."""
    if not adds_up(data):
        return np.full(len(data.locations), -1), {}
    reported, timeline = data.signal.as_reported, data.timeline
    has_case = (reported > 0) | (data.values >= 0.5)
    age = has_case[:, ::-1].argmax(axis=1)
    last_case = np.where(has_case.any(axis=1), timeline.length - 1 - age, -1)
    empty = (reported == 0) & (np.arange(timeline.length) > last_case[:, None])
    generation = np.array([interval.mean_days for interval in data.generation or ()] or 0)
    quiet = empty.sum(axis=1) * timeline.cadence.days >= np.maximum(QUIET_DAYS, 2 * generation)
    ending = dict.fromkeys(np.flatnonzero(_fading(data)).tolist(), Verdict.FADING)
    quiet_rows = np.flatnonzero(quiet & (last_case >= 0)).tolist()
    return last_case, ending | dict.fromkeys(quiet_rows, Verdict.NO_RECENT_CASES)


def _after_quiet(data: Surveillance) -> Bools:
    """Cases in the newest two weeks, after three or more without any."""
    new, quiet = map(data.timeline.cadence.periods_in, (SHORT_SERIES_DAYS, QUIET_DAYS))
    recent = right_aligned(data.signal.as_reported, quiet + new)
    return (recent[:, :quiet] == 0).all(axis=1) & (recent[:, quiet:] > 0).any(axis=1)


def _fading(data: Surveillance) -> Bools:
    """Far below a recent peak and not rising again, even if late reports turn out many."""
    cadence, draws = data.timeline.cadence, data.signal.draws
    recent = data.values[:, -max(cadence.periods_in(FADING_DAYS), 6) :]
    width = min(cadence.cycle, recent.shape[1] // 3)
    if width == 0:
        return np.zeros(len(recent), bool)
    sums = sliding_window_view(recent, width, axis=1).sum(axis=-1)
    newest, before = sums[:, -1], sums[:, -1 - width]
    if draws is not None:
        extra = (draws[..., -width:] - recent[:, -min(width, draws.shape[2]) :]).sum(axis=-1)
        newest = newest + np.quantile(extra, SURE, axis=0)
    peak = np.nan_to_num(sums).max(axis=1)
    root, root_before = np.sqrt(np.maximum([newest, before], 0))
    beyond_noise = np.sqrt(peak) - root > WAVE_ROOT_GAP
    return (peak > FADED_FACTOR * newest) & beyond_noise & (root - root_before < WAVE_ROOT_GAP / 2)
