"""A recording is unwound on several threads, and a chain only once. Neither shows in the result."""
import os
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import HOTLINE, build, hotline, hotline_json, perf_record, started, wait_until
from support.perfdata import CALLCHAIN, KERNEL, MODE_KERNEL, USER, USUAL, Event, Recording
from support.recordings import perf_samples, tally

CHAINS = Event(sample_type=USUAL | CALLCHAIN)


def threads(count):
    return {**os.environ, "HOTLINE_THREADS": str(count)}


def assert_same_on_any_cores(path, formats):
    for form in formats:
        one, *others = [hotline("report", path, "--format", form, env=threads(count), text=False)
                        for count in (1, 2, 9)]
        assert one.stdout
        for other in others:
            assert (other.stdout, other.stderr) == (one.stdout, one.stderr), form


@pytest.mark.parametrize("options, formats", [("--call-graph dwarf", ["text", "script"]),
                                              ("-z --call-graph dwarf", ["pprof"]),
                                              ("-g", ["json"])])
def test_processes_that_come_and_go(options, formats):
    program = build("known_split.c")
    perf_record("perf.data", "-e", "cpu-clock:u", "-F", "20000", *options.split(), "--", "sh", "-c",
                f"for i in 1 2 3 4; do {program} 30 & {program} 30; wait; done")
    assert_same_on_any_cores("perf.data", formats)
    rows = hotline_json("report", "-s", "tid,dso", env=threads(9))["rows"]
    assert tally(((row["tid"], row["dso"]), row["self"]) for row in rows) == tally(
        ((tid, dso), period) for _, _, tid, period, _, _, dso in perf_samples("perf.data"))


def changing_mappings():
    """The same few chains, while what they mean keeps changing; and each file's Self and Total."""
    made, expected, chance = Recording(CHAINS), Counter(), random.Random(1)
    mapped = {pid: {} for pid in (100, 101, 102)}
    for step in range(60):
        pid, page = chance.choice(list(mapped)), chance.randrange(1, 5) << 20
        if step % 20 == 19:
            made.comm("shop", pid=pid, is_exec=True)
            for page in mapped[pid]:
                mapped[pid][page] = f"new{step}"
                made.mmap(f"/gone/new{step}", page, 0x1000, pid=pid)
        else:
            made.comm("shop", pid=pid).mmap(f"/gone/lib{step}", page, 0x1000, pid=pid)
            mapped[pid][page] = f"lib{step}"
        for _ in range(500):
            who = chance.choice([each for each in mapped if mapped[each]])
            leaf, caller = chance.choice(list(mapped[who])), chance.randrange(1, 5) << 20
            period = chance.randrange(1, 100)
            made.sample(leaf + 16, period, pid=who, chain=[USER, leaf + 16, caller + 33])
            expected[mapped[who][leaf], "self"] += period
            for name in {mapped[who][leaf], mapped[who].get(caller)} - {None}:
                expected[name, "total"] += period
    return made, expected


@pytest.mark.parametrize("form", ["plain", "compressed"])
def test_a_chain_means_what_was_mapped_at_its_time(form):
    made, expected = changing_mappings()
    path = (made.compress() if form == "compressed" else made).write()
    for count in (1, 9):
        rows = hotline_json("report", path, "-s", "dso", env=threads(count))["rows"]
        assert tally(((row["dso"], column), row[column])
                     for row in rows for column in ("self", "total")) == expected


def test_a_module_that_is_replaced_keeps_its_samples():
    made, start = Recording(CHAINS), 0xffffffffc0000000
    for number in range(1, 4):
        made.mmap(f"/gone/module{number}.ko", start, 0x10000, pid=-1, mode=MODE_KERNEL)
        for ip in range(start, start + 3000 * number):
            made.sample(ip, mode=MODE_KERNEL, chain=[KERNEL, ip])
    rows = hotline_json("report", made.write(), "-s", "dso", env=threads(9))["rows"]
    assert {row["dso"].strip("[]").removesuffix(".ko"): row["samples"] for row in rows} == {
        "module1": 3000, "module2": 6000, "module3": 9000}


def test_the_limit_on_unmapped_addresses_holds_for_all_threads_together():
    made, chance = Recording(CHAINS), random.Random(2)
    for number in range(30000):
        ip = 0x100000 + chance.randrange(1 + number // 3)
        made.sample(ip, chain=[USER, ip])
    assert_same_on_any_cores(made.write(), ["script", "pprof"])


@pytest.mark.parametrize("others, is_noted", [(8_000, False), (9_000, True)])
def test_repeats_count_towards_a_warning(others, is_noted):
    """It takes 3% of the samples. The whole ones are more than one entry of the table can count."""
    made = Recording(CHAINS).mmap("//anon", 0x100000, 0x1000).mmap("/gone/lib", 0x200000, 0x1000)
    made.sample(0x200010, chain=[USER, 0x200010]).sample(0x100010, chain=[USER, 0x100010, 0x900000])
    cut, whole = made.records.pop(), made.records.pop()
    made.records += [whole * 280_000, cut * others]
    report = hotline_json("report", made.write())
    assert report["events"][0]["samples"] == 280_000 + others
    assert ("generated code keeps no frame pointers" in str(report)) == is_noted


def test_graphs_are_cut_at_the_same_row_on_any_cores():
    """So many nodes that threads share the drawing, and more deep frames than a report may have."""
    Path("deep.folded").write_text("".join(
        ";".join(f"f{stack}_{depth}" for depth in range(20 if stack else 1500)) +
        f" {1 if stack else 100}\n" for stack in range(2000)))
    one, many = [hotline("report", "--stdio", "deep.folded", env=threads(count)).stdout
                 for count in (1, 9)]
    assert 0 < one.count("[cut: ") < 1500
    assert one == many


def test_another_thread_does_the_unwinding():
    made = Recording(CHAINS).mmap("/gone/lib", 0x100000, 0x100000)
    for ip in range(0x100000, 0x100000 + 5000):
        made.sample(ip, chain=[USER, ip])
    data = made.round().round().as_pipe()
    with started(HOTLINE, "report", "--stdio", "-i", "-", stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, env=threads(4)) as process:
        process.stdin.write(data)
        process.stdin.flush()
        wait_until(lambda: "unwinder\n" in [path.read_text() for path in
                                            Path(f"/proc/{process.pid}/task").glob("*/comm")],
                   "a thread that unwinds")
        assert b"5,000 samples" in process.communicate()[0]
