"""The manual, the README and --help, held to the program."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import TESTS, build, need, threadtop

pytestmark = pytest.mark.unprivileged

TOP = TESTS.parent
PAGES = sorted(TOP.glob("man/*.[1-9]"))
README = (TOP / "README").read_text()
COMMANDS = ["snoop", "dump", "record", "replay", "profile", "report", "view", "profiles", "check"]
MAIN, FINDINGS, OUTPUT = "threadtop.8", "threadtop-findings.7", "threadtop-output.5"


def unescaped(roff):
    return roff.replace(r"\-", "-").replace(r"\e", "\\").replace(r"\(aq", "'").replace(r"\&", "")


def section(heading, page=MAIN):
    """The source of a section or subsection."""
    text = unescaped((TOP / "man" / page).read_text())
    kind, rest = re.search(rf"^\.S([HS]) {re.escape(heading)}\n(.*)", text, re.M | re.S).groups()
    return re.split(rf"^\.S[H{kind}] ", rest, flags=re.M)[0]


def bold(roff):
    return set(re.findall(r"\\fB(.+?)\\f[RI]", roff))


def entries(heading, page=MAIN):
    """(term, text) for each tagged paragraph."""
    return re.findall(r"^\.TP.*\n(.*)\n((?:[^.].*\n)*)", section(heading, page), re.M)


def terms(heading, page=MAIN):
    return bold("\n".join(term for term, _ in entries(heading, page)))


def in_sources(pattern, *globs):
    found = {match for glob in globs for path in TOP.glob(glob)
             for match in re.findall(pattern, path.read_text())}
    assert found
    return found


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", text))


@pytest.fixture(scope="module")
def help_text():
    return threadtop("--help", env={}).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_is_clean_installed_and_listed(page):
    lint = subprocess.run([need("mandoc"), "-T", "lint", page], capture_output=True, text=True)
    assert (lint.returncode, lint.stdout) == (0, "")
    assert f"man/{page.name}" in (TOP / "man/local.mk").read_text()
    assert f"| {page.stem}({page.suffix[1:]})" in README
    assert page.stem == "threadtop" or page.stem in bold(section("SEE ALSO"))


def test_flags(help_text):
    declared = in_sources(r'\{ "([\w-]+)", (?:0|\'(\w)\'),', "src/cli/flags.c")
    real = {(letter and "-" + letter, "--" + name) for name, letter in declared}
    assert set(re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", help_text, re.M)) == real
    assert set(re.findall(r"^\.TP\n(?:\\fB(-\w)\\fR, )?\\fB(--[\w-]+)", section("OPTIONS"),
                          re.M)) == real


def test_no_page_names_a_flag_that_is_not_there(help_text):
    of_other_programs = {"--preserve-env", "--perf-basic-prof", "--idle", "--nonblocking",
                         "--scope", "--now"}
    for page in PAGES:
        named = {flag for flag in flags_in(re.sub(r"\\f[BIR]", " ", unescaped(page.read_text())))
                 if flag.startswith("--")}
        assert named - of_other_programs <= flags_in(help_text), page.name


def test_choices_of_flags(help_text):
    choices = {flag: set(re.findall(r"\w+", words)) for flag, words in
               re.findall(r"(--[\w-]+) .*\n((?: {27}.*\n)+)", help_text)}
    assert choices.pop("--sort") == terms("COLUMNS")
    assert len(choices) >= 4
    for flag, words in choices.items():
        [text] = [text for term, text in entries("OPTIONS") if flag in bold(term)]
        assert bold(text) == words


def test_commands(help_text):
    real = set(re.findall(r"^  (threadtop(?: -b| [a-z]+)?)", help_text, re.M))
    assert real == terms("COMMANDS")
    assert real == {word for word in bold(section("SYNOPSIS")) if word.startswith("threadtop")}


def test_examples_are_valid_calls():
    examples = re.findall(r"^\.EX\n(.*?)^\.EE", section("EXAMPLES"), re.M | re.S)
    calls = [call for text in [*examples, README]
             for call in re.findall(r"^(?: {4})?(?:sudo )?threadtop ([-a-z][^|#\n]*)", text, re.M)]
    assert len(calls) >= 10
    for call in calls:
        words = shlex.split(call)
        command = words[:1] if words[0] in COMMANDS + ["-b"] else []
        assert command or words[0].startswith("-")
        assert flags_in(call) <= flags_in(threadtop(*command, "--help").stdout), call


def test_keys(terminal):
    ui = terminal("view", "--ascii", TESTS / "fixtures/profile-v1.pb.gz", size=(100, 100))
    ui.wait("Esc|q quit")
    listing = str(ui.keys("?").wait("^Marks")).split("\nColumns")[0]
    real = " ".join(re.findall(r"^  (\S+(?: \S+)*)  ", listing, re.M))
    assert set(real.split()) == terms("KEYS")


@pytest.mark.parametrize("heading, sources", [
    ("threadtop -b --json", ["src/format/table_json.c", "src/format/json_writer.c"]),
    ("threadtop snoop --json", ["src/format/snoop.c", "src/format/json_writer.c"]),
    ("threadtop profiles --json", ["src/cli/profiles.c"]),
])
def test_json_fields(heading, sources):
    """From the sources, since no one run has every optional field."""
    keys = in_sources(r'(?:put_\w+|json_open)\(&?json,((?:\s+"\w+",)+)', *sources)
    real = set(re.findall(r"\w+", " ".join(keys)))
    assert terms(heading, OUTPUT) <= real <= bold(section(heading, OUTPUT))


def test_dump_fields():
    heading, source = "threadtop dump --json", "src/format/dump_json.c"
    real = in_sources(r'"([a-z_]+)"', source)
    assert terms(heading, OUTPUT) == real


@pytest.mark.root
def test_printed_fields_are_documented_at_their_level():
    flood = ["--", build("spawn/flood.c"), 10]
    table = json.loads(threadtop("-b", "--json", *flood).stdout.splitlines()[-1])
    event = json.loads(threadtop("snoop", "--json", "-T", *flood).stdout.splitlines()[0])
    [process] = table["processes"]
    levels = section("threadtop -b --json", OUTPUT).split(".PP\n")
    for printed, text in zip([table, process, process["sites"][0]], levels, strict=True):
        assert set(printed) <= bold(text)
    assert set(event) | {"lost"} == terms("threadtop snoop --json", OUTPUT)
    assert set(process["activity"] or ()) <= bold(levels[1])


@pytest.mark.root
def test_dumped_fields_are_documented_at_their_level():
    [process] = json.loads(threadtop("dump", "--json", "--", "sleep", 600).stdout)["processes"]
    [thread] = process["thread_list"]
    levels = section("threadtop dump --json", OUTPUT).split(".PP\n")
    assert set(process) <= bold(levels[0] + section("threadtop -b --json", OUTPUT))
    assert set(thread) == bold(levels[1]) - {"--native", "null"}
    assert set(thread["wait"]) <= bold(levels[2])


@pytest.mark.root
def test_metrics():
    metrics = threadtop("-b", "--prometheus", "--", build("spawn/flood.c"), 10).stdout
    assert set(re.findall(r"^# TYPE threadtop_(\w+)", metrics, re.M)) == \
        terms("threadtop -b --prometheus", OUTPUT)


def test_findings_limits_and_environment():
    assert terms("FINDINGS", FINDINGS) == \
        in_sources(r'\[FINDING_\w+\] = "(.+?)"', "src/model/finding.c")
    limits = entries("LIMITS ON THREADS", FINDINGS)
    assert {(*bold(term), term.split()[-1]) for term, _ in limits} == \
        in_sources(r'\[LIMIT_\w+\] = \{ "(.+?)", "(.+?)"', "src/model/limit.c")
    assert terms("ENVIRONMENT") >= in_sources(r'(?:getenv|_from|xdg_path)\("(\w+)"', "src/**/*.c")


def test_activities_and_waits():
    assert terms("ACTIVITIES", FINDINGS) == \
        in_sources(r'\[ACTIVITY_\w+\] = "(.+?)"', "src/model/activity.c")
    assert terms("WAITS", FINDINGS) == \
        in_sources(r'\[WAIT_\w+\] = \{ "(.+?)"', "src/model/wait.c")


def test_config_keys():
    for name, key in in_sources(r'\{ "(\w+)", "(\w+)",', "src/cli/config.c"):
        assert re.search(rf"^\.B[IR] (.* )?{key}\b", section(f"[{name}]", "threadtop.conf.5"),
                         re.M), (name, key)


def test_pages_name_only_source_files_that_exist():
    named = {name for page in PAGES
             for name in re.findall(r"\\fI((?:src|tests)/.+?)\\fR", unescaped(page.read_text()))}
    assert len(named) >= 10
    assert {name for name in named if not (TOP / name).exists()} == set()


def test_every_benchmark_is_described():
    programs = {path.stem for path in TESTS.glob("bench/*.py") if "\nusage: " in path.read_text()}
    assert programs <= bold((TOP / "man/threadtop-performance.7").read_text())


def test_readme_maps_the_source():
    named = {Path(name) for name in re.findall(r"`((?:src|tests|\.ci)/[\w./]+)`", README)}
    assert all((TOP / path).exists() for path in named)
    assert named >= {path.relative_to(TOP) for path in TOP.glob("src/*/")}
