"""Repair every signal of one snapshot: its gaps, its spikes, and then its newest periods."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Bools, Floats
from epitide.core.repair_options import RepairOptions
from epitide.core.signal import Reason, Signal
from epitide.core.surveillance import Note, Surveillance
from epitide.repair.faults import repair_faults
from epitide.repair.gaps import after_silence
from epitide.repair.notes import describe, open_question_notes
from epitide.repair.nowcast import completion
from epitide.repair.rulings import Rulings, rulings_on
from epitide.repair.stories.backlogs import MOVED_FROM, Spikes, weigh_spikes
from epitide.repair.stories.draws import completed, with_both_readings
from epitide.repair.stories.late import late_reports
from epitide.repair.stories.questions import delay_questions, drop_questions, spike_questions
from epitide.repair.waves import wave_questions

MOST_DRAWS, FEWEST_DRAWS, DRAWS_IN_ALL = 400, 100, 200_000
DAYS_TO_JUDGE = 2


class Outcome(NamedTuple):
    signal: Signal
    notes: tuple[Note, ...]
    questions: dict[str, str]


def repair(data: Surveillance, options: RepairOptions | None = None) -> Surveillance:
    """The snapshot with gaps, backlogs, corrections and late reports dealt with.

    Data that are already repaired come back as they are, unless options ask for something else.
    """
    options = options or RepairOptions()
    if data.signal.reported is not None and options == RepairOptions():
        unrepaired = any(other.signal.reported is None for other in data.signals.values())
        return _with_signals_repaired(data, options) if unrepaired else data
    data, rulings = _with_signals_repaired(data, options), rulings_on(data, options)
    signal, notes, questions = _repaired(data, data.signal.unrepaired(), options, rulings)
    for location, text in wave_questions(replace(data, signal=signal)):
        questions[location] = f"{questions.get(location, '')} {text}".lstrip()
    companions = dict(data.companions)
    for_companions = replace(rulings, backlog=np.zeros_like(rulings.backlog))
    for role, companion in data.companions.items():
        # Active cases are a stock, and imported cases come in real bursts.
        if role != "active":
            chosen = RepairOptions(repair=False, nowcast=False) if role == "imported" else options
            done = _repaired(data, companion.unrepaired(), chosen, for_companions)
            companions[role] = replace(done.signal, draws=None)
            notes += tuple(Note(n.topic, f"{role.capitalize()}: {n.text}") for n in done.notes)
    earlier = tuple(note for note in data.notes if note.topic != "repaired")
    notes = open_question_notes(data, questions) + earlier + rulings.notes + notes
    return replace(
        data, signal=signal, companions=companions, notes=notes, open_questions=questions
    )


def _with_signals_repaired(data: Surveillance, options: RepairOptions) -> Surveillance:
    switches = RepairOptions(repair=options.repair, nowcast=options.nowcast)
    return replace(data, signals={name: repair(s, switches) for name, s in data.signals.items()})


def _repaired(data: Surveillance, raw: Signal, options: RepairOptions, rulings: Rulings) -> Outcome:
    cadence, reports = data.timeline.cadence, _reports(raw)
    detect = options.repair and raw.kind == "count" and not (raw.by_event_date or raw.stock)
    spikes = weigh_spikes(reports, cadence) if detect else Spikes.none(reports.shape)
    spikes.probability[rulings.keep | rulings.backlog] = 0
    found = (spikes.probability > MOVED_FROM) & ~after_silence(reports, cadence)
    # Until later reports speak, a spike stands as it was reported.
    found[:, -cadence.periods_in(DAYS_TO_JUDGE) :] = False
    usual = np.where(found, spikes.usual, np.nan)
    faults = repair_faults(raw, cadence, rulings, spread=options.repair, detect=detect, usual=usual)
    signal = replace(raw, values=faults.values, reported=raw.values, reasons=faults.reasons)
    signal = _withheld(signal, faults.unreported_tail)
    questions: dict[str, str] = {}
    if options.nowcast:
        rng = np.random.default_rng(0)
        count = int(np.clip(DRAWS_IN_ALL // len(reports), FEWEST_DRAWS, MOST_DRAWS))
        so_far = replace(signal, values=np.where(faults.unreported_tail, 0, signal.values))
        draws = None
        if nowcast := completion(data, so_far):
            draws = nowcast.values()
            questions |= delay_questions(data, draws, nowcast.growth.delay_days)
        elif not raw.stock:
            late = late_reports(rng, data, signal, reports - faults.moved, rulings.keep, count)
            questions |= drop_questions(data, so_far, late)
            # Zeros that are only a closed office stay unknown, unless the end is in doubt anyway.
            known = np.where(late.probability[:, None] > 0.5, so_far.values, signal.values)
            draws = late.added_to(known)
        if draws is not None:
            signal, count = completed(signal, draws, rulings.keep, cadence.cycle), len(draws)
        signal, spikes = with_both_readings(rng, signal, spikes, faults.moved, cadence, count)
        questions |= spike_questions(data, signal, spikes)
    return Outcome(signal, describe(data, signal, faults.moved), questions)


def _reports(raw: Signal) -> Floats:
    """As the file gave them, with zero on the days that a later report covers."""
    if raw.deferred is None:
        return raw.values
    return np.where(raw.deferred, np.nan_to_num(raw.values), raw.values)


def _withheld(signal: Signal, cells: Bools) -> Signal:
    if not cells.any():
        return signal
    reasons = np.where(cells, Reason.INCOMPLETE, np.asarray(signal.reasons))
    return replace(signal, reasons=reasons, incomplete=cells)
