"""Most benchmarks are too slow for the suite, and a moved name would break them unseen."""

import importlib
import pkgutil

import pytest

import benchmarks


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(benchmarks.__path__)])
def test_a_benchmark_imports(name):
    try:
        module = importlib.import_module(f"benchmarks.{name}")
    except ModuleNotFoundError as missing:
        if missing.name.startswith(("benchmarks", "controller", "drivers", "sim", "firmware")):
            raise
        pytest.skip(f"needs {missing.name}")
    assert module.__doc__
