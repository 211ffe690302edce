"""The failures that Tolman expects. Each message gives the cause, then the next step."""


class TolmanError(Exception):
    """An expected failure: the command line prints it without a traceback."""

    exit_status = 1


class BadInput(TolmanError):
    """A file, option or pairing was refused before anything moved."""

    exit_status = 2


class RunFailed(TolmanError):
    """The robot, the link or the disk would not let the work go on."""


def unusable_path(error: OSError) -> BadInput:
    return BadInput(f"Cannot use {error.filename}: {error.strerror}.")


def printable(text: str) -> str:
    """Spell out control characters, so that foreign text cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
