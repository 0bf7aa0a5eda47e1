"""Several forecasters as one, and one forecaster with its spread calibrated."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.forecast import DEFAULT_SAMPLES, Forecast
from epitide.core.model import Forecaster, ForecastModel, carries_doubt, with_history
from epitide.core.surveillance import Note, Surveillance
from epitide.evaluate.calibrate import factors_by_horizon, spread_factors, stretched
from epitide.evaluate.record import from_log, past_record, to_log
from epitide.models.shared.origins import Origins
from epitide.numerics.paths import in_order_of

# A smaller change of the ranges is not worth a reader's attention.
NOTICEABLE = 0.1


@dataclass(frozen=True)
class Member:
    """A model in a combination.

    Attributes:
        weights: Relative to the others', by days ahead, with straight lines between.
        cadences: The data that it serves.
        lent: Whether it was lent a history. It then serves any data, and is never left out.
    """

    model: ForecastModel
    weights: Mapping[float, float] = field(default_factory=lambda: {0: 1.0})
    cadences: tuple[Cadence, ...] = tuple(Cadence)
    lent: bool = False

    def with_history(self, history: tuple[Surveillance, ...]) -> Member:
        taught = with_history(self.model, history)
        return self if taught is self.model else replace(self, model=taught, lent=True)

    def weight_at(self, days_ahead: Floats) -> Floats:
        return np.interp(days_ahead, [*self.weights], [*self.weights.values()])


@dataclass(frozen=True)
class Combination:
    """A weighted mean of the members' quantiles on the log scale.

    The first member leads: paths keep its dependence over time and between places, and where it
    fails the combination does. Any other is left out where it cannot serve. Only the lead is
    trusted with doubtful newest values and other signals, so the others give way to it there.
    """

    name: str
    members: tuple[Member, ...]

    @property
    def carries_doubt(self) -> bool:
        return carries_doubt(self.members[0].model)

    def with_history(self, history: tuple[Surveillance, ...]) -> Combination:
        members = tuple(member.with_history(history) for member in self.members)
        same = all(new is old for new, old in zip(members, self.members, strict=True))
        return self if same else replace(self, members=members)

    def fit(self, data: Surveillance, *, seed: int = 0) -> CombinationFit:
        return CombinationFit(self, data, self.members[0].model.fit(data, seed=seed), seed)


@contextmanager
def _optional(member: Member) -> Generator[None]:
    """Pass over a member that cannot serve, but not where the user's history would go unused."""
    try:
        yield
    except InputError as error:
        if member.lent:
            raise InputError(f"The history cannot be used. {error}") from None


@dataclass(frozen=True, eq=False)
class CombinationFit:
    """The other members are fitted only when a forecast reaches a horizon at which they count."""

    settings: Combination
    data: Surveillance
    lead: Forecaster
    seed: int

    def forecast(self, horizon: int, *, samples: int = DEFAULT_SAMPLES) -> Forecast:
        data, (first, *others) = self.data, self.settings.members
        days_ahead = data.timeline.cadence.mean_days * np.arange(1.0, horizon + 1)
        lead = self.lead.forecast(horizon, samples=samples)
        served = np.isfinite(lead.paths[0])
        weights, paths = {first.model.name: first.weight_at(days_ahead) * served}, [lead.paths]
        informed = (2 * sum(lead.signal_weights.values(), np.zeros(len(served)))).clip(max=1)
        say = ((1 - informed) * ~Origins(data).in_doubt)[:, None] * served
        notes, settled = lead.notes, replace(data, signal=replace(data.signal, draws=None))
        for member in others:
            weight = member.weight_at(days_ahead) * say
            if member.lent or (data.timeline.cadence in member.cadences and weight.any()):
                with _optional(member):
                    other = member.model.fit(settled, seed=self.seed).forecast(
                        horizon, samples=samples
                    )
                    weights[member.model.name] = weight * np.isfinite(other.paths[0])
                    paths.append(other.paths)
                    notes += other.notes if member.lent else ()
        total = np.where(served, sum(weights.values()), np.nan)
        shares = {name: (weight / total).astype(np.float32) for name, weight in weights.items()}
        contributions = {name: share.mean(axis=1) for name, share in shares.items()}
        result = replace(lead, model=self.settings.name, contributions=contributions, notes=notes)
        if len(paths) == 1:
            return result
        logs = np.zeros_like(lead.paths)
        for share, each in zip(shares.values(), paths, strict=True):
            logs += share * to_log(np.nan_to_num(np.sort(each, axis=0), copy=False), data)
        return _with_sorted_logs(result, logs, self.seed)


def _with_sorted_logs(forecast: Forecast, logs: Floats, seed: int) -> Forecast:
    """The forecast's paths, moved to new values and ranked as before."""
    data = forecast.data
    # Whole counts tie, and ties must not be broken the same way in every place.
    tie_break = np.random.default_rng(seed).random(logs.shape[:2], np.float32)[..., None]
    guide = forecast.paths + tie_break * (data.kind == "count") / 2
    return replace(forecast, paths=in_order_of(from_log(logs, data), guide)).bounded()


@dataclass(frozen=True)
class Calibrated:
    model: ForecastModel

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def carries_doubt(self) -> bool:
        return carries_doubt(self.model)

    def with_history(self, history: tuple[Surveillance, ...]) -> Calibrated:
        taught = with_history(self.model, history)
        return self if taught is self.model else Calibrated(taught)

    def fit(self, data: Surveillance, *, seed: int = 0) -> CalibratedFit:
        fit = self.model.fit(data, seed=seed)
        return CalibratedFit(fit, spread_factors(past_record(self.model, fit, data, seed)), seed)


def calibrated(model: ForecastModel) -> Calibrated:
    """`model` under its own name, with its spread corrected by its errors at earlier origins."""
    return Calibrated(model)


@dataclass(frozen=True, eq=False)
class CalibratedFit:
    """`factors` stretch the log paths about their median, at each week or month ahead."""

    fit: Forecaster
    factors: Floats
    seed: int

    def forecast(self, horizon: int, *, samples: int = DEFAULT_SAMPLES) -> Forecast:
        plain = self.fit.forecast(horizon, samples=samples)
        data = plain.data
        factors = factors_by_horizon(self.factors, data.timeline.cadence, horizon)
        # The record is of settled values, so it is no reason to narrow a doubt about the newest.
        factors = np.maximum(factors, Origins(data).in_doubt[:, None]).astype(np.float32)
        logs = to_log(np.sort(plain.paths, axis=0), data)
        result = _with_sorted_logs(plain, stretched(logs, logs[samples // 2], factors), self.seed)
        return replace(result, notes=(*result.notes, *self._notes()))

    def _notes(self) -> list[Note]:
        change = float(self.factors.mean()) - 1
        if abs(change) < NOTICEABLE:
            return []
        way, missed = ("wider", "more") if change > 0 else ("narrower", "less")
        text = (
            f"The forecast's ranges were made about {abs(change):.0%} {way}, because earlier "
            f"forecasts of these data missed by {missed} than their ranges allowed."
        )
        return [Note("inferred", text)]
