"""A robot simulated by resampling its own recorded steps."""

from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from firmware_protocol.description import Description, Readings
from firmware_protocol.files import read_limited
from firmware_protocol.rng import CounterRng
from firmware_protocol.task import TaskKind
from sim.learned.model import Model
from sim.learned.record import tabulate
from sim.learned.stored import MAX_BYTES, StoredModel, parse
from sim.world import Jam, WorldSettings, on_wire


class LearnedSettings(WorldSettings):
    kind: Literal["learned"] = "learned"
    model: str = Field("", max_length=MAX_BYTES, repr=False)

    task_kind: ClassVar[TaskKind | None] = None
    alternative_keys: ClassVar[tuple[str, ...]] = ("file", "model")
    from_data: ClassVar[bool] = True

    @classmethod
    def read_file(cls, path: Path) -> dict[str, Any]:
        return {"model": parse(read_limited(path, MAX_BYTES), path).model_dump_json()}

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        if not self.model:
            raise ValueError("needs a key 'file': the model that 'tolman calibrate' wrote")
        return self

    def describe(self) -> Description:
        return _load(self.model)[0].robot

    def build(self, seed: int) -> "LearnedWorld":
        return LearnedWorld(*_load(self.model), seed)


@lru_cache(maxsize=4)
def _load(text: str) -> tuple[StoredModel, Model]:
    stored = parse(text, "world.model")
    return stored, Model(stored.rules, *tabulate(stored.recorded, stored.episodes))


class LearnedWorld:
    def __init__(self, stored: StoredModel, model: Model, seed: int) -> None:
        self.model, self.space = model, model.space
        self.starts = np.array([episode.start for episode in stored.episodes])
        self.time_limit, self.sensors = stored.time_limit, len(stored.robot.sensors)
        self.rng = CounterRng(seed, "world")
        self.context, self.length = self.space.at_start(self.starts[:1]), 0
        self.uncovered: list[bool] = []

    def reset(self) -> Readings:
        start = int(self.rng.uniform() * len(self.starts))
        self.context, self.length = self.space.at_start(self.starts[[start]]), 0
        return self._read()

    def step(self, action: int) -> tuple[Readings, float, bool, bool]:
        model, uniforms = self.model, np.array([[self.rng.uniform()] for _ in range(4)])
        before = self.space.with_actions(self.context, np.array([action]))
        covered = model.ground.covers(before)
        self.uncovered.append(not covered.item())
        if model.fails(before, uniforms[0]).item():
            raise Jam
        self.context = self.space.after(before, model.motion.draw(before, uniforms[1]))
        self.length += 1
        (reward,), (terminated,) = model.judge(self.context, uniforms[2:], covered)
        truncated = self.length == self.time_limit and not terminated
        return self._read(), on_wire(reward), bool(terminated), truncated

    def _read(self) -> Readings:
        return tuple(map(on_wire, self.space.readings(self.context)[0, : self.sensors]))
