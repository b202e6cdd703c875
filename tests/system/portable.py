"""Links threadtop-portable from the objects of the build under test."""

import functools
import re
import subprocess

import pytest

from harness import BUILD, made, missing


@functools.cache
def portable_file():
    if re.search(r"^SAFETY_CFLAGS =.*-fsanitize", (BUILD / "Makefile").read_text(), re.M):
        pytest.skip("a sanitizer cannot be linked statically")
    if subprocess.check_output(["cc", "-print-file-name=libzstd.a"])[:1] != b"/":
        missing("libzstd.a")
    return made("threadtop-portable")
