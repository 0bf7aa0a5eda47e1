"""`epitide report`."""

from epitide.cli.cluster import Cluster, executor_for
from epitide.cli.common import (
    Destination,
    Generation,
    History,
    HistoryValue,
    Horizon,
    Reading,
    Repairing,
    Repeated,
    Seed,
    Signals,
    Switch,
    Threshold,
    keywords,
)
from epitide.cli.terminal import print_notes, print_table, say
from epitide.core.errors import InputError

# The most places that get sentences of their own in the terminal.
SAID = 5
SHORT_TABLE = (
    *("name", "verdict", "verdict_date", "p_growing", "rt", "doubling_days"),
    *("next_week", "next_week_lower_95", "next_week_upper_95", "forecast_to", "p_threshold"),
)


def report(
    file: str | None = None,
    *,
    output: Destination = None,
    example: Switch = False,
    title: str | None = None,
    horizon: Horizon = None,
    model: str = "ensemble",
    history: History = (),
    history_value: HistoryValue = None,
    signal: Signals = (),
    threshold: Threshold = None,
    plan: str | None = None,
    rates: Repeated = (),
    previous: str | None = None,
    smallest_cell: int | None = None,
    origins: int | None = None,
    seed: Seed = 0,
    reading: Reading = None,
    generation: Generation = None,
    repairing: Repairing = None,
    cluster: Cluster = None,
) -> None:
    """Write an HTML report, with its numbers as CSV.

    Args:
        file: A surveillance file or an http(s) URL.
        output: A folder for report.html and its CSV files. Without it, print each verdict.
        example: Report on the built-in simulated example, in place of a file.
        title: The page's heading.
        model: The forecast model: ensemble, baseline, climatology, renewal, epinode or sird.
        plan: A file of interventions, as for scenario, to show beside the forecast.
        rates: Show the rates of epinode or sird; repeatable. By default, each where it applies.
        previous: The folder of an earlier report, to show what has changed since.
        smallest_cell: In a line list's report, hide counts under this; 5 by default, 1 for none.
        origins: How many past dates the backtest forecasts from; 8 by default, 0 for none.
    """
    import epitide

    page_only = {
        "title": title,
        "rates": rates or None,
        "plan": plan,
        "previous": previous,
        "origins": origins,
    }
    page_only = {name: value for name, value in page_only.items() if value is not None}
    if output is None and page_only:
        flag = next(iter(page_only)).replace("_", "-")
        raise InputError(f"--{flag} changes only the page. Add -o FOLDER.")
    options = keywords(reading, generation, repairing)
    if smallest_cell is not None:
        options["smallest_cell"] = smallest_cell
    options.update(page_only if output else {"origins": 0, "rates": []})
    with executor_for(cluster) as executor:
        result = epitide.report(
            file,
            output,
            example=example,
            horizon=horizon,
            model=model,
            history=history,
            history_value=history_value,
            signal=signal,
            threshold=threshold,
            seed=seed,
            executor=executor,
            **options,
        )
    failures = {f"{location} ({part})": reason for location, part, reason in result.failures()}
    print_notes(result.all_notes(), failures)
    for part, reason in result.omitted.items():
        if output is not None or part != "backtest":
            say(f"no {part}: {reason}")
    if output is None:
        table = result.to_frame()
        for name, question in table.select("name", "open_question").drop_nulls().head(SAID).rows():
            say(f"in doubt: {name}: {question}")
        table = table.with_columns(table["p_growing"].round(2))
        print_table(table.select(c for c in table if c.name in SHORT_TABLE and c.count()))
        if table.height <= SAID:
            for name, headline in table.select("name", "headline").rows():
                say(f"{name}: {headline}")
        say("Add -o FOLDER for the full report.")
    else:
        say(f"Wrote {output / 'report.html'}")
