"""Finds JDKs, compiles the Java test programs, and reads jstack's output and ours."""

import re
import subprocess
from pathlib import Path

import harness

SOURCES = harness.PROGRAMS / "java"
JARS = Path("/usr/share/java")
DEBIAN = "debian"
JDKS = ["8", "11", DEBIAN, "21", "25"]
# These need more than Java 8's own classes.
SPECIAL = {"Clients", "Servers", "Shop", "Unmounted"}
# Every stack that Calls.java can have.
PATHS_OF_CALLS = {
    ("Calls.main", "Calls.round", f"Calls${step}.applyAsLong", *rest)[:depth]
    for step, *rest in [("Add", "Calls.leaf"), ("Copy", "java.lang.System.arraycopy"),
                        ("Clock", "java.lang.System.nanoTime"),
                        ("Slow", "Calls.interpreted", "Calls.leaf")]
    for depth in range(1, 6)}


def tool(jdk, name):
    if jdk == DEBIAN:
        return harness.need(f"/usr/lib/jvm/default-java/bin/{name}")
    return harness.runtime(f"jdk-{jdk}") / "bin" / name


def jars(*names):
    paths = [JARS / f"{name}.jar" for name in names]
    return [path if path.exists() else harness.missing(path.name) for path in paths]


def class_path(*paths):
    return ":".join(map(str, paths))


def classes(*names, libraries=()):
    """A folder of compiled programs: those named, or else all that run on every JDK."""
    sources = [path for path in sorted(SOURCES.glob("*.java"))
               if (path.stem in names if names else path.stem not in SPECIAL)]
    command = [tool(DEBIAN, "javac"), "--release", "11" if names else "8", "-Xlint:-options",
               "-cp", class_path(SOURCES, *libraries), *sources]
    return harness.cached("classes", (command, [path.read_bytes() for path in sources]),
                          lambda out: subprocess.run([*command, "-d", out], check=True))


def newer_classes(name, *flags):
    """A folder with one program that needs Java 21."""
    source = SOURCES / f"{name}.java"
    command = [tool("21", "javac"), *flags, source]
    return harness.cached("classes", (command, source.read_bytes()),
                          lambda out: subprocess.run([*command, "-d", out], check=True))


def command(jdk, *args, path=None):
    # The file of performance counters is named for the PID, which other namespaces use too.
    return [tool(jdk, "java"), "-XX:+PerfDisableSharedMem", "-Xmx256m",
            "-cp", path or classes(), *args]


def run(start, jdk, *args, path=None):
    """Starts a program, and waits until it says that it is ready."""
    child = start(*command(jdk, *args, path=path))
    assert child.line() == "ready"
    return child


def their_frame(text):
    """(name, file, line) of a frame as Java prints it, without what tells lambdas apart."""
    name, place = re.fullmatch(r"(.*)\((.*)\)", text).groups()
    name = re.sub(r"/(0x[0-9a-f]+|\d+)(?=\.[^.]+$)", "", name).rsplit("/", 1)[-1]
    name = re.sub(r"\$\$Lambda\$\d+", "$$Lambda", name)
    file, _, line = place.rsplit("/", 1)[-1].partition(":")
    return (name, file, int(line)) if line else (name, None, None)


def our_frame(text):
    match = re.fullmatch(r"(.*) \((.*):(\d+)\)", text)
    return (match[1], match[2], int(match[3])) if match else (text.split(" (")[0], None, None)


def ask(jdk, name, *args):
    """The output of one of the JDK's tools that attach to a JVM."""
    return subprocess.run([tool(jdk, name), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
                           "-J-Dfile.encoding=UTF-8", *map(str, args)],
                          capture_output=True, check=True).stdout.decode()


def jstack(jdk, pid):
    return dumped_stacks(ask(jdk, "jstack", pid))


def dumped_stacks(dump):
    """{thread: frames, outermost first} for each thread that has Java frames."""
    threads = re.findall(r'^"(.*)" .*\n((?:[ \t].*\n)*)', dump, re.MULTILINE)
    stacks = {name: [their_frame(frame) for frame in re.findall(r"\tat (.*)", body)][::-1]
              for name, body in threads}
    return {name: stack for name, stack in stacks.items() if stack}


def dumped_holders(text):
    """{thread: the thread that it waits for}, from the locks that `jstack -l` lists for each."""
    owners, wanted = {}, {}
    for name, body in re.findall(r'^"(.*)" .*\n((?:[ \t].*\n|\n)*)', text, re.MULTILINE):
        owners.update(dict.fromkeys(re.findall(r"- (?:locked )?<(\w+)>", body), name))
        for address in re.findall(r"- (?:waiting to lock|parking to wait for) +<(\w+)>", body):
            wanted[name] = address
    return {name: owners[address] for name, address in wanted.items() if address in owners}


def dumped_cycles(text):
    """The threads of each cycle. Later versions also list those that lead into one."""
    cycles = []
    for report in text.split("Found one Java-level deadlock")[1:]:
        held_by = dict(re.findall(r'"(.*)":\n  waiting .*\n  which is held by "(.*)"', report))
        cycles.append(sorted(name for name in held_by if held_by[held_by[name]] == name))
    return sorted(cycles)


def usual_stacks(profile):
    """Like dumped_stacks(), with the stack in which each thread was seen most."""
    return {name: [our_frame(frame) for frame in max(stacks, key=stacks.get)]
            for name, stacks in harness.by_thread(profile, "--lines").items()}
