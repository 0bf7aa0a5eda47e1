"""How long a case would wait for its report today, where reporting has sped up or slowed down."""

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.line_list import LineList
from epitide.outbreak.family import longest_lag

RECENT_DAYS = 7
RECENT_REPORTS = 30
ASSUMED_REPORTED_BY = 1 - 0.75 ** np.arange(1, 31)
"""For a list without dates of report: a quarter of what is outstanding comes in each day."""


def days_to_spare(cases: LineList, rng: np.random.Generator) -> Floats:
    """How much later each case could have fallen ill, and still be in the list.

    That depends on the wait for a report at the list's end, and not on the case's own: the first
    cases of an outbreak are often found weeks late, and traced contacts within a day. So each case
    is given one of today's waits, among those that would have let it into the list.
    """
    spare = cases.known_on - cases.dates["onset"]
    rows = cases.known_from >= cases.dates["onset"]
    if rows.any():
        since_onset = spare[rows].astype(int)
        reported_by = _reported_by(since_onset, cases.known_on - cases.known_from[rows])
        reached = reported_by[np.minimum(since_onset, len(reported_by) - 1)]
        spare[rows] -= np.searchsorted(reported_by, reached * rng.random(len(reached)))
    return spare


def _reported_by(since_onset: Ints, since_report: Ints) -> Floats:
    """The share reported within each number of days, going by the newest reports.

    Of the cases reported within d days, the share that took exactly d is the same however many
    are still to come. Those shares are multiplied up from the longest wait down.
    """
    waits = since_onset - since_report
    if not waits.any():
        return ASSUMED_REPORTED_BY
    window = max(RECENT_DAYS - 1, np.sort(since_report)[:RECENT_REPORTS][-1])
    shares = [1.0]
    for wait in range(longest_lag(waits.astype(float)), 0, -1):
        at_risk = (waits <= wait) & (wait <= since_onset) & (since_onset <= wait + window)
        shares.append(shares[-1] * (1 - (waits[at_risk] == wait).sum() / (at_risk.sum() + 0.5)))
    return np.array(shares[::-1])
