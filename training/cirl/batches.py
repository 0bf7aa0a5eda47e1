"""Examples as the network sees them, laid end to end in rows with one blank period after each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.models.cirl.features import network_inputs
from epitide.models.cirl.network import RT_OFFSET
from epitide.simulation.draws import Rng
from training.cirl.examples import draw_examples

ROW_PERIODS = 256
ROWS_PER_BATCH, ROWS_PER_DRAW, DRAWS_PER_SHUFFLE = 12, 96, 24
TIMES_SHOWN = 5
WEEKLY_SHARE, DELAYED_SHARE = 0.14, 0.4


class Batch(NamedTuple):
    """`[period, row]`."""

    inputs: Floats
    inside: Floats
    log_rt: Floats
    weight: Floats
    log_infections: Floats
    infections_weight: Floats
    change: Floats
    failure: Floats
    zero: Floats
    clustering: Floats


def draw_series(rng: Rng, rows: int, periods: int, cadence: Cadence, delay: bool) -> Batch:
    """Series that fill `periods`, of which the last is blank."""
    # With a delay the network runs past the reports, so there must be room for that.
    room = min(periods // 2, 20 // cadence.days + 1) if delay else 0
    length = periods - 1 - room
    examples = draw_examples(rng, rows * 9 // 8 + 1, length, cadence, delay)
    inputs = network_inputs(examples.data)
    evidence, shift = inputs.evidence, inputs.shift[:, None]
    width = evidence.inside.shape[1]
    infected = np.arange(width) - shift

    def by_infection(truth: np.ndarray) -> np.ndarray:
        return np.take_along_axis(truth, infected.clip(0, length - 1), axis=1)

    # The newest estimates are the ones that people act on, and those without cases are not shown.
    last_report = np.where(evidence.inside, infected, 0).max(axis=1, keepdims=True)
    newest = 1 + (0.5 if delay else 2.5) * np.exp(-(last_report - infected).clip(0) / 7)
    informed = np.clip(evidence.infectiousness, 0.02, 1) * (1 - 0.8 * evidence.unseen)
    shown = evidence.inside & (infected >= 0)
    cells = (
        evidence.inside,
        np.log(by_infection(examples.rt) + RT_OFFSET),
        shown * informed * newest,
        np.log((by_infection(examples.infections) + 1) / (inputs.level + 1)),
        shown * delay,
        by_infection(examples.change),
        np.pad(examples.reporting_failure, ((0, 0), (0, width - length))),
        evidence.known & (evidence.counts == 0),
        examples.clustering * shown,
    )
    drawn = Batch(inputs.stacked(), *(cell.T.astype(np.float32) for cell in cells))
    # Most series that died out are dropped. Choosing by the data alone does not bias the answer.
    kept = np.argsort(drawn.weight.mean(axis=0).clip(max=1) + rng.random(len(shift)))[-rows:]

    # A series whose delay is too long for the room loses its start.
    taken = (length + shift[kept, 0] - periods + 1).clip(0) + np.arange(periods)[:, None]
    there = taken < length + shift[kept, 0]
    batch = Batch(*(cell[taken.clip(max=width - 1), kept] for cell in drawn))
    return batch._replace(
        **{name: getattr(batch, name) * there for name in ("inside", "weight", "infections_weight")}
    )


def filled_rows(rng: Rng) -> Batch:
    parts: list[Batch] = []
    room = ROW_PERIODS
    while room:
        cadence = Cadence.WEEK if rng.random() < WEEKLY_SHARE else Cadence.DAY
        delay = rng.random() < DELAYED_SHARE
        wanted = rng.integers(4, 60) if rng.random() < 0.35 else rng.integers(60, 200)
        wanted = int(wanted // (1.5 if cadence is Cadence.WEEK else 1)) + 2 + 8 * delay
        taken = room if room - wanted < 6 or rng.random() < 0.06 else wanted
        parts.append(draw_series(rng, ROWS_PER_DRAW, taken, cadence, delay))
        room -= taken
    return Batch(*map(np.concatenate, zip(*parts, strict=True)))


def batches(rng: Rng) -> Iterator[Batch]:
    while True:
        draws = zip(*(filled_rows(rng) for _ in range(DRAWS_PER_SHUFFLE)), strict=True)
        pool = [np.concatenate(cells, axis=1) for cells in draws]
        order = np.concatenate([rng.permutation(pool[0].shape[1]) for _ in range(TIMES_SHOWN)])
        for rows in order.reshape(-1, ROWS_PER_BATCH):
            yield Batch(*(cells.take(rows, axis=1) for cells in pool))


def sample(rng: Rng) -> Batch:
    kinds = ((cadence, delay) for cadence in (Cadence.DAY, Cadence.WEEK) for delay in (False, True))
    parts = [
        draw_series(rng, 24, 70 // cadence.days + 10, cadence, delay) for cadence, delay in kinds
    ]
    return Batch(*map(np.concatenate, zip(*parts, strict=True)))
