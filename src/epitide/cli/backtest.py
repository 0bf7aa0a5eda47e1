"""`epitide backtest`."""

from epitide.cli.cluster import Cluster, executor_for
from epitide.cli.common import (
    Destination,
    File,
    Generation,
    History,
    HistoryValue,
    Horizon,
    Reading,
    Repairing,
    Repeated,
    Seed,
    Signals,
    keywords,
)
from epitide.cli.terminal import print_notes, print_table, say

SHOWN = ("tasks", "relative_wis", "relative_wis_log", "wis", "mae", "coverage_50", "coverage_95")


def backtest(
    file: File,
    *,
    model: Repeated = ("ensemble",),
    horizon: Horizon = None,
    origins: int | None = None,
    truth: str | None = None,
    signal: Signals = (),
    history: History = (),
    history_value: HistoryValue = None,
    output: Destination = None,
    seed: Seed = 0,
    reading: Reading = None,
    generation: Generation = None,
    repairing: Repairing = None,
    cluster: Cluster = None,
) -> None:
    """Forecast from past dates, on the data known then, and score against what happened.

    Args:
        model: A model to test beside the baseline; repeatable. By default, the ensemble.
        origins: How many of the newest origins; by default every release, or else 26.
        truth: A file of final values to score against; by default the newest values in FILE.
        output: A folder for forecasts, scores and a summary. A stopped run continues from it.
    """
    import epitide

    with executor_for(cluster) as executor:
        result = epitide.backtest(
            file,
            horizon,
            model=model,
            origins=origins,
            truth=truth,
            signal=signal,
            history=history,
            history_value=history_value,
            output=output,
            seed=seed,
            executor=executor,
            **keywords(reading, generation, repairing),
        )
    print_notes(result.notes)
    if len(origins_used := result.tables.quantiles["reference_date"].unique().sort()):
        say(f"Origins: {len(origins_used)}, from {origins_used[0]} to {origins_used[-1]}")
    print_table(result.summary().select("model", *SHOWN))
    if output is not None:
        say(f"Wrote {output}")
