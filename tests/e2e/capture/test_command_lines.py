"""Processes are told apart by their command lines and titles."""
import json
import re

from support import build, hotline, hotline_json, recording, run, shares
from support.cures import advised, cures
from support.live import problems, unprivileged
from support.machine import needs
from support.perfdata import PID, Recording, c_string
from support.screens import open_loaded

pytestmark = needs("perf events")

MAKEFILE = """
all: quick.o slow.o
%.o: %.c
\tgcc -O2 -Wall -Wextra -I/usr/include/x -DONE=1 -DTWO=2 -c $<
"""


def write_project(folder):
    (folder / "Makefile").write_text(MAKEFILE)
    (folder / "quick.c").write_text("#include <stdio.h>\nint quick;\n")
    (folder / "slow.c").write_text("".join(
        f"int f{n}(int *a) {{ int s = 0; while (*a) s += *a++ % {n + 3}; return s; }}\n"
        for n in range(120)))


def compiled_files(report):
    """The files in cc1's command lines, heaviest first."""
    return [match[1] for row in report["rows"]
            if (match := re.search(r"/cc1 .* (\w+\.c) ", row["cmdline"]))]


def test_a_recorded_build_shows_which_file_was_slow(terminal, tmp_path):
    write_project(tmp_path)
    hotline("record", "--", "make", "-s")
    assert compiled_files(hotline_json("report", "-s", "cmdline"))[0] == "slow.c"
    assert "cc1" in run("perf", "report", "--stdio", "-s", "comm", "-g", "none").stdout

    screen = open_loaded(terminal, "report", "-s", "cmdline")
    screen.wait_for(r"Command line\n.*% .*cc1 .*slow\.c")
    screen.press("Enter")
    screen.wait_for(r"command line cc1 .*slow\.c")
    screen.press("Escape", "8")
    screen.wait_for(r"Process .*\n +\d+\.\d% +\d+% +\d+ +cc1 .*slow\.c")
    screen.wait_for(r"Process \d+, child of \d+ \(gcc\) · from \d+\.\d\d s, for \d")
    screen.wait_for(r"\d+ +make -s")


def test_the_ptrace_sampler_misses_no_command_line():
    with unprivileged() as user:
        write_project(user.folder)
        done = run(*user.launcher("perf_event_open"), user.hotline, "top", "--format", "json",
                   "-F", "2000", "-s", "cmdline", "--", "make", "-s")
    assert compiled_files(json.loads(done.stdout)) == ["slow.c", "quick.c"]


def test_a_title_counts_only_as_far_as_it_holds():
    report = hotline_json("top", "-s", "cmdline", "--", build("waits/crew.c", "-O2 -g -pthread"),
                          "titles", "x" * 60)
    found = shares(report, "cmdline")
    assert 0.15 < found["crew: steady clerk"] < 0.35
    assert found["crew: restless clerk …"] > 0.45


def test_a_command_line_that_was_not_recorded_is_marked():
    path = recording(build("two_workers.c", "-O2 -g -pthread"))
    assert shares(hotline_json("report", "-s", "cmdline", path), "cmdline")["[two_workers]"] > 0.99


@cures("too-many-command-lines")
def test_a_run_with_too_many_command_lines():
    def report_after(count):
        made = Recording().comm("tool")
        for number in range(count):
            made.add_with_trailer(8, made.pack("iiQQ", PID, PID, 0, 0) + b"hotline2"
                                  + c_string(f"tool {number:060000}"))
        return hotline_json("report", "-s", "cmdline", made.sample(1).write("made.data"))

    report = report_after(600)
    assert advised(report, "too-many-command-lines", "a shorter run")
    assert list(shares(report, "cmdline")) == ["[tool]"]
    report = report_after(3)
    assert "too-many-command-lines" not in problems(report)
    assert list(shares(report, "cmdline")) == [f"tool {2:060000}"]
