"""The sampler: true shares, no harm, and the budget."""

import pytest

from harness import build, folded, record, share, sleepers, threadtop, wait_for


@pytest.fixture
def twenty(start):
    child = start(build("spawn/twenty.c"))
    assert child.line() == "ready"
    wait_for(lambda: len(sleepers(child.pid)) == 19, "the threads to park")
    return child


def assert_sampled_and_undisturbed(twenty, tmp_path):
    before = sleepers(twenty.pid)
    profile = record(tmp_path, "-p", twenty.pid, "-D", "1s")
    assert sleepers(twenty.pid) == before
    twenty.tell()
    assert twenty.line() == "0"

    stacks = folded(profile)
    assert [share(stacks, name) for name in ("block_on_pipe", "sleep_long", "spin", "[cut]")] == [
        0.60, 0.25, 0.05, 0]
    assert share(folded(profile, "--state", "running"), "spin") == 1


@pytest.mark.sanitized
def test_every_thread_is_sampled_and_none_is_disturbed(twenty, tmp_path):
    assert_sampled_and_undisturbed(twenty, tmp_path)


def test_the_budget_lengthens_the_interval_and_weights_samples(twenty, tmp_path):
    profile = record(tmp_path, "-p", twenty.pid, "-D", "2s", "--budget", "0.001")
    assert sum(folded(profile).values()) == 20 * 20
    assert "counts are estimates" in threadtop("report", profile).stdout


def test_a_main_thread_that_has_exited_gives_no_samples(start, tmp_path):
    child = start(build("spawn/orphan.c"))
    assert child.line() == "ready"
    child.tell()
    assert child.line() == "alone"
    stacks = folded(record(tmp_path, "-p", child.pid, "-D", "0.5"))
    assert share(stacks, "main") == 0
    assert share(stacks, "carry_on") >= 0.5
