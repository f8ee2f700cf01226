"""The writer and the spool: what goes in comes out, for hotline and for perf."""
import os
import random
import resource
import stat
import subprocess
from pathlib import Path

import pytest

import support.perfdata as pd
from support import HOTLINE, hotline, hotline_json, run, started, wait_until
from support.machine import needs
from support.perfdata import USER, USUAL, Event, Recording
from support.recordings import DUMP, dump, perf_samples

EVENT = Event(sample_type=USUAL | pd.CALLCHAIN)


def busy_recording(count):
    """The periods count up, and a new process takes over now and then."""
    rng, made = random.Random(3), Recording(EVENT)
    for number in range(count):
        pid = 1 + number // 1000
        if number % 1000 == 0:
            made.comm(f"task{pid}", pid=pid).mmap(f"/bin/task{pid}", 0x1000, 0x1000, pid=pid)
        chain = [USER, 0x1100, *(rng.getrandbits(40) for _ in range(8))]
        made.sample(0x1100, period=number + 1, pid=pid, chain=chain)
    return made.write("in.data")


def periods(path):
    found, notes = dump(path)
    return [record["period"] for record in found if record["kind"] == "sample"], notes


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("to_pipe", [False, True])
def test_records_survive_the_writer(level, to_pipe):
    made = pd.rich_recording().mmap("/lib/a.so", 0x9000, 1, build_id=bytes(range(16)))
    written = run(DUMP, made.write("in.data"), "write", "-" if to_pipe else "out.data", level,
                  text=False).stdout
    if to_pipe:
        Path("out.data").write_bytes(written)
    assert dump("out.data") == dump("in.data")
    assert [(event, period) for event, _, _, period, *_ in perf_samples("out.data")] == [
        ("cycles", 5), ("cycles", 6), ("cpu-clock", 7)]
    if not to_pipe:
        listed = run("perf", "buildid-list", "-i", "out.data").stdout
        assert listed.split() == [bytes(range(16)).hex(), "/lib/a.so"]


@needs("perf events")
def test_a_live_pipes_reader_need_not_wait_for_later_records():
    with started(HOTLINE, "record", "-o", "-", "-e", "emulation-faults", "cat",
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        with open("out", "w") as out, started(DUMP, "-", stdin=recorder.stdout, stdout=out):
            wait_until(lambda: "/libc.so" in Path("out").read_text(), "the last mapping of cat")


def test_perf_reads_many_compressed_rounds():
    run(DUMP, busy_recording(6000), "write", "out.data", 3)
    assert perf_samples("out.data") == perf_samples("in.data")
    assert os.path.getsize("out.data") < os.path.getsize("in.data") / 2


def test_a_file_is_private_and_keeps_the_one_before():
    Path("victim").write_text("precious")
    os.symlink("victim", "out.data")
    run(DUMP, Recording().write("in.data"), "write", "out.data", 0)
    assert stat.S_IMODE(os.lstat("out.data").st_mode) == 0o600
    assert Path("out.data.old").read_text() == Path("victim").read_text() == "precious"
    assert periods("out.data") == ([], "")


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("room", [150_000, 250_001])
def test_a_full_disk_leaves_a_readable_file(level, room):
    failed = run(DUMP, busy_recording(6000), "write", "out.data", level, status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert "cannot write out.data: File too large" in failed.stderr
    kept, _ = periods("out.data")
    assert len(kept) > 900 and kept == list(range(1, len(kept) + 1))
    assert [sample[3] for sample in perf_samples("out.data")] == kept


def test_a_spool_is_saved_while_it_grows():
    run(DUMP, busy_recording(6000), "spool", "out.data", 1 << 30)
    assert dump("out.data") == dump("in.data")


def test_a_full_spool_keeps_the_newest_samples_and_counts_the_rest():
    run(DUMP, busy_recording(12000), "spool", "out.data", 8 << 16)
    found, _ = dump("out.data")
    lost = sum(record.get("lost", 0) for record in found)
    assert lost > 0 and periods("out.data")[0] == list(range(lost + 1, 12001))
    assert perf_samples("out.data") == perf_samples("in.data")[lost:]
    [finding] = [each for each in hotline_json("report", "out.data")["health"]
                 if each["problem"] in ("lost-samples", "partial-recording")]
    assert f"{lost:,} samples" in finding["cause"] and "256 MiB" in finding["cause"]
    assert finding["share"] == pytest.approx(lost / 12000)


def test_a_spool_without_a_home_keeps_its_start(monkeypatch):
    monkeypatch.setenv("TMPDIR", "/nonexistent")
    run(DUMP, busy_recording(6000), "spool", "out.data", 1 << 20)
    kept, _ = periods("out.data")
    assert kept and kept == list(range(1, len(kept) + 1))
    assert hotline_json("report", "out.data")["events"][0]["lost"] == 6000 - len(kept)


@needs("tracepoints")
@pytest.mark.parametrize("output", ["out.data", "-"])
def test_perf_reads_our_tracepoints(output):
    hotline("record", "-o", "twice.data", "-e", "sched:sched_process_exec,sched:sched_process_exe?",
            "true")
    run("perf", "script", "-i", "twice.data")
    done = hotline("record", "-e", "sched:sched_process_exec,sched:sched_process_exit",
                   "-o", output, "--", "/bin/sh", "-c", "/bin/true; /bin/true", text=False)
    if output == "-":
        Path("out.data").write_bytes(done.stdout)
    text = run("perf", "script", "-i", "out.data", "-G", "-F", "event").stdout
    assert text.count("sched:sched_process_exec") == text.count("sched:sched_process_exit") == 3
