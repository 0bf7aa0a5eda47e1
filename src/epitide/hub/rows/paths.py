"""Paths that start in the past, for targets that depend on what is already reported."""

from dataclasses import replace

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.forecast import Forecast
from epitide.evaluate.scores import log_offset
from epitide.numerics.series import fill_gaps

STRONGEST_LINK = 0.95
NO_DOUBT = 1e-3


def with_recent_past(forecast: Forecast, first_day: int, rng: np.random.Generator) -> Forecast:
    """The same paths, led by a draw of what each period since `first_day` will finally show."""
    data, signal = forecast.data, forecast.data.signal
    start = max(data.timeline.periods_until(first_day - 1), 1)
    periods, reported = data.timeline.length - start, signal.as_reported[:, start:]
    past = forecast.paths[:, :, :0]
    if periods:
        # Hubs score against reported values, so of all repairs only the nowcast is kept.
        final = reported >= 0
        if signal.incomplete is not None:
            final &= ~signal.incomplete[:, start:]
        past = np.where(final, reported.astype(np.float32), forecast.recent_paths(periods))
        past = _in_step(past, forecast.paths[:, :, 0], log_offset(data.kind, data.values), rng)
    paths = fill_gaps(np.concatenate([past.astype(np.float32), forecast.paths], axis=2))
    paths[:, np.isnan(forecast.paths[0, :, 0])] = np.nan
    return replace(forecast, data=data.of_periods(0, start), paths=paths).bounded()


def _in_step(past: Floats, ahead: Floats, offset: float, rng: np.random.Generator) -> Floats:
    """The draws of the past, dealt out so that the higher go to the paths that start higher.

    Were the two independent, a change would count the doubt about the past twice. A model that
    has already paired them keeps its own pairs.
    """
    newest, ahead = (np.log(np.nan_to_num(v).clip(0) + offset) for v in (past[:, :, -1], ahead))
    newest, ahead = newest - newest.mean(axis=0), ahead - ahead.mean(axis=0)
    doubt, spread = newest.std(axis=0), np.maximum(ahead.std(axis=0), 1e-9)
    link = np.minimum(doubt / spread, STRONGEST_LINK)
    unpaired = (newest * ahead).mean(axis=0) < link * doubt * spread / 2
    rows = np.flatnonzero(unpaired & (doubt > NO_DOUBT))
    score = link[rows] * ahead[:, rows] / spread[rows]
    score += np.sqrt(1 - link[rows] ** 2) * rng.standard_normal(score.shape)
    past[score.argsort(axis=0), rows] = past[newest[:, rows].argsort(axis=0), rows]
    return past
