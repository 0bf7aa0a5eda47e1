"""The default EpiNode: trained once on simulations, and run in NumPy."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from epitide.core.fit import StoredFit
from epitide.core.surveillance import Note, Surveillance
from epitide.core.tensors import load_tensors
from epitide.models.epinode import sirs_fit
from epitide.models.epinode.fit import NETWORK, EpiNodeFit
from epitide.models.epinode.network import SHIPPED_WEIGHTS
from epitide.models.epinode.quantities import check_infectious_days
from epitide.numerics.layers import Weights

# Format 1 had these too. Both adjusted a network that no longer exists.
RETIRED_SETTINGS = ("calibrated", "fine_tune_steps")
MIGRATED = Note(
    "assumed",
    "This fit was saved by an earlier epitide. Its data, settings and any fitted SIRS model are "
    "kept, and today's network stands in for the one it had, so results differ a little.",
)


@cache
def shipped_weights() -> Weights:
    return {NETWORK + name: array for name, array in load_tensors(SHIPPED_WEIGHTS)[0].items()}


@dataclass(frozen=True, kw_only=True)
class EpiNode:
    """Our EpiNode. Nothing is trained on the user's data, and JAX is not loaded.

    Attributes:
        infectious_days: The mean infectious period, for a disease with no latent stage. By default
            the data's generation interval is used, and without one the network's doubt about it.
        coupled: Let each place see how the others move.
        seasonal_sirs: Where a series is plain seasonal SIRS with noise, fit that model to it.
    """

    infectious_days: float | None = None
    coupled: bool = True
    seasonal_sirs: bool = True
    carries_doubt = True

    def __post_init__(self) -> None:
        check_infectious_days(self.infectious_days)

    @property
    def name(self) -> str:
        return "epinode"

    def fit(self, data: Surveillance, *, seed: int = 0) -> EpiNodeFit:
        fit = EpiNodeFit(self, data, seed, shipped_weights())
        if self.seasonal_sirs and (posteriors := sirs_fit.posteriors(fit.sampler)):
            return replace(fit, arrays={**fit.arrays, **posteriors})
        return fit

    def restore(self, stored: StoredFit) -> EpiNodeFit:
        settings = {k: value for k, value in stored.settings.items() if k not in RETIRED_SETTINGS}
        data, arrays, shipped = stored.data, stored.arrays, shipped_weights()
        # Weights of another layout belong to a network that this code cannot run.
        if any(np.shape(arrays.get(name, ())) != array.shape for name, array in shipped.items()):
            arrays = {k: a for k, a in arrays.items() if k.startswith(sirs_fit.PREFIX)}
            data, arrays = data.with_notes(MIGRATED), {**arrays, **shipped}
        return EpiNodeFit(EpiNode(**settings), data, stored.seed, arrays)
