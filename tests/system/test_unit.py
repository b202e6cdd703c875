"""Builds and runs each cmocka program of tests/unit."""

import subprocess

import pytest

from harness import TESTS, made


@pytest.mark.parametrize("name", sorted(path.stem for path in TESTS.glob("unit/*.c")))
def test_unit(name, tmp_path):
    program = made(f"tests/unit/{name}.test")
    result = subprocess.run([program], cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
