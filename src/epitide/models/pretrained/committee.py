"""The shipped networks. Those trained apart err differently, so their mean is steadier."""

from functools import cache
from pathlib import Path

import numpy as np

from epitide.core.arrays import Bools, Floats, Ints
from epitide.core.levels import HUB_LEVELS
from epitide.core.tensors import load_tensors
from epitide.models.pretrained.network import members, predict
from epitide.models.shared.features import Windows, describe
from epitide.numerics.layers import Weights


def weights_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.safetensors")


@cache
def shipped(name: str) -> list[Weights]:
    return members(load_tensors(weights_path(name))[0])


def log_quantiles(
    windows: Windows, horizons: Ints, totals: Bools | None = None, wanted: Bools | None = None
) -> tuple[Floats, Floats]:
    """`[level, origin, place, horizon]` quantiles of `log1p(scale * value)`, and that scale.

    Places that are not `wanted`, by `[origin, place]`, only count towards the group, and get NaN.
    """
    features = describe(windows, horizons, totals)
    chosen = np.ones(features.state.shape[:2], bool) if wanted is None else wanted
    state, outlook = (np.ascontiguousarray(x[chosen]) for x in (features.state, features.outlook))
    days = (horizons * windows.cadence.days).astype(np.float32)[None]
    networks = shipped(windows.cadence.adjective)
    logs = np.full((*features.level.shape, len(HUB_LEVELS)), np.nan, np.float32)
    if len(state):
        total = np.sum([predict(weights, state, outlook, days) for weights in networks], axis=0)
        logs[chosen] = total.reshape(len(state), len(horizons), -1) / len(networks)
    return np.moveaxis(logs, -1, 0) + features.level, features.scale
