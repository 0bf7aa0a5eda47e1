"""From a snapshot to paths: the networks on each story, their mixture, then the other signals."""

from dataclasses import dataclass, replace

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.forecast import DEFAULT_SAMPLES, Forecast
from epitide.core.levels import HUB_LEVELS
from epitide.core.surveillance import Surveillance
from epitide.models.pretrained.committee import log_quantiles
from epitide.models.pretrained.signal_inputs import STEPS
from epitide.models.pretrained.signals import correction
from epitide.models.shared.doubt import mixed_quantiles, stories
from epitide.models.shared.features import Windows
from epitide.models.shared.origins import Origins

NOW = np.array([0])
BATCH_WEEKS, BATCH_SHARE = 4, 0.7


@dataclass(frozen=True)
class Pretrained:
    """Needs no fitting, so it serves from the first days of an outbreak."""

    name = "pretrained"
    carries_doubt = True

    def fit(self, data: Surveillance, *, seed: int = 0) -> "PretrainedFit":
        return PretrainedFit(Origins(data), seed)


@dataclass(frozen=True, eq=False)
class Outlook:
    """`[level, location, horizon]` quantiles of `log1p(scale * value)`.

    Attributes:
        steps: Of each week's total in daily data; otherwise the same as `periods`.
    """

    periods: Floats
    steps: Floats
    scale: Floats


@dataclass(frozen=True)
class PretrainedFit:
    origins: Origins
    seed: int

    def forecast(self, horizon: int, *, samples: int = DEFAULT_SAMPLES) -> Forecast:
        data, cycle = self.origins.data, self.origins.data.timeline.cadence.cycle
        steps = -(-horizon // cycle)
        outlook = self.outlook(max(steps, STEPS) if data.signals else steps)
        periods, totals, weights = outlook.periods, outlook.steps, {}
        if data.signals:
            found = correction(self.origins, totals[..., :STEPS], outlook.scale)
            # A day lies so many weeks after the middle of the newest week.
            days = (np.arange(1, periods.shape[-1] + 1) + cycle // 2) / cycle
            periods = found.applied(periods, days)
            totals = found.applied(totals, np.arange(1.0, totals.shape[-1] + 1))
            weights = found.weights
        weekly = totals[..., :steps] if cycle > 1 else None
        result = self.origins.forecast(
            Pretrained.name,
            periods[..., : steps * cycle],
            outlook.scale,
            samples,
            self.seed,
            weekly,
        )
        return replace(result, paths=result.paths[..., :horizon], signal_weights=weights)

    def hindcast(self, back: Ints, horizon: int) -> Floats:
        """From the main signal alone."""
        logs, scale = log_quantiles(self.origins.windows(back), np.arange(1, horizon + 1))
        return self.origins.as_values(np.expm1(logs.clip(0, 60)) / scale)

    def outlook(self, steps: int) -> Outlook:
        """From the main signal alone, mixed over the ways that its newest periods may end up."""
        data = self.origins.data
        periods = np.arange(1, steps * data.timeline.cadence.cycle + 1)
        weeks = periods[6::7] if data.timeline.cadence is Cadence.DAY else periods[:0]
        horizons = np.concatenate([periods, weeks])
        totals = np.arange(len(horizons)) >= len(periods)
        told = self._stories()
        lone = self.origins.rising_alone
        weights = np.stack([weight for _, weight in told])
        # The stories go through the networks together, as if each were an origin.
        windows = _side_by_side([origins.windows(NOW) for origins, _ in told])
        logs, scales = log_quantiles(windows, horizons, totals, (weights > 0) & ~lone)
        logs, batched, scale = logs.swapaxes(0, 1), _batched_weekly(windows), scales[0]
        for story, (origins, weight) in enumerate(told):
            apart = ((weight > 0) & lone, (weight > 0) & batched[story])
            _answer_apart(logs[story], origins, *apart, horizons, totals)
        # Rates are scaled by their mean, which differs a little between stories.
        logs = mixed_quantiles(logs + np.log(scale / scales)[:, None], weights, HUB_LEVELS)
        return Outlook(logs[..., ~totals], logs[..., -steps:], scale)

    def _stories(self) -> list[tuple[Origins, Floats]]:
        """The snapshot as it stands, then its stories, each with its `[location]` probability."""
        data, plain = self.origins.data, ~self.origins.needs_stories
        if plain.all() or data.signal.draws is None:
            return [(self.origins, np.ones(len(plain)))]
        draws = np.where(plain[:, None], data.signal.draws[:1], data.signal.draws)
        told = stories(replace(data, signal=replace(data.signal, draws=draws)))
        doubted = ((Origins(story.data), story.weight * ~plain) for story in told)
        return [(self.origins, plain * 1.0), *doubted]


def _side_by_side(windows: list[Windows]) -> Windows:
    axes = {"values": 0, "log_sd": 0, "in_group": 0, "days_since_year_end": 0, "generation_days": 1}
    joined = {
        name: np.concatenate([getattr(each, name) for each in windows], axis)
        for name, axis in axes.items()
    }
    return replace(windows[0], **joined)


def _answer_apart(
    logs: Floats, origins: Origins, lone: Bools, batched: Bools, horizons: Ints, totals: Bools
) -> None:
    """Fills in `[level, place, horizon]` for the places that the group would mislead."""
    if (rows := np.flatnonzero(lone)).size:
        # Quiet places say nothing of a lone outbreak's course.
        each_alone = origins.windows(np.zeros_like(rows), rows[:, None])
        logs[:, rows] = log_quantiles(each_alone, horizons, totals)[0][:, :, 0]
    if (rows := np.flatnonzero(batched)).size:
        # These are weekly data in all but name, so the weekly networks know their totals better.
        days = origins.windows(np.zeros_like(rows), rows[:, None])
        by_week = days.values[..., days.values.shape[-1] % 7 :].reshape(len(rows), 1, -1, 7)
        weeks = replace(days, values=by_week.sum(axis=-1), cadence=Cadence.WEEK)
        first_total = np.count_nonzero(~totals)
        logs[:, rows, first_total:] = log_quantiles(weeks, horizons[totals] // 7)[0][:, :, 0]


def _batched_weekly(windows: Windows) -> Bools:
    """`[origin, place]`: daily counts of which one weekday had most in each of the last weeks."""
    recent = windows.values[..., -7 * BATCH_WEEKS :]
    daily_counts = windows.cadence is Cadence.DAY and windows.measure == "count"
    if not daily_counts or recent.shape[2] < 7 * BATCH_WEEKS:
        return np.zeros(recent.shape[:2], bool)
    weeks = recent.reshape(*recent.shape[:2], BATCH_WEEKS, 7)
    return (weeks > BATCH_SHARE * weeks.sum(axis=3, keepdims=True)).all(axis=2).any(axis=2)
