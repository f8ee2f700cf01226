"""No output can hold up clean-up: deadlines and signals work while a pipe, a terminal or a disk
blocks."""
import fcntl
import os
import signal
import subprocess
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import HOTLINE, TIMEOUT, hotline_json, process_state, run, started, wait_until
from support.live import busy, descendant_named, preloading, running, state
from support.machine import needs
from support.probes import code_is_intact, definitions_of, own_copy
from support.screens import SANE, modes

pytestmark = needs("perf events")
STUBBORN = ("sh", "-c", "trap '' TERM; echo $$ >pid; while :; do :; done")


@contextmanager
def blocked_pipe(room=0):
    """The end to write to of a pipe that takes so many bytes, and the end to read from."""
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096) - room))
    with open(reading, "rb") as reader, open(writing, "wb") as writer:
        yield writer, reader


def is_writing(pid):
    """Through grep, which passes over a thread that has just ended."""
    files = Path(f"/proc/{pid}/task").glob("*/wchan")
    return run("grep", "-qs", "pipe_write", *files, status=None).returncode == 0


def command_pid():
    return wait_until(lambda: Path("pid").exists() and Path("pid").read_text().strip(), "its start")


@contextmanager
def blocked_watch(stream, *options, **more):
    """A watch that has trapped its target, and waits to write to `stream`."""
    program = own_copy("hot_line.c")
    with started(program, 100) as target, blocked_pipe() as (pipe, _):
        wait_until(lambda: Path(f"/proc/{target.pid}/exe").resolve() == program, "the exec")
        with started(HOTLINE, "probe", "--watch", "step digit", *options, "-p", target.pid,
                     **{"stdout": subprocess.DEVNULL, stream: pipe}, **more) as watch:
            wait_until(lambda: is_writing(watch.pid), "a write that blocks")
            yield watch, lambda: code_is_intact(target.pid, program)


@needs("uprobes")
@pytest.mark.parametrize("stream, ending", [("stdout", signal.SIGTERM), ("stderr", signal.SIGINT),
                                            ("stdout", signal.SIGHUP)])
def test_a_watch_is_disarmed_on_time_and_ends_on_a_signal(stream, ending):
    with blocked_watch(stream, "--all-hits", "--duration", 0.5) as (watch, is_intact):
        wait_until(is_intact, "the trap go")
        watch.send_signal(ending)
        assert watch.wait(TIMEOUT) == -ending
        assert not definitions_of(watch.pid)


@needs("uprobes")
def test_ctrl_z_stops_a_blocked_watch_without_its_trap():
    with blocked_watch("stdout", process_group=0) as (watch, is_intact):
        watch.send_signal(signal.SIGTSTP)
        wait_until(lambda: process_state(watch.pid) == "T", "the stop")
        assert is_intact()
        watch.terminate()
        watch.send_signal(signal.SIGCONT)
        watch.wait(TIMEOUT)


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_a_blocked_recording_ends_its_command_on_time_and_is_whole_afterwards(sampler):
    with blocked_pipe(room=4096) as (pipe, reader), started(
            HOTLINE, "record", "--sampler", sampler, "--raw-stacks", "-o", "-", "--duration", 0.5,
            busy(), "split", 100, stdout=pipe, stderr=subprocess.DEVNULL) as recorder:
        pipe.close()
        wait_until(lambda: is_writing(recorder.pid), "a write that blocks")
        pid = descendant_named(recorder.pid, "busy")
        wait_until(lambda: not state(pid), "the command end")
        Path("perf.data").write_bytes(reader.read())
        assert recorder.wait(TIMEOUT) == 0
    assert not [note for note in hotline_json("report")["health"] if "recording" in note["problem"]]


def test_a_signal_ends_a_blocked_recording_and_a_command_that_ignores_it():
    with blocked_pipe(room=4096) as (pipe, _), started(
            HOTLINE, "record", "-o", "-", *STUBBORN, stdout=pipe) as recorder:
        pid = command_pid()
        wait_until(lambda: is_writing(recorder.pid), "a write that blocks")
        recorder.terminate()
        assert recorder.wait(TIMEOUT) == -signal.SIGTERM
        assert not state(pid)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_pager_may_take_its_time_after_ctrl_c_but_not_after_another_signal(ending):
    with blocked_pipe() as (pipe, reader), started(
            HOTLINE, "top", "--stdio", "--", "sh", "-c", "echo $$ >pid; exec sleep 100",
            stdout=pipe) as top:
        pipe.close()
        pid = command_pid()
        top.send_signal(ending)
        wait_until(lambda: not state(pid), "the command end")
        if ending == signal.SIGINT:
            with pytest.raises(subprocess.TimeoutExpired):
                top.wait(2.5)
            assert b"# sh" in reader.read()
        assert top.wait(TIMEOUT) == (0 if ending == signal.SIGINT else -ending)


def test_the_wait_for_the_reader_of_a_report_can_be_ended():
    os.mkfifo("fifo")
    with running(busy(), "split") as target, started(HOTLINE, "top", "-o", "fifo", "-p",
                                                     target.pid) as top:
        wait_until(lambda: len(os.listdir(f"/proc/{top.pid}/task")) > 1, "its thread for signals")
        top.terminate()
        assert top.wait(TIMEOUT) == -signal.SIGTERM


@contextmanager
def stalled(screen):
    """As after Ctrl-S, or over a network that has gone quiet."""
    tty = os.open(screen.tmux("display", "-p", "#{pane_tty}").strip(), os.O_RDWR | os.O_NOCTTY)
    termios.tcflow(tty, termios.TCOOFF)
    try:
        os.kill(screen.pid(), signal.SIGWINCH)  # so that it paints
        yield
    finally:
        termios.tcflow(tty, termios.TCOON)
        os.close(tty)


def test_a_stalled_browser_keeps_its_deadline_obeys_a_signal_and_restores_the_terminal(terminal):
    screen = terminal("--duration", 1.5, "--", "sh", "-c", "echo $$ >pid; exec sleep 100")
    screen.wait_for("q quit")
    with stalled(screen):
        wait_until(lambda: not state(command_pid()), "the command end")
        os.kill(screen.pid(), signal.SIGTERM)
        wait_until(lambda: not state(screen.pid()), "the browser end")
    assert screen.wait_exit() == 128 + signal.SIGTERM
    screen.wait_until(lambda _: modes(screen) == SANE, "a sane terminal")


def test_a_disk_that_hangs_under_an_export_holds_up_neither_deadline_nor_signal(terminal):
    screen = terminal("--duration", 2, "--", "sh", "-c", "echo $$ >pid; exec sleep 100",
                      env=preloading("hung_disk.c"))
    screen.wait_for("q quit")
    screen.press("W", "Down", "Enter")
    screen.wait_for("hotline.txt")
    screen.press("C-u", *"hung", "Enter")
    wait_until(Path("hanging").exists, "the write")
    wait_until(lambda: not state(command_pid()), "the command end")
    os.kill(screen.pid(), signal.SIGTERM)
    assert screen.wait_exit() == 128 + signal.SIGTERM
    assert not list(Path().glob("hung*"))
    screen.wait_until(lambda _: modes(screen) == SANE, "a sane terminal")
