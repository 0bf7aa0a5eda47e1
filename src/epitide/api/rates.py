"""`epitide.rates`."""

from concurrent.futures import Executor
from typing import Unpack

from epitide.api.fit import DEFAULT_MODEL, existing_fit
from epitide.api.inputs import InputKeywords, Source, load, require_a_location, whole_number
from epitide.core.estimate import Estimate
from epitide.core.model import EstimateModel
from epitide.core.threads import one_thread
from epitide.evaluate.batches import estimate_in_batches
from epitide.registry import model_for


@one_thread()
def rates(
    source: Source,
    *,
    model: str | EstimateModel = DEFAULT_MODEL,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Unpack[InputKeywords],
) -> Estimate:
    """Estimate time-varying rates and compartments, with their uncertainty.

    Args:
        source: A path, a URL, a polars or pandas frame, a `Surveillance`, or a fit.
        model: A model's name, or a model with settings of your own.
        seed: The same seed gives the same result.
        executor: Where to run batches of locations.
        options: Reading, generation interval and repair keywords, named as the flags are.
    """
    given = {"model": model != DEFAULT_MODEL, "seed": seed != 0, "executor": executor is not None}
    if fitted := existing_fit(source, options, **given):
        result = fitted.estimate()
    else:
        chosen, seed = model_for("rates", model), whole_number("seed", seed, least=0)
        data = load(source, options).repaired()
        result = estimate_in_batches(chosen, data, seed=seed, executor=executor)
    require_a_location(result, "rates")
    return result
