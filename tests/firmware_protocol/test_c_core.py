"""The C core against device.py, byte for byte, under AddressSanitizer and UBSan."""

import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from firmware_protocol.building.sketch import LIBRARY
from firmware_protocol.description import MAX_TEXT_BYTES, Description, Sensor
from firmware_protocol.device import Device
from firmware_protocol.frames import FrameReader, frame
from firmware_protocol.messages import (
    SILENCE_MS,
    WRAP,
    Latch,
    Reply,
    ReplyKind,
    Request,
    RequestKind,
    Result,
    Verdict,
)
from firmware_protocol.pages import Nameplate, write_pages

pytestmark = pytest.mark.firmware

INPUTS = 100_000
INPUTS_PER_BOOT = 500

CORE = sorted((LIBRARY / "src").glob("*.c"))
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1", "-g"]

KINDS = {
    RequestKind.ACT: 30,
    RequestKind.RESET: 15,
    RequestKind.CLEAR: 6,
    RequestKind.CONNECT: 4,
    RequestKind.DESCRIBE: 6,
    RequestKind.HELLO: 2,
    RequestKind.STOP: 1,
    RequestKind.EMERGENCY_STOP: 1,
    0x00: 1,
    0x06: 1,
    0x13: 1,
    ReplyKind.RESULT: 1,
}


class Conversation:
    """Drives device.py at random, keeping a script for the C core and what it should then do."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.script, self.expected, self.sent = [], [], bytearray()
        self.calls = ""
        self.earlier = [b""]

    def start_action(self, action):
        self.calls += f"action {action},"

    def start_reset(self, placed):
        self.calls += f"reset {placed:d},"

    def halt(self):
        self.calls += "halt,"

    @property
    def stored_latch(self):
        return self.latch_at_boot

    @stored_latch.setter
    def stored_latch(self, latch):
        self.calls += f"store {latch:d},"

    def record(self, words, sent):
        self.script.append(" ".join(map(str, words)))
        self.expected.append(self.calls + sent.hex())
        self.sent += sent
        self.calls = ""

    def boot(self):
        nameplate, boot = self.any_nameplate(), self.any_number()
        stores, self.latch_at_boot = self.chance(0.7), self.random.choice(list(Latch))
        self.device = Device(nameplate, self, boot, self if stores else None)
        self.now = self.random.choice([0, WRAP - 20_000])
        robot, flags = nameplate.robot, write_pages(nameplate)[0][2]
        words = ["boot", *spell(robot.name), *spell(robot.id), flags, robot.longest_action_ms]
        words += [nameplate.longest_reset_ms, len(robot.sensors)]
        for sensor in robot.sensors:
            words += [*spell(sensor.name), *spell(sensor.unit)]
            words += [int(sensor.discrete), sensor.low, sensor.high]
        words += [len(robot.actions), *(word for name in robot.actions for word in spell(name))]
        self.record([*words, boot, *([1, int(self.latch_at_boot)] if stores else [0])], b"")

    def tick(self):
        gaps = [0, 1, 1, 50, 50, 50, SILENCE_MS - 1, SILENCE_MS, SILENCE_MS + 1]
        self.now = (self.now + self.random.choice(gaps)) % WRAP
        pressed = self.chance(0.5 if self.device.stop_pressed else 0.01)
        self.record(["tick", self.now, int(pressed)], self.device.tick(self.now, pressed))

    def receive(self):
        data = self.any_request().framed()
        if self.chance(0.3):
            data = self.mangle(data)
        self.earlier.append(data)
        self.record(["receive", self.now, len(data), *data], self.device.receive(data, self.now))

    def finish(self):
        verdict = Verdict(self.random.choice([0, 0, 0, 0, 0, 1, 2, 3, 7]))
        reward = self.any_float()
        readings = tuple(self.any_float() for _ in self.device.nameplate.robot.sensors)
        sent = self.device.finish(verdict, reward, readings)
        self.record(["finish", int(verdict), reward, *readings], sent)

    def any_request(self):
        """Mostly what a sound host would send next, so that the talk gets somewhere."""
        device, pick = self.device, self.random.choice
        robot = device.nameplate.robot
        [kind] = self.random.choices(list(KINDS), list(KINDS.values()))
        if kind == RequestKind.CONNECT:
            fields = [self.any_number(), device.connections, device.boot]
        elif kind == RequestKind.DESCRIBE:
            fields = [0, self.random.randrange(len(robot.sensors) + len(robot.actions) + 3), 0]
        else:
            argument = pick([0, 0, 1, len(robot.actions) - 1, len(robot.actions)])
            fields = [device.token, device.number + pick([0, 1, 1, 1]), argument]
        if self.chance(0.15):
            field = self.random.randrange(len(fields))
            nudge = pick([-1, 1, 1 << 8, 1 << 16, 1 << 24])
            fields[field] = pick([self.any_number(), (fields[field] + nudge) % WRAP])
        return Request(kind, *fields)

    def mangle(self, data):
        rng = self.random
        at, junk = rng.randrange(len(data)), rng.randbytes(rng.randrange(1, 30))
        return rng.choice(
            [
                lambda: data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :],
                lambda: data[:at] + data[at + 1 :],
                lambda: data[:at] + junk[:1] + data[at:],
                lambda: data[:at],
                lambda: data[at:],
                lambda: junk + data,
                lambda: data[:-1] + junk,
                lambda: data + data,
                lambda: frame(junk),
                lambda: rng.choice(self.earlier[-50:]),
                # A length that wraps round would take the tail of this for a frame.
                lambda: b"\0" + b"x" * rng.choice([238, 256, 512, 600]) + data[1:],
            ]
        )()

    def any_nameplate(self):
        pick = self.random.choice
        sensors = tuple(
            Sensor(self.any_text(i), pick(["continuous", "discrete"]), -i, i, self.any_text(""))
            for i in range(pick([1, 3, 4, 32]))
        )
        robot = Description(
            name=self.any_text("r"),
            id=self.any_text(""),
            sensors=sensors,
            actions=tuple(self.any_text(i) for i in range(pick([1, 4, 4, 255]))),
            longest_action_ms=pick([1, 400, 1000]),
            senses_state=self.chance(0.5),
            moves_on_grid=self.chance(0.5),
            resets_itself=self.chance(0.7),
        )
        return Nameplate(robot, pick([450, 3_600_000]))

    def any_text(self, start):
        return self.random.choice([f"{start}", f"{start}°", f"{start}".ljust(MAX_TEXT_BYTES, "_")])

    def any_number(self):
        return self.random.choice([0, 1, WRAP - 1, *3 * [self.random.randrange(WRAP)]])

    def any_float(self):
        return self.random.choice([0.0, -0.0, 1.0, float("inf"), self.random.uniform(-9, 9)])

    def chance(self, probability):
        return self.random.random() < probability


def spell(text):
    return [len(text.encode()), *text.encode()]


def test_the_c_core_does_what_the_python_device_does(tmp_path):
    talk = Conversation(seed=0)
    for number in range(INPUTS):
        if number % INPUTS_PER_BOOT == 0:
            talk.boot()
        talk.tick()
        talk.receive()
        if talk.chance(0.3):
            talk.finish()

    harness = tmp_path / "harness"
    sources = [Path(__file__).with_name("core_harness.c"), *CORE, "-I", LIBRARY / "src"]
    subprocess.run(["gcc", *STRICT, *SANITIZERS, *sources, "-o", harness], check=True)
    run = subprocess.run([harness], input="\n".join(talk.script), text=True, capture_output=True)

    assert (run.returncode, run.stderr) == (0, "")
    for line, done, expected in zip(
        talk.script, run.stdout.splitlines(), talk.expected, strict=True
    ):
        assert done == expected, line

    # Agreeing would mean little if the talk had never got past hello.
    replies = [Reply.parse(payload) for payload in FrameReader().feed(bytes(talk.sent))]
    results = [Result.unpack(reply.body) for reply in replies if reply.kind == ReplyKind.RESULT]
    kinds = Counter(reply.kind for reply in replies)
    verdicts = Counter(result.verdict for result in results)
    halts = Counter(result.latch for result in results if result.verdict == Verdict.HALTED)
    assert min(kinds[kind] for kind in ReplyKind) > 100
    assert min(verdicts[verdict] for verdict in Verdict) > 100
    assert min(halts[latch] for latch in Latch) > 100


def test_the_c_core_needs_no_heap_and_no_operating_system(tmp_path):
    core = tmp_path / "core.o"
    compile_only = ["-mmcu=atmega328p", "-Os", "-r", "-nostdlib"]
    subprocess.run(["avr-gcc", *compile_only, *CORE, "-o", core], check=True)
    needed = subprocess.check_output(["avr-nm", "-u", "-P", core], text=True).splitlines()
    from_libc = {line.split()[0] for line in needed if not line.startswith("__")}
    assert from_libc <= {"memcpy", "memset"}
