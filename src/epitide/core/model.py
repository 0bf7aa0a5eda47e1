"""The protocol that every model follows.

A model is a frozen dataclass of settings. `fit` gets one repaired snapshot, every location at
once, and returns a separate object that can forecast, estimate or both. A location that a model
cannot serve is listed in the result's `failures`; data that it cannot use at all raise
`InputError`.

`name` and `fit` are all that a model needs. The smaller protocols at the end are optional.
"""

from typing import Protocol, runtime_checkable

from epitide.core.arrays import Floats, Ints
from epitide.core.errors import InputError
from epitide.core.estimate import Estimate
from epitide.core.forecast import DEFAULT_SAMPLES, Forecast
from epitide.core.surveillance import Surveillance


@runtime_checkable
class Forecaster(Protocol):
    def forecast(self, horizon: int, *, samples: int = DEFAULT_SAMPLES) -> Forecast: ...


@runtime_checkable
class Hindcaster(Protocol):
    """A forecaster that can say, without refitting, what it would have said earlier."""

    def hindcast(self, back: Ints, horizon: int) -> Floats:
        """`[hub level, origin, location, horizon]`, from origins so many periods `back`."""
        ...


@runtime_checkable
class Estimator(Protocol):
    def estimate(self) -> Estimate: ...


class Named(Protocol):
    @property
    def name(self) -> str: ...


class ForecastModel(Named, Protocol):
    def fit(self, data: Surveillance, *, seed: int = 0) -> Forecaster: ...


class EstimateModel(Named, Protocol):
    def fit(self, data: Surveillance, *, seed: int = 0) -> Estimator: ...


Model = ForecastModel | EstimateModel


@runtime_checkable
class DoubtAware(Protocol):
    @property
    def carries_doubt(self) -> bool:
        """Whether its paths already allow for `signal.draws`. Others are run once a story."""
        ...


@runtime_checkable
class Reference(Protocol):
    @property
    def is_reference(self) -> bool:
        """Whether it is a yardstick, whose paths are used exactly as it gives them."""
        ...


@runtime_checkable
class Learner(Protocol):
    def with_history(self, history: tuple[Surveillance, ...]) -> ForecastModel:
        """The model with longer, related series to learn from."""
        ...


def carries_doubt(model: ForecastModel) -> bool:
    return isinstance(model, DoubtAware) and model.carries_doubt


def is_reference(model: ForecastModel) -> bool:
    return isinstance(model, Reference) and model.is_reference


def with_history(model: ForecastModel, history: tuple[Surveillance, ...]) -> ForecastModel:
    """The model with related series lent to it, or the same model if it has no use for them."""
    return model.with_history(history) if isinstance(model, Learner) else model


def check_history(series: Surveillance, data: Surveillance) -> None:
    ours, theirs = data.timeline, series.timeline
    if ours.cadence != theirs.cadence:
        raise InputError(
            f"The history {series.source} is by {theirs.unit} and {data.source} by {ours.unit}. "
            "Give a history of the same cadence."
        )
    if not (ours.dated and theirs.dated):
        raise InputError("A history can be cut at the origin only if both files have dates.")
