"""The text of perf script, and differential folded stacks, as input."""
import re
import shutil
from pathlib import Path

import pytest

from support import (build, hotline, hotline_folded, hotline_json, parse_folded, recording, run,
                     shares)
from support.cures import advised, cures, finding
from support.live import problems
from support.machine import needs
from support.recordings import perf_samples, tally
from support.screens import open_loaded

SCRIPT = """\
# captured on: Mon Jan  1 00:00:00 2024
#
web worker 2  10/11    [001]   100.000001:       3000 cpu-clock:u: 
\t            11a0 std::less<int>::operator()(int const&) const+0x20 (inlined)
\t            11a0 run(void (*)(int))+0x20 (/opt/my app (deleted))
\t            10b5 main+0x35 (/opt/my app (deleted))

cc1  10/12    [000]   100.500000: PERF_RECORD_COMM: cc1:10/12
cc1  10/12    [000]   101.000001:       1000 cpu-clock:u: 
\tffffffffc0001000 ext4_read+0x1 (/lib/modules/6.1/ext4.ko)
\tffffffff81001000 vfs_read+0x1 ([kernel.kallsyms])
\t    7f0000001000 LazyCompile: f (a.js:1) (/tmp/perf-10.map)
\t               0 [unknown] ([unknown])

             cc1  10/12    [000]   102.000001:        500 cpu-clock:u:      55d0000011a0 add+0x2 (/bin/cc1)
"""  # noqa: E501, W291
STACKS = {
    ("web worker 2", "main", "run(void (*)(int))",
     "std::less<int>::operator()(int const&) const_[i]"): 3000,
    ("cc1", "[unknown]", "LazyCompile: f (a.js:1)", "vfs_read_[k]", "ext4_read_[k]"): 1000,
    ("cc1", "add"): 500}
PAIRS = "main;slower 10 100\nmain;worker 7 100 10\nmain;gone 50 0\nmain;new 0 50\n"


@pytest.mark.parametrize("saved", [
    SCRIPT.encode(), SCRIPT.replace("\n", "\r\n").encode("utf-16"), SCRIPT.encode("utf-8-sig"),
    SCRIPT.expandtabs().rstrip().encode(), re.sub(r"(?<=\S) +", " ", SCRIPT).encode(),
    re.sub(" +\n", "\n", SCRIPT).replace("\n\n", "\n").encode()], ids=range(6))
def test_odd_names_in_scripts_as_people_save_them(saved):
    Path("in").write_bytes(saved)
    done = hotline("report", "--format", "folded", "in")
    assert (parse_folded(done.stdout), done.stderr) == (STACKS, "")


def test_labels_objects_and_times_of_a_script():
    Path("in").write_text(SCRIPT)
    report = hotline_json("report", "-s", "pid,tid,cpu,dso", "in")
    assert report["events"] == [{"name": "cpu-clock", "samples": 3, "period": 4500, "lost": 0}]
    assert {(row["pid"], row["tid"], row["cpu"], row["dso"]): row["self"] for row in report["rows"]
            if row["self"]} == {(10, 11, 1, "my app"): 3000, (10, 12, 0, "[ext4]"): 1000,
                                (10, 12, 0, "cc1"): 500}
    assert report["health"] == []
    for time in ("100.5,101.5", "40%-60%"):
        assert list(hotline_folded("report", "--time", time, "in").values()) == [1000]


@needs("perf events")
@pytest.mark.parametrize("stacks", ["", "-g", "--call-graph dwarf"])
def test_each_layout_gives_perfs_own_figures(stacks):
    program = build("known_split.c", "-O2 -g -fno-omit-frame-pointer", name="known split 1")
    data = recording(program, 100, options=f"-e cpu-clock:u -F 300 {stacks}")
    samples = perf_samples(data)
    periods = tally((symbol, period) for _, _, _, period, _, symbol, _ in samples)
    counts = tally((symbol, 1) for *_, symbol, _ in samples)
    for options in ("", "--header --show-task-events --show-mmap-events --ns -F+pid,+misc",
                    "-F-time", "-Fip,sym", "-Fcomm,tid,ip,sym,dso", "-Fperiod,ip,sym",
                    "-Fcomm,period,event,ip,sym,symoff", "-Ftime,ip,sym"):
        text = run("perf", "script", "-i", data, "--no-inline", *options.split()).stdout
        report = hotline_json("report", "-s", "comm,sym", "-", input=text)
        has_all = not re.match(r"-F\w", options)
        assert tally((row["symbol"], row["self"]) for row in report["rows"]) == (
            periods if has_all or "period" in options else counts), options
        assert {row["comm"] for row in report["rows"]} == {
            program.name if has_all or "comm" in options else None}, options
        assert ("main" in shares(report, column="total")) >= bool(stacks)
        assert "bad-script-lines" not in problems(report)


@pytest.mark.parametrize("text, lines", [
    ("a 1 1.0: 5 cycles:\n\t11 inner\n  /s/a b.c:3 (inlined)\n\t11 f\n  a.c:9\n\t22 g\n  a[22]\n",
     {"a b.c:3"}),
    ("    a 1 1.0: 5 cycles:           401000 f (/a)\n  a.c:9\n", {"a.c:9"})])
def test_source_lines(text, lines):
    report = hotline_json("report", "-s", "srcline", "-", input=text)
    assert {row["srcline"] for row in report["rows"] if row["self"]} == lines
    assert report["health"] == []


def test_tracepoints_and_kinds_of_core_in_a_script():
    text = ("sh 5 [000] 1.000000: raw_syscalls:sys_exit: NR 0 = 832\n"
            "sh 5 [000] 1.000001: 7 cpu_atom/cycles/P:           401000 small (/sh)\n"
            "sh 5 [001] 1.000002: 9 cpu_core/cycles/P:           401100 big (/sh)\n")
    assert hotline_folded("report", "-", input=text) == {("sh", "[unknown]"): 1}
    assert hotline_folded("report", "-e", "cycles", "-", input=text) == {
        ("sh", "small"): 7, ("sh", "big"): 9}


def test_a_chain_as_deep_as_perfs_limit_is_marked():
    text = "".join(f"a 1 1.0: 1 cycles:\n{frames}\n"
                   for frames in ("\t1 f (/a)\n" * 127, "\t1 g (/a)\n" * 126))
    assert {stack[1] for stack in hotline_folded("report", "-", input=text)} == {"[truncated]", "g"}


@needs("perf events")
def test_our_own_script_reads_back():
    data = recording(build("known_split.c"), 100,
                     options="-e cpu-clock:u -F 300 --call-graph dwarf")
    text = hotline("report", "--format", "script", data).stdout
    assert hotline_folded("report", "-", input=text) == hotline_folded("report", data)
    rows = hotline_json("diff", data, "-", input=text)["rows"]
    assert rows and all(row["old_self"] == row["new_self"] for row in rows)


@cures("bad-script-lines")
def test_other_output_in_a_script_is_told():
    mixed = SCRIPT.replace("cc1 ", "Warning:\nProcessed 9 events and lost 4 chunks!\ncc1 ", 1)
    report = hotline_json("report", "-", input=mixed)
    assert re.match("stdin:8: .*: 2$", finding(report, "bad-script-lines")["cause"])
    assert report["events"][0]["period"] == 4500
    assert advised(report, "bad-script-lines", "keep other output out")
    assert not problems(hotline_json("report", "-", input=SCRIPT))


@cures("bad-folded-lines", "scaled-weights")
@pytest.mark.parametrize("problem, cure, flawed", [
    ("bad-folded-lines", "leaf COUNT", "a;b 10\na;c 1,000\n"),
    ("scaled-weights", "whole numbers", "a;b 0.01\na;c 1\n")])
def test_flawed_folded_lines(problem, cure, flawed):
    assert advised(hotline_json("report", "-", input=flawed), problem, cure)
    assert not problems(hotline_json("report", "-", input="a;b 10\na;c 1000\n"))


@needs("perf events")
@cures("unknown-noise")
def test_the_noise_of_bare_counts_is_not_known(terminal):
    def health(*paths):
        screen = open_loaded(terminal, "diff", *paths)
        screen.press("6")
        return screen.wait_for("Problems").string

    data = recording(build("known_split.c"), 100)
    Path("counts").write_text("main;heavy 5\n")
    assert re.search(r"unknown-noise[\s\S]*compare the recordings", health("counts", "counts"))
    assert "unknown-noise" not in health(data, data)


@pytest.mark.parametrize("form", ["bztar", "tar"])
def test_an_archive_is_named(form):
    Path("files").mkdir()
    archive = shutil.make_archive("perf.data", form, "files")
    assert "`perf archive`" in hotline("report", archive, status=1).stderr


@pytest.mark.parametrize("subcommand", ["report", "diff"])
def test_two_counts_on_each_line_are_a_diff(subcommand):
    rows = hotline_json(subcommand, "-", input=PAIRS)["rows"]
    assert {row["symbol"]: (row["old_self"], row["new_self"]) for row in rows
            if row["symbol"] != "main"} == {
        "slower": (10, 100), "worker 7": (100, 10), "gone": (50, 0), "new": (0, 50)}


def test_two_counts_elsewhere(terminal):
    Path("pairs").write_text(PAIRS)
    Path("plain").write_text("main;worker 1 5\nmain;worker 2 5\nmain;idle 3\n")
    done = hotline("report", "--format", "folded", "pairs")
    assert done.stdout == "main;new 50\nmain;slower 100\nmain;worker 7 10\n"
    assert "second counts" in done.stderr
    assert hotline_folded("report", "plain")["main", "worker 1"] == 5
    assert "rose" in hotline("diff", "--fail-over", 5, "pairs", status=3).stderr
    assert "OLD NEW" in hotline("diff", "plain", status=2).stderr
    for subcommand in ("report", "diff"):
        assert "name it alone" in hotline(subcommand, "plain", "pairs", status=1).stderr
    open_loaded(terminal, "report", "pairs").wait_for(r"-31\.\d .* gone")
