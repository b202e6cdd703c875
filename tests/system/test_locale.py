"""The translations: complete, readable at 80 columns, and kept out of machine-readable output."""

import gzip
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polib
import pytest

from harness import TESTS, THREADTOP, build, cached, need, threadtop
from terminal import columns

TOP = TESTS.parent
PO = TOP / "po"
LOCALES = {"de": "de_DE", "zh_CN": "zh_CN"}
PROFILE = TESTS / "fixtures/profile-v1.pb.gz"
TABLE_HEADINGS = ["time to create", "lives", "nearest", "PID", "COMMAND", "THREADS", "SPAWN/s",
                  "TREND", "P50", "P99", "FAIL", "LIMIT"]


class Language:
    """threadtop in one locale. It looks for catalogues only where they are installed, whatever its
    environment says, so they are mounted there, in a namespace of its own."""

    def __init__(self, code, charset="UTF-8"):
        source = PO / f"{code}.po"
        self.messages = {entry.msgid: entry.msgstr or entry.msgstr_plural[max(entry.msgstr_plural)]
                         for entry in polib.pofile(source)}
        name = f"{LOCALES[code]}.{charset}"
        locale = cached(name, name, lambda out: subprocess.run(
            [need("localedef"), "-i", LOCALES[code], "-f", charset, out], check=True))
        installed = Path(re.search(rb"\0(/[^\0]*/locale)\0", THREADTOP.read_bytes())[1].decode())
        existing = next(path for path in [installed, *installed.parents] if path.is_dir())

        def compile_catalogue(root):
            folder = root / installed.relative_to(existing) / code / "LC_MESSAGES"
            folder.mkdir(parents=True)
            subprocess.run([need("msgfmt"), "-o", folder / "threadtop.mo", source], check=True)

        root = cached("root", (source.read_bytes(), installed, existing), compile_catalogue)
        self.command = ["unshare", "--mount", "sh", "-c",
                        'mount --bind "$0" "$1" && shift && exec "$@"', root, existing,
                        "env", f"LOCPATH={locale.parent}", f"LC_ALL={name}", THREADTOP]

    def __call__(self, message):
        """A pattern for the whole of its translation, with any values."""
        parts = re.split(r"%(?:\d\$)?[\d.]*(?:<\w+>|[lz]*[sdufg])", self.messages[message])
        return ".*".join(re.escape(part.replace("%%", "%").strip()) for part in parts)

    def run(self, *args, status=0, **options):
        result = subprocess.run([*self.command, *map(str, args)], capture_output=True,
                                **{"text": True} | options)
        assert result.returncode == status, result.stderr
        return result

    def open(self, terminal, *args, **options):
        return terminal(*self.command[1:], *args, program=self.command[0], **options)


@pytest.fixture(scope="module", params=LOCALES)
def language(request):
    return Language(request.param)


@pytest.fixture
def spawner(start):
    child = start(build("ui/spawner.c"), "spawner", 400, 3)
    child.line()
    return child


def messages_of(path):
    return {(entry.msgid, entry.msgid_plural, "c-format" in entry.flags)
            for entry in polib.pofile(path) if not entry.obsolete}


def test_template_has_the_messages_of_the_sources(tmp_path):
    makevars = (PO / "Makevars").read_text().replace("\\\n", "")
    options = shlex.split(re.search(r"^XGETTEXT_OPTIONS =(.*)", makevars, re.M)[1])
    subprocess.run([need("xgettext"), *options, "-o", tmp_path / "now.pot",
                    *TOP.glob("src/**/*.[ch]")], check=True)
    assert messages_of(tmp_path / "now.pot") == messages_of(PO / "threadtop.pot"), \
        "run: make potfiles && make -C po update-po"
    assert set((PO / "LINGUAS").read_text().split()) == set(LOCALES)


@pytest.mark.parametrize("code", LOCALES)
def test_catalogue_is_complete(code):
    path = PO / f"{code}.po"
    subprocess.run([need("msgfmt"), "-c", "-o", os.devnull, path], check=True)
    catalogue = polib.pofile(path)
    assert messages_of(path) == messages_of(PO / "threadtop.pot")
    assert [entry.msgid for entry in catalogue if not entry.translated()] == []
    assert "Machine-translated" in catalogue.header
    assert re.fullmatch(r"1[ ,']000", catalogue.find("1,000").msgstr)
    for entry in catalogue.translated_entries():
        kept = re.findall(r"--[a-z][\w-]+|\{\w+\}|\b[A-Z]+_[A-Z_]+\b", entry.msgid)
        for text in entry.msgstr_plural.values() or [entry.msgstr]:
            assert all(word in text for word in kept), entry.msgid


def test_live_screens(language, terminal, spawner, start):
    _ = language
    ui = language.open(terminal, "-d", "0.2", "-p", f"{spawner.pid},{start('sleep', 600).pid}")

    def shows(keys, *messages):
        return ui.keys(*keys).wait(*map(_, messages))

    table = shows([], *TABLE_HEADINGS, "cost: self %.1f%%, probes ~%.1f%%", "spawns %s/s",
                  "failed %s/s", "%s, %d%% from %s",
                  "open", "sort", "search", "events", "help", "quit")
    # Headings end where their figures do.
    assert columns(table.line(" PID ")) == columns(table.line(r"^! +\d+ spawner")) == 80
    shows(["s"], "Sort by", "close")
    shows(["Escape", "?"], "Tables", "live events: a line for each thread created", "back")
    shows(["End"], "Marks", "a stack that could not be followed to its base")
    shows(["Escape", "e"], "Events", "%s creation", "freeze", "back")
    shows(["Escape", "Enter"], "Tree", "Spawns", "Threads", "Latency", "Findings", "%s sample",
          "TOTAL", "SELF", "RUN", "SAMPLES", "all threads, running or waiting",
          "expand", "collapse", "active only", "settings", "search", "back")
    ui.wait("clone3")
    shows(["t"], "Tree settings", "Lines: file and line of each call", "anything", "change")
    shows(["Escape", "x"], "Share", "tree and flame graph, for any browser", "choose")
    shows(["Escape", "2"], "START FUNCTION, CALLERS", "SPAWN/s", "LIFE", "ALIVE", "STACK",
          "%.0f%% of spawns")
    shows(["3"], "THREAD", "DOING", "FOR", "ON", "IN", "its tree")
    shows(["4"], "Time to create", "Lifetime", "P50 %s  P99 %s  max %s")
    shows(["5"], "What to do:")
    shows(["6"], "Timeline")
    shows(["p"], "FROZEN", "resume")
    shows(["p", "r"], "Record %s for how long?")
    shows(["Enter"], "Recording", "stop now and keep it", "save and quit")
    ui.wait(r" [1-9]\d*% │")
    shows(["Enter"], "Saved as %s")
    shows(["Escape", "o"], "Saved profiles", "COLLECTED", "HOST", "DURATION", "SAMPLES", "delete")
    shows(["d"], "(y/n) ")
    shows([language.messages["yY"][0]], "There are none yet. Press r on a process to record one.")
    assert ui.keys("q").status() == 0


def test_printed_text_fits(language):
    help_text = language.run("--help").stdout
    assert language.messages["Usage:"] in help_text
    table = language.run("-b", "--", build("spawn/flood.c"), 2000,
                         env=os.environ | {"COLUMNS": "80"}).stdout
    assert all(re.search(language(heading), table) for heading in TABLE_HEADINGS)
    assert "[churn]" in table
    # A finding's first line is left whole, for grep.
    assert [line for line in (help_text + table).splitlines()
            if columns(line) > 80 and not line.startswith("! flood")] == []


@pytest.mark.parametrize("charset, flags, term", [
    ("UTF-8", ["--ascii"], "xterm"), ("UTF-8", [], "linux"), ("ISO-8859-1", [], "xterm")])
def test_english_where_only_ascii_is_drawn(charset, flags, term):
    german = Language("de", charset)
    printed = german.run("report", *flags, PROFILE, env=os.environ | {"TERM": term})
    assert printed.stdout == threadtop("report", "--ascii", PROFILE).stdout


@pytest.mark.parametrize("form", ["folded", "pprof"])
@pytest.mark.parametrize("group", ["category", "state"])
def test_reports_for_programs_are_the_same(language, tmp_path, form, group):
    """Files of different intervals, so that the merge adds a note."""
    other = tmp_path / "other"
    threadtop("profile", "-o", other, "-i", "7ms", "--", "sleep", "0.1")
    args = ["report", "--format", form, "--group-by", group, PROFILE, other]
    english = threadtop(*args, text=False).stdout
    assert language.run(*args, text=False).stdout == english
    assert form == "folded" or b"different sample intervals" in gzip.decompress(english)


def test_notes_are_shown_translated_and_saved_in_english(language, start, tmp_path):
    stripped = start(build("ui/crowd.c", "-s", "-Wl,--build-id=none"))
    stripped.line()
    said = language.run("profile", "-o", tmp_path / "profile", "-D", "0.3", "-p", stripped.pid)
    assert re.search(language("%s is stripped and has no build id, so some frames have no names. "
                              "Run a copy that is not stripped."), said.stderr)
    assert b"has no build id" in gzip.decompress((tmp_path / "profile").read_bytes())


def test_list_of_profiles_is_the_same(language, tmp_path):
    folder = tmp_path / "state/threadtop/profiles"
    folder.mkdir(parents=True)
    (folder / "whole.pb.gz").write_bytes(PROFILE.read_bytes())
    (folder / "empty.pb.gz").touch()
    english = threadtop("profiles", "--json").stdout
    assert language.run("profiles", "--json").stdout == english
    assert "the file is empty" in english


def churn_finding(output):
    [process] = json.loads(output.splitlines()[-1])["processes"]
    [finding] = [finding for finding in process["findings"] if finding["id"] == "churn"]
    assert "2,000 had lived under a second" in finding["evidence"]
    return re.sub(r"[\d,.]+\w*", "#", str(finding))


def first_events(output):
    return [re.sub(r"[\d ]+", "#", line) for line in output.splitlines()[:2]]


def metrics(output):
    assert all(float(line.split()[-1]) >= 0 for line in output.splitlines() if line[0] != "#")
    # Each refresh repeats them.
    return list(dict.fromkeys(line for line in output.splitlines() if line[0] == "#"))


@pytest.mark.parametrize("args, wording", [
    ("-b --json", churn_finding), ("snoop", first_events), ("-b --prometheus", metrics)])
def test_live_output_for_programs_is_the_same(args, wording):
    """Figures differ from run to run, so what stands around them is compared."""
    call = [*args.split(), "--", build("spawn/flood.c"), 2000]
    with ThreadPoolExecutor() as pool:
        english, *others = pool.map(lambda run: wording(run(*call).stdout),
                                    [threadtop, *(Language(code).run for code in LOCALES)])
    assert others == [english] * len(LOCALES)
