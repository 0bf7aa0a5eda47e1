"""Forecasts are sample paths. Quantiles, peaks and trend categories derive from them here."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Self

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.display import BACKEND, Plottable
from epitide.core.errors import InputError
from epitide.core.grid import by_level, long_frame
from epitide.core.levels import BAND_LEVELS, BAND_ROWS, HUB_LEVELS, path_quantiles
from epitide.core.signal import CEILINGS
from epitide.core.surveillance import Note, Surveillance
from epitide.core.timeline import Timeline

if TYPE_CHECKING:
    import polars as pl

DEFAULT_SAMPLES = 1000


def quantile_frame(locations: Sequence[str], periods: Timeline, quantiles: Floats) -> pl.DataFrame:
    """`location, date, horizon, quantile, value` from `[hub level, location, horizon]`."""
    horizons = np.broadcast_to(np.arange(1, periods.length + 1), quantiles.shape[1:])
    tasks = long_frame(locations, periods, {"horizon": horizons})
    return by_level(tasks, HUB_LEVELS, quantiles.reshape(len(HUB_LEVELS), -1).T).drop_nans()


@dataclass(frozen=True, eq=False)
class Peaks:
    """Each path's highest period, `[sample, location]`, observed periods included."""

    day: Ints
    height: Floats
    newest_observed_day: int
    last_forecast_day: int

    @property
    def p_already_passed(self) -> Floats:
        return self._share(self.day <= self.newest_observed_day)

    @property
    def p_beyond_horizon(self) -> Floats:
        """The chance that the path is at its highest, so perhaps still rising, when it ends."""
        return self._share(self.day == self.last_forecast_day)

    def _share(self, happens: np.ndarray) -> Floats:
        return np.where(np.isnan(self.height[0]), np.nan, happens.mean(axis=0))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast(Plottable):
    """Sample paths for the periods after the data's newest.

    Attributes:
        data: The snapshot that the model saw.
        paths: `[sample, location, horizon]`; NaN for a location in `failures`.
        companion_paths: Paths of other signals, such as deaths, by their source column.
        failures: The reason for each location that has no forecast.
        substitutes: For locations where another model stood in, that model's name.
        contributions: For a combination, each member's weight, `[location]`.
        signal_weights: How much each other signal counted, `[location]`, from 0 to 1.
        threshold: `[location, horizon]` levels whose passing matters; NaN where there is none.
    """

    model: str
    data: Surveillance
    paths: Floats
    companion_paths: Mapping[str, Floats] = field(default_factory=dict)
    failures: Mapping[str, str] = field(default_factory=dict)
    substitutes: Mapping[str, str] = field(default_factory=dict)
    contributions: Mapping[str, Floats] = field(default_factory=dict)
    signal_weights: Mapping[str, Floats] = field(default_factory=dict)
    threshold: Floats | None = None
    notes: tuple[Note, ...] = ()

    @property
    def horizon(self) -> int:
        return self.paths.shape[2]

    @property
    def timeline(self) -> Timeline:
        return self.data.timeline.following(self.horizon)

    def bounded(self) -> Self:
        """Paths held to what the signal can be: never negative, whole if counts, under any cap."""
        ceiling = np.full(len(self.data.locations), CEILINGS[self.data.kind], np.float32)
        if self.data.kind != "count":
            return replace(self, paths=np.clip(self.paths, 0, ceiling[:, None]))
        if self.data.population is not None:
            ceiling = np.fmin(ceiling, self.data.population.astype(np.float32))
        return replace(self, paths=np.rint(np.clip(self.paths, 0, ceiling[:, None])))

    def quantiles(self, levels: Floats = HUB_LEVELS) -> Floats:
        """`[level, location, horizon]`."""
        return path_quantiles(self.paths, levels)

    def recent_paths(self, periods: int) -> Floats:
        """`[sample, location, period]`: the newest periods' final values, one a path."""
        values, draws = self.data.values[:, -periods:], self.data.signal.draws
        recent = np.repeat(values[None].astype(np.float32), len(self.paths), axis=0)
        if draws is not None:
            shared = min(values.shape[1], draws.shape[2])
            recent[..., -shared:] = draws[np.arange(len(recent)) % len(draws), :, -shared:]
        return recent

    def peaks(self, first_day: int | None = None, last_day: int | None = None) -> Peaks:
        """The highest period between two days, by default over the horizon alone."""
        days = np.concatenate([self.data.timeline.days, self.timeline.days])
        first_day = self.timeline.first_day if first_day is None else first_day
        last_day = self.timeline.last_day if last_day is None else last_day
        inside = (days >= first_day) & (days <= last_day)
        known, drawn, draws = self.data.timeline.length, self.paths, self.data.signal.draws
        if draws is not None and inside[known - draws.shape[2] : known].any():
            known -= draws.shape[2]
            drawn = np.concatenate(
                [np.nan_to_num(self.recent_paths(draws.shape[2]), nan=-1), drawn], 2
            )
        observed = np.where(inside[:known], np.nan_to_num(self.data.values[:, :known], nan=-1), -1)
        observed = np.pad(observed, ((0, 0), (0, 1)), constant_values=-1)
        future = np.where(inside[known:], drawn, -1)
        ahead = future.max(axis=2) > observed.max(axis=1)
        period = np.where(ahead, known + future.argmax(axis=2), observed.argmax(axis=1))
        height = np.maximum(future.max(axis=2), observed.max(axis=1))
        height = np.where(np.isnan(self.paths[:, :, 0]), np.nan, height)
        return Peaks(days[period], height, self.data.timeline.last_day, self.timeline.last_day)

    def peak_outlook(self) -> pl.DataFrame:
        """Each location's chances that its wave's highest week is passed, ahead, or further off."""
        return self.data.keyed(import_module(BACKEND).peak_outlook(self))

    def exceedance(self) -> pl.DataFrame:
        """`location, date, threshold, p_above, p_passed`: the last is by that date."""
        return self.data.keyed(self._exceedance().drop_nulls("p_above"))

    def _exceedance(self) -> pl.DataFrame:
        if self.threshold is None:
            raise InputError("This forecast has no threshold. Ask for one with threshold=.")
        above, unknown = self.paths > self.threshold, np.isnan(self.paths[0] + self.threshold)
        passed = np.logical_or.accumulate(above, axis=2)
        chances = {"p_above": above.mean(axis=0), "p_passed": passed.mean(axis=0)}
        columns = {name: np.where(unknown, np.nan, chance) for name, chance in chances.items()}
        columns = {"threshold": self.threshold} | columns
        return long_frame(self.data.locations, self.timeline, columns)

    def to_frame(self) -> pl.DataFrame:
        """`location, date, horizon, quantile, value`, and `signal` if there are several."""
        return self._each_signal(
            lambda paths: quantile_frame(self.data.locations, self.timeline, path_quantiles(paths))
        )

    def summary(self) -> pl.DataFrame:
        """`location, date, median, lower_50, upper_50, lower_95, upper_95`."""

        def bands(paths: Floats) -> pl.DataFrame:
            quantiles = path_quantiles(paths, BAND_LEVELS)
            columns = {name: quantiles[row] for name, row in BAND_ROWS.items()}
            return long_frame(self.data.locations, self.timeline, columns).drop_nulls("median")

        return self._each_signal(bands)

    def _each_signal(self, rows: Callable[[Floats], pl.DataFrame]) -> pl.DataFrame:
        import polars as pl

        main = rows(self.paths)
        if self.threshold is not None:
            main = main.join(self._exceedance(), on=["location", "date"], maintain_order="left")
        if not self.companion_paths:
            return self.data.keyed(main)
        others = {name: rows(paths) for name, paths in self.companion_paths.items()}
        frames = {self.data.signal.name: main} | others
        named = (frame.with_columns(signal=pl.lit(name)) for name, frame in frames.items())
        return self.data.keyed(pl.concat(named, how="diagonal"))

    def __repr__(self) -> str:
        ahead = f"{self.horizon} {self.timeline.unit}s ahead"
        return f"<Forecast by {self.model}, {len(self.paths)} paths {ahead} of {self.data!r}>"
