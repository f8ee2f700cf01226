"""hotline record: its files, as hotline and perf read them, and its behaviour as a command."""
import os
import re
import resource
import shutil
import signal
import stat
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import (HOTLINE, LARGE_RINGS, TIMEOUT, hotline, hotline_json, perf_record, run,
                     started, wait_until)
from support.cures import cures
from support.stacks import FRAME_POINTERS, command, outline, program, record, spinning

PLAIN = ("lib", "main", "plain", "outer", "work", "step", "spin")
FOREVER = {"microseconds": 100_000_000}


def sample_count(path):
    return hotline_json("report", "-i", path)["events"][0]["samples"]


def perf_stacks(path):
    text = run("perf", "script", "-i", path, "-F", "ip,sym", "--no-inline").stdout
    return [outline(line.split()[1] for line in reversed(sample.splitlines()) if line.strip())
            for sample in text.split("\n\n") if sample.strip()]


@pytest.mark.parametrize("options", ["", "-z", "-z 5", "--raw-stacks"])
def test_perf_and_hotline_agree_on_a_recording(options):
    path = record(program(), "plain", "alarmed", options=options)
    assert PLAIN in spinning(path)
    stacks = perf_stacks(path)
    assert len(stacks) == sample_count(path)
    assert {stack for stack in stacks if stack[-1] in ("work", "on_alarm")} == {
        ("lib", "main", "plain", "outer", "work"),
        ("lib", "main", "alarmed", "wait_loop", "lib", "on_alarm")}
    text = run("perf", "report", "-i", path, "--stdio", "-n", "--no-children", "-g", "none", "-s",
               "sym", "--dsos", "stacks").stdout
    theirs = {name: int(count) for count, name in re.findall(r"% +(\d+) +\[\.\] (\S+)", text)}
    rows = hotline_json("report", "-i", path, "--no-inline", "--dsos", "stacks")["rows"]
    assert {row["symbol"]: row["samples"] for row in rows if row["samples"]} == theirs


@pytest.mark.parametrize("call_graph", ["fp", "dwarf,2048"])
def test_raw_stacks_with_a_small_copy_show_each_frame_once_in_perf(call_graph):
    path = record(program(f"-O2 {FRAME_POINTERS}"), "plain",
                  options=f"--raw-stacks --call-graph {call_graph}")
    assert spinning(path) == {PLAIN}
    assert {stack for stack in perf_stacks(path) if stack[-1] == "work"} == {PLAIN[:-2]}


def test_perf_annotate_agrees_on_a_recording():
    path = record(program(), "plain")
    text = run("perf", "annotate", "-i", path, "--stdio", "-n", "-s", "work").stdout
    theirs = Counter({int(address, 16): int(count) for count, address
                      in re.findall(r"^ +(\d+) +: +([0-9a-f]+):", text, re.MULTILINE)})
    ours = Counter({int(line["address"], 16): line["samples"] for line
                    in hotline_json("annotate", "-i", path, "work")["instructions"]})
    assert +theirs and +ours == +theirs


def test_files_are_twenty_times_smaller_than_perfs():
    ours = record(program(), "plain", microseconds=100000)
    theirs = perf_record("theirs.data", "-e", "cpu-clock:u", "-F", "4000", *LARGE_RINGS,
                         "--call-graph", "dwarf", "--",
                         *command(program(), "plain", microseconds=100000))
    assert (20 * os.path.getsize(ours) / sample_count(ours)
            < os.path.getsize(theirs) / sample_count(theirs))


def test_a_cut_stack_stays_cut_for_the_same_reason_and_perf_sees_no_extra_frame():
    done = hotline("record", "-e", "cpu-clock:u", "-F", "4000", "--call-graph", "dwarf,3000", "--",
                   *command(program(), "deep"))
    assert "--call-graph dwarf,65528" in done.stderr
    assert spinning("perf.data") == {("[truncated]", "down", "down", "down", "spin")}
    assert any(finding["problem"] == "truncated-stacks" and "dwarf," in finding["advice"]
               for finding in hotline_json("report")["health"])
    assert Counter(perf_stacks("perf.data")).most_common(1)[0][0] == ("down", "down", "down")


def test_a_pipe_is_read_by_both_and_the_commands_output_stays_out_of_it():
    script = "echo greeting; exec " + " ".join(map(str, command(program(), "plain")))
    with open("piped.data", "wb") as out:
        done = hotline("record", "-o", "-", "-F", "4000", "sh", "-c", script, stdout=out)
    assert "greeting" in done.stderr and "standard output" in done.stderr
    assert spinning("piped.data") == {PLAIN}
    assert len(perf_stacks("piped.data")) == sample_count("piped.data")


def test_no_call_graph_records_leaves_alone():
    path = record(program(), "plain", options="--call-graph none")
    assert spinning(path) == {("work", "step", "spin")}


def test_the_file_is_private_and_an_old_one_is_kept():
    Path("perf.data").write_text("earlier")
    Path("perf.data.old").write_text("earliest")
    done = hotline("record", "--", "echo", "greeting")
    assert done.stdout == "greeting\n" and "to perf.data" in done.stderr
    assert Path("perf.data.old").read_text() == "earlier"
    assert len(list(Path().glob("perf.data*"))) == 2
    assert stat.S_IMODE(os.stat("perf.data").st_mode) == 0o600
    header = run("perf", "report", "--header-only", "-i", "perf.data").stdout
    assert "record -- echo greeting" in header


def test_a_recording_outlives_a_rebuild_in_hotline_and_in_perf(terminal):
    binary = Path(shutil.copy(program(), "prog")).resolve()
    record(binary, "plain", options="-N", path="uncached.data")
    assert not Path(".debug").exists()
    record(binary, "plain")
    shutil.copy(program("-O0"), binary)  # in place, which would spoil a hard link
    assert spinning("perf.data") == {PLAIN}
    assert PLAIN[:-2] in perf_stacks("perf.data")
    assert "has changed" in hotline("report").stdout
    assert "no names" not in hotline("diff", "perf.data", "perf.data").stderr
    shutil.rmtree(".debug")
    assert "of uncached.data has no names" in hotline("diff", "uncached.data", "perf.data").stderr
    terminal("diff", "uncached.data", "perf.data").wait_for("of uncached.data has no names")


def test_a_cache_in_a_home_that_is_gone_is_told_of(monkeypatch):
    monkeypatch.setenv("HOME", "/nonexistent")
    assert "set PERF_BUILDID_DIR" in hotline("record", *command(program(), "plain")).stderr
    monkeypatch.setenv("PERF_BUILDID_DIR", os.path.abspath("cache"))
    assert "cannot keep" not in hotline("record", *command(program(), "plain")).stderr
    assert list(Path("cache").rglob("elf"))


@cures("not-cached")
def test_a_cache_that_cannot_be_written_is_only_a_warning():
    Path(".debug").write_text("no folder")
    done = hotline("record", "-F", "4000", *command(program(), "plain"))
    assert "cannot keep a copy" in done.stderr and PLAIN in spinning("perf.data")
    cure = re.search(r"\((-N) does not try", done.stderr)[1]
    assert "cannot keep" not in hotline("record", cure, *command(program(), "plain")).stderr


def test_build_ids_are_recorded():
    [wanted] = re.findall(r"Build ID: (\w+)", run("readelf", "-n", program()).stdout)
    listed = run("perf", "buildid-list", "-i", record(program(), "plain")).stdout
    assert f"{wanted} {program()}" in listed


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", 143)])
def test_the_commands_status_is_passed_on(script, status):
    assert hotline("record", "-q", "sh", "-c", script, status=status).stderr == ""


@pytest.mark.parametrize("first_line, room, status, message", [
    (None, -1, 1, "No such file"), ("#!/no/such/shell", -1, 1, "interpreter"),
    ("#!/bin/sh\r", -1, 1, "interpreter"), ("#!/usr/bin/env no-such-shell", -1, 127, "as it was"),
    ("#!/bin/sh", 0, 1, "ulimit -f"), ("#!/bin/sh", 512, 1, "ulimit -f")])
def test_a_recording_that_never_began_leaves_both_earlier_ones(first_line, room, status, message):
    earlier = {"perf.data": "earlier", "perf.data.old": "earliest"}
    for name, text in earlier.items():
        Path(name).write_text(text)
    if first_line:
        Path("script").write_text(f"{first_line}\n")
        Path("script").chmod(0o755)
    done = hotline("record", "--", "./script", status=status,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert message in done.stderr
    assert {path.name: path.read_text() for path in Path().glob("perf.data*")} == earlier


def test_wrong_usage_and_an_unwritable_path():
    assert "name a target" in hotline("record", status=2).stderr
    assert "zstd level" in hotline("record", "-z", "99", "true", status=2).stderr
    assert "no/where" in hotline("record", "-o", "no/where", "touch", "ran", status=1).stderr
    assert not Path("ran").exists()


def test_perfs_flags_are_passed_over_or_answered():
    hotline("record", "-TP", "--sample-cpu", "--proc-map-timeout", 500, "true")
    assert "cpu-clock:u" in hotline("record", "--all-user", "true", status=2).stderr


def test_a_recording_is_not_written_to_a_terminal(terminal):
    terminal("record", "-o", "-", "true").wait_for("not for a terminal")


def test_duration_ends_a_command_and_leaves_an_attached_process():
    hotline("record", "--duration", "0.1", "sh", "-c", "trap 'exit 9' TERM; while :; do :; done")
    with started(*command(program(), "plain", **FOREVER)) as process:
        def has_seen_it_spin():
            hotline("record", "-F", "4000", "--duration", "0.2", "-p", process.pid)
            return spinning("perf.data")

        assert wait_until(has_seen_it_spin, "samples of the attached process") == {PLAIN}
        assert process.poll() is None


def test_an_interrupt_finishes_the_file():
    with started(HOTLINE, "record", "-F", "4000", *command(program(), "plain", **FOREVER),
                 stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_until(lambda: os.path.exists("perf.data") and os.path.getsize("perf.data") > 30000,
                   "samples in the file")
        process.send_signal(signal.SIGINT)
        assert "wrote" in process.communicate(timeout=TIMEOUT)[1]
        assert process.returncode == 0
    assert len(perf_stacks("perf.data")) == sample_count("perf.data") > 0


def test_a_full_disk_is_an_error_and_leaves_a_readable_file():
    done = hotline("record", "-F", "4000", *command(program(), "plain", **FOREVER), status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000)))
    assert "perf.data" in done.stderr and "wrote" not in done.stderr
    assert spinning("perf.data") == {PLAIN}


def test_a_full_stdout_names_the_cure():
    with open("/dev/full", "wb") as full, started(
            HOTLINE, "record", "-o", "-", "--", "true", stdout=full,
            stderr=subprocess.PIPE) as process:
        assert b"No space left on device; make room" in process.stderr.read()
        assert process.wait(TIMEOUT) == 1


def test_a_closed_pipe_ends_the_recording():
    with started(HOTLINE, "record", "-o", "-", *command(program(), "plain", **FOREVER),
                 stdout=subprocess.PIPE) as process:
        assert process.stdout.read(8) == b"PERFILE2"
        process.stdout.close()
        assert process.wait(TIMEOUT) in (0, 1)


def test_the_wait_for_a_fifos_reader_can_be_ended():
    os.mkfifo("fifo")
    with started(HOTLINE, "record", "-o", "fifo", "touch", "ran") as process:
        def has_ended_on_request():
            process.terminate()
            return process.poll() is not None

        wait_until(lambda: run("pgrep", "-P", process.pid, status=None).stdout, "the fork")
        wait_until(has_ended_on_request, "hotline end")
    assert not Path("ran").exists()


def test_ctrl_c_at_a_terminal_finishes_the_file_and_gives_the_commands_status(terminal):
    screen = terminal("record", "-F", "4000", *command(program(), "plain", **FOREVER))
    wait_until(lambda: os.path.exists("perf.data") and os.path.getsize("perf.data") > 30000,
               "samples in the file")
    screen.press("C-c")
    assert screen.wait_exit() == 128 + signal.SIGINT
    assert spinning("perf.data") == {PLAIN}
