"""A snapshot as the renewal equation needs it: counts, and generation intervals as kernels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.core.delays import DelayDistribution
from epitide.core.errors import InputError
from epitide.core.surveillance import Surveillance
from epitide.numerics.scales import count_scale
from epitide.repair.waves import stand_in_intervals

SHORTEST_MONTHLY_INTERVAL_DAYS = 15


def required_generation(data: Surveillance) -> tuple[DelayDistribution, ...]:
    """Each location's interval on the newest date."""
    if data.generation is None:
        raise InputError(
            f"Rt needs a generation interval, and none was given for {data.source}. Give "
            "--disease NAME, or --generation-mean DAYS with --generation-sd DAYS, or "
            "--generation-file CSV (in Python: disease=, generation_mean=, ...)."
        )
    return tuple(interval.on(data.timeline.last_day) for interval in data.generation)


def rt_obstacle(data: Surveillance) -> str | None:
    """Why these data have a growth rate but no Rt, in words; None if Rt means something."""
    if data.signal.stock:
        return f"{data.signal.name} is a level, and Rt needs new cases or admissions"
    if data.generation is None:
        return "no generation interval was given"
    if not any(shows_rt(interval, data.timeline.cadence) for interval in set(data.generation)):
        longest = max(interval.mean_days for interval in data.generation)
        return (
            f"a month holds more than two generations of {longest:.1f} days, so monthly data "
            "cannot show Rt"
        )
    return None


def shows_rt(interval: DelayDistribution, cadence: Cadence) -> bool:
    too_short = cadence is Cadence.MONTH and interval.mean_days < SHORTEST_MONTHLY_INTERVAL_DAYS
    return not (too_short or interval.stand_in)


def with_stand_in_generation(data: Surveillance) -> Surveillance:
    return replace(data, generation=stand_in_intervals(data))


def kernels_of(generation: Sequence[DelayDistribution], tail: float = 1e-4) -> Floats:
    """The intervals as one array. Up to `tail` of each is cut off and the rest rescaled."""
    kernels = _padded([interval.pmf for interval in generation])
    if tail == 0:
        return kernels
    kernels[np.cumsum(kernels[:, ::-1], axis=1)[:, ::-1] < tail] = 0
    longest = np.flatnonzero(kernels.any(axis=0))[-1] + 1
    return kernels[:, :longest] / kernels.sum(axis=1, keepdims=True)


def delays_by_period(data: Surveillance) -> Floats | None:
    """`[location, lag]`: how many periods after its infection a case is counted, if given."""
    if data.delay is None:
        return None
    by_period = {delay: delay.in_steps(data.timeline.cadence.days) for delay in set(data.delay)}
    return _padded([by_period[delay] for delay in data.delay])


def _padded(pmfs: Sequence[Floats]) -> Floats:
    rows = np.zeros((len(pmfs), max(map(len, pmfs))))
    for row, pmf in zip(rows, pmfs, strict=True):
        row[: len(pmf)] = pmf
    return rows


def events_per_unit(data: Surveillance) -> Floats:
    """`[location, 1]`: what turns the signal into counts; 1 for counts."""
    return count_scale(data.values, data.kind == "count")[:, None]


def local_and_total_counts(data: Surveillance) -> tuple[Floats, Floats]:
    """Cases infected here, and all cases. Imported ones infect others but are not local spread."""
    scale = events_per_unit(data)
    total = data.values * scale
    if (imported := data.companions.get("imported")) is None:
        return total, total
    return np.maximum(total - np.nan_to_num(imported.values) * scale, 0), total
