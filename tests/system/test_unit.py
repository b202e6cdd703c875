"""Builds and runs each cmocka program of tests/unit."""

import subprocess

import pytest

from harness import BUILD, TESTS


@pytest.mark.parametrize("name", sorted(path.stem for path in TESTS.glob("unit/*.c")))
def test_unit(name, tmp_path):
    program = f"tests/unit/{name}.test"
    subprocess.run(["make", "-s", "-C", BUILD, program], check=True)
    result = subprocess.run([BUILD / program], cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
