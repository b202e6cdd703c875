"""The rules that keep the source in order."""

import re

import pytest

from harness import TESTS

pytestmark = pytest.mark.unprivileged

SOURCE = TESTS.parent / "src"
# Each may include only itself and those before it. bpf/ holds what is shared with the kernel.
FOLDERS = ["bpf", "util", "model", "proc", "probe", "object", "planter", "stack", "reader",
           "monitor", "format", "history", "ui", "cli"]
TEXTS = {path.relative_to(SOURCE): path.read_text() for path in SOURCE.rglob("*.[ch]")}


def matching(pattern):
    return {path for path, text in TEXTS.items() if re.search(pattern, text, re.MULTILINE)}


def test_folders_depend_one_way():
    assert {path.parts[0] for path in TEXTS} == set(FOLDERS[1:])
    assert not [(path, folder) for path, text in TEXTS.items()
                for folder in re.findall(r'^#include "([^/"]+)/', text, re.MULTILINE)
                if folder not in FOLDERS[:FOLDERS.index(path.parts[0]) + 1]]


def test_only_the_screens_use_curses():
    assert {path.parts[0] for path in matching(r"^#include <.*(curses|term)\.h>")} == {"ui"}


def test_the_model_opens_nothing():
    opening = matching(r"\b(f?open|openat|opendir|file_read\w*)\(")
    assert opening and not [path for path in opening if path.parts[0] == "model"]


def test_no_file_is_too_long():
    assert not [path for path, text in TEXTS.items() if text.count("\n") > 700]
