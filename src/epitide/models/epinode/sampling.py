"""Draws from the network for each location of a file. Forecast, rates and scenarios share them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.surveillance import Surveillance
from epitide.models.epinode import network
from epitide.models.epinode.ahead import Mechanism, Weeks, sirs_week, weeks_ahead
from epitide.models.epinode.blocks import Blocks, in_blocks
from epitide.models.epinode.inputs import HISTORY_WEEKS, Disease, Origin, Series, origin_of
from epitide.models.epinode.network import Noise, Parameters
from epitide.models.epinode.quantities import generation_of, observes_flow
from epitide.models.shared.features import Features, Windows, describe
from epitide.models.shared.seasons import YEAR_END_DAY
from epitide.numerics.layers import Weights

# Paths advanced at once: enough to spread NumPy's overhead, few enough to stay in the cache.
PATHS_AT_ONCE = 4000
MOST_SHARED_NOISE = 0.7
MOST_PATH_WEEKS = 300_000


class Draws(NamedTuple):
    """One location's. Arrays are `[sample]`, and those of `weeks` are `[week, sample]`.

    Attributes:
        unit: The value, in the data's units, to which the network's counts are relative.
        level: The log of the expected count in the newest week.
    """

    row: int
    unit: float
    parameters: Parameters
    level: Floats
    weeks: Weeks


@dataclass(frozen=True, eq=False)
class Sampler:
    weights: Weights
    data: Surveillance
    seed: int
    infectious_days: float | None
    coupled: bool
    mechanism: Mechanism = sirs_week

    @cached_property
    def weeks(self) -> Blocks:
        return in_blocks(self.data)

    @cached_property
    def rows(self) -> Ints:
        """The locations that can be served."""
        return np.flatnonzero(np.isfinite(self.weeks.values[:, -HISTORY_WEEKS // 2 :]).any(axis=1))

    def disease(self, step_days: int) -> Disease:
        data = self.data
        generation, dispersion = generation_of(data, self.infectious_days)
        delay = np.array([each.mean_days for each in data.delay]) if data.delay else 0 * dispersion
        stock = np.full(len(delay), not observes_flow(data))
        monthly = np.full(len(delay), data.timeline.cadence is Cadence.MONTH)
        traits = (generation / step_days, dispersion, delay / step_days, stock, monthly)
        return Disease(*(trait.astype(np.float32) for trait in traits))

    def draws(self, weeks: int, samples: int, only: Ints | None = None) -> Iterator[Draws]:
        """A draw's parameters are the same however many samples and weeks are asked for."""
        wanted = self.rows if only is None else np.intersect1d(self.rows, only)
        if not len(wanted):
            return
        shared = self._description(weeks)
        together = shared.state[..., shared.state_names.index("like_others_52")].ravel() / 2
        common, disease = self._noise(len(together), weeks, samples), self.disease(7)
        count = max(min(PATHS_AT_ONCE, MOST_PATH_WEEKS // weeks) // samples, 1)
        for first in range(0, len(wanted), count):
            rows = wanted[first : first + count]
            origin, scale = self._origin(shared, disease, rows)
            # Places that have moved with the others share part of their noise.
            share = MOST_SHARED_NOISE * together[rows, None].clip(0, 1) ** 2
            own = np.stack([self._noise(row, weeks, samples) for row in rows], axis=1)
            normal = np.sqrt(share) * common[:, None] + np.sqrt(1 - share) * own
            noise, shocks = Noise(*normal[: len(Noise._fields)]), normal[len(Noise._fields) :]
            context, encoded = network.encode(self.weights, origin)
            unit = np.exp(origin.level) / scale
            counted = np.nan_to_num(unit / self.weeks.everyone[rows]) * (self.data.kind == "count")
            drawn = network.parameters(origin, encoded, noise, counted[:, None].astype(np.float32))
            level, ahead = weeks_ahead(
                self.weights, origin, context, encoded, drawn, noise, shocks, self.mechanism
            )
            for place, row in enumerate(rows):
                yield Draws(
                    int(row),
                    float(unit[place]),
                    _each(drawn, place),
                    level[place],
                    _each(ahead, (slice(None), place)),
                )

    def _noise(self, stream: int, weeks: int, samples: int) -> Floats:
        rng = np.random.default_rng([self.seed, 0, stream])
        whole = rng.standard_normal((samples, len(Noise._fields)), np.float32).T
        return np.vstack([whole, rng.standard_normal((weeks, samples), np.float32)])

    def _description(self, weeks: int) -> Features:
        """Uncoupled, each place is a group of its own."""
        data, values = self.data, self.weeks.values
        shape = (1, len(values)) if self.coupled else (len(values), 1)
        in_group = np.array(
            [place not in data.totals or not self.coupled for place in data.locations]
        )
        today = data.timeline.last_day - YEAR_END_DAY if data.timeline.dated else np.nan
        windows = Windows(
            values.reshape(*shape, -1),
            Cadence.WEEK,
            "count" if data.kind == "count" else "rate",
            log_sd=np.zeros(shape),
            in_group=in_group.reshape(shape).astype(float),
            days_since_year_end=np.full(shape[0], today),
            generation_days=np.full((2, *shape), np.nan),
        )
        return describe(windows, np.arange(1, weeks + 1))

    def _origin(self, shared: Features, disease: Disease, rows: Ints) -> tuple[Origin, Floats]:
        scale = shared.scale.ravel()[rows]
        series = Series.of(self.weeks.values[rows] * scale[:, None], self.weeks.per_year)
        return origin_of(series, shared, rows, _each(disease, rows)), scale


def _each(arrays: Any, index: Any) -> Any:
    return type(arrays)(*(array[index] for array in arrays))
