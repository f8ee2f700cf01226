"""The cures that Health gives for a recording."""
import os
import signal
import subprocess
from pathlib import Path

from support import HOTLINE, TIMEOUT, hotline, hotline_json, perf_record, run, started, wait_until
from support.cures import advised, cures
from support.live import busy, problems
from support.machine import needs, shared
from support.perfdata import RAW, USUAL, Event, Recording


@cures("truncated-recording", "damaged-recording")
def test_a_bad_copy_is_made_again():
    made = Recording()
    for _ in range(100):
        made.sample(0x1000)
    whole = made.as_file()
    for problem, copy in (("truncated-recording", whole[:2000]),
                          ("damaged-recording", whole[:2000] + bytes(100) + whole[2100:])):
        Path("perf.data").write_bytes(copy)
        assert advised(hotline_json("report"), problem, "copy the file again")
        Path("perf.data").write_bytes(whole)
        assert problem not in problems(hotline_json("report"))


@needs("perf events")
@cures("truncated-recording")
def test_the_head_of_a_directory():
    perf_record("threads", "--threads", "--", busy(), "split", 0.05)
    assert advised(hotline_json("report", "threads/data"), "truncated-recording", "whole directory")
    assert "truncated-recording" not in problems(hotline_json("report", "threads"))


@needs("perf events")
@cures("damaged-recording")
def test_messages_in_a_saved_pipe():
    def saved(stderr):
        with open("saved", "wb") as out:
            hotline("record", "-o", "-", busy(), "split", 0.01, stdout=out, stderr=stderr)
        return hotline_json("report", "saved")

    assert advised(saved(subprocess.STDOUT), "damaged-recording", "keep the recorder's stderr")
    assert "damaged-recording" not in problems(saved(subprocess.DEVNULL))


@needs("perf events")
@cures("unfinished-recording")
def test_a_recorder_that_is_killed():
    def ended_by(number):
        path = number.name
        with started(HOTLINE, "record", "-qN", "-o", path, busy(), "split") as recorder:
            wait_until(lambda: os.path.exists(path) and os.path.getsize(path) > 5000, "samples")
            recorder.send_signal(number)
            recorder.wait(TIMEOUT)
        return hotline_json("report", path)

    assert advised(ended_by(signal.SIGKILL), "unfinished-recording", "Ctrl-C")
    assert "unfinished-recording" not in problems(ended_by(signal.SIGINT))


@cures("unordered-recording")
def test_a_pipe_that_is_too_far_out_of_order():
    made = Recording(Event(sample_type=USUAL | RAW))
    start = made.as_pipe()
    late, early = made.sample(1, raw=bytes(65000), time=5000).sample(1, time=1000).records
    with open("perf.data", "wb") as sparse:
        sparse.write(start)
        for _ in range(4500):
            sparse.write(late[:64])
            sparse.seek(len(late) - 64, os.SEEK_CUR)
        sparse.write(early)
    with started("cat", "perf.data", stdout=subprocess.PIPE) as cat:
        report = hotline_json("report", "-", stdin=cat.stdout)
    assert advised(report, "unordered-recording", "record to a file, without -z")
    assert "unordered-recording" not in problems(hotline_json("report"))
    os.remove("perf.data")


@needs("perf events")
@cures("no-samples")
def test_the_counts_of_perf_stat():
    run("perf", "stat", "record", "-o", "perf.data", "-e", "task-clock", "true")
    command = advised(hotline_json("report"), "no-samples", "`(.*)`").split()
    assert "task-clock" in run(*command, "-i", "perf.data").stderr


@needs("perf events")
@cures("incomplete-script")
def test_a_script_of_a_live_run_without_a_spool(monkeypatch):
    monkeypatch.setenv("TMPDIR", "late")
    target = ("-F", 10000, "--", "sh", "-c", f"mkdir -p late; exec {busy()} split 0.2")
    assert "record to a file" in hotline("top", "--format", "script", *target).stderr
    hotline("record", *target)
    done = hotline("report", "--format", "script")
    assert "still kept" not in done.stderr
    assert done.stdout.count("\n\n") == hotline_json("report")["events"][0]["samples"]


@cures("aux-trace")
def test_a_processor_trace():
    path = shared("perfdata/quipper-intel_pt-4.14.data")
    command = advised(hotline_json("report", "-f", path), "aux-trace", "`(.*)`").split()
    run(*command, "-f", "-i", path, "-o", "perf.data")
    assert "aux-trace" not in problems(hotline_json("report"))
