"""A state machine that is deterministic but for slips and misreadings, fitted by local search."""

from typing import Any

import numpy as np

from controller.learners.automaton import annealing
from controller.learners.automaton.fit import clear, new_fit
from controller.learners.automaton.history import ENDINGS, History, Ints, normalised
from controller.learners.automaton.labelled import labelled_pomdp
from controller.learners.automaton.pomdp import Pomdp, renumbered
from controller.learners.automaton.tuning import MOST_STATES, TUNING

_FOCI = 300  # More than a round has time for.
_REAL_GAIN = 2.0  # In nats. Less may be the search's own jitter.
_RECENT_ROUNDS = 200


class Machine:
    def __init__(self, history: History, rng: np.random.Generator) -> None:
        self.history, self.rng = history, rng
        self.fits = [new_fit(history.reset, len(history.sizes)) for _ in ("best", "rival", "guest")]
        self.rounds = 0.0  # Earned, and not yet spent.
        self.allowance = TUNING.most_allowance  # Of rounds. It bounds the mean time of a step.
        self.success = 0.1  # The share of recent rounds that gained something.
        self.recount()

    @property
    def fit(self) -> Any:
        return self.fits[0][0]

    @property
    def path(self) -> Ints:
        """The state of each step."""
        return np.array(self.fit["state"][: self.fit["length"]])

    @property
    def pomdp(self) -> Pomdp:
        states = self.fit["states"]
        predictions = np.zeros((3, states, self.history.reset + 1))
        annealing.tabulate(self.fit, predictions)
        return labelled_pomdp(self.history, self.path, self.fit["label"][:states], predictions)

    def recount(self, dropped: slice = slice(0)) -> None:
        """Count the same states again, after the history has been renumbered or cut."""
        for (fit,) in self.fits[:2]:
            self._load(fit, np.delete(fit["state"][: fit["length"]], dropped))

    def learn(self, effort: float, lost: bool) -> None:
        """Explain the latest step. Search for longer after a surprise, and while that pays."""
        fit, before = self.fit, float(self.fit["score"])
        self._anneal(fit, np.full(self.history.length - fit["length"], annealing.NONE))
        promise = 1 if lost else min(1, TUNING.least_effort + self.success / TUNING.good_success)
        most, spent = TUNING.most_rounds * effort * promise, 0
        surprise = max(0, before - fit["score"]) / TUNING.full_surprise
        self.rounds += most * min(1, (TUNING.lost_share if lost else TUNING.idle_share) + surprise)
        while self.rounds >= 1 and spent < min(most, self.allowance):
            gained = self._search(fit) > _REAL_GAIN
            self.success += (gained - self.success) / _RECENT_ROUNDS
            self.rounds, spent = max(self.rounds - 1, gained * most / 4), spent + 1
        self.allowance = min(self.allowance + TUNING.mean_rounds - spent, TUNING.most_allowance)
        for _ in range(spent):
            self._advance_rival()

    def consider(self, path: Ints) -> bool:
        """Polish another explanation of the history, and take it if it is then the better."""
        self._load(self.fits[2][0], np.minimum(renumbered(path), MOST_STATES - 1))
        return self._challenge(2)

    def _advance_rival(self) -> None:
        """Read a little more of the history again. That undoes early mergers, which trap a fit."""
        rival = self.fits[1][0]
        unread, rival["branching"] = self.history.length - rival["length"], 1e-4
        if rival["length"] < 30:
            rival["novelty"] = 0.5
        self._anneal(rival, np.full(min(unread, TUNING.rival_stride), annealing.NONE))
        self._search(rival)
        if unread <= TUNING.rival_stride:
            self._challenge(1)
            self._load(self.fits[1][0], self.path[:0])

    def _challenge(self, index: int) -> bool:
        for fit in [self.fits[index][0]] * TUNING.polish_rounds + [self.fit]:
            self._search(fit)
        if better := bool(self.fits[index][0]["score"] > self.fit["score"]):
            self.fits[0], self.fits[index] = self.fits[index], self.fits[0]
        return better

    def _load(self, fit: Any, path: Ints) -> None:
        history, readings = self.history, len(self.history.values)
        clear(fit)
        fit["readings"], fit["concentration"] = readings, history.concentration
        fit["grade_share"][: history.reset + 1] = history.grade_shares()
        fit["distance"][:readings, :readings] = history.distances
        fit["confusion"][:readings, :readings] = history.confusion
        self._anneal(fit, path)

    def _anneal(self, fit: Any, path: Ints, foci: Ints | None = None) -> None:
        """Extend a fit by the path, and then search it near the foci."""
        for name in ("action", "reading", "grade"):
            fit[name][: self.history.length] = self.history.steps[name]
        fit["inverse"][: self.history.reset + 1] = self.history.inverse
        fit["random"] = 1 + int(self.rng.random() * 2e9)
        annealing.anneal(fit, path, path[:0] if foci is None else foci, TUNING.round_work)

    def _search(self, fit: Any) -> float:
        """One round, around recent steps, rare states, and accidents. Return its gain."""
        before, path = fit["score"], fit["state"][: fit["length"]]
        readings, sources = fit["reading"][: len(path)], self.history.sources(path)
        successors, stayed = fit["successor"][fit["action"][: len(path)], sources], sources == path
        accidents = (successors > 0) * (path != successors) * (1 - 0.7 * stayed)
        accidents += 0.3 * (readings != fit["label"][path])
        recency, rarity = np.exp(np.arange(-len(path), 0) / 6), 1 / fit["visits"][path]
        weights = TUNING.focus_shares @ normalised(np.array([recency, rarity, accidents]), 1)
        foci = self.rng.choice(len(path), _FOCI, p=weights / weights.sum())
        self._anneal(fit, path[:0], foci - (readings[foci] < ENDINGS))
        return float(fit["score"] - before)
