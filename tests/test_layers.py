import ast
import subprocess
import sys
from pathlib import Path

import pytest

LAYERS = ["controller", "drivers", "sim", "firmware_protocol"]
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_run_only_downwards(layer):
    imported = set()
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
            elif isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
    assert layer in imported
    assert not imported & set(LAYERS[: LAYERS.index(layer)])


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic", "yaml"}),
        (["train", "chain", "--learner", "dsg", "--episodes", "1"], {"networkx", "serial"}),
    ],
)
def test_commands_import_only_what_they_need(tmp_path, arguments, unwanted):
    script = f"import sys, controller.cli; controller.cli.run({arguments}); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    modules = set(printed.splitlines()[-1].split())
    assert "cyclopts" in modules
    assert not modules & (unwanted | {"numba", "matplotlib", "gymnasium"})
