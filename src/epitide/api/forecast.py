"""`epitide.forecast`."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from epitide.api.fit import existing_fit
from epitide.api.inputs import (
    InputKeywords,
    Source,
    as_list,
    load,
    option_group,
    require_a_location,
    whole_number,
)
from epitide.api.thresholds import with_threshold
from epitide.core.errors import InputError
from epitide.core.forecast import DEFAULT_SAMPLES, Forecast
from epitide.core.model import ForecastModel, check_history, with_history
from epitide.core.read_options import ReadOptions
from epitide.core.surveillance import Note, Surveillance
from epitide.core.threads import one_thread
from epitide.core.wording import listed
from epitide.evaluate.batches import forecast_in_batches
from epitide.evaluate.coherence import coherent
from epitide.output.labels import place_name
from epitide.registry import model_for

DEFAULT_HORIZONS = {"day": 14, "week": 4, "month": 6}
MAX_HORIZON_DAYS = 3660
# Paths are float32, so the default takes at most 400 MB and any request at most 2 GB.
DEFAULT_PATH_CELLS = 100_000_000
MAX_PATH_CELLS = 500_000_000
FAR_ABOVE_RECORD = 5
LEAST_RECORD_COUNT = 10


@one_thread()
def forecast(
    source: Source,
    horizon: int | None = None,
    *,
    model: str | ForecastModel = "ensemble",
    history: Source | Sequence[Source] = (),
    history_value: str | None = None,
    threshold: float | str | None = None,
    samples: int | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[InputKeywords],
) -> Forecast:
    """Forecast the periods after the data's newest, as sample paths.

    Args:
        source: A path, a URL, a polars or pandas frame, a `Surveillance`, or a saved fit.
        horizon: How many periods ahead; by default 14 days, 4 weeks or 6 months.
        model: A model's name, or a model with settings of your own.
        history: Longer, related series for the ensemble to learn from.
        history_value: The column to take from each history, where it has several.
        threshold: A number, a rate such as "5/100k", a column, or "usual" for the time of year.
        samples: How many paths; by default 1,000, or fewer for a very large forecast.
        seed: The same seed gives the same result.
        executor: Where to run batches of locations.
        options: Reading, generation interval and repair keywords, named as the flags are.
    """
    lent, reading = read_history(history, history_value), option_group(ReadOptions, options)
    refitting = {"model": model != "ensemble", "seed": seed != 0, "history": bool(lent)}
    if fitted := existing_fit(source, options, executor=executor is not None, **refitting):
        horizon, samples = forecast_size(fitted.data, horizon, samples)
        result = coherent(fitted.forecast(horizon, samples=samples))
        return with_threshold(result, threshold, fitted.data, reading)
    data = load(source, options).repaired()
    (chosen,) = forecast_models([model], lent, data)
    horizon, samples = forecast_size(data, horizon, samples)
    seed = whole_number("seed", seed, least=0)
    result = forecast_in_batches(
        chosen, data, horizon, samples=samples, seed=seed, executor=executor
    )
    require_a_location(result, "a forecast")
    result = replace(
        result, notes=(*result.notes, *_beyond_the_record(result), *_idle_signals(result))
    )
    return with_threshold(result, threshold, source, reading)


def _idle_signals(result: Forecast) -> list[Note]:
    if not result.data.signals or result.signal_weights:
        return []
    text = (
        f"The {result.model} model does not use other signals, so they guide only the nowcast. "
        "The ensemble and pretrained models use them."
    )
    return [Note("warning", text)]


def _beyond_the_record(result: Forecast) -> list[Note]:
    data = result.data
    record = np.nan_to_num(data.values).max(axis=1)
    limit = FAR_ABOVE_RECORD * np.maximum(record, LEAST_RECORD_COUNT if data.kind == "count" else 0)
    far = ((result.paths > limit[:, None]).mean(axis=0) > 0.5).any(axis=1) & (limit > 0)
    names = [place_name(data, int(row)) for row in np.flatnonzero(far)]
    if not names:
        return []
    text = (
        f"The median forecast for {listed(names, 6)} passes {FAR_ABOVE_RECORD} times the "
        "highest value so far. Check the newest values before relying on it."
    )
    return [Note("warning", text)]


def read_history(history: Source | Sequence[Source], value: str | None) -> list[Surveillance]:
    if value is not None and not as_list(history):
        raise InputError("--history-value has no effect without --history.")
    try:
        return [load(source, {"value": value}).raw for source in as_list(history)]
    except InputError as error:
        advice = str(error).replace("--value", "--history-value")
        raise InputError(f"In the history: {advice}") from None


def forecast_models(
    models: Sequence[Any], history: Sequence[Surveillance], data: Surveillance
) -> list[Any]:
    """The models by name, with `history` lent to those that can learn from it."""
    chosen = [model_for("forecast", model) for model in models]
    if not history:
        return chosen
    for series in history:
        check_history(series, data)
    taught = [with_history(model, tuple(history)) for model in chosen]
    if all(new is old for new, old in zip(taught, chosen, strict=True)):
        raise InputError(f"{chosen[0].name} cannot learn from a history. Use the ensemble.")
    return taught


def forecast_size(data: Surveillance, horizon: int | None, samples: int | None) -> tuple[int, int]:
    """The horizon and the number of paths, defaults filled in and limits checked."""
    timeline = data.timeline
    if horizon is None:
        horizon = DEFAULT_HORIZONS[timeline.unit]
    horizon = whole_number("horizon", horizon, most=timeline.cadence.periods_in(MAX_HORIZON_DAYS))
    tasks = len(data.locations) * horizon
    if samples is None:
        samples = min(DEFAULT_SAMPLES, max(DEFAULT_PATH_CELLS // tasks, 100))
    if tasks * whole_number("samples", samples) > MAX_PATH_CELLS:
        raise InputError(
            f"{samples:,} paths of {horizon:,} {timeline.unit}s for {len(data.locations):,} "
            f"locations pass the limit of {MAX_PATH_CELLS:,} values. Ask for fewer of one."
        )
    return horizon, samples
