"""A snapshot as learned forecasters see it: features at its own and earlier origins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.forecast import Forecast
from epitide.core.signal import CEILINGS, Reason
from epitide.core.surveillance import Surveillance
from epitide.models.shared.features import Features, Measure, Windows, describe, year_of
from epitide.models.shared.seasons import YEAR_END_DAY
from epitide.numerics.paths import (
    correlated_errors,
    evenly_spaced_draws,
    in_order_of,
    normal_ranks,
    rounded_in_sum,
    with_totals,
)
from epitide.numerics.scales import from_odds, pseudo_count_scale, to_odds
from epitide.numerics.series import known_mean, last_known
from epitide.repair.waves import SPACING_CV, may_hide_waves, wave_spacing

LONGEST_SILENCE_DAYS = 365
TRACE = 1e-6
# The networks are trained on nowcasts up to about this uncertain.
WIDEST_LOG_SD = 0.3
# A lone outbreak: this much log growth, and less than this share of past growth in common.
LONE_GROWTH, LONE_SHARE = 0.4, 0.3
# The part of the first period's error that is noise, and the days over which the rest is forgotten.
NOISE_SHARES = {Cadence.DAY: 0.8, Cadence.WEEK: 0.4, Cadence.MONTH: 0.4}
MEMORY_DAYS = {Cadence.DAY: 55.0, Cadence.WEEK: 55.0, Cadence.MONTH: 250.0}


def log_sd_of(quantiles: Floats) -> Floats:
    """The sd of a normal distribution with the same 80% range as `[hub level, ...]` quantiles."""
    return (quantiles[-4] - quantiles[3]) / 2.563


@dataclass(frozen=True, eq=False)
class Origins:
    """An origin is given by how many periods `back` from the snapshot's newest it lies."""

    data: Surveillance

    @property
    def measure(self) -> Measure:
        kind = self.data.kind
        return "count" if kind == "count" else "rate" if kind == "rate" else "odds"

    @cached_property
    def values(self) -> Floats:
        """Repaired values, but with the reporting rhythm left in, since it will go on."""
        signal, daily = self.data.signal, self.data.timeline.cadence is Cadence.DAY
        if signal.reasons is None or signal.by_event_date:
            return signal.values
        reported = signal.as_reported
        moved = (signal.reasons == Reason.REPORTED_LATER) & (daily | np.isfinite(reported))
        silent = np.isin(signal.reasons, (Reason.INCOMPLETE, Reason.NOT_REPORTED)) & (reported == 0)
        silent &= (signal.reasons == Reason.NOT_REPORTED) | np.isnan(signal.values)
        if not daily:
            # One empty week at the end is more likely late than the start of a silence.
            silent[:, -1] &= (reported[:, -2:] == 0).all(axis=1)
        return np.where(moved | silent, np.nan_to_num(reported).clip(0), signal.values)

    @property
    def in_group(self) -> Floats:
        return np.array([name not in self.data.totals for name in self.data.locations], float)

    def unbounded(self, values: Floats) -> Floats:
        """Values as the networks take them: a share as its odds."""
        return to_odds(values, CEILINGS[self.data.kind]) if self.measure == "odds" else values

    def as_values(self, unbounded: Floats) -> Floats:
        if self.measure != "odds":
            return unbounded
        return from_odds(unbounded, CEILINGS[self.data.kind])

    def windows(self, back: Ints, rows: Ints | None = None) -> Windows:
        """At each origin, for every location or for the `[origin, place]` rows given."""
        data, timeline = self.data, self.data.timeline
        rows, cycle = self._rows(back, rows), timeline.cadence.cycle
        length = min(timeline.length, year_of(timeline.cadence).window * cycle)
        newest = timeline.length - 1 - back[:, None]

        def up_to_origins(cells: Floats, periods: int, before: float) -> Floats:
            first = max(int(newest.min()) + 1 - periods, 0)
            padded = np.pad(
                cells[:, first:].astype(np.float32), ((0, 0), (periods, 0)), constant_values=before
            )
            views = np.lib.stride_tricks.sliding_window_view(padded, periods, axis=1)
            return views[rows, newest + 1 - first]

        log_sd = np.zeros(rows.shape)
        if data.signal.log_sd is not None:
            log_sd = np.nan_to_num(up_to_origins(data.signal.log_sd, cycle, 0)).mean(axis=-1)
        generation = np.full((2, len(data.locations)), np.nan)
        if data.generation and timeline.cadence is Cadence.DAY:
            moments = {each: (each.mean_days, each.sd_days) for each in set(data.generation)}
            generation = np.array([moments[each] for each in data.generation]).T
        values, generation = up_to_origins(self.values, length, np.nan), generation[:, rows]
        if may_hide_waves(data):
            generation = np.multiply.outer([1, SPACING_CV], wave_spacing(values))
        return Windows(
            self.unbounded(values),
            timeline.cadence,
            self.measure,
            log_sd,
            self.in_group[rows],
            np.where(timeline.dated, timeline.days[newest[:, 0]], np.nan) - YEAR_END_DAY,
            generation,
        )

    def features(self, back: Ints, horizons: Ints, rows: Ints | None = None) -> Features:
        return describe(self.windows(back, rows), horizons)

    def outcomes(self, back: Ints, horizons: Ints, rows: Ints | None = None) -> Floats:
        """What followed each origin, `[origin, place, horizon]`; NaN past the snapshot."""
        length = self.data.timeline.length
        period = (length - 1 - back[:, None] + horizons)[:, None]
        values = self.values[self._rows(back, rows)[..., None], period.clip(max=length - 1)]
        return np.where(period < length, values, np.nan)

    def newest_logs(self) -> Floats | None:
        """`[draw, location]`: the log total of the newest week or month, where it is in doubt."""
        draws, cycle = self.data.signal.draws, self.data.timeline.cadence.cycle
        if draws is None:
            return None
        totals = np.nansum(draws[..., -cycle:], axis=2)
        totals += np.nansum(self.data.values[:, -cycle : -draws.shape[2]], axis=1)
        return np.log(totals + (1 if self.measure == "count" else totals.mean(axis=0) / 30 + 1e-12))

    @property
    def in_doubt(self) -> Bools:
        """`[location]`: the newest week or month is far from settled."""
        newest = self.newest_logs()
        if newest is None:
            return np.zeros(len(self.data.locations), bool)
        return newest.std(axis=0) > WIDEST_LOG_SD

    @property
    def needs_stories(self) -> Bools:
        """`[location]`: the nowcast is too wide or too lopsided for its `log_sd` to describe."""
        newest = self.newest_logs()
        if newest is None:
            return np.zeros(len(self.data.locations), bool)
        lowest, low, middle, high, highest = np.quantile(newest, [0.02, 0.16, 0.5, 0.84, 0.98], 0)
        reach = np.maximum(highest - middle, middle - lowest)
        return self.in_doubt | (reach > 0.25 + 1.5 * (high - low))

    @property
    def rising_alone(self) -> Bools:
        """`[location]`: growing while most places are not, and with no record of following them."""
        cycle = self.data.timeline.cadence.cycle
        steps = min(self.data.timeline.length // cycle, 5)
        if steps < 3:
            return np.zeros(len(self.data.locations), bool)
        recent = self.values[:, -steps * cycle :]
        recent = recent * pseudo_count_scale(recent, self.measure == "count")[:, None]
        by_step = np.nan_to_num(known_mean(recent.reshape(-1, steps, cycle))) * cycle
        growth = np.log((by_step[:, -1] + 10) / (by_step[:, :-2].mean(axis=1) + 10))
        ahead = growth - max(float(np.median(growth)), 0)
        return (ahead > LONE_GROWTH) & (self._shared() < LONE_SHARE)

    def forecast(
        self,
        model: str,
        logs: Floats,
        scale: Floats,
        samples: int,
        seed: int,
        weekly_logs: Floats | None = None,
    ) -> Forecast:
        """Sample paths from `[level, location, horizon]` quantiles of `log1p(scale * value)`.

        `weekly_logs` are those of each week's total, which daily paths then add up to.
        """
        rng = np.random.default_rng(seed)

        def ordered(quantiles: Floats) -> Floats:
            draws = evenly_spaced_draws(quantiles.astype(np.float32), samples)
            # A trace keeps the order of empty periods, and says which is likeliest to get a batch.
            return np.expm1(draws.clip(0, 60)) + TRACE * np.exp(4 * draws.clip(-8, 0))

        periods = ordered(logs)
        paths = in_order_of(periods, self._guide(rng, log_sd_of(logs) ** 2 + 1e-6, samples))
        if weekly_logs is not None:
            by_week, totals = (samples, len(scale), -1, 7), ordered(weekly_logs)
            days = with_totals(paths.reshape(by_week), totals)
            # Dealt again as the totals rank them, the days need little scaling to add up.
            days = with_totals(in_order_of(periods.reshape(by_week), days), totals)
            days = rounded_in_sum(rng, days) if self.measure == "count" else days
            paths = days.reshape(paths.shape)
        paths[paths < 10 * TRACE] = 0
        paths = self.as_values(paths / scale.astype(np.float32))
        lost = self._lost()
        paths[:, lost] = np.nan
        failures = {
            self.data.locations[row]: "it has no value in the last year of the data"
            for row in np.flatnonzero(lost)
        }
        return Forecast(model=model, data=self.data, paths=paths, failures=failures).bounded()

    def _guide(self, rng: np.random.Generator, variance: Floats, samples: int) -> Floats:
        """Normal scores that rank the paths. Path i follows on from draw i of the nowcast."""
        cadence = self.data.timeline.cadence
        days_ahead = cadence.mean_days * np.arange(1.0, variance.shape[-1] + 1)
        newest = self.newest_logs()
        doubt = np.zeros((len(variance), 1)) if newest is None else newest.var(axis=0)[:, None]
        doubt_share = (doubt / variance).clip(max=0.9).astype(np.float32)
        # Noise does not grow with the horizon.
        rest = variance * (1 - doubt_share)
        noise_share = (NOISE_SHARES[cadence] * rest[:, :1] / rest).clip(0, 0.9)
        guide = correlated_errors(
            rng,
            samples,
            days_ahead,
            np.nan_to_num(noise_share),
            self._shared(),
            MEMORY_DAYS[cadence],
        )
        if newest is not None:
            rows = np.flatnonzero(doubt[:, 0] > 1e-8)
            start = normal_ranks(newest[np.arange(samples) % len(newest)][:, rows])[..., None]
            share = np.nan_to_num(doubt_share[rows])
            guide[:, rows] = np.sqrt(1 - share) * guide[:, rows] + np.sqrt(share) * start
        return guide

    def _lost(self) -> Bools:
        newest, age = last_known(self.values)
        return np.isnan(newest) | (age * self.data.timeline.cadence.days > LONGEST_SILENCE_DAYS)

    def _rows(self, back: Ints, rows: Ints | None) -> Ints:
        places = len(self.data.locations)
        return np.broadcast_to(np.arange(places), (len(back), places)) if rows is None else rows

    def _shared(self) -> Floats:
        """How much of each place's growth over the last 52 steps it had in common with the rest."""
        cycle = self.data.timeline.cadence.cycle
        recent = self.values[:, -56 * cycle :]
        logs = np.log(recent + 0.03 * known_mean(recent)[:, None] + 1e-12)
        span = cycle * min(4, max(recent.shape[1] // cycle // 3, 1))
        growth = np.nan_to_num(logs[:, span:] - logs[:, :-span])
        growth /= np.linalg.norm(growth, axis=1, keepdims=True) + 1e-9
        common = growth.sum(axis=0)
        return (growth @ common / (np.linalg.norm(common) + 1e-9)).clip(0, 0.95) ** 2
