"""Lays finished episodes on the chart, and has it mended where they show it to be wrong."""

from copy import deepcopy

from controller.learners.mapper.chart import Chart, Ground, Trail
from controller.learners.mapper.faults import Faults
from controller.learners.mapper.journey import Journey
from controller.learners.mapper.mending import Redrawing, misfit, retraced, shortened
from firmware_protocol.rng import CounterRng

_RECENT = 10  # An older trail is kept only if it holds a cell that no later one does.
_MOST_MENDED_STEPS = 1500
_PROBATION = 5  # For this many episodes, one contradiction discredits a whole rehearsal.
_CLEARLY_BETTER = 1.0  # In log-likelihood.


class Atlas:
    """The chart, and the trails from which it can be drawn again."""

    def __init__(self, seed: int) -> None:
        self.rng = CounterRng(seed, "atlas")
        self.chart = Chart()
        self.faults = Faults()
        self.trails: list[Trail] = []
        self.redrawing: Redrawing | None = None
        # Each redrawing that brings nothing doubles the episodes to wait for the next.
        self.patience = self.waiting = 1
        self.rehearsed = Chart()
        self.probation = 0

    def put_on_probation(self) -> None:
        """All that is charted so far may be of another maze."""
        self.rehearsed, self.probation = deepcopy(self.chart), _PROBATION

    def discredited_by(self, journey: Journey) -> bool:
        return journey.bewildered() or (self.probation > 0 and journey.contradicts(self.rehearsed))

    def file(self, journey: Journey) -> None:
        self.probation = max(self.probation - 1, 0)
        trail = self._placed(journey)
        if trail is None:
            return
        charted = len(self.chart.cells)
        self.chart.add(trail)
        if self.faults.slips:
            self.faults.slips += max(trail.slips() - journey.slips, 0)  # Those seen in hindsight.
        if trail.sights[0].position is None and trail.sights[-1].ground is Ground.GOAL:
            self.trails.append(trail)
            self._mend(journey, grew=len(self.chart.cells) > charted)

    def work(self) -> None:
        """Do one step's share of the work that would take too long at once."""
        if self.redrawing:
            self.redrawing.work()

    def _placed(self, journey: Journey) -> Trail | None:
        """Where on the chart the episode went, if that can be told."""
        trail, chart = journey.trail(), self.chart
        if trail.sights[0].position is not None:
            return trail
        if not self.faults.slips:
            trail = trail.without_slips()
        if not chart.cells:
            return trail
        if trail.sights[-1].ground is not Ground.GOAL:
            return trail if journey.unbroken() else None
        # A new goal is believed only of a robot that can count its steps from a known start.
        sure_footed = not self.faults.slippery and trail.cells()[0] == chart.usual_start()
        if journey.unbroken() and (trail.end in chart.goals or sure_footed):
            return trail
        if not chart.goals:
            self.chart = Chart()
        return retraced(trail, self.chart, self.faults)

    def _mend(self, journey: Journey, grew: bool) -> None:
        if not self.redrawing:
            self._weed()
        too_long = sum(len(trail.moves) for trail in self.trails) > _MOST_MENDED_STEPS
        if too_long or self.probation or not (self.faults.slippery or self.chart.starts_vary()):
            self.redrawing = None
            return
        self._adopt(shortened(self.trails, self.faults))
        self.waiting -= 1
        if journey.upsets or grew:
            self.patience, self.waiting = 1, 0
        if self.redrawing and self.redrawing.finished:
            self._judge(self.redrawing)
        if not self.redrawing and self.waiting <= 0:
            self.redrawing = Redrawing(self.trails, self.faults, self.rng)

    def _judge(self, redrawing: Redrawing) -> None:
        draft = redrawing.result()
        old, later = self.trails[: len(draft)], self.trails[len(draft) :]
        if misfit(draft, self.faults) < misfit(old, self.faults) - _CLEARLY_BETTER:
            self._adopt(draft + [retraced(t, redrawing.chart, self.faults) for t in later[-1:]])
        else:
            self.patience *= 2
        self.redrawing, self.waiting = None, self.patience

    def _weed(self) -> None:
        seen = {cell for trail in self.trails[-_RECENT:] for cell in trail.cells()}
        for index in reversed(range(len(self.trails) - _RECENT)):
            cells = self.trails[index].cells()
            if seen.issuperset(cells):
                del self.trails[index]
            seen.update(cells)

    def _adopt(self, trails: list[Trail]) -> None:
        if trails is not self.trails:
            self.trails, self.chart = trails, Chart(trails)
