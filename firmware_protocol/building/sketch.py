"""Arduino sketches: finding them, changing their constants, and building them for the Uno."""

import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import firmware_protocol
from firmware_protocol.building import toolchain
from firmware_protocol.building.cache import cached
from firmware_protocol.description import MAX_TEXT_BYTES
from firmware_protocol.errors import BadInput
from firmware_protocol.files import read_limited

LIBRARY = Path(firmware_protocol.__file__).with_name("arduino") / "Tolman"
A0 = 14  # Arduino numbers the analog pins on from the digital ones.
EXAMPLES = ("minimal", "gripper", "maze")
ID_HEADER = Path("libraries/Tolman/src/TolmanId.h")

MAX_SOURCE_BYTES = 1_000_000
_SOURCE_SUFFIXES = (".ino", ".h", ".hpp", ".c", ".cpp", ".S")
_CONSTANT = re.compile(r"^const \w+ (?P<name>\w+) = (?P<value>A[0-5]|[\d.e+-]+);", re.MULTILINE)
_ID = re.compile(rf"[A-Za-z0-9._-]{{0,{MAX_TEXT_BYTES}}}")

_BUILDER: tuple[str | Path, ...] = (
    *("arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-warnings", "all"),
    *("-hardware", toolchain.ARDUINO_HARDWARE, "-hardware", toolchain.ARDUINO_BUILDER_HARDWARE),
    *("-tools", toolchain.AVR_PROGRAMS),
    # Debian's compiler lacks a macro that Debian's Arduino core needs.
    *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
)


class Build(NamedTuple):
    """`warnings` leaves out those about Arduino's own code. RAM is counted without the stack."""

    hex_file: Path
    flash_bytes: int
    ram_bytes: int
    warnings: list[str]


@dataclass(frozen=True)
class Sketch:
    """`files` is a whole Arduino sketchbook: the sketch's folder, and the library beside it."""

    folder: Path
    files: dict[Path, bytes]

    @classmethod
    def read(cls, folder: Path) -> Self:
        library = _read_sources(LIBRARY, Path("libraries/Tolman"))
        return cls(folder, _read_sources(folder, Path(folder.name)) | library)

    @classmethod
    def example(cls, name: str) -> Self:
        return cls.read(LIBRARY / "examples" / name)

    @classmethod
    def find(cls, name_or_path: str) -> Self:
        """The user's own sketch folder or its .ino file, or else one of EXAMPLES."""
        path = Path(os.path.realpath(name_or_path))
        folder = path.parent if path.name == f"{path.parent.name}.ino" else path
        if os.path.isfile(folder / f"{folder.name}.ino"):  # noqa: PTH113 - this one never raises
            return cls.read(folder)
        if name_or_path in EXAMPLES:
            return cls.example(name_or_path)
        raise BadInput(
            f"{name_or_path} is not a sketch. Name one of {', '.join(EXAMPLES)}, or a folder "
            "that holds an .ino file of the folder's own name."
        )

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def main_file(self) -> Path:
        return Path(self.name, f"{self.name}.ino")

    @cached_property
    def constants(self) -> dict[str, float]:
        """The plain numbers and pins that the sketch declares."""
        return {
            name: A0 + int(value[1:]) if value.startswith("A") else float(value)
            for name, value in _CONSTANT.findall(self.files[self.main_file].decode())
        }

    def with_constants(self, **values: float) -> Self:
        """The sketch as its user would edit it for a robot of other dimensions."""
        text = self.files[self.main_file].decode()
        for name, value in values.items():
            [found] = [found for found in _CONSTANT.finditer(text) if found["name"] == name]
            text = f"{text[: found.start('value')]}{value!r}{text[found.end('value') :]}"
        return replace(self, files=self.files | {self.main_file: text.encode()})

    def with_id(self, robot_id: str) -> Self:
        if not _ID.fullmatch(robot_id):
            raise BadInput(
                f"{robot_id!r} cannot be an id. Use at most {MAX_TEXT_BYTES} ASCII letters, "
                "digits, dots, hyphens and underscores."
            )
        header = re.sub(rb'"[^"]*";', f'"{robot_id}";'.encode(), self.files[ID_HEADER])
        return replace(self, files=self.files | {ID_HEADER: header})

    def write(self, sketchbook: Path) -> None:
        for path, content in self.files.items():
            (sketchbook / path).parent.mkdir(parents=True, exist_ok=True)
            (sketchbook / path).write_bytes(content)

    def build(self, scratch: Path) -> Build:
        """Compile it in an empty folder."""
        sketchbook, products = scratch.resolve() / "sketchbook", scratch.resolve() / "products"
        self.write(sketchbook)
        products.mkdir()
        # The last folder wins, so this copy of the library, with its id, is the one that is used.
        command = [*_BUILDER, "-build-path", products]
        for libraries in (self.folder.parent / "libraries", sketchbook / "libraries"):
            if libraries.is_dir():
                command += ["-libraries", libraries]
        failure = f"The sketch {self.name} does not build."
        printed = toolchain.run_tool([*command, sketchbook / self.main_file], failure, sketchbook)
        sizes = toolchain.run_tool(
            ["avr-size", products / f"{self.name}.ino.elf"], "Cannot measure the sketch."
        )
        code, initialised, zeroed = map(int, sizes.splitlines()[1].split()[:3])
        warnings = [
            line
            for line in printed.splitlines()
            if "warning" in line.lower() and not line.startswith(str(toolchain.ARDUINO_HARDWARE))
        ]
        hex_file = products / f"{self.name}.ino.hex"
        return Build(hex_file, code + initialised, initialised + zeroed, warnings)

    def program(self) -> bytes:
        """What the chip's flash holds once this sketch is uploaded."""

        def build(scratch: Path) -> Path:
            return hex_to_binary(self.build(scratch).hex_file, scratch / "program.bin")

        return cached(f"{self.name}.bin", (self.files, _BUILDER), build).read_bytes()


def hex_to_binary(hex_file: Path, binary: Path) -> Path:
    command = ("avr-objcopy", "-I", "ihex", "-O", "binary", hex_file, binary)
    toolchain.run_tool(command, f"Cannot read {hex_file}.")
    return binary


def _read_sources(folder: Path, destination: Path) -> dict[Path, bytes]:
    """The files that Arduino compiles: those at the top of a folder, and all under its src."""
    return {
        destination / path.relative_to(folder): read_limited(path, MAX_SOURCE_BYTES)
        for path in sorted([*folder.glob("*"), *folder.glob("src/**/*")])
        if path.suffix in _SOURCE_SUFFIXES or path.name == "library.properties"
    }
