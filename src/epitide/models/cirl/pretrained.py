"""The default Rt model: the shipped network, run on each story that the newest reports fit."""

from dataclasses import dataclass, replace

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.levels import BAND_LEVELS
from epitide.core.surveillance import Note, Surveillance
from epitide.core.wording import listed
from epitide.models.cirl.answers import Estimates, checked_estimates
from epitide.models.cirl.network import RT_OFFSET
from epitide.models.cirl.results import chance_above_1, rt_batch
from epitide.models.shared.doubt import Story, mixed_quantiles, stories
from epitide.models.shared.renewal_inputs import events_per_unit
from epitide.models.shared.rt_results import RtBatch, RtFit, rt_by_batches

NAMED_LOCATIONS = 5
# A story is run with so many periods before those in doubt, and answers for the last few of them.
STORY_HISTORY, STORY_REACH = 90, 21


@dataclass(frozen=True)
class Cirl:
    """Rt from a network trained once on simulated epidemics. It needs no fitting and no seed."""

    name = "cirl"

    def fit(self, data: Surveillance, *, seed: int = 0) -> RtFit:
        result = rt_by_batches(self.name, data, _estimate)
        refitted = np.flatnonzero(result.details["fitted_directly"].any(axis=1))
        if not refitted.size:
            return RtFit(result)
        names = [data.names.get(data.locations[row], data.locations[row]) for row in refitted]
        where = f" in {listed(names, NAMED_LOCATIONS)}" if len(data.locations) > 1 else ""
        text = (
            f"The pre-trained Rt model did not fit some of the counts{where}, so Rt was fitted "
            "to those counts directly. The column fitted_directly marks the dates."
        )
        return RtFit(replace(result, notes=(*result.notes, Note("assumed", text))))


def _estimate(data: Surveillance) -> RtBatch:
    found = checked_estimates(data)
    p_above_1 = chance_above_1(found.rt)
    _mix_in_stories(data, found, p_above_1)
    inputs = found.inputs
    batch = rt_batch(data, inputs.evidence, found.rt, found.p_failure, found.p_change, inputs.shift)
    details = {**batch.details, "fitted_directly": found.refitted}
    return replace(batch, p_above_1=p_above_1, details=details, infections=found.infections)


def _mix_in_stories(data: Surveillance, found: Estimates, p_above_1: Floats) -> None:
    """Where the newest reports are in real doubt, replace the newest answers, in place."""
    if (draws := data.signal.draws) is None:
        return
    length, doubted = data.timeline.length, draws.shape[2] + int(found.inputs.shift.max())
    start = max(length - doubted - STORY_HISTORY, 0)
    told = stories(data.of_periods(start, length))
    rows = np.flatnonzero(told[0].weight < 1)
    if not rows.size:
        return
    weights = np.stack([story.weight[rows] for story in told])
    numbers, run = np.nonzero(weights)
    said = checked_estimates(_side_by_side(told, numbers, rows[run]))

    # The mixture takes over gradually, before the first period that any story changes.
    varied = np.ptp(np.nan_to_num(draws[:, rows]), axis=0) > 0
    first = length - draws.shape[2] + varied.argmax(axis=1) - found.inputs.shift[rows]
    begin = max(int(first.min()) - STORY_REACH, start)
    share = np.clip(2 * (np.arange(begin, length) - first[:, None]) / STORY_REACH + 2, 0, 1)

    def by_story(cells: Floats) -> Floats:
        whole = np.ones((len(told), *cells.shape[:-2], len(rows), length - begin))
        whole[numbers, ..., run, :] = np.moveaxis(cells[..., begin - start :], -2, 0)
        return whole

    def averaged(cells: Floats) -> Floats:
        return np.einsum("sl,slt->lt", weights, by_story(cells))

    def move(old: Floats, new: Floats) -> None:
        old[..., rows, begin:] += share * (new - old[..., rows, begin:])

    def mixed(bands: Floats, offset: Floats | float) -> Floats:
        logs = np.log(by_story(bands) + offset)
        return (np.exp(mixed_quantiles(logs, weights, BAND_LEVELS)) - offset).clip(0)

    move(found.rt, mixed(said.rt, RT_OFFSET))
    move(p_above_1, averaged(chance_above_1(said.rt)))
    move(found.p_change, averaged(said.p_change))
    if found.infections is not None and said.infections is not None:
        move(found.infections, mixed(said.infections, 1 / events_per_unit(data)[rows]))


def _side_by_side(told: list[Story], numbers: Ints, rows: Ints) -> Surveillance:
    """Each of `rows` under the story of its number, since one run costs less than several."""
    data = told[0].data.of_locations(rows)
    values = np.stack([story.data.values for story in told])[numbers, rows]
    return replace(data, signal=replace(data.signal, values=values))
