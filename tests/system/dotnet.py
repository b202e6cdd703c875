"""Builds the programs of tests/programs/dotnet, offline, and starts them on any .NET."""

import json
import os
import shutil
import subprocess

import harness

VERSIONS = [8, 9, 10]
OLD_VERSIONS = [3.1, 5, 6, 7]

QUIET = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1",
         "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def root(version):
    return harness.runtime(f"dotnet-{version}") / "lib" / "dotnet"


def find(version, pattern):
    return max(root(version).glob(pattern))


def environment(**settings):
    """Up to version 5 the runtime's settings have another prefix."""
    # No diagnostics socket is opened, so none can have been used.
    settings = {"EnableDiagnostics": 0, **settings}
    return {**os.environ, **QUIET, **{f"{prefix}_{key}": str(settings[key])
                                      for prefix in ("DOTNET", "COMPlus") for key in settings}}


def run(dll, *args):
    subprocess.run([root(8) / "dotnet", dll, *args], env=environment(), check=True)


def build(name, debug="portable", framework="Microsoft.NETCore.App", libraries=(), version=8):
    """A Release build of NAME.cs, which later versions run too. Returns the DLL."""
    source = harness.PROGRAMS / "dotnet" / f"{name}.cs"
    # Only .NET 8 is installed with its SDK.
    pattern = "packs/*.App.Ref/*/ref/*/*.dll" if version == 8 else "shared/*/*/System.*.dll"
    flags = ["-nologo", "-optimize", "-unsafe", "-warnaserror", f"-debug:{debug}", source,
             *(f"-define:FROM_{major}" for major in range(5, int(version) + 1)),
             *(f"-r:{dll}" for dll in [*sorted(root(version).glob(pattern)), *libraries])]
    config = {"runtimeOptions": {"rollForward": "Major",
                                 "framework": {"name": framework, "version": f"{version:.1f}.0"}}}

    def make(dll):
        run(find(8, "sdk/*/Roslyn/bincore/csc.dll"), f"-out:{dll}", *flags)
        dll.with_suffix(".runtimeconfig.json").write_text(json.dumps(config))
        for library in libraries:
            shutil.copy(library, dll.parent)

    return harness.cached(f"{name}.dll", (flags, config, source.read_bytes()), make)


def build_for(name, version):
    """A build that this version can run. Versions share one where they can."""
    return build(name, version=8 if version >= 8 else 6 if version >= 6 else version)


def pack(*args):
    run(build("Pack", libraries=[find(8, "sdk/*/Microsoft.NET.HostModel.dll")]), *args)


def launch(start, version, dll, *args, **settings):
    return start(root(version) / "dotnet", dll, *args, env=environment(**settings))
