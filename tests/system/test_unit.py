"""Builds and runs each cmocka program of tests/unit."""

import subprocess

import pytest

from harness import TESTS, made

WITH_THREADS = {"jobs", "namer"}
WITH_MAP_FILES = {"mappings"}  # only root may follow /proc/PID/map_files


@pytest.mark.unprivileged
@pytest.mark.parametrize("name", [
    pytest.param(path.stem, marks=[pytest.mark.sanitized] * (path.stem in WITH_THREADS)
                 + [pytest.mark.root] * (path.stem in WITH_MAP_FILES))
    for path in sorted(TESTS.glob("unit/*.c"))])
def test_unit(name, tmp_path):
    program = made(f"tests/unit/{name}.test")
    result = subprocess.run([program], cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
