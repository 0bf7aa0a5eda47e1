"""Where the newest reports fit several stories, a model answers for each and the answers mix."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.surveillance import Surveillance
from epitide.numerics.paths import normal_levels, normal_scores

STORIES = 8
# Up to this doubt about the last week's log total, `log_sd` alone tells a model enough.
SLIGHT_DOUBT = 0.12
BISECTIONS = 22
SHAPE_PERIODS = 14


@dataclass(frozen=True, eq=False)
class Story:
    """One way that the newest periods may end up.

    Attributes:
        weight: `[location]`, its probability. Where it is 0 the location need not be run.
        draws: `[draw, location]`, which of the signal's draws it stands for; None if all.
    """

    data: Surveillance
    weight: Floats
    draws: Bools | None = None


def stories(data: Surveillance) -> list[Story]:
    """The draws of the newest periods, gathered into a few that stand for them all."""
    signal, places = data.signal, len(data.locations)
    if signal.draws is None:
        return [Story(data, np.ones(places))]
    totals = np.nansum(signal.draws[..., -data.timeline.cadence.cycle :], axis=2)
    floor = 3 if data.kind == "count" else 0.05 * totals.mean(axis=0) + 1e-12
    logs = np.log(totals + floor)
    rows = np.flatnonzero(logs.std(axis=0) > SLIGHT_DOUBT)
    if not rows.size:
        return [Story(data, np.ones(places))]
    members = _clusters(logs[:, rows])
    nearest = _most_typical(signal.draws[:, rows], members, np.broadcast_to(floor, places)[rows])
    told = []
    for number, (draw, member) in enumerate(zip(nearest, members, strict=True)):
        values, draws = signal.values.copy(), np.full(logs.shape, number == 0)
        values[rows, -signal.draws.shape[2] :], draws[:, rows] = signal.draws[draw, rows], member
        log_sd = np.zeros(values.shape) if signal.log_sd is None else signal.log_sd.copy()
        log_sd[rows] = 0
        settled = replace(signal, values=values, log_sd=log_sd, draws=None)
        told.append(Story(replace(data, signal=settled), draws.mean(axis=0), draws))
    return [story for story in told if story.weight.any()]


def _clusters(logs: Floats) -> Bools:
    """`[story, draw, location]`: the members of each cluster, by k-means of `[draw, location]`.

    Unlike equal strata, it keeps an unlikely story that is far from the rest.
    """
    low, high = np.quantile(logs, [0.005, 0.995], axis=0)
    centres = np.linspace(low, high, STORIES)
    members = np.zeros((STORIES, *logs.shape), bool)
    for _ in range(4):
        members = (
            np.abs(logs - centres[:, None]).argmin(axis=0) == np.arange(STORIES)[:, None, None]
        )
        count = members.sum(axis=1)
        centres = np.where(count > 0, (members * logs).sum(axis=1) / count.clip(1), centres)
    return members


def _most_typical(draws: Floats, members: Bools, floor: Floats) -> Ints:
    """`[story, location]`: the member whose whole end is nearest its cluster's mean.

    Draws with one total still rise or fall, and an untypical one would sway the verdict.
    """
    newest_first = np.nancumsum(draws[..., : -SHAPE_PERIODS - 1 : -1], axis=2)
    logs = np.log(newest_first + floor[:, None]).swapaxes(0, 1)
    shares = (members / members.sum(axis=1, keepdims=True).clip(1)).transpose(2, 0, 1)
    centres = shares @ logs
    distance = (logs**2).sum(axis=2)[:, None] - 2 * centres @ logs.swapaxes(1, 2)
    return np.where(shares > 0, distance, np.inf).argmin(axis=2).T


def mixed_paths(
    data: Surveillance, paths: Floats, run: Callable[[Surveillance, Ints], Floats]
) -> Floats:
    """`paths`, where each of a location in doubt comes from the story of its own draw.

    `run` gives the paths of some rows under one story.
    """
    told = stories(data)
    paths = paths.copy() if len(told) > 1 else paths
    for story in told:
        rows = np.flatnonzero((story.weight > 0) & (story.weight < 1))
        if story.draws is not None and rows.size:
            own = story.draws[np.arange(len(paths)) % len(story.draws)][:, rows, None]
            theirs, ours = run(story.data, rows), paths[:, rows]
            paths[:, rows] = np.where(own & np.isfinite(theirs + ours), theirs, ours)
    return paths


def mixed_quantiles(quantiles: Floats, weights: Floats, levels: Floats) -> Floats:
    """The quantiles of a mixture, from `[story, level, location, ...]` and `[story, location]`.

    Each story's distribution is taken as linear in normal scores, so give it on a log scale.
    """
    mixed = quantiles[0].copy()
    rows = np.flatnonzero(weights[0] < 1)
    if not rows.size:
        return mixed
    weights = weights[:, rows].reshape(len(weights), 1, -1, *[1] * (quantiles.ndim - 3))
    used = np.where(weights > 0, quantiles[:, :, rows], np.nan)
    low, high = np.fmin.reduce(used, axis=0), np.fmax.reduce(used, axis=0)
    knots, wanted = normal_scores(levels), levels.reshape(-1, *[1] * (quantiles.ndim - 2))
    used = np.where(np.isnan(used), low, used)
    gaps = np.maximum(np.diff(used, axis=1), 1e-6)
    slopes = np.diff(knots).reshape(-1, *wanted.shape[1:]) / gaps
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        piece = (used[:, 1:-1, None] < middle).sum(axis=1)
        start, slope = (np.take_along_axis(cells, piece, axis=1) for cells in (used, slopes))
        too_low = (weights * normal_levels(knots[piece] + slope * (middle - start))).sum(
            axis=0
        ) < wanted
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    mixed[:, rows] = np.maximum.accumulate((low + high) / 2, axis=0)
    return mixed
