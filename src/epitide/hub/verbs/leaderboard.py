"""`epitide.hub.score`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Unpack

import polars as pl

from epitide.api.inputs import (
    InputKeywords,
    Source,
    as_list,
    whole_number,
)
from epitide.core.errors import InputError
from epitide.core.files import atomic_path
from epitide.core.forecast import DEFAULT_SAMPLES
from epitide.core.keywords import Texts, When
from epitide.core.model import ForecastModel
from epitide.core.progress import track
from epitide.core.surveillance import Note
from epitide.core.threads import one_thread
from epitide.core.wording import listed
from epitide.hub.config.reading import read_hub
from epitide.hub.config.rounds import Round, all_rounds, rounds_within, season_of
from epitide.hub.config.rules import Hub
from epitide.hub.data.target_data import hub_series, other_series, task_choices
from epitide.hub.data.truth import Truth, read_truth
from epitide.hub.files import files_by_model, round_of
from epitide.hub.pages import check_page_name
from epitide.hub.scoring.ranking import baselines_by_target, ranking, without_totals
from epitide.hub.scoring.scorer import Results, Scorer
from epitide.hub.scoring.submissions import read_submissions
from epitide.hub.verbs.options import check_options, own_models

GROUPINGS = ("season", "round", "location", "horizon")


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """How a hub's models did.

    Attributes:
        scores: One row a model and task: `model, target, round, location, horizon`, then
            `score, log_score, mae, coverage_50, coverage_95`.
        calibration: `model, target, nominal, observed, count`: how often the outcome fell below
            each quantile level, or how often a category came when it was given about that chance.
        totals: Locations that are sums of others, which count only in a ranking by location.
        baselines: For each target that has one, the model that the others are measured against.
        seasons: Each round's season.
    """

    scores: pl.DataFrame
    calibration: pl.DataFrame
    totals: frozenset[str]
    baselines: Mapping[str, str]
    seasons: Mapping[str, str]
    notes: tuple[Note, ...]

    def summary(self, *by: str) -> pl.DataFrame:
        """The ranking on each target: overall, or by season, round, location or horizon."""
        if unknown := [name for name in by if name not in GROUPINGS]:
            raise InputError(f"Cannot rank by {unknown[0]!r}. Choose from: {listed(GROUPINGS)}.")
        scores = self.scores if "location" in by else without_totals(self.scores, self.totals)
        if "season" in by:
            scores = scores.with_columns(season=pl.col("round").replace(self.seasons))
        return ranking(scores, self.baselines, list(dict.fromkeys(by)))

    def to_frame(self) -> pl.DataFrame:
        """The overall ranking."""
        return self.summary()

    def to_html(self) -> str:
        """One offline page of each target's ranking and calibration plots."""
        from epitide.hub.pages.scores import scores_page

        return scores_page(self.summary(), self.calibration, list(self.seasons), self.notes)

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __repr__(self) -> str:
        return f"<Leaderboard of {self.scores['model'].n_unique()} models>\n{self.summary()}"


@one_thread()
def score(
    hub: str | Path,
    *,
    season: str | int | None = None,
    first_round: When | None = None,
    last_round: When | None = None,
    truth: Source | Sequence[Source] = (),
    target: Texts = (),
    baseline: Texts | None = (),
    log_offset: float | None = None,
    plots: str | Path | None = None,
    model: str | ForecastModel | Sequence[str | ForecastModel] = (),
    seed: int = 0,
    **options: Unpack[InputKeywords],
) -> Leaderboard:
    """Score every model in a local hub against its target data.

    Args:
        hub: The hub's folder.
        season: Only the rounds of a season such as 2024/25, from August to July, or of a year.
        first_round: Only the rounds from this date on.
        last_round: Only the rounds up to this date.
        truth: Series or oracle output to score against; by default those in the hub.
        target: The series to score, with their peaks and trends; by default all.
        baseline: Model ids to compare with, on the targets that they forecast; by default the
            hub's own baselines.
        log_offset: What the log score adds to each value; by default what suits its scale.
        plots: Also write the rankings and calibration plots as this one HTML page.
        model: epitide's models to run for each of the rounds, and rank beside the others.
        seed: The same seed gives the same result.
        options: Reading, signal, generation interval and repair keywords, named as the flags are.
    """
    config, seed = read_hub(hub), whole_number("seed", seed, least=0)
    ours = own_models(model)
    check_options(options, has_models=bool(ours))
    if seed and not ours:
        raise InputError("A seed has no effect without --model.")
    if log_offset is not None and not 0 < log_offset < inf:
        raise InputError(f"The log offset is {log_offset!r}. Give a number above 0.")
    check_page_name(plots)
    by_model = files_by_model(config.output_folder)
    if unknown := [name for name in as_list(baseline) if name not in (*by_model, *ours)]:
        raise InputError(f"The hub has no model {unknown[0]!r}. It has {listed(by_model)}.")
    every = all_rounds(config, task_choices(options))
    rounds = _submitted(config, rounds_within(every, season, first_round, last_round), by_model)
    wanted = hub_series(config, target)
    known = read_truth(config, wanted, as_list(truth), options)
    scorer = Scorer.of(list(rounds.values()), known, wanted if target else None, log_offset)
    results, others = Results(), {round_.name for round_ in every} - set(rounds)
    for name, paths in track(by_model.items(), "Models", len(by_model)):
        own = [path for path in paths if round_of(path) not in others]
        scorer.add(results, name, read_submissions(own, rounds, results.notes))
    for name, chosen in ours.items():
        # Scoring files should not wait for the forecasting code to load.
        from epitide.hub.rows.forecasts import Forecaster, replayed

        signals = other_series(config, known.series, (), options)
        forecaster = Forecaster(chosen, (), seed, DEFAULT_SAMPLES, signals)
        scorer.add(
            results, name, replayed(forecaster, [*rounds.values()], known.series, results.notes)
        )
    if not results.scores:
        reasons = "".join(f"\n{note}" for note in results.notes[:5])
        raise InputError(f"The target data settle none of the hub's forecasts yet.{reasons}")
    scores = results.table()
    chosen = baselines_by_target(scores, list(by_model), as_list(baseline))
    active = [name for name, paths in by_model.items() if any(round_of(p) in rounds for p in paths)]
    notes = dict.fromkeys([*results.notes, *_notes(scorer, scores, known, chosen, active)])
    seasons = {name: season_of(round_.reference_day) for name, round_ in rounds.items()}
    board = Leaderboard(scores, results.calibration(), known.totals, chosen, seasons, tuple(notes))
    if plots is not None:
        with atomic_path(Path(plots)) as scratch:
            scratch.write_text(board.to_html(), encoding="utf-8")
    return board


def _submitted(
    hub: Hub, rounds: list[Round], by_model: Mapping[str, list[Path]]
) -> dict[str, Round]:
    names = sorted({round_of(path) for paths in by_model.values() for path in paths})
    if not names:
        raise InputError(f"{hub.output_folder} holds no submissions to score.")
    if found := {r.name: replace(r, replay=True) for r in rounds if r.name in names}:
        return found
    raise InputError(
        f"The hub has no submissions to those rounds. Its files run from {names[0]} to {names[-1]}."
    )


def _notes(
    scorer: Scorer, scores: pl.DataFrame, truth: Truth, chosen: Mapping[str, str], models: list[str]
) -> list[Note]:
    notes, scored = [], set(scores["target"].unique())
    for target, outcomes in scorer.observed.items():
        if target.name not in scored:
            continue
        text = (
            f"'{target.name}' is scored against {' and '.join(outcomes['source'].unique().sort())}"
        )
        logs = "" if target.classes else f", with logs of the value plus {scorer.offsets[target]:g}"
        notes.append(Note("inferred", f"{text}{logs}."))
        if target.name not in chosen:
            text = f"No baseline forecasts '{target.name}', so its models are only compared with"
            notes.append(Note("assumed", f"{text} each other. Name one with --baseline."))
    if totals := sorted(truth.totals & set(scores["location"].unique())):
        text = f"{listed(totals)} is a total, so it counts only in a ranking by location."
        notes.append(Note("assumed", text))
    if unscored := sorted(set(models) - set(scores["model"].unique())):
        notes.append(Note("warning", f"The target data settle no forecast of {listed(unscored)}."))
    return notes
