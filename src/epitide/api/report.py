"""`epitide.report`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from epitide.api.forecast import forecast, forecast_size, read_history
from epitide.api.inputs import InputKeywords, Source, as_list, load, option_group, whole_number
from epitide.api.report_command import reproducing_command
from epitide.api.report_parts import MOST_TREND_CELLS, Parts
from epitide.api.scenario import read_plan, scenario_of
from epitide.api.thresholds import with_threshold
from epitide.core.errors import InputError
from epitide.core.model import ForecastModel
from epitide.core.read_options import ReadOptions
from epitide.core.threads import one_thread
from epitide.outbreak import describe, estimate_delays
from epitide.outbreak.tables import SMALLEST_CELL
from epitide.output.report.folder import Report, check_folder
from epitide.output.report.previous import read_previous
from epitide.registry import model_for

DEFAULT_MODEL = "ensemble"
DEFAULT_ORIGINS = 8


@one_thread()
def report(
    source: Source = None,
    output: str | Path | None = None,
    *,
    example: bool = False,
    title: str | None = None,
    horizon: int | None = None,
    model: str | ForecastModel = DEFAULT_MODEL,
    history: Source | Sequence[Source] = (),
    history_value: str | None = None,
    threshold: float | str | None = None,
    plan: Source | Sequence[Mapping[str, Any]] = None,
    rates: str | Sequence[str] | None = None,
    previous: str | Path | None = None,
    smallest_cell: int = SMALLEST_CELL,
    origins: int = DEFAULT_ORIGINS,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[InputKeywords],
) -> Report:
    """Judge the trend of each place, forecast it, test that forecast, and present it all.

    Args:
        source: A path, a URL, a polars or pandas frame, or a `Surveillance`.
        output: A folder for `report.html` and its numbers as CSV.
        example: Report on the built-in simulated example, in place of a source.
        title: The page's heading.
        horizon: How many periods to forecast; by default 14 days, 4 weeks or 6 months, and at
            least a week.
        model: The forecast model's name, or a model with settings of your own.
        history: Longer, related series for the ensemble to learn from.
        history_value: The column to take from each history, where it has several.
        threshold: Give the chance of passing a number, a rate ("5/100k"), a column or "usual".
        plan: Interventions, as `scenario` takes them, to show beside the forecast.
        rates: `epinode`, `sird`, both or `[]`. By default, each where it applies and is quick.
        previous: The folder of an earlier report, to show what has changed. It may be `output`.
        smallest_cell: In a line list's tables, hide counts under this; 1 shows all.
        origins: How many past dates the backtest forecasts from; 0 leaves it out.
        seed: The same seed gives the same result.
        executor: Where to run batches of locations and the backtest's origins.
        options: Reading, generation interval and repair keywords, named as the flags are.
    """
    if example == (source is not None):
        raise InputError("Give either a file or --example, as in: epitide report cases.csv -o out")
    rate_models = list(dict.fromkeys(as_list(rates)))
    _check_choices(model, rate_models, origins, seed)
    files = (source, plan, *as_list(history), *options.values(), *as_list(options.get("signal")))
    if output is not None:
        check_folder(Path(output), *files)
    choices = {
        "title": title,
        "horizon": horizon,
        "model": None if model == DEFAULT_MODEL else model,
        "history": as_list(history),
        "history_value": history_value,
        "signal": as_list(options.get("signal")),
        "threshold": threshold,
        "plan": plan,
        "rates": rate_models,
        "previous": previous,
        "smallest_cell": None if smallest_cell == SMALLEST_CELL else smallest_cell,
        "origins": None if origins == DEFAULT_ORIGINS else origins,
    }
    command = reproducing_command(source, options, choices | {"seed": seed, "output": output})
    if example:
        from epitide.api.simulate import example as simulated_example

        source = simulated_example()
    inputs, lent = load(source, options), read_history(history, history_value)
    data = inputs.repaired()
    # The headline compares whole weeks, so that the day of the week plays no part in it.
    horizon = max(forecast_size(data, horizon, None)[0], data.timeline.cadence.cycle)
    earlier = None if previous is None else read_previous(Path(previous), data)
    interventions = None if plan is None else read_plan(plan)
    smallest_cell = whole_number("smallest cell", smallest_cell)
    cases = describe(data, smallest_cell, is_filtered=bool(options.get("where")))

    parts, beside = Parts(seed, executor), Parts(seed, executor)
    forecasting = {"horizon": horizon, "model": model, "history": lent}
    asked_for = model != DEFAULT_MODEL or bool(lent) or threshold is not None or plan is not None
    reading = option_group(ReadOptions, options)
    trends = partial(beside.trends, data, hides_counts=bool(cases and cases.shown))
    with ThreadPoolExecutor(1) as thread:
        # Rt is mostly matrix products, during which the forecasts can have the interpreter.
        # In a very large file, a second thread would cost more memory than the time is worth.
        if data.values.size <= MOST_TREND_CELLS:
            trends = thread.submit(trends).result
        ahead = parts.attempt("forecast", partial(forecast, **forecasting), data, asked_for)
        ahead = ahead and with_threshold(ahead, threshold, source, reading)
        backtest = ahead and parts.backtest(inputs, origins, **forecasting)
        estimates = parts.rates(data, None if rates is None else rate_models)
    result = Report(
        data=data,
        **trends()._asdict(),
        forecast=ahead,
        scenario=scenario_of(ahead, interventions, seed=seed) if ahead and interventions else None,
        backtest=backtest,
        rates=estimates,
        cases=cases,
        find_delays=cases and partial(estimate_delays, data, seed=seed),
        previous=earlier,
        notes=(*beside.notes, *parts.notes),
        omitted=beside.omitted | parts.omitted,
        title=title,
        simulated=example,
        seed=seed,
        command=command,
        inputs=files,
    )
    if output is not None:
        result.save(output)
    return result


def _check_choices(model: Any, rate_models: list[str], origins: int, seed: int) -> None:
    """A mistyped choice must stop the run, where a model's refusal only omits a part."""
    model_for("forecast", model)
    for name in rate_models:
        model_for("rates", name)
    whole_number("origins", origins, least=0)
    whole_number("seed", seed, least=0)
