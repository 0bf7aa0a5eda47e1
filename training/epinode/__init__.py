"""EpiNode's shipped network: `python -m training epinode`."""

from functools import partial

from epitide.models.epinode.network import SHIPPED_WEIGHTS
from training.epinode.examples import batches, sample
from training.epinode.learning import OUTPUT_LAYERS, initial_weights, loss
from training.optimisers import muon
from training.runner import Recipe

RECIPES = (
    Recipe(
        name="epinode",
        path=SHIPPED_WEIGHTS,
        steps=28_000,
        sample=sample,
        batches=batches,
        initial=initial_weights,
        loss=loss,
        optimiser=partial(muon, plain=(*OUTPUT_LAYERS, "_damping", "_shock"), rate=0.01),
    ),
)
