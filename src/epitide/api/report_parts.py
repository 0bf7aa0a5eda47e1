"""The verbs behind a report, run so that each stays quick and none can sink the rest."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from epitide.api.backtest import backtest as run_backtest
from epitide.api.inputs import (
    Inputs,
)
from epitide.api.rates import rates as estimate_rates
from epitide.api.rt import growth, rt
from epitide.core.backtest import Backtest
from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.estimate import Estimate, GrowthEstimate, RtEstimate
from epitide.core.surveillance import Note, Surveillance
from epitide.core.wording import counted
from epitide.evaluate.origin import rulings_for
from epitide.models.shared.renewal_inputs import rt_obstacle
from epitide.output.labels import by_importance
from epitide.registry import model_for

Result = TypeVar("Result")

BACKTEST_SAMPLES = 200
MOST_BACKTEST_PLACES = 100
MOST_PLACES_WITH_RATES = 60
# Past these numbers of places times periods, estimates keep to the newest.
MOST_TREND_CELLS = 500_000
MOST_RATE_CELLS = 10_000
LEAST_PERIODS = {Cadence.DAY: 140, Cadence.WEEK: 110, Cadence.MONTH: 60}


class Trends(NamedTuple):
    """As the fields of `Findings` that have these names."""

    trend: RtEstimate | GrowthEstimate | None
    case_trend: GrowthEstimate | None = None
    cori: RtEstimate | None = None


@dataclass(frozen=True)
class Parts:
    """Collects why a part is `omitted`, and `notes` on any that covers only some of the data."""

    seed: int
    executor: Executor | None
    omitted: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def attempt(
        self, part: str, verb: Callable[..., Result], data: Surveillance, required: bool = False
    ) -> Result | None:
        """A verb that cannot use these data costs only its own part, unless that was asked for."""
        try:
            return verb(data, seed=self.seed, executor=self.executor)
        except InputError as error:
            if required:
                raise
            self.omitted[part] = str(error)
            return None

    def trends(self, data: Surveillance, *, hides_counts: bool) -> Trends:
        data = self._newest(data, MOST_TREND_CELLS, "Rt, growth and report_data.csv", "rt")
        if (obstacle := rt_obstacle(data)) is not None:
            if data.generation is not None:
                self.omitted["Rt"] = obstacle
            return Trends(self.attempt("trend", growth, data))
        if (trend := self.attempt("trend", rt, data)) is None:
            return Trends(None)
        of_cases = self.attempt("trend", growth, data) if "imported" in data.companions else None
        if hides_counts:
            # Each window's count can be worked out from the width of its interval.
            return Trends(trend, of_cases)
        cori = self.attempt("sliding-window Rt", partial(rt, model="cori"), data)
        return Trends(trend, of_cases, cori)

    def rates(self, data: Surveillance, names: list[str] | None) -> tuple[Estimate, ...]:
        """Those named, or else of the models that have something to say and say it quickly."""
        wanted = [(model_for("rates", name), data) for name in names or ()]
        if names is None and len(data.locations) <= MOST_PLACES_WITH_RATES:
            if "deaths" in data.companions:
                wanted.append((model_for("rates", "sird"), data))
            # A season can be told from a trend only once it has come round again.
            least = 2 * data.timeline.periods_per_year
            if least <= min(data.timeline.length, MOST_RATE_CELLS // len(data.locations)):
                quick = replace(model_for("rates", "epinode"), seasonal_sirs=False)
                newest = self._newest(data, MOST_RATE_CELLS, "EpiNode's rates", "rates")
                wanted.append((quick, newest))
        estimates = (
            self.attempt(
                f"{model.name} rates", partial(estimate_rates, model=model), on, bool(names)
            )
            for model, on in wanted
        )
        return tuple(estimate for estimate in estimates if estimate is not None)

    def backtest(self, inputs: Inputs, origins: int, **forecasting: Any) -> Backtest | None:
        """Among very many places, a sample tells nearly as much in a fraction of the time."""
        if origins == 0:
            self.omitted["backtest"] = "The backtest was turned off with --origins 0."
            return None
        data, count = inputs.raw, len(inputs.raw.locations)
        repairs, notes = inputs.repair_options, ()
        if count > MOST_BACKTEST_PLACES:
            ranks = np.linspace(0, count - 1, MOST_BACKTEST_PLACES).round().astype(int)
            data = data.of_locations(np.sort(np.array(by_importance(data))[ranks]))
            repairs = rulings_for(data, repairs)
            text = (
                f"The backtest ran on {MOST_BACKTEST_PLACES} of the {count:,} places, spread "
                "evenly from the largest to the smallest. The backtest command tests them all."
            )
            notes = (Note("inferred", text),)
        settings = {"origins": origins, "samples": BACKTEST_SAMPLES, **asdict(repairs)}
        result = self.attempt("backtest", partial(run_backtest, **settings, **forecasting), data)
        return result and replace(result, notes=(*result.notes, *notes))

    def _newest(self, data: Surveillance, cells: int, what: str, command: str) -> Surveillance:
        """The newest periods of a file too large for a page, and a note if any are left out."""
        timeline = data.timeline
        periods = max(cells // len(data.locations), LEAST_PERIODS[timeline.cadence])
        if periods >= timeline.length:
            return data
        text = (
            f"To stay quick, {what} cover only the newest {counted(periods, timeline.unit)}. "
            f"The {command} command covers them all."
        )
        self.notes.append(Note("inferred", text))
        return data.of_periods(timeline.length - periods, timeline.length)
