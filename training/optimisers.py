"""The optimiser of the networks whose examples cost more than their steps."""

from typing import Any

from epitide.numerics.backend import optax


def muon(steps: int, plain: tuple[str, ...], rate: float = 0.02) -> optax.GradientTransformation:
    """Orthogonalised updates, which learn more from each example.

    Args:
        plain: The endings of the weights, besides biases, that Adam updates instead.
    """
    warm_up = steps // 40 + 1
    schedule = optax.join_schedules(
        [optax.linear_schedule(0, rate, warm_up), optax.linear_schedule(rate, 0, steps)], [warm_up]
    )

    def dimensions(weights: Any) -> Any:
        matrix = optax.contrib.MuonDimensionNumbers()
        return {name: None if name.endswith(("_bias", *plain)) else matrix for name in weights}

    return optax.chain(
        optax.zero_nans(),
        optax.clip_by_global_norm(1.0),
        optax.contrib.muon(
            schedule,
            ns_steps=4,
            weight_decay=0.05,
            adam_learning_rate=lambda step: schedule(step) * 0.002 / rate,
            muon_weight_dimension_numbers=dimensions,
        ),
    )
