"""The settings of the published preset."""

from dataclasses import dataclass

from epitide.core.errors import InputError
from epitide.models.epinode.quantities import check_infectious_days


@dataclass(frozen=True, kw_only=True)
class Settings:
    """
    Attributes:
        infectious_days: Centres the rates' bounds. By default the mean generation interval.
        period: The season's length in periods; by default a year.
        starts: How many networks to train on each series, from different random weights.
        decomposed: If false, the series itself is the only control.
        separate_odes: If false, one latent ODE takes all three channels.
        forced: If false, the controls are zero.
    """

    infectious_days: float | None = None
    period: int | None = None
    latent: int = 8
    width: int = 32
    delays: int = 4
    alpha: float = 2000.0
    epochs: int = 1000
    learning_rate: float = 3e-3
    starts: int = 12
    decomposed: bool = True
    separate_odes: bool = True
    damped: bool = True
    varying_rates: bool = True
    forced: bool = True

    def __post_init__(self) -> None:
        check_infectious_days(self.infectious_days)
        least = {"latent": 1, "width": 1, "delays": 1, "epochs": 1, "starts": 1, "period": 4}
        for name, smallest in least.items():
            if (value := getattr(self, name)) is not None and value < smallest:
                raise InputError(f"{name} is {value}. Give {smallest} or more.")
