"""Commands for the user to copy, quoted for the shell of this system."""

import re
import shlex
import sys

_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")


def command_line(*words: object) -> str:
    quote = _quote_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _quote_for_windows(word: str) -> str:
    """subprocess.list2cmdline quotes only for spaces, and both shells also act on & ( ; and |."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', r"\"")
    return f'"{escaped}"'
