"""A hidden Markov model (HMM), for robots whose moves, sensors or rewards are largely chance.

Baum-Welch fits it. That finds only a local optimum, so a candidate is always being fitted beside
it: from random values, from the machine's states, or with some states split or merged.
"""

from typing import Any, NamedTuple

import numpy as np

from controller.learners.automaton.history import (
    ENDINGS,
    FIRST,
    START,
    Floats,
    History,
    Ints,
    Records,
    normalised,
)
from controller.learners.automaton.pomdp import EDGE, Pomdp, kernel, renumbered
from controller.learners.automaton.tuning import TUNING

Pair = tuple[Floats, Floats]

_NEGLIGIBLE = 1e-5
_ITERATION_WORK = 120_000  # Besides the passes over the history.


class Counts(NamedTuple):
    """The expected counts of a history, which stand for the model that fits them."""

    moves: Floats  # By action, grade, state and next state.
    shown: Floats  # By state and reading.

    def mapped(self, weights: Floats) -> "Counts":
        """With other states. `weights` shares out each old one among the new."""
        return Counts(weights.T @ self.moves @ weights, weights.T @ self.shown)


class Estimate(NamedTuple):
    counts: Counts
    score: float
    posterior: Floats  # By step and state.


class Hmm:
    pomdp: Pomdp
    belief: Floats

    def __init__(self, history: History, rng: np.random.Generator) -> None:
        self.history, self.rng = history, rng
        self.path = np.zeros(0, np.int64)  # The likeliest state of each step.
        self.candidate: Counts | None = None
        self.candidate_score, self.iterations = -np.inf, 0
        self.work = 0.0  # Earned, and not yet spent.
        self.counts = self._counted(self.path)
        self.recount()
        self._adopt(self._iterate(self.counts))

    def recount(self, dropped: slice = slice(0)) -> None:
        """Follow a change in the history. With other readings or grades, start from the path."""
        history, (moves, shown) = self.history, self.counts
        if (moves.shape[1], shown.shape[1]) != (history.grades, len(history.values)):
            self.counts, self.candidate = self._counted(np.delete(self.path, dropped)), None
        self.candidate_score, self.next_refit = -np.inf, 0
        self.offer: Ints | None = None  # A state for each step, from which to make a candidate.

        # Sensors are independent given the state, so counts are pooled by each sensor's value.
        has_value = [sensor[:, None] == np.unique(sensor) for sensor in history.values.T]
        self.features = np.hstack(has_value).astype(float)

    def learn(self, effort: float) -> None:
        history = self.history
        if history.length >= self.next_refit:
            self._adopt(self._iterate(self.counts))
        else:
            latest = history.steps[-1:]
            if latest["action"] == history.reset:
                self.belief = self.pomdp.sure_of(START)
            self.belief = self.pomdp.track(self.belief, latest)[0]
            self.path = np.append(self.path, self.belief.argmax())
        self.work = min(self.work, 0) + effort * TUNING.hmm_work
        while self.work > 0:
            self._advance_candidate()

    def _advance_candidate(self) -> None:
        if self.candidate is None:
            self.candidate = self._propose()
            self.candidate_score, self.iterations = -np.inf, 0
        estimate = self._iterate(self.candidate)
        gain, self.iterations = estimate.score - self.candidate_score, self.iterations + 1
        self.candidate, self.candidate_score = estimate.counts, estimate.score
        converged = gain < TUNING.converged and self.iterations > 4
        if converged or self.iterations >= TUNING.most_iterations:
            self.candidate = None
            best = max(self._iterate(self.counts), estimate, key=lambda each: each.score)
            self._adopt(best)

    def _propose(self) -> Counts:
        if self.offer is not None and self.rng.random() < 0.7:
            path, self.offer = self.offer, None
            if len(np.unique(path)) + FIRST <= TUNING.hmm_states:
                return self._counted(path)
        if self.rng.random() < TUNING.window_share:
            return self._counted(self._windows())
        kind, states = self.rng.random(), len(self.counts.shown)
        if kind < TUNING.merge_share and states > FIRST + 1:
            return self._merged()
        if kind < 1 - TUNING.random_share and states < TUNING.hmm_states:
            return self._split()
        return self._random()

    def _windows(self) -> Ints:
        """A state for each run of the last few readings or actions, to explain a late effect."""
        steps = self.history.steps
        earlier = steps[self.rng.choice(["reading", "action"])]
        paths = [renumbered(steps["reading"] + 1)]
        for lag in range(TUNING.longest_window):
            longer = paths[-1] * (earlier.max() + 1) + np.roll(earlier, lag) + FIRST
            longer = renumbered(np.where(steps["reading"] < ENDINGS, paths[0], longer))
            if longer.max() < TUNING.hmm_states:
                paths.append(longer)
        return np.minimum(paths[self.rng.integers(len(paths))], TUNING.hmm_states - 1)

    def _random(self) -> Counts:
        """States that each lean to one reading, the commonest readings first."""
        seen = self.counts.shown[FIRST:].sum(axis=0) + 1e-3
        ranked = ENDINGS + np.argsort(-seen[ENDINGS:], kind="stable")
        most = min(max(16, 2.5 * len(ranked)), TUNING.hmm_states - FIRST)
        states = FIRST + int(np.exp(self.rng.uniform(np.log(2), np.log(most))))
        shown = np.tile(20 * seen / seen.sum(), (states, 1))
        shown[np.arange(FIRST, states), np.resize(ranked, states - FIRST)] += 100
        shares = self.history.grade_shares()[:, : self.history.grades, None, None]
        edges = self.rng.gamma(0.3, 100, (len(shares), 1, states, states)) + 1
        if self.rng.random() < TUNING.ring_share:  # A clock, which runs whatever the action.
            ring = np.roll(np.eye(states - FIRST), 1, axis=1)
            edges[:-1, :, FIRST:, FIRST:] += 300 * states * ring
        grades = self.rng.gamma(2, 1, (*shares.shape[:2], states, 1))
        return Counts(edges * grades * shares, shown)

    def _split(self) -> Counts:
        """Clone one state or all of them, and share out each way in at random."""
        states, visits = len(self.counts.shown), self.counts.shown[FIRST:].sum(axis=1)
        cloned = np.arange(FIRST, states)
        if 2 * states - FIRST > TUNING.hmm_states or self.rng.random() < 0.7:
            cloned = self.rng.choice(cloned, 1, p=visits / visits.sum())
        weights = np.eye(states)[:, np.append(np.arange(states), cloned)]
        moves, shown = self.counts.mapped(weights)
        shares = self.rng.beta(0.7, 0.7, (len(moves), 1, len(shown), len(cloned)))
        moves[..., cloned] *= shares
        moves[..., states:] *= 1 - shares
        return Counts(moves * self.rng.gamma(8, 1, moves.shape), shown)

    def _merged(self) -> Counts:
        """Merge a random state into the one that most nearly shows and foretells the same."""
        moves, shown = self.counts
        foretold = (moves[:-1] @ normalised(shown, 1)).transpose(2, 0, 1, 3)
        foretold = normalised(foretold, (2, 3)).reshape(len(shown), -1) / len(moves)
        profile = np.sqrt(np.hstack([normalised(shown, 1), foretold]))
        gone = int(self.rng.integers(FIRST, len(shown)))
        likeness = profile @ profile[gone] + 0.03 * self.rng.gumbel(size=len(shown))
        likeness[:FIRST] = likeness[gone] = -np.inf
        weights = np.eye(len(shown))
        weights[gone, likeness.argmax()] = 1
        return self.counts.mapped(np.delete(weights, gone, axis=1))

    def _counted(self, path: Ints) -> Counts:
        steps = self.history.steps[: len(path)]
        path = renumbered(path)
        states = path.max(initial=FIRST) + 1
        moves = np.full((self.history.reset + 1, self.history.grades, states, states), 0.1)
        shown = np.full((states, len(self.history.values)), 0.1)
        np.add.at(moves, (steps["action"], steps["grade"], self.history.sources(path), path), 1)
        np.add.at(shown, (path, steps["reading"]), 1)
        return Counts(moves, shown)

    def _chances(self, counts: Counts) -> Pair:
        """Small counts are shrunk, as by a sparse prior, so that spare edges and states die out."""
        moves, values = counts.moves, counts.shown @ self.features
        moves = normalised(moves**2 / (moves + 0.3) + 1e-3 / moves[0, :, 0].size, (1, 3))
        values = normalised(values**2 / (values + 0.3) + 1e-4, 1) * len(self.history.sizes)
        emission = normalised(np.exp(self.features @ np.log(values).T), 0)
        emission[:ENDINGS] = emission[:, :FIRST] = 0
        emission[:ENDINGS, :FIRST] = np.eye(ENDINGS, FIRST, 1)
        return moves, emission

    def _iterate(self, counts: Counts) -> Estimate:
        """One step of Baum-Welch."""
        moves, emission = self._chances(counts)
        steps, states = self.history.steps, len(counts.shown)
        flows, shown = np.zeros(moves.shape), np.zeros(emission.shape)
        posterior, scratch = np.zeros((len(steps), states)), np.zeros((2, states))
        score, work = _expect(steps, (moves, emission), (flows, shown), posterior, scratch)
        self.work -= _ITERATION_WORK + work + 20 * moves.size
        counts = Counts(flows * moves, shown.T.copy())
        values = counts.shown @ self.features
        outcomes = np.minimum(counts.moves, 1).sum() + np.minimum(values, 1).sum()
        return Estimate(counts, score - TUNING.outcome_cost * outcomes, posterior)

    def _adopt(self, estimate: Estimate) -> None:
        """Make it the model, without the states that it no longer uses."""
        kept = estimate.counts.shown.sum(axis=1) > 0.3
        kept[: FIRST + (not kept[FIRST:].any())] = True
        self.counts = estimate.counts.mapped(np.eye(len(kept))[:, kept])
        posterior = estimate.posterior[:, kept]
        self.path, self.belief = posterior.argmax(axis=1), posterior[-1:].sum(axis=0)
        self.next_refit = 1 + len(posterior) * 101 // 100
        self.pomdp = self._tabulate(posterior)

    def _tabulate(self, posterior: Floats) -> Pomdp:
        history, steps = self.history, self.history.steps
        moves, emission = self._chances(self.counts)
        tries = self.counts.moves.sum(axis=(1, 3)).T.copy()
        unknown = np.minimum(TUNING.hmm_concentration / (tries + TUNING.hmm_concentration) ** 2, 1)
        unknown[:FIRST, :-1] = 0
        chances, uses = moves.sum(axis=1), self.counts.moves.sum(axis=1)
        actions, sources, targets = np.nonzero((chances > 1e-3) & (uses > 0.05))
        edges = np.zeros(len(actions), EDGE)
        edges["action"], edges["source"], edges["target"] = actions, sources, targets
        edges["chance"] = chances[actions, sources, targets] * (1 - unknown[sources, actions])
        edges["grades"][:, : history.grades] = normalised(moves[actions, :, sources, targets], 1)
        paid = np.eye(history.reset + 1)[steps["action"][1:]] * steps["reward"][1:, None]
        usual = paid.sum(axis=0) / np.maximum(tries.sum(axis=0), 1)
        rewards = (posterior[:-1].T @ paid + 0.01 * usual) / (tries + 0.01)
        shares = normalised(self.counts.shown.sum(axis=1), 0)
        return Pomdp(edges, emission, shares, unknown, tries, rewards)


@kernel
def _expect(steps: Records, chances: Pair, counts: Pair, posterior: Floats, scratch: Floats) -> Any:
    """The forward-backward algorithm. Return the log likelihood, and the work done.

    `flows` times `moves` are then the expected counts. States of negligible chance are skipped.
    """
    (moves, emission), (flows, shown) = chances, counts
    states, reset, ahead, behind = emission.shape[1], len(moves) - 1, scratch[0], scratch[1]
    likelihood, work = 0.0, 0
    for t in range(len(steps)):
        action, grade, total = steps[t].action, steps[t].grade, 0.0
        for source in range(states):
            mass = source == START if action == reset else posterior[t - 1, source]
            if mass > _NEGLIGIBLE:
                for state in range(states):
                    posterior[t, state] += mass * moves[action, grade, source, state]
                work += 10 + 2 * states
        for state in range(states):
            posterior[t, state] *= emission[steps[t].reading, state]
            total += posterior[t, state]
        for state in range(states):
            posterior[t, state] *= 1 / total
        likelihood += np.log(total)

    for t in range(len(steps) - 1, -1, -1):
        action, grade, reading, total = steps[t].action, steps[t].grade, steps[t].reading, 0.0
        last = t == len(steps) - 1 or steps[t + 1].action == reset
        for state in range(states):
            behind[state] = 1.0 if last else behind[state]
            ahead[state] = behind[state] * emission[reading, state]
            posterior[t, state] *= behind[state]
            shown[reading, state] += posterior[t, state]
        for source in range(states):
            mass = source == START if action == reset else posterior[t - 1, source]
            onward = 0.0
            for state in range(states if mass > _NEGLIGIBLE else 0):
                onward += moves[action, grade, source, state] * ahead[state]
            behind[source], total = onward, total + mass * onward
        for source in range(states):
            mass = source == START if action == reset else posterior[t - 1, source]
            behind[source] *= 1 / total
            for state in range(states if mass > _NEGLIGIBLE else 0):
                flows[action, grade, source, state] += mass / total * ahead[state]
    return likelihood, work + len(steps) * (40 + 8 * states)
