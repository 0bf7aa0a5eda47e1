"""Late changes to reported weeks. Without them, a peak that has passed would look certain."""

from dataclasses import replace

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.forecast import Forecast
from epitide.core.surveillance import Surveillance

DAYS_BACK = (28, 91, 182)
SETTLED_AFTER_DAYS = 21
SEASON_DAYS = 182
# What is expected where no releases show it: half of all places are never revised, and the rest
# by a few percent, or now and then by much more. It counts for as much as so many places' records.
REVISED_SHARE, LOG_SCALE, TAILS, FARTHEST_LOG = 0.5, 0.04, 2, 0.7
ASSUMED_RECORDS = 20


def with_late_revisions(whole: Forecast, data: Surveillance, rng: np.random.Generator) -> Forecast:
    """`whole` is a forecast from `data`, led by its recent past. Nowcast weeks are left alone."""
    start = whole.data.timeline.length
    periods = data.timeline.length - start
    is_final = np.ones((len(data.locations), periods), bool)
    if data.signal.incomplete is not None:
        is_final = ~data.signal.incomplete[:, start:]
    paths = whole.paths.copy()
    past = paths[:, :, :periods]
    change = _log_changes(data, past.shape[:2], rng)[:, :, None]
    # A late hospital raises some weeks more than others, so two close weeks may change places.
    past *= np.exp(is_final * change * (0.5 + rng.random(past.shape, np.float32)))
    return replace(whole, paths=paths).bounded()


def _log_changes(data: Surveillance, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    assumed = (LOG_SCALE * rng.standard_t(TAILS, shape)).clip(-FARTHEST_LOG, FARTHEST_LOG)
    assumed *= rng.random(shape) < REVISED_SHARE
    if not len(seen := np.log(_peak_ratios(data))):
        return assumed
    is_seen = rng.random(shape) < len(seen) / (len(seen) + ASSUMED_RECORDS)
    return np.where(is_seen, rng.choice(seen, shape), assumed)


def _peak_ratios(data: Surveillance) -> Floats:
    """By what factor each place's settled peak in some older releases has changed since."""
    releases, days, now = data.signal.releases, data.timeline.days, data.signal.as_reported
    if releases is None or len(releases.days) < 2:
        return np.empty(0)
    wanted = np.searchsorted(releases.days, releases.days[-1] - np.array(DAYS_BACK), "right") - 1
    ratios = []
    for day in releases.days[np.unique(wanted.clip(0))]:
        then = releases.until(day).latest(now.shape)
        newest = days[np.isfinite(then).any(axis=0)].max(initial=days[0])
        settled = (days <= newest - SETTLED_AFTER_DAYS) & (days > newest - SEASON_DAYS)
        both = settled & np.isfinite(then + now)
        before, after = (np.where(both, values, 0).max(axis=1) for values in (then, now))
        has_peak = (before > 0) & (after > 0)
        ratios.append(after[has_peak] / before[has_peak])
    return np.concatenate(ratios)
