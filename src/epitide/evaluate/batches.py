"""Many places in fixed batches: memory stays bounded, and any executor gives the serial result.

A model that pools over locations pools within a batch.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from epitide.core.estimate import Estimate
from epitide.core.forecast import Forecast
from epitide.core.model import EstimateModel, ForecastModel, carries_doubt, is_reference
from epitide.core.progress import track
from epitide.core.surveillance import Surveillance
from epitide.core.threads import one_thread
from epitide.evaluate.coherence import coherent
from epitide.evaluate.parallel import run_jobs
from epitide.models.shared.doubt import mixed_paths

Result = TypeVar("Result", Forecast, Estimate)
BATCH_LOCATIONS = 300


def forecast_in_batches(
    model: ForecastModel,
    data: Surveillance,
    horizon: int,
    *,
    samples: int,
    seed: int,
    executor: Executor | None = None,
) -> Forecast:
    forecast = _in_batches(partial(_forecast, model, horizon, samples), data, seed, executor)
    return forecast if is_reference(model) else coherent(forecast)


def estimate_in_batches(
    model: EstimateModel, data: Surveillance, *, seed: int, executor: Executor | None = None
) -> Estimate:
    return _in_batches(partial(_estimate, model), data, seed, executor)


@one_thread()
def _forecast(
    model: ForecastModel, horizon: int, samples: int, data: Surveillance, seed: int
) -> Forecast:
    """A model that does not allow for doubt about the newest periods is run once a story."""

    def run(version: Surveillance) -> Forecast:
        return model.fit(version, seed=seed).forecast(horizon, samples=samples)

    whole = run(data)
    if carries_doubt(model) or is_reference(model):
        return whole
    paths = mixed_paths(data, whole.paths, lambda story, rows: run(story.of_locations(rows)).paths)
    return replace(whole, paths=paths)


@one_thread()
def _estimate(model: EstimateModel, data: Surveillance, seed: int) -> Estimate:
    return model.fit(data, seed=seed).estimate()


def _in_batches(
    work: Callable[[Surveillance, int], Result],
    data: Surveillance,
    seed: int,
    executor: Executor | None,
) -> Result:
    count = -(-len(data.locations) // BATCH_LOCATIONS)
    if count == 1:
        return work(data, seed)
    batches = np.array_split(np.arange(len(data.locations)), count)
    jobs = ((i, partial(work, data.of_locations(rows), seed + i)) for i, rows in enumerate(batches))
    done = dict(track(run_jobs(jobs, executor), "Locations", count))
    kind, names = type(done[0]), [field.name for field in fields(done[0]) if field.name != "data"]
    parts = [_fields(done.pop(i), names) for i in range(count)]
    return kind(data=data, **_join(parts, [len(rows) for rows in batches]))


def _fields(result: Forecast | Estimate, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def _join(parts: list[Any], sizes: Sequence[int]) -> Any:
    """The batches' results as one. Locations are the second axis from the end.

    It empties `parts` as it goes, so that memory never holds the whole result twice.
    """
    first = next((part for part in parts if part is not None), None)
    if isinstance(first, np.ndarray):
        axis = max(first.ndim - 2, 0)
        absent = partial(np.repeat, np.take(first, [0], axis) * np.float32(np.nan), axis=axis)
        blocks = [absent(n) if part is None else part for part, n in zip(parts, sizes, strict=True)]
        return np.concatenate(blocks, axis=axis)
    if isinstance(first, Mapping):
        parts[:] = map(dict, parts)
        keys = dict.fromkeys(chain(*parts))
        return {key: _join([part.pop(key, None) for part in parts], sizes) for key in keys}
    return tuple(dict.fromkeys(chain(*parts))) if isinstance(first, tuple) else first
