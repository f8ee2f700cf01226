"""On the very same samples, hotline counts what perf counts."""
import csv
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import (build, hotline, hotline_folded, hotline_json, perf_record, perf_recorder,
                     recording, run, started, wait_until)
from support.machine import shared
from support.recordings import parse_sample, perf_samples, tally

EVERY_FIELD = "-d -R -W -I --transaction --all-cgroups --data-page-size --code-page-size"


@pytest.fixture(scope="module")
def program():
    return build("known_split.c")


def test_public_recordings_have_their_known_totals():
    with open(shared("perfdata/expected.tsv")) as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        events = hotline_json("report", "-f", shared(f"perfdata/{row['name']}.data"))["events"]
        found = [sum(event[key] for event in events) for key in ("samples", "period")]
        expected = [int(row[key]) for key in ("samples", "period", "events")]
        assert [*found, len(events)] == expected, row["name"]


def assert_agreement(path):
    expected = perf_samples(path)
    assert len(expected) > 50
    for event in {sample[0] for sample in expected}:
        theirs = [sample[1:] for sample in expected if sample[0] == event]
        rows = hotline_json("report", path, "-e", event, "--no-inline",
                            "-s", "comm,tid,dso,sym")["rows"]
        assert tally(((row["comm"], row["tid"], row["dso"]), row["self"]) for row in rows) == tally(
            ((comm, tid, dso), period) for comm, tid, period, _, _, dso in theirs)
        # Elsewhere perf picks other aliases, and has no names for the PLT and the vDSO.
        assert tally((row["symbol"], row["samples"]) for row in rows
                     if row["dso"] == "known_split" and "@plt" not in row["symbol"]) == tally(
            (symbol, 1) for *_, symbol, dso in theirs
            if dso == "known_split" and "@plt" not in symbol and symbol != "[unknown]")


@pytest.mark.parametrize("options", [
    "", "-g", "-z --call-graph dwarf", "-e cpu-clock,task-clock", "-e {cpu-clock,task-clock}",
    "-e {cpu-clock,task-clock}:S", "--threads", "--threads -z", "--buildid-mmap", EVERY_FIELD])
def test_perfs_ways_of_recording(program, options):
    assert_agreement(perf_record("fresh.data", "-F", "3000", *options.split(), "--", program, "40"))


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_pipe_straight_from_perf(program, options):
    piped = run(*perf_recorder(), "-e", "cpu-clock", "-F", "3000", "-g",
                *options, "-o", "-", program, "40", text=False).stdout
    Path("saved").write_bytes(piped)
    assert_agreement("saved")
    for format in ("json", "script"):
        assert (hotline("report", "--format", format, "-i", "-", input=piped, text=False).stdout ==
                hotline("report", "--format", format, "saved", text=False).stdout)


def test_forks_and_execs_agree_down_to_the_address(program):
    loop = "i=0; while [ $i -lt 9000 ]; do i=$((i+1)); done"
    script = f"({loop}) & {program} 20 & {loop}; wait; exec {program} 40"
    path = perf_record("fresh.data", "-F", "3000", "--", "sh", "-c", script)
    assert_agreement(path)
    ours = map(parse_sample, hotline("report", "--format", "script", path).stdout.splitlines())
    assert [(*sample[:5], sample[6]) for sample in ours] == [
        (*sample[:5], sample[6]) for sample in perf_samples(path)]


def test_a_killed_perf_leaves_its_samples(program):
    with started(*perf_recorder(), "-e", "cpu-clock", "-F", "3000", "-m",
                 "4", "-o", "killed", program, "100000", stderr=subprocess.DEVNULL,
                 start_new_session=True) as perf:
        try:
            wait_until(lambda: Path("killed").exists() and Path("killed").stat().st_size > 40000,
                       "some samples on the disk")
        finally:
            perf.kill()
            os.killpg(perf.pid, signal.SIGKILL)
    done = hotline("report", "--format", "json", "killed")
    assert "recorder was killed" in done.stderr
    assert json.loads(done.stdout)["rows"][0]["symbol"] == "heavy"


def test_the_header_says_what_perf_says(program):
    path = recording(program, "60")
    ours = set(hotline("report", "--header-only", path).stdout.splitlines())
    theirs = run("perf", "report", "--header-only", "-i", path).stdout.splitlines()
    labels = ("hostname", "os release", "perf version", "arch", "nrcpus", "total memory", "cmdline",
              "time of")
    wanted = {line.rstrip() for line in theirs if line[2:].startswith(labels)}
    assert len(wanted) == 10 and wanted <= ours
    with_report = hotline("report", "--header", path).stdout
    assert ours <= set(with_report.splitlines()) and "heavy" in with_report


def test_several_recordings_add_up(program):
    paths = recording(program, "60"), recording(program, "40", options="-F 1000 -g -z")
    apart = [pair for path in paths for pair in hotline_folded("report", path).items()]
    assert hotline_folded("report", *paths) == tally(apart)
    scripts = [hotline("report", "--format", "script", path).stdout for path in paths]
    assert hotline("report", "--format", "script", *paths).stdout == "".join(scripts)
