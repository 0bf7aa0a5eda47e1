"""How likely the newest periods are to be incomplete, and what is then still to come."""

from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.core.cadence import Cadence
from epitide.core.signal import Signal
from epitide.core.surveillance import Surveillance
from epitide.numerics.logistic import logit, sigmoid
from epitide.numerics.scales import count_scale
from epitide.repair.stories import network
from epitide.repair.stories.network import WINDOW
from epitide.repair.stories.to_come import still_to_come

# How often an end is incomplete. By date of report, a week is often published before it is whole.
PRIORS = {Cadence.DAY: 0.1, Cadence.WEEK: 0.2, Cadence.MONTH: 0.1}
# By date of onset, and in a line list, which may as well be of an outbreak that is over.
PRIOR_IF_LAGGING, PRIOR_IF_LISTED = 0.65, 0.5
# A place is short with the first chance if its file is, and otherwise with this share of the prior.
WITH_THE_FILE, ALONE_SHARE = 0.9, 1 / 3
# Epidemics also fall together, so any number of other places weigh only as so many.
INDEPENDENT_PLACES = 2
# Below this an end is taken as whole, or a noisy but complete series would always pay.
LEAST_PROBABILITY = 0.12
# However long an end has been silent, no more than this many times the record can be missing.
MOST_TO_COME = 30


class LateReports(NamedTuple):
    """
    Attributes:
        probability: `[location]`, that the end is incomplete.
        to_come: `[draw, location, period]` for the newest periods; 0 in the draws where it is not.
    """

    probability: Floats
    to_come: Floats

    def added_to(self, values: Floats) -> Floats | None:
        """Draws of the newest final values; None if no end is in doubt."""
        return (
            values[:, -self.to_come.shape[2] :] + self.to_come if self.probability.any() else None
        )


def elapsed_share(data: Surveillance) -> float:
    """How much of the newest period had passed when the data were known."""
    timeline = data.timeline
    if data.known_on is None or data.known_on >= timeline.last_day:
        return 1.0
    start = timeline.day_at(timeline.length - 2)
    # Dates that lie wholly ahead tell only that the period is partial.
    return (data.known_on - start) / (timeline.last_day - start) if data.known_on > start else 0.5


def late_reports(
    rng: np.random.Generator,
    data: Surveillance,
    signal: Signal,
    reports: Floats,
    keep: Bools,
    draws: int,
) -> LateReports:
    """`signal` has its gaps filled, and `reports` not. The user vouches for the cells in `keep`."""
    recent, cadence = reports[:, -WINDOW:].clip(0), data.timeline.cadence
    scale = count_scale(recent, signal.kind == "count")[:, None]
    counts, elapsed = recent * scale, elapsed_share(data)
    inputs = network.network_inputs(
        counts,
        cadence,
        listed=signal.by_event_date,
        elapsed=elapsed,
    )
    answer = network.forward(network.shipped_weights(), inputs)
    prior = (
        PRIOR_IF_LISTED
        if signal.by_event_date
        else PRIOR_IF_LAGGING
        if signal.lagging
        else PRIORS[cadence]
    )
    record = np.nan_to_num(counts).max(axis=1)
    evidence = answer.incomplete_logit - logit(network.TRAINED_PRIOR)
    probability = sigmoid(evidence + logit(_given_the_others(prior, evidence, record > 0)))
    if elapsed < 1:
        probability[:] = 1
    vouched = keep[:, -cadence.cycle :].any(axis=1)
    probability[(probability < LEAST_PROBABILITY) | vouched | (record == 0)] = 0

    rows = np.flatnonzero(probability)
    so_far = signal.values[rows, -network.SEEN[cadence] :] * scale[rows]
    missing = still_to_come(
        rng, so_far, cadence, draws, elapsed=elapsed, listed=signal.by_event_date
    )
    missing = np.minimum(missing, MOST_TO_COME * record[rows, None]) / scale[rows]
    to_come = np.zeros((draws, len(counts), missing.shape[2]), np.float32)
    to_come[:, rows] = missing * happens(rng, probability[rows], draws)[..., None]
    return LateReports(probability, to_come)


def _given_the_others(prior: float, evidence: Floats, has_cases: Bools) -> Floats:
    """Each place's prior, since what cuts one place's end short usually cuts the whole file's."""
    alone, others = ALONE_SHARE * prior, np.maximum(has_cases.sum() - has_cases, 1)
    ratio = np.exp(evidence.clip(-30, 30))
    support = has_cases * np.log((1 + WITH_THE_FILE * (ratio - 1)) / (1 + alone * (ratio - 1)))
    support = (support.sum() - support) * np.minimum(INDEPENDENT_PLACES / others, 1)
    whole_file = sigmoid(logit((prior - alone) / (WITH_THE_FILE - alone)) + support)
    return alone + whole_file * (WITH_THE_FILE - alone)


def happens(rng: np.random.Generator, probability: Floats, draws: int) -> Bools:
    """`[draw, event]`, true in just the share of draws that each probability asks for."""
    turns = np.broadcast_to((np.arange(draws)[:, None] + 0.5) / draws, (draws, len(probability)))
    return rng.permuted(turns, axis=0) < probability
