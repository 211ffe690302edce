"""`tolman flash`, with avrdude talking to the real bootloader on an emulated chip."""

import os
import re
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from controller.cli import run
from firmware_protocol.building import toolchain
from firmware_protocol.building.sketch import ID_HEADER, Sketch, hex_to_binary
from sim.board.serve import open_outlet
from sim.chip.board import FirmwareBoard
from sim.chip.uno import FLASH_BYTES
from tests.benches import Lab
from tests.chips import Slider, perform
from tests.systems import needs_linux

OPTIBOOT = toolchain.ARDUINO_HARDWARE / "arduino/avr/bootloaders/optiboot/optiboot_atmega328.hex"
BOOTLOADER_AT = 0x7E00
ERASED = b"\xff" * BOOTLOADER_AT

# Optiboot blinks for this long before it listens, and soon gives up on a quiet line.
BLINKING_MS = 400


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def new_uno_on_a_port():
    """An Uno with nothing but its bootloader. Its clock waits for the host, however slow."""
    slider = Slider(ERASED)
    uno, done = slider.uno, threading.Event()
    # Debian's build runs a few bytes past the end of the flash.
    bootloader = hex_to_binary(OPTIBOOT, Path("optiboot.bin")).read_bytes()
    uno.load(bootloader[: FLASH_BYTES - BOOTLOADER_AT], BOOTLOADER_AT)
    uno.reset(BOOTLOADER_AT)
    uno.run(BLINKING_MS)

    def serve():
        while not done.is_set():
            if data := outlet.read(0.01):
                uno.write(data)
                while (sent := uno.run(20)) or uno.has_unsent:
                    outlet.write(sent)

    with closing(open_outlet("uno")) as outlet:
        server = threading.Thread(target=serve)
        server.start()
        try:
            yield uno
        finally:
            done.set()
            server.join()


@pytest.mark.firmware
def test_a_users_own_sketch_goes_through_the_bootloader_and_answers_with_its_id(capsys):
    assert run(["flash", "minimal", "--out", "my book", "--id", "stale"]) == 0
    Path("my book/libraries/Names").mkdir()
    Path("my book/libraries/Names/Names.h").write_text('#define NAME "fader"\n')
    sketch = Path("my book/minimal/minimal.ino")
    text = sketch.read_text().replace('"slider"', "NAME")
    text = text.replace("resetting = true;", 'resetting = true; Serial.println("homing");')
    sketch.write_text(f"#include <Names.h>\n{text}")

    with new_uno_on_a_port() as uno:
        assert run(["flash", "my book/minimal", "--port", "uno", "--id", "bench-2", "--yes"]) == 0
    assert "Uploaded and verified" in capsys.readouterr().out

    uno.reset(BOOTLOADER_AT)
    lab = Lab(board=lambda *_: FirmwareBoard(uno))
    with lab.driver() as driver:
        assert driver.description.label == "fader (id bench-2)"
        assert driver.reset()[0] < perform(driver, "right").readings[0]
    assert lab.operator.texts == ["homing"]


@pytest.mark.firmware
def test_it_shows_the_plan_and_the_warnings_and_writes_nothing_unasked(capsys):
    Path("blink").mkdir()
    Path("blink/blink.ino").write_text("void setup() { int unused; }\nvoid loop() {}\n")
    with new_uno_on_a_port() as uno:
        assert run(["flash", "blink/blink.ino", "--port", "uno"]) == 2
    printed = capsys.readouterr()
    assert "replaces the program of the board on uno with blink" in printed.out
    assert re.search(r"^blink/blink.ino:1:\d+: warning: unused", printed.err, re.MULTILINE)
    assert "--yes" in printed.err
    assert uno.read_flash().startswith(ERASED)


@pytest.mark.firmware
def test_a_sketch_that_does_not_build_shows_the_compilers_words(capsys):
    Path("typo").mkdir()
    Path("typo/typo.ino").write_text("void setup() { pinMod(1, 1); }\nvoid loop() {}\n")
    with closing(open_outlet("uno")):
        assert run(["flash", "typo", "--port", "uno", "--yes"]) == 1
    assert re.search(r"^typo/typo.ino:1:\d+: error: .pinMod", capsys.readouterr().err, re.MULTILINE)


def test_out_writes_a_sketchbook_with_a_new_id_each_time_and_needs_no_toolchain(monkeypatch):
    monkeypatch.setenv("PATH", "")
    headers = set()
    for _ in range(2):
        assert run(["flash", "gripper", "--out", "book"]) == 0
        headers.add(("book" / ID_HEADER).read_text())
    assert len(headers) == 2
    written = {path.name for path in Path("book").rglob("*")}
    assert {"gripper.ino", "pulses.h", "library.properties", "tolman_device.c"} <= written


def test_an_edited_copy_wins_over_the_example_of_the_same_name():
    run(["flash", "maze", "--out", "."])
    Path("maze/maze.ino").write_text("mine")
    assert run(["flash", "maze", "--out", "book"]) == 0
    assert Path("book/maze/maze.ino").read_text() == "mine"


def test_out_keeps_the_users_changes_unless_told_otherwise(capsys):
    run(["flash", "maze", "--out", "book"])
    sketch = Path("book/maze/maze.ino")
    sketch.write_text("mine")
    assert run(["flash", "maze", "--out", "book"]) == 2
    assert (sketch.read_text(), str(sketch) in capsys.readouterr().out) == ("mine", True)
    assert run(["flash", "maze", "--out", "book", "--yes"]) == 0
    assert Sketch.find("book/maze").constants["CELL_MM"] == 180


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["griper", "--out", "book"], "Name one of minimal, gripper, maze"),
        (["maze", "--out", "book", "--port", "uno"], "either --port"),
        (["maze", "--out", "file"], "Cannot write"),
        (["maze", "--out", "book", "--id", 'a"b'], "cannot be an id"),
        (["maze", "--out", "book", "--id", "x" * 33], "cannot be an id"),
        (["maze", "--port", "nowhere"], "There is no port nowhere"),
        (["maze", "--port", "file"], "not a serial port"),
        (["maze", "--port", "loop://"], "Plug the board into this computer"),
    ],
)
def test_bad_input_is_refused_before_anything_is_built(arguments, reason, capsys, monkeypatch):
    monkeypatch.setattr(toolchain, "missing_tools", lambda needed: [])
    Path("file").touch()
    assert run(["flash", *arguments, "--yes"]) == 2
    assert reason in capsys.readouterr().err
    assert not Path("book").exists()


@pytest.mark.firmware
def test_a_port_that_a_run_holds_is_left_alone(capsys):
    with closing(open_outlet("uno")):
        holder = os.open("uno", os.O_RDWR | os.O_NOCTTY)
        status = run(["flash", "maze", "--port", "uno", "--yes"])
        os.close(holder)
    assert status == 2
    assert f"(process {os.getpid()})" in capsys.readouterr().err


@pytest.mark.firmware
def test_without_a_port_the_sketch_is_only_built(capsys):
    assert run(["flash", "minimal"]) == 0
    assert re.search("bytes of flash.*\nNothing was uploaded", capsys.readouterr().out)


@needs_linux
def test_a_missing_toolchain_comes_with_its_install_command(capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert run(["flash", "maze", "--port", "uno"]) == 1
    assert re.search("sudo apt install .*avrdude\n.*--out", capsys.readouterr().err)
