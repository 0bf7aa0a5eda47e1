"""The pre-trained inverse map. One forward pass serves NumPy (to run) and JAX (to train).

Each block carries running averages forwards and backwards in time, through gates that it sets
itself: they close at a change and stay open across noise, as a Bayesian smoother's gain does.
"""

from collections.abc import Callable
from functools import partial
from math import isqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Array, Floats
from epitide.numerics.layers import Weights, dense, initial_layers

Recurrence = Callable[[Array, Array, bool], Array]
"""Given `kept` and `added`, `[time, ...]`, and whether to run backwards: the state that reaches
each period, which leaves it as kept * state + added."""
Cellwise = Callable[..., list[Array]]
"""Runs a step that treats each cell alone, given the step and its `[cell, ...]` arrays."""

WEIGHTS = Path(__file__).with_name("weights.safetensors")
# Rt is predicted as log(Rt + RT_OFFSET), so that ratios among values near 0 count for little.
RT_OFFSET = 0.15
# No average outlasts about 128 periods, so a series of any length is like those in training.
MOST_KEPT = 1 - 1 / 128
DIRECTIONS = ("forwards", "backwards")
CACHED_CELLS = 1024


class Answer(NamedTuple):
    """`[period, location]`, after a first axis of quantile levels for the first two.

    Attributes:
        log_rt: Of Rt + `RT_OFFSET`.
        log_infections: Of infections + 1, over their first guess + 1.
        clustering: log(1 + share found / k): how far superspreading shows in the cases. Only
            training uses it. Being asked for it teaches the network to tell bursts from Rt.
    """

    log_rt: Array
    log_infections: Array
    change_logit: Array
    failure_logit: Array
    clustering: Array


def forward(
    weights: Weights,
    inputs: Array,
    inside: Array,
    recurrence: Recurrence,
    cellwise: Cellwise = lambda step, *cells: step(*cells),
) -> Answer:
    """`inputs` is `[period, location, feature]`. Nothing crosses a period that is not `inside`."""
    xp, shape = inputs.__array_namespace__(), inside.shape
    inside = inside.reshape(-1, 1)
    stream = dense(weights, "embed", inputs.reshape(len(inside), -1))
    for block in range(len(weights["merge"])):
        seen, *gates = cellwise(partial(_gates, weights, block), stream, inside)
        gates = [each.reshape(*shape, -1) for each in gates]
        averages = recurrence(gates[0], gates[1], False), recurrence(gates[2], gates[3], True)
        averages = [each.reshape(len(inside), -1) for each in averages]
        (stream,) = cellwise(partial(_merged, weights, block), stream, seen, *averages)

    def bands(name: str) -> Array:
        middle, *gaps = dense(weights, name, stream).T.reshape(-1, *shape)
        low, lower, high, higher = (xp.exp(xp.clip(gap - 2.5, -7, 1.5)) for gap in gaps)
        steps = -low - 2 * lower, -low, 0, high, high + 2 * higher
        return xp.stack([middle + step for step in steps])

    change, failure, clustering = dense(weights, "events", stream).T.reshape(-1, *shape)
    return Answer(bands("rt"), bands("infections"), 2 * change - 5, 2 * failure - 2, clustering)


def _gates(weights: Weights, block: int, stream: Array, inside: Array) -> list[Array]:
    """The stream at unit size; then for each direction, what its averages keep and add."""
    xp = stream.__array_namespace__()
    size = xp.einsum("cw,cw->c", stream, stream)[:, None] / stream.shape[1]
    parts = [seen := stream * (inside / xp.sqrt(size + 0.1))]
    for way in DIRECTIONS:
        kept = xp.tanh(dense(weights, f"gate_{way}", seen, block))
        kept += 1
        kept *= MOST_KEPT / 2 * inside
        added = seen @ weights[f"value_{way}"][block]
        added *= 1 - kept
        parts += [kept, added]
    return parts


def _merged(weights: Weights, block: int, stream: Array, *parts: Array) -> list[Array]:
    xp = stream.__array_namespace__()
    joined = xp.concatenate(parts, axis=1)
    hidden = xp.maximum(joined @ weights["switch"][block], 0)
    hidden *= joined @ weights["signal"][block]
    return [stream + hidden @ weights["merge"][block]]


def in_slices(step: Callable[..., list[Floats]], *cells: Floats) -> list[Floats]:
    """A few cells at a time, so that the step's work stays in the processor's cache."""
    length, results = len(cells[0]), []
    for start in range(0, length, CACHED_CELLS):
        parts = step(*(each[start : start + CACHED_CELLS] for each in cells))
        results = results or [np.empty((length, part.shape[1]), part.dtype) for part in parts]
        for result, part in zip(results, parts, strict=True):
            result[start : start + CACHED_CELLS] = part
    return results


def numpy_recurrence(kept: Floats, added: Floats, backwards: bool) -> Floats:
    """Time is cut into stretches that are run side by side, since few large steps are faster."""
    way = slice(None, None, -1 if backwards else 1)
    result = np.empty_like(added)
    kept, added, states = kept[way], added[way], result[way]
    stretch = isqrt(len(kept))
    starts = states[::stretch]
    whole = (len(starts) - 1) * stretch

    # What each stretch keeps of the state that enters it, and what it adds.
    share, gain = kept[:whole:stretch].copy(), added[:whole:stretch].copy()
    for offset in range(1, stretch):
        share *= (keep := kept[offset:whole:stretch])
        gain *= keep
        gain += added[offset:whole:stretch]
    starts[0] = 0
    for number in range(len(share)):
        starts[number + 1] = share[number] * starts[number] + gain[number]

    for offset in range(stretch - 1):
        now, following = slice(offset, -1, stretch), states[offset + 1 :: stretch]
        np.multiply(kept[now], states[now], following)
        following += added[now]
    return result


def initial_weights(
    rng: np.random.Generator, features: int, width: int, hidden: int, blocks: int
) -> dict[str, Floats]:
    each_way = blocks, width, width // 2
    weights = initial_layers(
        rng,
        {"embed": ((features, width), 1.0), "events": ((width, 3), 0.0)}
        | dict.fromkeys(("rt", "infections"), ((width, 5), 0.0))
        | {f"gate_{way}": (each_way, 0.3) for way in DIRECTIONS},
    )
    # The other layers do without a bias, which would cost a third of the time of training.
    plain = initial_layers(
        rng,
        {f"value_{way}": (each_way, 1.0) for way in DIRECTIONS}
        | dict.fromkeys(("switch", "signal"), ((blocks, 2 * width, hidden), 1.0))
        | {"merge": ((blocks, hidden, width), 0.2)},
    )
    for way in DIRECTIONS:
        # Memories start between one period and seventy.
        weights[f"gate_{way}_bias"] += np.linspace(-1.5, 2.5, width // 2, dtype=np.float32)
    return weights | {name: array for name, array in plain.items() if not name.endswith("_bias")}
