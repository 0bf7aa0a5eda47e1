"""Both readings of an unexplained spike or drop at the end, in plain words."""

from collections.abc import Iterator

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.signal import Reason, Signal
from epitide.core.surveillance import Surveillance
from epitide.core.wording import counted
from epitide.repair.stories.backlogs import Spikes
from epitide.repair.stories.late import LateReports, elapsed_share
from epitide.repair.windows import shifted

WORTH_ASKING, DROP_WORTH_ASKING = 0.2, 0.3
# A spike that is surely real is still news if it is this many times the usual.
STRIKING_RATIO = 5
SHORT_SHARE = 0.75
CHANGED_DELAY, DOUBTFUL_LOG_SD = 1.6, 0.2


def spike_questions(
    data: Surveillance, signal: Signal, spikes: Spikes
) -> Iterator[tuple[str, str]]:
    timeline, reports = data.timeline, signal.as_reported
    ages = max(timeline.cadence.cycle, 2)
    first = max(reports.shape[1] - ages, 0)
    probability, usual = spikes.probability[:, first:], spikes.usual[:, first:]
    striking = (probability > WORTH_ASKING / 10) & (
        reports[:, first:] > STRIKING_RATIO * (usual + 2)
    )
    # A batch is no news if it follows closed days, or came a week earlier too.
    striking &= np.asarray(signal.reasons)[:, first:] != Reason.REPORTED_LATER
    before = shifted(reports[:, -2 * ages :], -timeline.cadence.cycle)[:, -ages:]
    striking &= ~(2 * before > reports[:, first:])
    excess = np.where((probability > WORTH_ASKING) | striking, reports[:, first:] - usual, 0)
    for row in np.flatnonzero(excess.any(axis=1)):
        at = int(excess[row].argmax())
        backlog, real = _chances(float(probability[row, at]))
        when = timeline.label(timeline.day_at(first + at))
        text = (
            f"The {reports[row, first + at]:,.0f} reported for {when} is far above the "
            f"{usual[row, at]:,.0f} or so expected. It may be a backlog of older cases ({backlog}) "
            f"or a real surge ({real}). The ranges allow for both."
        )
        yield data.locations[row], text


def drop_questions(
    data: Surveillance, signal: Signal, late: LateReports
) -> Iterator[tuple[str, str]]:
    unit, width = data.timeline.unit, late.to_come.shape[2]
    if elapsed_share(data) < 1:
        text = (
            f"The newest {unit} had not ended when these data were made, so its count is partial. "
            "The ranges allow for what is still to come."
        )
        yield from ((data.locations[row], text) for row in np.flatnonzero(late.probability))
        return
    dating = ", as is usual by date of onset or specimen" * (signal.lagging or signal.by_event_date)
    for row in np.flatnonzero(late.probability > DROP_WORTH_ASKING):
        so_far = np.nan_to_num(signal.values[row, -width:])
        final = so_far + late.to_come[:, row].mean(axis=0) / late.probability[row]
        short = (so_far < SHORT_SHARE * final) & (final - so_far > (signal.kind == "count") / 2)
        short[: int(so_far.argmax()) + (so_far.argmax() < width - 1)] = False
        if not short.any():
            continue
        periods = width - int(short.argmax())
        span = unit if periods == 1 else counted(periods, unit)
        incomplete, complete = _chances(float(late.probability[row]))
        text = (
            f"The drop in the newest {span} is unexplained. Reports may be incomplete and still "
            f"coming in{dating} ({incomplete}), or the fall may be real ({complete}). The ranges "
            "allow for both."
        )
        yield data.locations[row], text


def delay_questions(
    data: Surveillance, draws: Floats, delay_days: tuple[float, float] | None
) -> Iterator[tuple[str, str]]:
    """A changing delay looks like a change in cases, where those are too few to tell them apart."""
    if delay_days is None:
        return
    then, lately = delay_days
    if abs(np.log((then + 1) / (lately + 1))) < np.log(CHANGED_DELAY):
        return
    change, looks_like = ("faster", "a rise") if lately < then else ("slower", "a fall")
    text = (
        f"Reports seem to be getting {change}: about {counted(round(lately), 'day')} late, "
        f"where earlier ones took {round(then)}. That looks much like {looks_like} in cases. The "
        "ranges allow for both."
    )
    newest = np.nansum(draws[..., -data.timeline.cadence.cycle :], axis=2)
    for row in np.flatnonzero(np.log(newest + 10).std(axis=0) > DOUBTFUL_LOG_SD):
        yield data.locations[row], text


def _chances(probability: float) -> tuple[str, str]:
    """In steps of 5%, which is as much as the simulator can vouch for."""
    percent = 5 * round(20 * probability)
    words = {0: "under 5%", 100: "over 95%"}
    first, second = (words.get(share, f"{share}%") for share in (percent, 100 - percent))
    return f"chance {first}", second
