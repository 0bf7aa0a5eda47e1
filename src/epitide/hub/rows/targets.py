"""A round's rows. Every target of one series comes from the same paths, so they agree."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from epitide.core.arrays import Floats, Ints
from epitide.core.forecast import Forecast
from epitide.core.levels import path_quantiles
from epitide.core.surveillance import Note
from epitide.hub.config.rounds import Round, Slot
from epitide.hub.config.rules import OUTPUT_COLUMNS, Hub, OutputType, Target, date_text
from epitide.hub.rows.draws import Draws, LeftOut, target_draws
from epitide.hub.rows.paths import with_recent_past
from epitide.hub.rows.revisions import with_late_revisions
from epitide.hub.rows.samples import PATH, sample_counts, with_sample_ids

PROBABILITY_UNITS = 10**7
SIGNIFICANT_DIGITS = 7


def round_rows(
    round_: Round, forecasts: Mapping[Target, Forecast], seed: int
) -> tuple[pl.DataFrame, list[Note]]:
    """Every row, as text but for `value`, with a note for each target left out."""
    rng = np.random.default_rng(seed)
    columns = [*round_.rules.id_columns, *OUTPUT_COLUMNS]
    schema = dict.fromkeys(columns, pl.String) | {"value": pl.Float64, PATH: pl.Int64}
    frames = [pl.DataFrame(schema=schema)]
    counts, notes = sample_counts(round_, [t for one in forecasts for t in round_.targets_of(one)])
    for series, forecast in forecasts.items():
        whole = with_recent_past(forecast, round_.span(series)[0], rng)
        revised = with_late_revisions(whole, forecast.data, rng)
        for target in round_.targets_of(series):
            paths = whole if target.step_ahead else revised
            try:
                frames += _target_rows(round_, target, forecast, paths, counts.get(target, 0), rng)
            except LeftOut as reason:
                notes.append(Note("warning", f"'{target.name}' is left out: {reason}."))
    rows = pl.concat(frames, how="diagonal_relaxed")
    return with_sample_ids(rows, round_.rules).select(columns), notes


def _target_rows(
    round_: Round,
    target: Target,
    forecast: Forecast,
    whole: Forecast,
    samples: int,
    rng: np.random.Generator,
) -> Iterator[pl.DataFrame]:
    places = np.array(whole.data.locations)
    wanted = np.isfinite(whole.paths[0, :, -1])
    if allowed := target.task.allowed("location"):
        wanted &= np.isin(places, allowed)
    if target.quantity == "trend":
        wanted &= np.isfinite(round_.hub.populations(whole.data))
        if not wanted.any():
            raise LeftOut("it needs populations, from auxiliary-data/locations.csv or --population")
    rows = np.flatnonzero(wanted)
    whole = replace(whole, data=whole.data.of_locations(rows), paths=whole.paths[:, rows])
    draws = target_draws(round_, target, forecast, whole, rng)
    if not (draws.slots and len(rows)):
        raise LeftOut("the hub allows none of its dates or locations in this round")
    for output in target.task.outputs.values():
        if output.name == "sample" and not samples:
            continue
        summary = _summary(draws, output, samples, rng)
        if summary is not None:
            ids, values = summary
            if output.name not in ("pmf", "cdf"):
                values = _as_written(values, output, whole, round_.hub)
            yield _frame(round_, target, whole, draws.slots, output.name, ids, values)


def _summary(
    draws: Draws, output: OutputType, samples: int, rng: np.random.Generator
) -> tuple[list[str | None], Floats] | None:
    """The output ids and `[id, location, slot]` values; None if paths cannot give this type."""
    values, ids = draws.values, output.ids.allowed
    if draws.classes:
        return ([*draws.classes], _probabilities(draws)) if output.name == "pmf" else None
    if output.name in ("mean", "median"):
        centre = np.mean if output.name == "mean" else np.median
        return [None], centre(values.astype(float), axis=0, keepdims=True)
    if output.samples:
        apart = "location" in output.samples.compound
        return [None] * samples, _spread_paths(values.astype(float), samples, apart, rng)
    numbers = pl.Series(ids, dtype=pl.String).cast(pl.Float64, strict=False)
    if output.name not in ("quantile", "cdf") or numbers.has_nulls():
        return None
    order, numbers = numbers.arg_sort(), numbers.sort().to_numpy()
    if output.name == "quantile":
        return [ids[n] for n in order], path_quantiles(values.astype(float), numbers)
    return [ids[n] for n in order], np.stack([(values <= x).mean(axis=0) for x in numbers])


def _probabilities(draws: Draws) -> Floats:
    """Decimals that add up to exactly 1. One more path is shared between all the categories,
    since a finite sample cannot show that any is impossible.
    """
    count = len(draws.classes)
    paths = np.stack([(draws.values == n).sum(axis=0) for n in range(count)]) + 1 / count
    units = np.floor(PROBABILITY_UNITS * paths / paths.sum(axis=0))
    likeliest = np.arange(count)[:, None, None] == units.argmax(axis=0)
    return (units + likeliest * (PROBABILITY_UNITS - units.sum(axis=0))) / PROBABILITY_UNITS


def _spread_paths(values: Floats, count: int, apart: bool, rng: np.random.Generator) -> Floats:
    """Whole paths from evenly spaced ranks, so that a hundred agree with the quantiles of all."""
    totals = values.sum(axis=2 if apart else (1, 2), keepdims=True)
    ranks = rng.permutation(((np.arange(count) + 0.5) * len(values) / count).astype(int))
    return np.take_along_axis(values, np.argsort(totals, axis=0, kind="stable")[ranks], axis=0)


def _as_written(values: Floats, output: OutputType, whole: Forecast, hub: Hub) -> Floats:
    counts = whole.data.kind == "count"
    if counts:
        values = np.fmin(values, np.ceil(hub.populations(whole.data))[:, None] - 1)
    if output.whole or (counts and output.name != "mean"):
        values = values.round()
    else:
        values = (
            pl.Series(values.ravel())
            .round_sig_figs(SIGNIFICANT_DIGITS)
            .to_numpy()
            .reshape(values.shape)
        )
    return np.clip(values, output.minimum, output.maximum)


def _frame(
    round_: Round,
    target: Target,
    whole: Forecast,
    slots: list[Slot | None],
    output: str,
    ids: list[str | None],
    values: Floats,
) -> pl.DataFrame:
    rules, task = round_.rules, target.task
    place, slot, position = np.indices((values.shape[1], len(slots), len(ids))).reshape(3, -1)

    def texts(options: list[str | None] | tuple[str, ...], index: Ints) -> pl.Series:
        return pl.Series(options, dtype=pl.String).gather(index)

    varying = {
        "location": texts(whole.data.locations, place),
        "horizon": texts([period and period.horizon for period in slots], slot),
        rules.end_column: texts([period and date_text(period.day) for period in slots], slot),
    }
    fixed = {**round_.choices, **target.keys, rules.column: date_text(round_.reference_day)}
    rows = pl.DataFrame(
        {
            **{name: cells for name, cells in varying.items() if name and task.allowed(name)},
            "output_type_id": texts(ids, position),
            "value": values[position, place, slot].astype(float),
            PATH: position,
        }
    )
    return rows.with_columns(
        *(
            pl.lit(fixed.get(name, task.allowed(name)[0])).alias(name)
            for name in task.ids
            if task.allowed(name) and name not in varying
        ),
        output_type=pl.lit(output),
    )
