"""Other tools' files: which value is read, and what is said of those that are no profiles."""

import os
import subprocess

import pytest

import go_pprof
import harness
from harness import PROGRAMS, folded, threadtop

pytestmark = pytest.mark.unprivileged


@pytest.fixture(scope="module")
def go_files(tmp_path_factory):
    source, folder = PROGRAMS / "profiles" / "heap_profile.go", tmp_path_factory.mktemp("go")
    command = [harness.need("go"), "build", "-o"]
    program = harness.cached("heap_profile", source.read_bytes(),
                             lambda out: subprocess.run([*command, out, source], check=True))
    subprocess.run([program], cwd=folder, check=True)
    return folder


def heaviest(path, *settings):
    stacks = folded(path, *settings)
    return max(stacks, key=stacks.get)[-1]


def test_a_heap_profile_shows_what_pprof_shows(go_files):
    heap = go_files / "heap"
    assert "Type: inuse_space" in go_pprof.run("-top", heap)
    assert heaviest(heap) == "main.keepLarge"
    assert heaviest(heap, "--value", "alloc_objects") == "main.dropSmall"
    assert "are inuse_space (bytes)" in threadtop("report", heap).stdout
    assert "are alloc_space (bytes)" in threadtop("report", go_files / "allocs").stdout
    assert "alloc_objects, alloc_space" in threadtop("report", "--value=x", heap, status=1).stderr


def test_its_unit_survives_and_is_never_mixed_with_another(go_files, tmp_path):
    heap, allocs = go_files / "heap", go_files / "allocs"
    threadtop("report", "--format", "pprof", "-o", tmp_path / "again", heap)
    assert "Type: inuse_space" in go_pprof.run("-top", tmp_path / "again")
    for other in allocs, harness.TESTS / "fixtures" / "profile-v1.pb.gz":
        for diff in [], ["--diff"]:
            assert "cannot be merged" in threadtop("report", *diff, heap, other, status=1).stderr
    threadtop("report", "--value", "inuse_space", "--diff", heap, allocs)


@pytest.mark.parametrize("name", ["heap-1", "goroutine-1", "mutex-1", "goroutine-2"])
def test_the_text_forms_of_go_are_named(go_files, name):
    assert f"without '?debug={name[-1]}'" in threadtop("report", go_files / name, status=1).stderr


@pytest.mark.parametrize("text", [
    "shop  4121 [001] 81234.567890:     250000 cpu-clock:ppp: \n"
    "\t    55d0c0a01139 pay+0x10 (/srv/shop)\n\t    55d0c0a01150 main+0x9 (/srv/shop)\n\n",
    "            shop  4121 81234.567890:     250000 cycles:  55d0c0a01139 pay+0x10 (/srv/shop)\n",
    "PERFILE2h\0\0\0\0\0\0\0",
])
def test_the_output_of_perf_is_named(text):
    assert "stackcollapse-perf.pl" in threadtop("report", "-", input=text, status=1).stderr


def test_a_folded_difference_is_not_misread(tmp_path):
    (tmp_path / "old").write_text("main;a 5\nmain;worker 2 3\n")
    (tmp_path / "new").write_text("main;a 1\n")
    diff = tmp_path / "diff"
    threadtop("report", "--diff", "--format", "folded", "-o", diff, tmp_path / "old",
              tmp_path / "new")
    assert "two counts" in threadtop("report", diff, status=1).stderr
    assert folded(diff, "--value", "old") == {("main", "a"): 5, ("main", "worker 2"): 3}
    assert folded(diff, "--value", "new") == {("main", "a"): 1}
    assert folded(diff, "--value", "samples") == {("main", "a 5"): 1}


def test_fractions_and_comments(tmp_path):
    (tmp_path / "a").write_text("#comment\n#made in 2026\nmain;a 3\rmain;b 1.5\n#<Class>;c .25\n")
    (tmp_path / "b").write_text("main;a 2.0\n")
    assert threadtop("report", "--format", "folded", tmp_path / "b", tmp_path / "a").stdout == (
        "#<Class>;c 0.25\nmain;a 5\nmain;b 1.5\n")
    assert "times 100," in threadtop("report", tmp_path / "a").stdout


def test_a_report_never_replaces_its_input(tmp_path):
    path = tmp_path / "p"
    path.write_text("main 1\n")
    (tmp_path / "soft").symlink_to(path)
    os.link(path, tmp_path / "hard")
    for output in path, tmp_path / "soft", tmp_path / "hard":
        assert "would replace" in threadtop("report", "-o", output, path, status=2).stderr
    with path.open() as given:
        threadtop("report", "-o", path, "-", stdin=given, status=2)
    assert path.read_text() == "main 1\n"


def test_text_under_the_name_of_another_format_gets_a_warning(tmp_path):
    page = tmp_path / "x.html"
    assert "--format html" in threadtop("report", "-o", page, "-", input="main 1\n").stderr
    assert page.read_text().startswith("Profile\n")
    assert not threadtop("report", "--format", "tree", "-o", page, "-", input="main 1\n").stderr
    assert "a report that threadtop has written" in threadtop("report", page, status=1).stderr
