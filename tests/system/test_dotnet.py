""".NET frames, lines and thread names, against each thread's own StackTrace."""

import json
import os
import re
import shutil

import pytest

import dotnet
import harness

each_version = pytest.mark.parametrize("version", dotnet.VERSIONS)


def read_truth(child):
    """{thread name: its frames, outermost first}, from Parked.cs."""
    threads = map(json.loads, iter(child.line, "ready"))
    return {thread["Name"]: thread["frames"] for thread in threads}


def sample(tmp_path, pid):
    """A short profile, and what threadtop had to say about it."""
    path = tmp_path / "parked.pb.gz"
    result = harness.threadtop("profile", "-p", pid, "-D", "150ms", "-i", "50ms", "-o", path)
    return path, result.stderr


def stacks_by_thread(profile, *settings):
    stacks = harness.folded(profile, "--lines", "--group-by", "thread", *settings)
    return {stack[0]: [re.sub(r"\(\S*/", "(", frame) for frame in stack[1:]]
            for stack in sorted(stacks, key=stacks.get)}


def check_against(truth, profile):
    stacks = stacks_by_thread(profile)
    assert len(truth) > 15
    for name, frames in truth.items():
        [park] = [i for i, frame in enumerate(stacks[name]) if frame.startswith("Shop.Truth.Park")]
        assert stacks[name][:park] == frames, name


def without_lines(truth):
    return {name: [frame.split(" ")[0] for frame in truth[name]] for name in truth}


def copy_of_parked(tmp_path):
    shutil.copytree(dotnet.build("Parked").parent, tmp_path / "app")
    return tmp_path / "app" / "Parked.dll"


@pytest.mark.parametrize("version", dotnet.OLD_VERSIONS + dotnet.VERSIONS)
def test_parked_threads_match_their_own_stack_traces(start, tmp_path, version):
    child = dotnet.launch(start, version, dotnet.build_for("Parked", version))
    truth = read_truth(child)
    profile, _ = sample(tmp_path, child.pid)
    check_against(truth, profile)

    native = stacks_by_thread(profile, "--native")
    assert not [name for name, stack in native.items() if "[cut]" in stack]
    # libc is named on both sides of the managed frames, and between them.
    order = r"(start_thread|libc\.so).*Cases\.ThroughStub.*qsort.*<ThroughStub>.*pthread_cond"
    assert re.search(order, " ".join(native["through C, by a stub"]))
    if version >= 5:
        order = r"(start_thread|libc\.so).*Cases\.ThroughC.*qsort.*Cases\.Compare.*pthread_cond"
        assert re.search(order, " ".join(native["through C"]))
    if version >= 8:
        assert any("poll" in frame for frame in native[".NET SynchManag"])


@pytest.mark.parametrize("version, settings", [
    (6, {"TC_QuickJitForLoops": 1, "TC_OnStackReplacement": 1}),
    (8, {"TieredCompilation": 0}),
    (9, {"ReadyToRun": 0}),
    (10, {"EnableWriteXorExecute": 0, "gcServer": 1, "TieredPGO": 0}),
])
def test_other_settings_of_the_runtime(start, tmp_path, version, settings):
    child = dotnet.launch(start, version, dotnet.build_for("Parked", version), **settings)
    truth = read_truth(child)
    check_against(truth, sample(tmp_path, child.pid)[0])


def copy_of_runtime(tmp_path, version):
    home = tmp_path / "dotnet"
    for part in ("host", "shared/Microsoft.NETCore.App"):
        shutil.copytree(dotnet.root(version) / part, home / part)
    shutil.copy(dotnet.root(version) / "dotnet", home)
    return home


@each_version
def test_lines_of_precompiled_code(start, tmp_path, version):
    home = copy_of_runtime(tmp_path, version)
    dotnet.pack("pdb", *home.glob("shared/*/*/System.Private.CoreLib.dll"))

    child = start(home / "dotnet", dotnet.build("Parked"), env=dotnet.environment())
    truth = read_truth(child)
    assert sum("(Library.il:" in frame for frame in truth["pool"]) >= 3
    check_against(truth, sample(tmp_path, child.pid)[0])


def test_embedded_pdb_of_an_assembly_that_has_been_deleted(start, tmp_path):
    shutil.copytree(dotnet.build("Parked", debug="embedded").parent, tmp_path / "app")
    child = dotnet.launch(start, 10, tmp_path / "app" / "Parked.dll")
    truth = read_truth(child)
    shutil.rmtree(tmp_path / "app")
    check_against(truth, sample(tmp_path, child.pid)[0])


def test_a_bad_pdb_costs_only_the_lines(start, tmp_path):
    dll = copy_of_parked(tmp_path)
    pdb = dll.with_suffix(".pdb")
    child = dotnet.launch(start, 8, dll)
    truth = without_lines(read_truth(child))

    os.truncate(pdb, pdb.stat().st_size // 2)
    profile, said = sample(tmp_path, child.pid)
    check_against(truth, profile)
    assert f"{pdb} gives no line numbers: it is damaged" in said

    shutil.copy(dotnet.build("Spawner").with_suffix(".pdb"), pdb)
    profile, said = sample(tmp_path, child.pid)
    check_against(truth, profile)
    assert f"{pdb} gives no line numbers: it is from another build" in said

    pdb.unlink()
    os.mkfifo(pdb)
    check_against(truth, sample(tmp_path, child.pid)[0])


def test_in_a_container(start, tmp_path):
    """The thread ids are another namespace's, and the program's files exist only in there."""
    dll = dotnet.build("Parked")
    (tmp_path / "app").mkdir()
    script = 'mount -t tmpfs app "$1" && cp "$2"/* "$1" && exec "$3" "$1"/Parked.dll'
    child = start("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh",
                  tmp_path / "app", dll.parent, dotnet.root(9) / "dotnet", env=dotnet.environment())
    truth = read_truth(child)
    pid = harness.child_of(child.pid)
    check_against(truth, sample(tmp_path, pid)[0])


def test_single_file_program(start, tmp_path):
    dll = copy_of_parked(tmp_path)
    framework = dotnet.find(8, "shared/Microsoft.NETCore.App/*")
    included = [{"name": "Microsoft.NETCore.App", "version": framework.name}]
    config = dll.with_suffix(".runtimeconfig.json")
    config.write_text(json.dumps({"runtimeOptions": {"includedFrameworks": included}}))
    needs = dll.with_suffix(".deps.json")
    shutil.copy(framework / "Microsoft.NETCore.App.deps.json", needs)
    dotnet.pack("bundle", dotnet.find(8, "packs/*/*/runtimes/*/native/singlefilehost"),
                tmp_path / "out", dll, config, needs, *framework.glob("*.dll"))
    shutil.copy(dll.with_suffix(".pdb"), tmp_path / "out")

    child = start(tmp_path / "out" / "Parked", env=dotnet.environment())
    truth = read_truth(child)
    check_against(truth, sample(tmp_path, child.pid)[0])


def test_unknown_version_gets_native_frames_and_a_reason(start, tmp_path):
    home = copy_of_runtime(tmp_path, 10)
    [library] = home.glob("shared/*/*/libcoreclr.so")
    library.write_bytes(library.read_bytes().replace(b"@(#)Version 10.", b"@(#)Version 99."))
    child = start(home / "dotnet", dotnet.build("Spawner"), env=dotnet.environment())
    assert child.line() == "ready"
    profile, said = sample(tmp_path, child.pid)
    assert said.count("Only native frames are shown: this is .NET 99") == 1
    frames = {frame for stack in harness.folded(profile) for frame in stack}
    assert any("read" in frame for frame in frames)
    assert not [frame for frame in frames if re.match(r"Shop\.|System\.[^+]*$", frame)]
