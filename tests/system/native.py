"""Reads the addresses in a saved profile, and asks elfutils for a second opinion on them."""

import gzip
import os
import re
import subprocess
from collections import defaultdict, namedtuple
from pathlib import Path

import harness

Frame = namedtuple("Frame", "name file line")
Location = namedtuple("Location", "module address frames")  # frames are innermost first
Sample = namedtuple("Sample", "labels stack count")  # so is the stack, less kernel frames


def take_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def message(data):
    """A protobuf message as {field number: [values]}."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        key, at = take_varint(data, at)
        value, at = take_varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        fields[key >> 3].append(value)
    return fields


def numbers(values):
    for value in values:
        at = 0
        while isinstance(value, bytes) and at < len(value):
            number, at = take_varint(value, at)
            yield number
        if isinstance(value, int):
            yield value


def samples(path):
    profile = message(gzip.decompress(Path(path).read_bytes()))
    strings = [text.decode(errors="replace") for text in profile[6]]

    def number(fields, key):
        return sum(fields[key])

    def text(fields, key):
        return strings[number(fields, key)]

    def by_id(key):
        return {number(fields, 1): fields for fields in map(message, profile[key])}

    def frame(line):
        function = functions[number(line, 1)]
        return Frame(text(function, 2), text(function, 4), number(line, 2))

    functions = by_id(5)
    modules = {key: text(fields, 5) for key, fields in by_id(3).items()}
    locations = {key: Location(modules.get(number(fields, 2), ""), number(fields, 3),
                               tuple(frame(message(line)) for line in fields[4]))
                 for key, fields in by_id(4).items()}
    return [Sample({text(label, 1): text(label, 2) or number(label, 3)
                    for label in map(message, fields[3])},
                   tuple(locations[key] for key in numbers(fields[1])
                         if locations[key].module != "[kernel]"),
                   next(numbers(fields[2])))
            for fields in map(message, profile[2])]


def names(sample):
    """Outermost first."""
    return [frame.name for location in sample.stack for frame in location.frames][::-1]


def share_where(found, condition):
    return sum(each.count for each in found if condition(each)) / sum(each.count for each in found)


def is_whole(sample):
    return names(sample)[0] != "[cut]"


def load_biases(pid):
    """(start, end, bias) of each file mapping and of the vDSO."""
    ranges, biases = [], {}
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, _, _, _, _, *path = line.split(maxsplit=5)
        start, end = (int(word, 16) for word in span.split("-"))
        if path and path[0] not in biases and (path[0] == "[vdso]" or os.path.isfile(path[0])):
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                fixed = path[0] != "[vdso]" and os.pread(memory.fileno(), 18, start)[16] == 2
            biases[path[0]] = 0 if fixed else start
        if path and path[0] in biases:
            ranges.append((start, end, biases[path[0]]))
    return ranges


def eu_stacks(pid):
    """{tid: addresses as in their files} for the threads that eu-stack follows to the end."""
    result = subprocess.run([harness.need("eu-stack"), "-q", "-a", "-n", "8192", "-p", str(pid)],
                            capture_output=True, text=True)
    ranges, stacks = load_biases(pid), {}
    for tid, lines in re.findall(r"TID (\d+):\n((?:#.*\n)*)", result.stdout):
        addresses = (int(pc, 16) - bool(minus)
                     for pc, minus in re.findall(r"0x(\w+)( - 1)?", lines))
        if not re.search(rf"tid {tid}\b", result.stderr):
            stacks[int(tid)] = [next((pc - bias for start, end, bias in ranges
                                      if start <= pc < end), 0) for pc in addresses]
    return stacks


def parked(found):
    """{tid: stack} for the threads that waited in one place throughout."""
    seen = defaultdict(set)
    for sample in (each for each in found if "tid" in each.labels):  # a goroutine has none
        seen[sample.labels["tid"]].add(sample.stack if sample.labels["state"] == "waiting" else ())
    return {tid: stack for tid, (stack, *others) in seen.items() if stack and not others}


def compare_with_eu_stack(folder, pid):
    """{tid: (our addresses, its addresses)} for the parked threads that it finishes."""
    before = samples(harness.record(folder, "-p", pid, "-D", "0.2", "-i", "50ms"))
    theirs = eu_stacks(pid)
    after = samples(harness.record(folder, "-p", pid, "-D", "0.2", "-i", "50ms"))
    # eu-stack does not step back from a signal's trampoline.
    return {tid: ([at.address + (at.frames[0].name == "[signal]") for at in stack], theirs[tid])
            for tid, stack in parked(before + after).items() if tid in theirs}


def places_in(text, ours):
    """The files and lines of addr2line -fi, less the calls by which GCC rejoins a split function.

    To addr2line those look like recursion, so such a call counts only if it is among ours.
    """
    calls = [(name, (file, int(line))) for name, file, line
             in re.findall(r"^(\S+).*\n(.*?):(\d+)(?::\d+| \(.*)?$", text, re.MULTILINE)
             if file != "??"]
    return [place for i, (name, place) in enumerate(calls)
            if not i or name != calls[i - 1][0] or place in ours]


def compare_with_addr2line(found):
    """{(module, address): (our files and lines, eu-addr2line's)} wherever either has any."""
    by_module, pairs = defaultdict(dict), {}
    for location in {location for sample in found for location in sample.stack}:
        # _start has no DWARF, and eu-addr2line gives it the line of whatever lies before it.
        if os.path.isfile(location.module) and location.frames[0].name not in ("[signal]",
                                                                               "_start"):
            by_module[location.module][location.address] = location
    for module, locations in by_module.items():
        text = subprocess.run([harness.need("eu-addr2line"), "-afi", "--relative", "-e", module],
                              input="".join(f"{address:#x}\n" for address in locations),
                              capture_output=True, text=True).stdout
        for address, lines in re.findall(r"^0x(\w+)\n((?:(?!0x).*\n)*)", text, re.MULTILINE):
            ours = [(frame.file, frame.line) for frame in locations[int(address, 16)].frames
                    if frame.file]
            theirs = places_in(lines, ours)
            if ours or theirs:
                pairs[module, int(address, 16)] = ours, theirs
    return pairs


def binutils_agrees(module, address, ours):
    """eu-addr2line 0.188 now and then gives an inlined call the line of another of its kind."""
    text = subprocess.check_output(["addr2line", "-fise", module, hex(address)], text=True)
    ours = [(Path(file).name, line) for file, line in ours]
    return places_in(text, ours) == ours


TIME = r"ask_time(;clock_gettime@plt|;clock_gettime(;(__vdso_)?clock_gettime|;\[vdso\]\S+)*)?"
BUSY_PATH = re.compile(
    r"_start;__libc_start_main;__libc_start_call_main;main"
    rf"(;{TIME}"
    r"|;copy(;memcpy(@plt)?|;__mem(cpy|move)\w*)?"
    r"|;sort(;qsort@plt|(;qsort|;qsort_r|;msort_with_tmp|;\w*mem\w*|;\[plt\])+"
    r"(;compare|;free(@plt)?)?)?"
    r"|;send_signal(;raise@plt|(;raise|;pthread_self|;\w*pthread_kill\w*|;getpid|;\w*gettid)+"
    r"(;is_internal_signal)?)?)?"
    rf"(;\[signal\](;handler(;{TIME})?)?)?")


def is_possible_in_busy(sample):
    """Whether native/busy.c can make these calls."""
    return bool(BUSY_PATH.fullmatch(";".join(names(sample))))


def build_go(*flags, go="go", cgo=False):
    source = harness.PROGRAMS / "native/go"
    command = [str(go), "build", "-buildvcs=false", *flags]
    texts = [file.read_bytes() for file in sorted(source.iterdir())]
    env = os.environ | {"CGO_ENABLED": str(int(cgo)), "GOCACHE": str(harness.BUILT / "go-cache")}
    return harness.cached("gopher", (command, cgo, texts), lambda out: subprocess.run(
        [*command, "-o", out], cwd=source, env=env, check=True))


def build_rust(*flags, source="native/names.rs"):
    source = harness.PROGRAMS / source
    command = [harness.need("rustc"), "-O", "-g", *flags, str(source)]
    return harness.cached(source.stem, (command, source.read_bytes()),
                          lambda out: subprocess.run([*command, "-o", out], check=True))


def glance(folder, pid, *settings):
    """The stacks of a process that is about to sleep, as lines of folded text."""
    harness.wait_until_asleep(pid)
    profile = harness.record(folder, "-p", pid, "-D", "0.1", "-i", "20ms")
    return [";".join(stack) for stack in harness.folded(profile, *settings)]
