"""Commands for the user to copy, quoted for the shell of this system."""

import shlex
import subprocess
import sys


def command_line(*words: object) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([str(word) for word in words])
