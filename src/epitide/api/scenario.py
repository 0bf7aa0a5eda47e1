"""`epitide.scenario`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Unpack

import numpy as np

from epitide.api.fit import DEFAULT_MODEL, existing_fit
from epitide.api.forecast import forecast
from epitide.api.inputs import InputKeywords, Source, require_a_location
from epitide.core.errors import InputError
from epitide.core.fit import Fit, FitModel
from epitide.core.forecast import Forecast
from epitide.core.model import ForecastModel
from epitide.core.scenario import ScenarioForecast
from epitide.core.scenario_options import (
    RANGES,
    Intervention,
    InterventionKeywords,
    InterventionOptions,
)
from epitide.core.scenario_plan import schedule_of
from epitide.core.surveillance import Note
from epitide.core.threads import one_thread
from epitide.core.wording import listed
from epitide.ingest.table.table import read_table
from epitide.models.epinode.counterfactual import changed_paths
from epitide.models.epinode.quantities import interval_notes
from epitide.registry import model_for

PLAN_COLUMNS = tuple(field.name for field in fields(Intervention))
MOST_PLAN_ROWS = 5000


class ScenarioKeywords(InputKeywords, InterventionKeywords, total=False):
    """The shared keywords, and those of one intervention."""


@one_thread()
def scenario(
    source: Source,
    horizon: int | None = None,
    *,
    plan: Source | Sequence[Mapping[str, Any]] = None,
    model: str | ForecastModel = "ensemble",
    history: Source | Sequence[Source] = (),
    history_value: str | None = None,
    samples: int | None = None,
    seed: int = 0,
    **options: Unpack[ScenarioKeywords],
) -> ScenarioForecast:
    """Forecast with transmission changed, people vaccinated, or a variant that escapes immunity.

    The result's `baseline` is what `forecast` gives for the same arguments.

    Args:
        source: A path, a URL, a polars or pandas frame, a `Surveillance`, or a fit.
        horizon: How many periods ahead; by default 14 days, 4 weeks or 6 months.
        plan: More interventions: a file or frame with one a row, or a list of dicts. The columns
            are named as the keywords are, and `location` limits a row to one place.
        model: The model for the forecast with no change.
        history: Longer, related series for the ensemble to learn from.
        history_value: The column to take from each history, where it has several.
        samples: How many paths; by default 1,000, or fewer for a very large forecast.
        seed: The same seed gives the same result.
        options: One intervention: `change`, `doses` or `coverage` with `effectiveness` and
            `protection_days`, `escape`, and their `start`, `end` and `ramp_days`. Also the reading,
            generation interval and repair keywords. All are named as the flags are.
    """
    reading: dict[str, Any] = dict(options)
    own = {field.name: reading.pop(field.name, None) for field in fields(InterventionOptions)}
    interventions = [_intervention(own)] if any(v is not None for v in own.values()) else []
    interventions += [] if plan is None else read_plan(plan)
    if not interventions:
        raise InputError("Nothing changes. Give --change, --doses, --coverage, --escape or --plan.")
    fitted = existing_fit(source, {})
    # A finished fit has its own model, which may be named again.
    named = "ensemble" if fitted and model == fitted.model.name else model
    baseline = forecast(
        fitted or source,
        horizon,
        model=named,
        history=history,
        history_value=history_value,
        samples=samples,
        seed=seed,
        **reading,
    )
    if fitted is None and isinstance(chosen := model_for("forecast", model), FitModel):
        fitted = chosen.fit(baseline.data, seed=seed)
    return scenario_of(baseline, interventions, seed=fitted.seed if fitted else seed, fit=fitted)


def scenario_of(
    baseline: Forecast,
    interventions: Sequence[Intervention],
    *,
    seed: int = 0,
    fit: Fit | None = None,
) -> ScenarioForecast:
    """Any forecast under interventions, by the mechanism of `fit` or else of the default model."""
    data = baseline.data
    schedule = schedule_of(interventions, data, baseline.horizon)
    mechanism: Fit = fit or model_for("rates", DEFAULT_MODEL).fit(data, seed=seed)
    draws = mechanism.trajectories(baseline.horizon, len(baseline.paths))
    paths, notes = changed_paths(baseline, draws, schedule.effects, seed)
    paths = replace(baseline, paths=paths).bounded().paths
    _add_up(paths, baseline)
    lost = np.isnan(paths[0, :, 0])
    failures = {
        data.locations[row]: "its mechanism could not be fitted" for row in np.flatnonzero(lost)
    }
    stated = (Note("assumed", f"Scenario: {text}") for text in schedule.descriptions[:20])
    vague = interval_notes(data, getattr(mechanism.model, "infectious_days", None))
    result = ScenarioForecast(
        model=baseline.model,
        data=data,
        paths=paths,
        failures=failures | dict(baseline.failures),
        notes=(*stated, *notes, *vague, *baseline.notes),
        baseline=replace(
            baseline, paths=np.where(lost[:, None], np.float32(np.nan), baseline.paths)
        ),
        descriptions=schedule.descriptions,
        first_day=schedule.first_day,
    )
    require_a_location(result, "a scenario")
    return result


def _add_up(paths: np.ndarray, baseline: Forecast) -> None:
    """A total changes by what its parts do, the smallest totals first."""
    data = baseline.data
    row_of = {label: row for row, label in enumerate(data.locations)}

    def change(label: str) -> np.ndarray:
        row = row_of[label]
        if label in data.parts and np.isfinite(summed := sum(map(change, data.parts[label]))).all():
            paths[:, row] = np.maximum(baseline.paths[:, row] + summed, 0)
        return paths[:, row] - baseline.paths[:, row]

    for total in data.parts:
        change(total)


def read_plan(plan: Source | Sequence[Mapping[str, Any]]) -> list[Intervention]:
    """Interventions from a file, a frame or a list of dicts."""
    if isinstance(plan, list | tuple):
        rows = [(f"The plan's item {number}", row) for number, row in enumerate(plan, start=1)]
    else:
        table = read_table(plan)
        names = {
            column: "_".join(column.casefold().replace("-", " ").split())
            for column in table.columns
        }
        cells = {
            name: [None if np.isnan(x) else float(x) for x in table.numbers(column)]
            if name in RANGES
            else table.text(column).to_list()
            for column, name in names.items()
        }
        rows = [
            (table.place(n), {name: cells[name][n] for name in cells}) for n in range(table.height)
        ]
    if len(rows) > MOST_PLAN_ROWS:
        raise InputError(
            f"A plan is limited to {MOST_PLAN_ROWS:,} rows. Join those that are alike."
        )
    interventions = []
    for place, row in rows:
        try:
            interventions.append(_intervention(row))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return interventions


def _intervention(given: Mapping[str, Any]) -> Intervention:
    if not isinstance(given, Mapping) or set(given) - set(PLAN_COLUMNS):
        unknown = sorted(set(given) - set(PLAN_COLUMNS))[0] if isinstance(given, Mapping) else given
        raise InputError(f"Cannot use {unknown!r}. Choose from: {listed(PLAN_COLUMNS)}.")
    place = given.get("location")
    intervention = Intervention(**{**given, "location": None if place is None else str(place)})
    if intervention.is_empty:
        raise InputError("Nothing changes here. Give a change, doses, coverage or escape.")
    return intervention
