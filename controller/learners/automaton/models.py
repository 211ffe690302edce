"""Three models of one history: which acts, how long each searches, and what they share."""

import numpy as np

from controller.learners.automaton.cascade import Cascade
from controller.learners.automaton.history import DEFEAT, ENDINGS, History, Records
from controller.learners.automaton.hmm import Hmm
from controller.learners.automaton.machine import Machine
from controller.learners.automaton.reckoner import Reckoner
from controller.learners.automaton.register import events_of, product, search
from controller.learners.automaton.tuning import MOST_STEPS, TUNING
from firmware_protocol.description import Readings


class Models:
    def __init__(self, history: History, seed: int) -> None:
        self.history, self.rng = history, np.random.default_rng(seed)
        self.machine, self.hmm = Machine(history, self.rng), Hmm(history, self.rng)
        self.reckoner = Reckoner(history)
        # The map's comes third, while it has laws.
        self.cascades = [Cascade(history, self.machine), Cascade(history, self.hmm)]
        self.acting = self.cascades[0]
        self.usual_surprise = 1.0  # In nats.
        self.effort_saved = 0.0  # For the next search for a register.

    def score(self, step: Records) -> float:
        """Judge their forecasts of a step. Return how much it surprised the one that acts.

        As far as a model admits that it does not know, it shares the best forecast.
        """
        models, action = self.cascades, step["action"][0]
        chances = np.array([each.pomdp.track(each.belief, step)[1] for each in models])
        unknown = np.array([each.belief @ each.pomdp.unknown[:, action] for each in models])
        surprises = -np.log(TUNING.least_chance + chances + unknown * (chances.max() - chances))
        surprise = float(surprises[models.index(self.acting)])
        self.usual_surprise += (surprise - self.usual_surprise) / TUNING.recent_steps
        # A model that lacks a memory may act so that nothing ever shows the lack, but for defeats.
        if self.acting is not models[0] and step["reading"] == DEFEAT:
            surprises[0] -= TUNING.defeat_cost
        for model, its_surprise in zip(models, surprises.tolist(), strict=True):
            model.lead = max(model.lead + surprise - its_surprise, -TUNING.lead_to_act)
        if (best := max(models, key=lambda each: each.lead)).lead >= TUNING.lead_to_act:
            self._hand_over(best)
        return surprise

    def learn(self, action: int, readings: Readings | None, reward: float, lost: bool) -> None:
        if self.history.length == MOST_STEPS:  # The first steps explored most, so they stay.
            self.forget(slice(MOST_STEPS // 2, MOST_STEPS * 3 // 4))
        if self.history.add(action, readings, reward):
            self.machine.recount()
            self.hmm.recount()
        # A short history needs little search, and one that is well explained needs none.
        size = min(1, 0.05 + self.history.length / TUNING.short_history)
        need = min(1, self.usual_surprise / TUNING.poor_forecast)
        watching = self.acting.base is not self.machine
        self.machine.learn(size * (TUNING.watching_share if watching else 1), lost)
        self.hmm.learn(size * need)
        if self.reckoner.learn():
            self._replace_map()
        self.effort_saved += size * max(need, lost * TUNING.lost_effort)
        if self.effort_saved > TUNING.register_period:
            self.effort_saved = 0
            self._exchange(lost)
        for cascade in self.cascades:
            cascade.update()

    def forget(self, span: slice) -> None:
        if self.history.steps["reading"][span.stop] < ENDINGS:  # No episode can open with one.
            span = slice(span.start, span.stop + 1)
        self.history.drop(span)
        self.machine.recount(span)
        self.hmm.recount(span)
        for cascade in self.cascades:
            cascade.register = None
        if span.start:
            self.reckoner.drop(span)
        else:  # The steps were another robot's, and so were the map and its laws.
            self.reckoner = Reckoner(self.history)
            self._replace_map()

    def _hand_over(self, model: Cascade) -> None:
        self.acting, lead = model, model.lead
        for each in self.cascades:
            each.lead = min(each.lead - lead, 0)

    def _replace_map(self) -> None:
        self.cascades[2:] = [Cascade(self.history, self.reckoner)] if self.reckoner.laws else []
        if self.acting not in self.cascades:
            self._hand_over(self.cascades[2 if self.reckoner.laws else 0])

    def _exchange(self, lost: bool) -> None:
        """Look for a register, for the rewards alone or for the readings too. Share what is found.

        A robot that is lost has nothing better to do than test one on weak evidence.
        """
        machine, hmm = self.cascades[:2]
        if hmm.lead > machine.lead:
            self.machine.consider(self.hmm.path)
        cascade = machine if self.acting is hmm else self.acting  # The HMM keeps no register.
        if self.rng.random() < TUNING.cascade_share:
            path, price = cascade.base.path, TUNING.speculation if lost else 1.0
            events = events_of(self.history, path)
            register = cascade.register = search(events, cascade.register, self.rng, True, price)
        else:
            paths = self.machine.path, self.history.steps["reading"] + 1, self.hmm.path
            path = paths[self.rng.choice(len(paths), p=TUNING.register_bases)]
            events = events_of(self.history, path)
            register = search(events, cascade.register, self.rng, False, 1.0)
        self.hmm.offer = self.machine.path
        if register:
            self.hmm.offer = product(path, register.values(events), path.max() + 1)
            if self.machine.consider(self.hmm.offer):
                machine.register = None
