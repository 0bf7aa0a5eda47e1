"""The network that weighs a series' newest reports. One forward pass serves NumPy and JAX.

It is trained on simulated reports whose faults are known, so its outputs are posterior
probabilities under the simulator. Periods are in order of age here: index 0 is the newest.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Array, Floats
from epitide.core.cadence import Cadence
from epitide.core.tensors import load_tensors
from epitide.numerics.layers import Weights, dense, initial_layers
from epitide.numerics.series import known_mean, right_aligned
from epitide.repair.windows import nan_median, neighbours, shifted

WEIGHTS = Path(__file__).with_name("weights.safetensors")
WINDOW = 56
SEEN = {Cadence.DAY: WINDOW, Cadence.WEEK: 28, Cadence.MONTH: 28}
# A spike is judged with more than a week after it, so that a weekly batch is seen to return.
BACKLOG_AGES = 9
# The share of incomplete ends in training. It is high, so that there are many to learn from.
TRAINED_PRIOR = 0.4
BLOCKS, WIDTH = 3, 192


class Answer(NamedTuple):
    """The first axis is the series.

    Attributes:
        incomplete_logit: That reports of the newest periods are still to come.
        backlog_logit: `[age]`, that the period holds a backlog.
        usual_mean, usual_sd: `[age]`, the centre and scale of log(1 + the count without it), if so.
    """

    incomplete_logit: Array
    backlog_logit: Array
    usual_mean: Array
    usual_sd: Array


def network_inputs(counts: Floats, cadence: Cadence, *, listed: Array, elapsed: Array) -> Floats:
    """`[series, feature]` from `[series, period]` counts as reported.

    The first is the log level, then come each age's neighbours and the earlier level against it.

    Args:
        listed: The counts are of a line list, which has no backlogs.
        elapsed: The share of the newest period that has passed.
    """
    counts = right_aligned(counts[:, -SEEN[cadence] :].astype(np.float32), WINDOW)
    logs = np.log1p(np.where(counts >= 0, counts, np.nan))
    level = known_mean(logs[:, -14:], otherwise=0)[:, None]
    change = logs - shifted(logs, -cadence.cycle)
    around = nan_median(neighbours(logs, (-3, -2, -1, 1, 2, 3)))
    bend = logs - around
    sizes = (np.abs(change - shifted(change, -1)), np.abs(bend))
    roughness = np.stack([np.nan_to_num(nan_median(size), nan=0.5) for size in sizes], axis=1)
    noise = np.hypot(roughness.min(axis=1, keepdims=True), np.exp(-level / 2) / 2) + 0.01
    flags = (cadence is Cadence.WEEK, cadence is Cadence.MONTH, listed, 1 - elapsed)
    columns = [
        level / 4,
        around[:, : -BACKLOG_AGES - 1 : -1] - level,
        np.fmax(known_mean(logs[:, -3 * cadence.cycle - 1 : -cadence.cycle])[:, None] - level, 0),
        np.exp(-level / 2),
        np.log(noise) + 2,
        np.log(roughness + 0.02) + 1.5,
        *(2 * np.broadcast_to(flag, len(counts))[:, None] for flag in (*flags, elapsed < 1)),
        np.arcsinh(2 * (logs - level)),
        (logs - level)[:, -14:] / 2,
        np.isnan(logs),
        counts[:, -28:] == 0,
        np.arcsinh(change / noise)[:, -28:] / 2,
        np.arcsinh(bend / noise)[:, -28:] / 2,
    ]
    return np.nan_to_num(np.concatenate(columns, axis=1, dtype=np.float32))


def forward(weights: Weights, inputs: Array) -> Answer:
    xp = inputs.__array_namespace__()
    hidden = dense(weights, "input", inputs)
    for block in range(BLOCKS):
        inner = xp.maximum(dense(weights, "inner", hidden, block), 0)
        hidden = hidden + dense(weights, "outer", inner, block)
    outputs = dense(weights, "output", hidden)
    backlog_logit, usual, usual_sd = xp.split(outputs[:, 1:], 3, axis=1)
    return Answer(
        3 * outputs[:, 0],
        3 * backlog_logit - 5,
        4 * inputs[:, :1] + inputs[:, 1 : 1 + BACKLOG_AGES] + usual / 3,
        0.02 + xp.exp(xp.clip(usual_sd - 1.5, -6, 1)),
    )


def initial_weights(rng: np.random.Generator, features: int) -> Weights:
    stack = (BLOCKS, WIDTH, WIDTH)
    layers = {
        "input": ((features, WIDTH), 1.0),
        "inner": (stack, 1.0),
        "outer": (stack, 0.4),
        "output": ((WIDTH, 1 + 3 * BACKLOG_AGES), 0.05),
    }
    return initial_layers(rng, layers)


@cache
def shipped_weights() -> Weights:
    return load_tensors(WEIGHTS)[0]
