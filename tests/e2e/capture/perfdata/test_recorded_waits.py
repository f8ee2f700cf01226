"""Elapsed time in recordings: hotline's own, and other tools'."""
import re
import struct

import pytest

from support import hotline, hotline_json, line_of, perf_record, run
from support.cures import advised, cures
from support.live import problems
from support.machine import needs
from support.perfdata import (CALLCHAIN, IDENTIFIER, PID, RAW, USER, USUAL, Event, Recording)
from support.waits import own_times, time_of, timed

MS = 10**6


def heaviest_waker(path, function):
    rows = hotline_json("report", "-i", path, "-e", "off-cpu", "-s", "sym,waker", "--own-code",
                        "--states", "lock,condition,sleep", "-S", function)["rows"]
    return max(rows, key=lambda row: row["self"])["waker"]


@needs("tracepoints")
def test_a_recording_keeps_states_and_wakers_and_perf_opens_it():
    hotline("record", "-e", "wall-clock", "--", timed(), 0.6, "mutex", "condition")
    assert [heaviest_waker("perf.data", name) for name in ("take_book", "await_news", "long_nap")
            ] == ["return_book", "announce", "[timer]"]
    period = hotline_json("report")["events"][0]["period"]
    assert f"Event count (approx.): {period}" in run("perf", "report", "--stdio", "-s", "comm",
                                                     "-g", "none").stdout
    listing = hotline("annotate", "--stdio", "--states", "lock", "take_book").stdout
    assert re.search(rf"100.00% +timed.c:{line_of('waits/timed.c', 'TAKE')} ", listing)


@needs("tracepoints")
@pytest.mark.parametrize("switch", ["sched:sched_switch", "context-switches/period=1/"])
def test_perfs_switch_records_time_every_wait(switch):
    done = run("perf", "record", "-q", "-N", "--no-bpf-event", "--call-graph", "dwarf,1024", "-m",
               "4M", "--switch-events", "-e", "cpu-clock/freq=500/", "-e", switch, "-e",
               "sched:sched_waking", "-o", "perf.data", "--", timed(), 0.4, "mutex")
    assert "wall-clock" not in [event["name"] for event in hotline_json("report")["events"]]
    rows = hotline_json("report", "-e", "wall-clock", "-s", "tid,sym")["rows"]
    own = own_times(done.stdout)
    assert len(own) == 15
    for (tid, function), time in own.items():
        if function in ("take_book", "long_nap"):
            assert time_of(rows, tid=tid, symbol=function) == pytest.approx(
                time, abs=0.1 * own[tid, "lifetime"])
    assert heaviest_waker("perf.data", "take_book") == "return_book"


@needs("tracepoints")
@cures("waits-without-stacks")
def test_switch_records_alone_give_the_time_but_no_stacks():
    def report(*options):
        perf_record("perf.data", "-e", "cpu-clock", *options, "--", "sleep", 0.1)
        return hotline_json("report", "-e", "off-cpu", "-s", "state")

    bare = report("--switch-events")
    assert time_of(bare["rows"], state="other") > 90 * MS
    cured = report(*advised(bare, "waits-without-stacks", "record with (.*)").split())
    assert "waits-without-stacks" not in problems(cured)
    assert time_of(cured["rows"], state="sleep") > 90 * MS


def off_cpu_recording(more_fields):
    """Two samples of CPU time, a second apart, beside perf's event for waits."""
    made = Recording(Event(sample_type=USUAL | IDENTIFIER, ids=(1,)),
                     Event("offcpu-time", config=10, sample_type=USUAL | IDENTIFIER | more_fields,
                           ids=(2,)))
    made.comm("shop").mmap("/bin/shop", 0x1000, 0x1000).mmap("/lib/libwait.so", 0x5000, 0x1000)
    return made.sample(0x1010, MS, time=1000 * MS).sample(0x1010, MS, time=2000 * MS)


def waits_in(*options):
    rows = hotline_json("report", "-s", "comm,dso", *options)["rows"]
    return {(row["comm"], row["dso"]): row["self"] for row in rows if row["self"]}


def test_the_older_off_cpu_layout_stays_off_the_timeline():
    made = off_cpu_recording(CALLCHAIN)
    made.sample(0x5010, 700 * MS, event=1, chain=[USER, 0x5010, 0x1020], time=0xffffffff << 32)
    made.write()
    assert waits_in("-e", "off-cpu") == {("shop", "libwait.so"): 700 * MS}
    assert waits_in("-e", "wall-clock", "--time", "0%-100%") == {("shop", "shop"): 2 * MS}


def test_the_newer_off_cpu_layout_is_read_from_its_payload():
    payload = struct.pack("<IIQQ3QQ", PID, PID, 800 * MS, 3, USER, 0x5010, 0x1020, 1)
    off_cpu_recording(RAW).sample(0, event=1, raw=payload, pid=0, time=2000 * MS).write()
    for event in ("offcpu-time", "off-cpu"):
        assert waits_in("-e", event) == {("shop", "libwait.so"): 800 * MS}
    assert waits_in("-e", "off-cpu", "--time", "1.6,2.0") == {
        ("shop", "libwait.so"): pytest.approx(400 * MS, rel=0.01)}


def test_a_diff_takes_measured_time_as_exact():
    """As many samples of CPU time could not tell the two apart."""
    for name, length in (("old.data", 200), ("new.data", 230)):
        made = off_cpu_recording(CALLCHAIN)
        for i in range(length):
            made.sample(0x5010, MS, event=1, chain=[USER, 0x5010], time=(2001 + i) * MS)
        made.write(name)
    words = ["diff", "--absolute", "--fail-slower", 5, "old.data", "new.data", "-e"]
    assert "15% slower" in hotline(*words, "off-cpu", status=3).stderr
    assert "within noise" in hotline(*words, "offcpu-time").stdout
