"""One origin of a backtest: the unit of work that is spread over workers and saved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.core.backtest import SCORES
from epitide.core.cadence import Cadence
from epitide.core.errors import EpitideError
from epitide.core.forecast import Forecast
from epitide.core.levels import HUB_LEVELS, path_quantiles
from epitide.core.model import ForecastModel
from epitide.core.repair_options import RepairOptions
from epitide.core.surveillance import Surveillance
from epitide.core.threads import one_thread
from epitide.core.timeline import Timeline
from epitide.evaluate.batches import forecast_in_batches
from epitide.evaluate.scores import crps, quantile_scores
from epitide.repair import repair

MEASURES = ("observed", *SCORES)


@dataclass(frozen=True)
class Plan:
    """Everything that decides a backtest's result. Skill is measured against the last model."""

    models: Sequence[ForecastModel]
    data: Surveillance
    truth: Surveillance
    origins: Sequence[int]
    horizon: int
    repair_options: RepairOptions
    samples: int
    seed: int
    log_offset: float

    @property
    def week_days(self) -> int | None:
        """How many days of a daily forecast are scored together, as the report shows them."""
        return min(7, self.horizon) if self.data.timeline.cadence is Cadence.DAY else None


@dataclass(frozen=True, eq=False)
class OriginResult:
    """What each model said at one origin, and how it scored. NaN where it gave no forecast.

    Attributes:
        first_day: The date of horizon 1.
        quantiles: `[model, location, horizon, level]`.
        scores: `[model, measure, location, horizon]`, in the order of `MEASURES`.
        week_scores: The same by week; of no weeks unless the data are daily.
        peak_errors: `[model, 2, location, 1]`: timing in periods, then height.
        failures: Model, location and reason.
    """

    first_day: int
    quantiles: Floats
    scores: Floats
    week_scores: Floats
    peak_errors: Floats
    failures: Sequence[Sequence[str]]


@one_thread()
def run_origin(plan: Plan, day: int) -> OriginResult:
    """Forecast from what was known on `day`. The truth is used only to score."""
    whole = plan.data.as_of_day(day)
    periods = whole.timeline.following(plan.horizon)
    snapshot = without_later_places(whole)
    snapshot = repair(snapshot, rulings_for(snapshot, plan.repair_options))
    rows = np.flatnonzero(_has_reported(whole))
    observed = observed_in(plan.truth, snapshot.locations, periods)
    size, weeks = len(whole.locations), plan.horizon // (plan.week_days or plan.horizon + 1)

    def blank(*shape: int) -> Floats:
        return np.full((len(plan.models), *shape), np.nan)

    quantiles, peak_errors = blank(size, plan.horizon, len(HUB_LEVELS)), blank(2, size, 1)
    scores = blank(len(MEASURES), size, plan.horizon)
    week_scores = blank(len(MEASURES), size, weeks)
    failures: list[tuple[str, str, str]] = []
    for index, model in enumerate(plan.models):
        try:
            forecast = forecast_in_batches(
                model, snapshot, plan.horizon, samples=plan.samples, seed=plan.seed
            )
        except EpitideError as error:
            failures += [(model.name, location, str(error)) for location in snapshot.locations]
            continue
        failures += [(model.name, *failure) for failure in forecast.failures.items()]
        own = forecast.quantiles()
        quantiles[index, rows] = np.moveaxis(own, 0, -1)
        scores[index][:, rows] = measures(
            own, observed, crps(forecast.paths, observed), plan.log_offset
        )
        peak_errors[index][:, rows, 0] = _peak_errors(forecast, observed)
        if plan.week_days:
            week_scores[index][:, rows] = _week_measures(forecast, plan, plan.week_days)
    return OriginResult(periods.first_day, quantiles, scores, week_scores, peak_errors, failures)


def measures(quantiles: Floats, observed: Floats, path_score: Floats, offset: float) -> Floats:
    """`[measure, ...]`, from `[level, ...]` quantiles and the CRPS of the paths behind them."""
    named = quantile_scores(quantiles, observed, offset=offset) | {
        "observed": observed,
        "crps": path_score,
    }
    return np.stack([named[name] for name in MEASURES])


def observed_in(truth: Surveillance, locations: Sequence[str], periods: Timeline) -> Floats:
    """The truth as reported, `[location, period]`; NaN where it has no value."""
    return _cells(truth.signal.as_reported, truth, locations, periods)


def without_later_places(snapshot: Surveillance) -> Surveillance:
    """A snapshot as if the file had ended there: a place that has yet to report is not in it.

    Left in, it would shift the random draws of the others, and perhaps where their past begins.
    """
    reported = _has_reported(snapshot)
    if not reported.all():
        known = snapshot.of_locations(np.flatnonzero(reported))
        kept = set(known.locations)
        parts = {
            total: tuple(part for part in own if part in kept)
            for total, own in snapshot.parts.items()
            if total in kept and kept.intersection(own)
        }
        snapshot = replace(known, parts=parts)
    if start := int(np.isfinite(snapshot.values).any(axis=0).argmax()):
        snapshot = snapshot.of_periods(start, snapshot.timeline.length)
    signals = {name: without_later_places(other) for name, other in snapshot.signals.items()}
    return replace(snapshot, signals=signals)


def rulings_for(data: Surveillance, options: RepairOptions) -> RepairOptions:
    """Without the rulings on places that `data` lack, which repair would refuse."""
    words = {"", *data.locations, *(data.names.get(code) for code in data.locations)}

    def kept(rulings: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(ruling for ruling in rulings if ruling.rpartition("=")[0].strip() in words)

    return replace(options, keep=kept(options.keep), backlog=kept(options.backlog))


def _has_reported(snapshot: Surveillance) -> Bools:
    # A line list has no rows of zeros, so it names a place only with its first case.
    cells = snapshot.values > 0 if snapshot.signal.by_event_date else np.isfinite(snapshot.values)
    return np.asarray(cells.any(axis=1) | ~cells.any())


def _cells(
    grid: Floats | Bools, truth: Surveillance, locations: Sequence[str], periods: Timeline
) -> Floats:
    row_of = {location: row for row, location in enumerate(truth.locations)}
    rows = np.array([row_of.get(location, -1) for location in locations])
    columns = truth.timeline.positions(periods.days)
    inside = (rows >= 0)[:, None] & (columns >= 0) & (columns < truth.timeline.length)
    return np.where(inside, grid[np.ix_(rows, columns.clip(0, truth.timeline.length - 1))], np.nan)


def _week_measures(forecast: Forecast, plan: Plan, days: int) -> Floats:
    data, truth, deferred = forecast.data, plan.truth, plan.truth.signal.deferred
    adds_up = data.kind == "count" and not data.signal.stock

    def blocks(values: Floats) -> Floats:
        whole = values[..., : forecast.horizon // days * days]
        return whole.reshape(*values.shape[:-1], -1, days)

    observed = blocks(observed_in(truth, data.locations, forecast.timeline))
    if adds_up and deferred is not None:
        # The cases of a day without a report are in the next report.
        later = blocks(_cells(deferred, truth, data.locations, forecast.timeline)) == 1
        observed = np.where(np.logical_and(later, ~later.all(axis=-1, keepdims=True)), 0, observed)
    combined = np.sum if adds_up else np.mean
    paths, observed = combined(blocks(forecast.paths), axis=-1), combined(observed, axis=-1)
    return measures(path_quantiles(paths), observed, crps(paths, observed), plan.log_offset)


def _peak_errors(forecast: Forecast, observed: Floats) -> Floats:
    paths = forecast.paths
    timing = np.median(paths.argmax(axis=2), axis=0) - observed.argmax(axis=1)
    height = np.median(paths.max(axis=2), axis=0) - observed.max(axis=1)
    return np.stack([np.where(np.isnan(height), np.nan, timing), height])
