"""The delays within one case's course: exposure to onset, and onset to report or admission."""

import numpy as np

from epitide.core.line_list import Event, LineList
from epitide.outbreak.pace import days_to_spare
from epitide.outbreak.truncation import FittedDelay, Pairs, fit_delay, usable


def since_onset(cases: LineList, event: Event, rng: np.random.Generator) -> FittedDelay:
    lags = cases.dates[event] - cases.dates["onset"]
    pairs = Pairs(lags, lags, cases.known_on - cases.dates[event])
    return fit_delay(pairs.take(usable(pairs)), rng)


def incubation(cases: LineList, rng: np.random.Generator) -> FittedDelay:
    """Infection fell on some day of exposure up to the onset.

    Had the onset come later, so would the report: the list cuts off what it would not yet hold.
    """
    onset, start, end = (cases.dates[e] for e in ("onset", "exposure_start", "exposure_end"))
    pairs = Pairs(np.maximum(onset - end, 0), onset - start, days_to_spare(cases, rng))
    return fit_delay(pairs.take(usable(pairs)), rng)
