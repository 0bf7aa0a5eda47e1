"""`epitide.hub.submit`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from epitide import __version__
from epitide.api.forecast import read_history
from epitide.api.inputs import (
    GROUPS,
    InputKeywords,
    Inputs,
    Source,
    as_list,
    check_keywords,
    option_group,
    whole_number,
)
from epitide.core.errors import InputError
from epitide.core.forecast import Forecast
from epitide.core.keywords import Texts, When
from epitide.core.model import ForecastModel
from epitide.core.repair_options import RepairOptions
from epitide.core.surveillance import Note
from epitide.core.threads import one_thread
from epitide.core.wording import listed
from epitide.hub.config.reading import read_hub
from epitide.hub.config.rounds import Round, all_rounds
from epitide.hub.config.rules import Hub, Target
from epitide.hub.data.rounds import chosen_round, open_series
from epitide.hub.data.snapshots import as_reported_in, excluded_codes
from epitide.hub.data.target_data import (
    TIME_SERIES,
    SeriesData,
    hub_series,
    opened,
    other_series,
    read_series,
    target_file,
    task_choices,
)
from epitide.hub.rows import given
from epitide.hub.rows.forecasts import Forecaster
from epitide.hub.rows.targets import round_rows
from epitide.hub.verbs.delivery import Delivery, Description, Format, Submission

DEFAULT_MODEL = "ensemble"


@one_thread()
def submit(
    source: Source | Forecast | Sequence[Source | Forecast],
    hub: str | Path,
    model_id: str,
    *,
    reference_date: When | None = None,
    target: Texts = (),
    exclude: Texts = (),
    output: str | Path | None = None,
    format: Format | None = None,
    overwrite: bool = False,
    plots: str | Path | None = None,
    allow_far: bool = False,
    model: str | ForecastModel = DEFAULT_MODEL,
    other_targets: bool = True,
    history: Source | Sequence[Source] = (),
    history_value: str | None = None,
    seed: int = 0,
    **options: Unpack[InputKeywords],
) -> Submission:
    """Forecast every target that the data allow, check the rows, and write the submission.

    Args:
        source: The hub's target data, or a list of them, such as admissions and emergency visits.
            Or a forecast of your own: a `Forecast` for each series, or rows of model output.
        hub: The folder of a local copy of the hub.
        model_id: TEAM-MODEL.
        reference_date: The round; by default the one that follows the data's newest period.
        target: The series to submit; by default every one that the data hold.
        exclude: Locations to leave out, by code or name.
        output: A folder or a file to write instead of the hub's own folder.
        format: By default CSV, unless the hub takes only Parquet.
        overwrite: Replace this model's earlier submission to the round.
        plots: Also draw every location's forecast on this one HTML page.
        allow_far: Write the file even if its values are far from the data.
        model: A model's name, or a model with settings of your own.
        other_targets: Use the hub's other series as signals for each.
        history: Longer, related series for the ensemble to learn from.
        history_value: The column to take from each history, where it has several.
        seed: The same seed gives the same file.
        options: Reading, signal, generation interval and repair keywords, named as the flags are.
    """
    check_keywords(options.keys() - {"signal"}, *GROUPS)
    delivery = Delivery(model_id, output, format, overwrite, plots, allow_far)
    config, seed, sources = read_hub(hub), whole_number("seed", seed, least=0), as_list(source)
    if not sources:
        raise InputError("Give the hub's target data to forecast from.")
    excluded = excluded_codes(config, as_list(exclude))
    rounds = all_rounds(config, task_choices(options))
    files = [*sources, *as_list(history), *as_list(options.get("signal")), *options.values()]
    sources = [one if isinstance(one, Forecast) else opened(one, options) for one in sources]
    paths = [one for one in sources if isinstance(one, Forecast)]
    tables = [one for one in sources if given.is_model_output(one)]
    if len(paths or tables or sources) < len(sources):
        raise InputError("Give target data, forecasts or rows of model output, but not a mixture.")
    if paths or tables:
        modelling = model != DEFAULT_MODEL or not other_targets or bool(as_list(history))
        _refuse_modelling(modelling or history_value is not None, options)
    if tables:
        round_, rows = given.rows_of_round(tables, rounds, reference_date)
        delivery.check_free(round_, files)
        rows = given.rows_wanted(
            rows, round_, hub_series(config, target) if target else None, excluded
        )
        known, notes = as_reported_in(round_)
        return delivery.write(round_, rows, known, notes, None)

    wanted = hub_series(config, target)
    if paths:
        made = given.forecasts_by_target(paths, config, wanted)
        series = {one: Inputs(own.data, RepairOptions()) for one, own in made.items()}
    else:
        made, series = {}, read_series(config, wanted, sources, options)
    round_ = _round_for(series, as_list(target), rounds, reference_date)
    delivery.check_free(round_, files)
    if paths:
        forecasts, notes = given.for_round(made, round_, excluded)
    else:
        others = other_series(config, series, sources, options) if other_targets else None
        lent = read_history(history, history_value)
        forecaster = Forecaster(model, lent, seed, others=others, excluded=excluded)
        forecasts, notes = forecaster.for_round(round_, series)
    rows, left_out = round_rows(round_, forecasts, seed)
    notes = [*_forecast_notes(config, forecasts, series, excluded), *notes, *left_out]
    if reference_date is None:
        text = f"The round is {round_.name}, which follows the newest data."
        notes.append(Note("inferred", f"{text} If a later one is due, the data are stale."))
    known = {one: own.data for one, own in forecasts.items()}
    result = delivery.write(round_, rows, known, notes, None if paths else _described(forecasts))
    return replace(result, forecasts={one.name: own for one, own in forecasts.items()})


def _refuse_modelling(asked: bool, options: Mapping[str, Any]) -> None:
    groups = (option_group(group, {**options, "where": None}) != group() for group in GROUPS)
    if asked or as_list(options.get("signal")) or any(groups):
        raise InputError(
            "This is a forecast already, so options for the model, its signals, or reading and "
            "repairing its data have no effect. Leave them out."
        )


def _round_for(
    series: SeriesData, names: list[str], rounds: list[Round], when: When | None
) -> Round:
    if absent := [name for name in names if all(target.name != name for target in series)]:
        raise InputError(f"The data do not hold '{absent[0]}'. Add its file.")
    round_ = chosen_round(rounds, series, when)
    for target in open_series(round_, series):
        for column in round_.rules.open_columns:
            allowed = target.task.allowed(column)
            if len(allowed) > 1 and column not in round_.choices:
                raise InputError(
                    f"The hub asks for '{target.name}' by {column} ({listed(allowed)}). "
                    f"Pick one with --where {column}=VALUE."
                )
    return round_


def _forecast_notes(
    hub: Hub, forecasts: Mapping[Target, Forecast], series: SeriesData, excluded: Collection[str]
) -> list[Note]:
    notes = []
    for target, result in forecasts.items():
        notes += [*result.data.notes, *result.notes]
        notes += [
            Note("warning", f"{name} is left out of '{target.name}': {reason}")
            for name, reason in result.failures.items()
        ]
        allowed, held = target.task.allowed("location"), series[target].raw.locations
        if absent := [name for name in allowed if name not in held and name not in excluded]:
            notes.append(Note("warning", f"'{target.name}' has no data for {listed(absent)}."))
        taken = {p for t in forecasts if t.name == target.name for p in t.task.allowed("location")}
        if allowed and (extra := [name for name in held if name not in taken]):
            notes.append(Note("warning", f"The hub takes no '{target.name}' for {listed(extra)}."))
    archive, used = target_file(hub, TIME_SERIES), [inputs.raw for inputs in series.values()]
    if archive and not any(data.signal.releases or data.source == archive.name for data in used):
        text = "The data hold one release, so late reports cannot be allowed for."
        notes.append(Note("warning", f"{text} Give {archive} instead, if it has as_of releases."))
    return notes


def _described(forecasts: Mapping[Target, Forecast]) -> Description | None:
    if not forecasts:
        return None
    result = next(iter(forecasts.values()))
    names = (name for one, own in forecasts.items() for name in (one.name, *own.data.signals))
    method = f"The {result.model} model of epitide {__version__}"
    return Description(
        model_name=f"epitide {result.model}",
        model_version=__version__,
        data_inputs=", ".join(dict.fromkeys(names)),
        methods=f"{method}. Every target comes from one set of sample paths.",
        ensemble_of_models=len(result.contributions) > 1,
        ensemble_of_hub_models=False,
    )
