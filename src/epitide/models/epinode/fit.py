"""Forecasts from the default EpiNode, and the trajectories behind them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.estimate import Estimate
from epitide.core.fit import Fit, Trajectories
from epitide.core.forecast import DEFAULT_SAMPLES, Forecast
from epitide.core.surveillance import Note, Surveillance
from epitide.core.wording import counted
from epitide.models.epinode import sirs_fit
from epitide.models.epinode.blocks import (
    blocks_ahead,
    daily_reporting,
    interpolated,
    per_period,
    report_of_each_week,
)
from epitide.models.epinode.rates import estimate_rates
from epitide.models.epinode.sampling import Draws, Sampler
from epitide.models.shared.doubt import mixed_paths
from epitide.numerics.series import last_known

NETWORK = "network/"
LARGEST_LOG_COUNT = 35.0


@dataclass(frozen=True, eq=False, repr=False)
class EpiNodeFit(Fit):
    """`arrays` holds the network, and the posteriors of the series that are plain seasonal SIRS."""

    @cached_property
    def sampler(self) -> Sampler:
        weights = {
            k.removeprefix(NETWORK): a for k, a in self.arrays.items() if k.startswith(NETWORK)
        }
        return Sampler(
            weights, self.data, self.seed, self.model.infectious_days, self.model.coupled
        )

    @cached_property
    def plain_sirs(self) -> sirs_fit.Fitted:
        return sirs_fit.Fitted(self.data, self.arrays, self.seed)

    def estimate(self) -> Estimate:
        return estimate_rates(self.model.name, self.sampler, self.plain_sirs, self._notes())

    def forecast(self, horizon: int, *, samples: int = DEFAULT_SAMPLES) -> Forecast:
        def paths(story: Surveillance, rows: Ints) -> Floats:
            return replace(self, data=story)._paths(horizon, samples, rows)[:, rows]

        data, rows = self.data, self.sampler.rows
        silent = np.setdiff1d(np.arange(len(data.locations)), rows)
        return Forecast(
            model=self.model.name,
            data=data,
            paths=mixed_paths(data, self._paths(horizon, samples, rows), paths),
            failures={
                data.locations[row]: "it has no value in the last five years" for row in silent
            },
            notes=self._notes(),
        ).bounded()

    def _paths(self, horizon: int, samples: int, rows: Ints) -> Floats:
        """The last part of the observation step: weekdays and noise. NaN but for `rows`."""
        data, weeks = self.data, self.sampler.weeks
        paths = np.full((samples, len(data.locations), horizon), np.nan, np.float32)
        by_day = data.timeline.cadence is Cadence.DAY
        daily = daily_reporting(data, weeks.event) if by_day else None
        nowcast_sd = np.nan_to_num(
            last_known(np.where(np.isnan(weeks.values), np.nan, weeks.log_sd))[0]
        )
        nowcast_error = np.random.default_rng([self.seed, 1]).standard_normal(samples, np.float32)
        reported_in = report_of_each_week(data.timeline, horizon)
        for draws in self.sampler.draws(len(reported_in), samples, rows):
            row = draws.row
            rng = np.random.default_rng([self.seed, 2, row])
            errors = rng.standard_normal(draws.weeks.expected.shape, np.float32)
            scatter = draws.weeks.report_sd * errors[reported_in]
            logs = np.vstack([draws.level, draws.weeks.expected + scatter])
            logs += np.log(draws.unit / weeks.event[row]) + nowcast_sd[row] * nowcast_error
            expected = per_period(np.minimum(logs, LARGEST_LOG_COUNT), data.timeline, horizon, 7)
            if plain := self.plain_sirs.draws(row, horizon, samples):
                expected[:, plain.samples] = plain.expected(rng, data.timeline, horizon)
            if daily is not None:
                usual, variance = np.resize(daily[0][row], horizon), daily[1][row]
                expected *= usual[:, None] * rng.gamma(1 / variance, variance, expected.shape)
            paths[:, row] = weeks.event[row] * rng.poisson(expected).T
        return paths

    def trajectories(self, horizon: int, samples: int) -> Iterator[tuple[int, Trajectories]]:
        for draws in self.sampler.draws(blocks_ahead(self.data.timeline, horizon, 7), samples):
            whole = _trajectories(draws)
            if plain := self.plain_sirs.draws(draws.row, horizon, samples):
                part = plain.trajectories()
                position = (np.arange(len(whole.infections)) + 0.5) * 7 / part.step_days - 0.5
                whole.infections[:, plain.samples] = (
                    interpolated(part.infections, position) * 7 / part.step_days
                )
                whole.waning[:, plain.samples] = interpolated(part.waning, position)
                whole.imported[:, plain.samples] = 0
                whole.susceptible[plain.samples] = part.susceptible
                whole.generation_days[plain.samples] = part.generation_days
            yield draws.row, whole

    def _notes(self) -> tuple[Note, ...]:
        notes, weeks = [], self.sampler.weeks
        if weeks.values.shape[1] < weeks.per_year - 1:
            notes.append(Note("assumed", "With less than a year of data, no season is used."))
        if count := self.plain_sirs.count:
            text = (
                f"In {counted(count, 'location')} the series follows plain seasonal SIRS with "
                "noise, so that model is fitted to it and is assumed to hold."
            )
            notes.append(Note("inferred", text))
        return tuple(notes)


def _trajectories(draws: Draws) -> Trajectories:
    weeks = draws.weeks
    return Trajectories(
        step_days=7,
        infections=weeks.infections,
        imported=weeks.infections * weeks.imported,
        waning=weeks.waning / 7,
        susceptible=weeks.susceptible[0],
        generation_days=7 * draws.parameters.generation,
    )
