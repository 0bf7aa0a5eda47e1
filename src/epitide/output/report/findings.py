"""The results that a report presents."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from epitide.core.backtest import Backtest
from epitide.core.estimate import Estimate, GrowthEstimate, RtEstimate
from epitide.core.forecast import Forecast
from epitide.core.line_list_delays import Delays
from epitide.core.line_list_tables import CaseTables, ShownCurves
from epitide.core.scenario import ScenarioForecast
from epitide.core.surveillance import Note, Surveillance
from epitide.output.report.previous import Previous


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings:
    """Results over the same repaired data. One that could not be made is None.

    Attributes:
        trend: Growth and, where there is a generation interval, Rt. Verdicts come from it.
        case_trend: Where some cases are imported, `trend` is of local spread. This is then the
            growth of all cases, and verdicts come from it.
        cori: The sliding-window Rt, for comparison.
        scenario: The forecast under a plan of interventions.
        backtest: Of the forecast's model, perhaps on some of the places only.
        cases: A line list's tables.
        find_delays: Gives a line list's `delays`, which only the page and the files need.
        previous: An earlier report to compare with.
        notes: The report's own.
        omitted: Why a part is missing, by its name here: `trend`, `forecast`, `backtest`...
        command: The shell command or Python call that makes the same report.
    """

    data: Surveillance
    trend: RtEstimate | GrowthEstimate | None = None
    case_trend: GrowthEstimate | None = None
    cori: RtEstimate | None = None
    forecast: Forecast | None = None
    scenario: ScenarioForecast | None = None
    backtest: Backtest | None = None
    rates: tuple[Estimate, ...] = ()
    cases: CaseTables | None = None
    find_delays: Callable[[], Delays] | None = None
    previous: Previous | None = None
    notes: tuple[Note, ...] = ()
    omitted: Mapping[str, str] = field(default_factory=dict)
    title: str | None = None
    simulated: bool = False
    seed: int = 0
    command: str = ""

    @property
    def rt(self) -> RtEstimate | None:
        return self.trend if isinstance(self.trend, RtEstimate) else None

    @property
    def curves(self) -> ShownCurves | None:
        """Set if the data have small counts that the page and its files must hide."""
        return self.cases and self.cases.shown

    @property
    def shown(self) -> Surveillance:
        """The data as the page and its files give them."""
        return self.data if self.curves is None else self.curves.data

    @cached_property
    def delays(self) -> Delays | None:
        return self.find_delays and self.find_delays()

    def all_notes(self) -> list[Note]:
        """Each note once, but for the backtest's own, which the page keeps beside its scores."""
        results = (self.data, self.trend, self.forecast, self.scenario, self)
        notes = [note for result in results if result for note in result.notes]
        # A caveat about rates has no bearing on the verdict, so it must not head the page.
        of_rates = [
            Note("assumed", f"Rates by {rates.model}: {note.text}")
            for rates in self.rates
            for note in rates.notes
            if note not in notes
        ]
        return list(dict.fromkeys(notes + of_rates))

    def backtest_notes(self) -> list[Note]:
        """Those that the backtest adds to the notes on reading the file."""
        if self.backtest is None:
            return []
        known = set(self.data.notes)
        return [note for note in self.backtest.notes if note not in known]

    def failures(self) -> list[tuple[str, str, str]]:
        """`(location, what is missing, why)` for each place that a model could not serve."""
        parts: list[tuple[str, Estimate | Forecast | None]] = [
            ("Rt" if self.rt else "growth rate", self.trend),
            ("forecast", self.forecast),
            ("scenario", self.scenario),
            *((f"{estimate.model} rates", estimate) for estimate in self.rates),
        ]
        return [
            (location, part, reason)
            for part, result in parts
            if result is not None
            for location, reason in result.failures.items()
        ]
