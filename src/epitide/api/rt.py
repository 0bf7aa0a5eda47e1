"""`epitide.rt` and `epitide.growth`."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Unpack

import numpy as np

from epitide.api.inputs import InputKeywords, Source, load, require_a_location, whole_number
from epitide.core.errors import InputError
from epitide.core.estimate import RELIED_ON, GrowthEstimate, RtEstimate
from epitide.core.model import EstimateModel
from epitide.core.surveillance import Note, Surveillance
from epitide.core.threads import one_thread
from epitide.evaluate.batches import estimate_in_batches
from epitide.evaluate.real_time import real_time_rt
from epitide.models.shared.renewal_inputs import (
    required_generation,
    rt_obstacle,
    with_stand_in_generation,
)
from epitide.models.shared.rt_dating import dated_by_infection
from epitide.registry import model_for
from epitide.repair import repair


@one_thread()
def rt(
    source: Source,
    *,
    model: str | EstimateModel = "cirl",
    real_time: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[InputKeywords],
) -> RtEstimate:
    """Estimate the reproduction number of each location and period.

    Args:
        source: A path, a URL, a polars or pandas frame, or a `Surveillance`.
        model: `cirl`, `cirl-fit`, `cori`, or a model with settings of your own.
        real_time: Give what would have been said on each date, in place of hindsight.
        seed: The same seed gives the same result.
        executor: Where to run batches of locations.
        options: Reading, generation interval, delay and repair keywords, named as the flags are.
    """
    chosen = model_for("rt", model)
    inputs = load(source, options)
    _require_an_rt(inputs.raw)

    def estimate(snapshot: Surveillance) -> RtEstimate:
        return _estimate(chosen, repair(snapshot, inputs.repair_options), seed, executor)

    result = real_time_rt(inputs.raw, estimate) if real_time else estimate(inputs.raw)
    return dated_by_infection(_checked(result, "an Rt"))


@one_thread()
def growth(
    source: Source,
    *,
    model: str | EstimateModel = "cirl",
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[InputKeywords],
) -> GrowthEstimate:
    """Estimate the daily growth rate, doubling time and chance of growth of all cases.

    No generation interval is needed. The arguments are those of `rt`.
    """
    chosen = model_for("rt", model)
    data = load(source, options).repaired()
    served = replace(with_stand_in_generation(data) if rt_obstacle(data) else data, companions={})
    result = dated_by_infection(
        _checked(_estimate(chosen, served, seed, executor), "a growth rate")
    )
    return GrowthEstimate(
        model=result.model,
        data=data,
        quantities={"growth_rate": result.quantities["growth_rate"]},
        p_growing=result.p_above_1,
        status=result.status,
        failures=result.failures,
        notes=result.notes,
    )


def _require_an_rt(data: Surveillance) -> None:
    if not (data.signal.stock or data.generation):
        required_generation(data)
    if obstacle := rt_obstacle(data):
        raise InputError(
            f"{data.source} has no Rt: {obstacle}. `epitide report` gives its growth rate and "
            "doubling time (in Python: epitide.growth)."
        )


def _estimate(
    model: EstimateModel, data: Surveillance, seed: int, executor: Executor | None
) -> RtEstimate:
    seed = whole_number("seed", seed, least=0)
    result = estimate_in_batches(model, data, seed=seed, executor=executor)
    if not isinstance(result, RtEstimate):
        raise InputError(f"{model.name} does not estimate Rt. Use cirl, cirl-fit or cori.")
    return result


def _checked(result: RtEstimate, what: str) -> RtEstimate:
    data = result.data
    values = np.nan_to_num(data.signal.as_reported)
    if data.kind == "count" and (values % 1).any() and not np.isin(result.status, RELIED_ON).any():
        text = (
            f"'{data.signal.name}' was read as counts, but holds fractions of at most "
            f"{values.max():.2g}. If they are rates or shares, pass --kind rate."
        )
        if len(result.failures) == len(data.locations):
            raise InputError(text)
        result = replace(result, notes=(*result.notes, Note("warning", text)))
    require_a_location(result, what)
    return result
