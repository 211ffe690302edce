import os
import subprocess
import sys

SCRIPT = """
import controller.learners.forest
from controller.learners.jit import jit

print(jit()(lambda number: number + 1)(1))
"""

# Numba tests a folder by making a file in it. Permissions would not stop root, or Windows.
NOTHING_WRITABLE = """
import tempfile

def refuse(*args, **options):
    raise PermissionError(13, "Read-only file system")

tempfile.TemporaryFile = refuse
"""


def test_compiled_learners_need_no_folder_to_write_in(tmp_path):
    (tmp_path / "script.py").write_text(NOTHING_WRITABLE + SCRIPT)
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"],
        capture_output=True,
        text=True,
        env=os.environ | paths,
    )
    assert done.stdout == "2\n", done.stderr
