"""A map made by dead reckoning, for a robot whose actions obey the same laws in every place.

A law is a loop, such as four left turns, that leads back wherever it starts. With its laws, a robot
knows a place again from a side that it has never seen, and does not confuse places that look alike.
"""

import functools
import itertools

import numpy as np

from controller.learners.automaton import beam
from controller.learners.automaton.history import History, Ints, Records, normalised
from controller.learners.automaton.labelled import labelled_pomdp
from controller.learners.automaton.pomdp import Pomdp
from controller.learners.automaton.tuning import MOST_STATES, MOST_STEPS, TUNING

Loop = tuple[int, ...]
Laws = tuple[Loop, ...]

_LONGEST_LOOP, _LONGEST_RING = 6, 12


class Reckoner:
    """It is a model only while it has laws."""

    path: Ints

    def __init__(self, history: History) -> None:
        self.history = history
        self.laws: Laws = ()
        self.inverse = history.inverse
        self.untested: list[Loop] = []
        self.tested_steps = 0  # The first so many are the test of a law,
        self.evidence = 0.0  # and this is their log probability with today's laws.

    def learn(self) -> bool:
        """Take on the latest step. Say whether the laws have changed."""
        laws = self._best_laws() if self.history.length in TUNING.law_steps else self.laws
        if changed := laws != self.laws:
            self.adopt(laws)
        elif laws:
            self._read()
        return changed

    def adopt(self, laws: Laws) -> None:
        self.laws, self.length = laws, 0  # The steps that the first beam has read.
        if laws:
            self.beams = _beams(TUNING.beam_width, MOST_STEPS)
            self._read()

    def _read(self) -> None:
        history = self.history
        self.prior = self._prior(self.laws, history.steps)
        beam.read(self.beams, self.prior, history.steps, self.length)
        if (history.length - self.length) % 2:
            self.beams = self.beams[::-1]
        self.length = history.length
        self.path = self.beams[0].paths[0, : self.length].astype(np.int64)

    def drop(self, span: slice) -> None:
        """Forget some steps, but not the map that they made."""
        if self.laws:
            kept = np.delete(self.beams[0].paths[:, : self.length], span, axis=1)
            self.length = kept.shape[1]
            self.beams[0].paths[:, : self.length] = kept

    def _best_laws(self) -> Laws:
        """Try a few loops. A law is adopted, or given up, if that makes the history likelier."""
        length, best = self.history.length, self.laws
        if not self.untested and length >= 1.5 * self.tested_steps:
            self.inverse, self.tested_steps = self.history.inverse, length
            self.untested = _loops(tuple(self.inverse[:-1].tolist()))[::-1]
            self.evidence = self._evidence(self.laws) if self.untested else 0.0
        for _ in range(min(TUNING.laws_a_step, len(self.untested))):
            loop = self.untested.pop()
            kept = [law for law in best if law != loop and not (_is_ring(law) and _is_ring(loop))]
            laws = tuple(sorted(kept + [loop] * (loop not in best)))
            if (evidence := self._evidence(laws)) > self.evidence:
                best, self.evidence = laws, evidence
        return best

    def _evidence(self, laws: Laws) -> float:
        steps = self.history.steps[: self.tested_steps]
        cost = len(laws) * (TUNING.law_cost + TUNING.law_cost_a_step * len(steps))
        beams = _beams(TUNING.test_width, len(steps))
        return beam.read(beams, self._prior(laws, steps), steps, 0) - cost

    def _prior(self, laws: Laws, steps: Records) -> beam.Prior:
        ring = next(((law[0], len(law)) for law in laws if _is_ring(law)), (0, 0))
        rows = [[len(law), *law, *[0] * (_LONGEST_RING - len(law))] for law in sorted(laws)]
        loops = np.array(rows, np.int64).reshape(-1, 1 + _LONGEST_RING)

        # What follows each reading stands in for what follows each label.
        history, size = self.history, len(self.history.values)
        counts = np.zeros((history.reset + 1, size, size))
        np.add.at(counts, (steps["action"][1:], steps["reading"][:-1], steps["reading"][1:]), 1)
        counts[-1] = 0
        same, tries = counts[:, range(size), range(size)], counts.sum(axis=2)
        blocked = 1 / (1 + np.exp(np.clip(1.5 * (tries - same) - 0.7 * same + 0.5, -5, 4)))
        counts[:, range(size), range(size)] = np.maximum(same - 2 * TUNING.slip * tries, 0)
        follows = normalised(counts + 2 / size, 2)
        emission = history.emission(TUNING.misreading)
        return beam.Prior(self.inverse, ring, loops, TUNING.slip, blocked, follows, emission)

    @property
    def pomdp(self) -> Pomdp:
        history, path = self.history, self.path
        places = self.beams[0].maps[0, : self.beams[0].hypotheses["places"][0]]
        sources = history.sources(path)
        possible = places["stays"][sources, history.steps["action"]] == beam.OPEN
        slip = ((possible & (sources == path)).sum() + 0.05) / (possible.sum() + 2)
        predictions = np.zeros((3, len(places), history.reset + 1))
        beam.tabulate(places, self.prior._replace(slip=float(slip)), predictions)
        return labelled_pomdp(history, path, places["label"].astype(np.int64), predictions)


def _beams(width: int, steps: int) -> tuple[beam.Beam, beam.Beam]:
    return beam.new_beam(width, MOST_STATES, steps), beam.new_beam(width, MOST_STATES, steps)


def _is_ring(loop: Loop) -> bool:
    return len(set(loop)) == 1


@functools.lru_cache(maxsize=64)
def _loops(inverse: tuple[int, ...]) -> list[Loop]:
    """Rings of one action come first. Only a robot that can undo an action is worth the search."""
    actions = range(len(inverse))
    if max(inverse) < 0 or len(inverse) >= beam.MOST_MOVES:
        return []
    turns = [action for action in actions if inverse[action] > action]
    rings = [(turn,) * length for length in range(3, _LONGEST_RING + 1) for turn in turns]
    lengths = [n for n in range(3, _LONGEST_LOOP + 1) if len(actions) ** n <= TUNING.most_words]
    words = (word for n in lengths for word in itertools.product(actions, repeat=n))
    return rings + [word for word in words if not _is_ring(word) and _is_plain(word, inverse)]


def _is_plain(word: Loop, inverse: tuple[int, ...]) -> bool:
    """It never undoes a step, and is the first of its rotations."""
    turns = (word[index:] + word[:index] for index in range(len(word)))
    return all(word <= turn and inverse[turn[-1]] != turn[0] for turn in turns)
