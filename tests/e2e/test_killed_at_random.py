"""hotline gets SIGKILL at random moments, under each way that it has to reach into a target. The
target must go on as it was, and nothing may be left. $HOTLINE_KILLS and $SEED give a longer run."""
import os
import random
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support import HOTLINE, run, started, wait_until
from support.live import descendants, state, tracer_of
from support.machine import need, needs
from support.probes import answer, code_is_intact, definitions_of, own_copy, prompted

pytestmark = [needs("debug registers"), needs("attaching without root")]

KILLS = int(os.environ.get("HOTLINE_KILLS", 3))
WATCH = ["probe", "-o", os.devnull, "--watch", "turn phase name", "--watch", "mark n"]
CALLS = ["probe", "-o", os.devnull, "--calls", "turn name"]
REPORT = ["top", "--stdio", "-o", os.devnull]
# {name: (the fact that it needs, hotline's arguments)}
WAYS = {
    "auto": ("debug registers", WATCH),
    "uprobe": ("uprobes", [*WATCH, "--prober", "uprobe"]),
    "breakpoint": ("perf events", [*WATCH, "--prober", "breakpoint"]),
    "ptrace": ("debug registers", [*WATCH, "--prober", "ptrace"]),
    "calls, uprobe": ("uprobes", [*CALLS, "--prober", "uprobe"]),
    "calls, ptrace": ("debug registers", [*CALLS, "--prober", "ptrace"]),
    "by value": ("debug registers", [*REPORT, "--by", "turn name", "--sampler", "ptrace"]),
    "perf sampler": ("perf events", [*REPORT, "-e", "wall-clock"]),
    "ptrace sampler": ("debug registers", [*REPORT, "-e", "wall-clock", "--sampler", "ptrace"]),
}


@pytest.fixture
def chance(request):
    return random.Random(f"{request.node.name} {os.environ.get('SEED', 1)}")


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").resolve()))


def arguments_of(way, chance):
    fact, words = WAYS[way]
    need(fact)
    return words + chance.choice([[], ["--all-hits"]] if words[0] == "probe" else [[]])


def signal_actions(pid):
    return re.findall(r"Sig(?:Ign|Cgt):.*", Path(f"/proc/{pid}/status").read_text())


def has_reached(hotline, target, program):
    """Whether hotline has begun on the target, in one way or another."""
    with suppress(FileNotFoundError):
        files = Path(f"/proc/{hotline}/fd").iterdir()
        return (tracer_of(target) or not code_is_intact(target, program) or
                any("perf_event" in os.readlink(fd) for fd in files))


def kill_soon(process, chance):
    """Returns the processes that it had started."""
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(chance.random() ** 2 * 0.3)
    children = descendants(process.pid)
    os.killpg(process.pid, signal.SIGKILL)
    return children


def check_nothing_is_left(hotline, children, target, program):
    wait_until(lambda: not any(map(state, children)), "hotline's processes end")
    wait_until(lambda: code_is_intact(target, program), "the traps go")
    wait_until(lambda: not tracer_of(target), "the target run free")
    if definitions_of(hotline):
        wait_until(lambda: run(HOTLINE, "probe", "--list") and not definitions_of(hotline),
                   "the next hotline clear up")
    assert not [path for path in Path("scratch").iterdir() if "tmux" not in path.name]


@pytest.mark.parametrize("way", WAYS)
def test_an_attached_process(way, chance):
    program = own_copy("traced.c")
    with prompted(program, "restless") as target:
        actions = signal_actions(target.pid)
        for _ in range(KILLS):
            is_stopped = chance.random() < 0.25
            with started(HOTLINE, *arguments_of(way, chance), "-p", target.pid,
                         start_new_session=True) as process:
                if chance.random() < 0.8:
                    wait_until(lambda: has_reached(process.pid, target.pid, program), "it begin")
                if is_stopped:
                    target.send_signal(signal.SIGSTOP)
                children = kill_soon(process, chance)
            check_nothing_is_left(process.pid, children, target.pid, program)
            if is_stopped:
                wait_until(lambda: state(target.pid) == "T", "the target stay stopped")
                target.send_signal(signal.SIGCONT)
            assert answer(target) == "alive\n" and signal_actions(target.pid) == actions


@pytest.mark.parametrize("way", WAYS)
def test_a_command_ends_and_the_daemon_that_it_started_runs_on(way, chance):
    program = own_copy("traced.c")
    script = f"exec 3<&0; setsid {program} restless <&3 & exec sleep 600"
    for _ in range(KILLS // 3):
        words = arguments_of(way, chance)
        words += [] if way.endswith("sampler") else ["-x", program]
        with started(HOTLINE, *words, "--", "sh", "-c", script, stdin=subprocess.PIPE, text=True,
                     stdout=subprocess.PIPE, bufsize=1, start_new_session=True) as process:
            assert process.stdout.readline() == "ready\n"
            [daemon] = [pid for pid in descendants(process.pid)
                        if state(pid) and is_leader(pid, "traced")]
            children = kill_soon(process, chance)
            check_nothing_is_left(process.pid, set(children) - {daemon}, daemon, program)
            assert answer(process) == "alive\n"
        wait_until(lambda: not state(daemon), "the daemon end with its input")


def is_leader(pid, name):
    with suppress(FileNotFoundError, ProcessLookupError):
        return os.getsid(pid) == pid and Path(f"/proc/{pid}/comm").read_text() == f"{name}\n"


@pytest.mark.parametrize("sampler, prober", [("perf", "uprobe"), ("ptrace", "ptrace")])
def test_the_browser_with_samples_and_a_probe(terminal, chance, sampler, prober):
    need(WAYS[prober][0])
    program = own_copy("traced.c")
    with prompted(program, "restless") as target:
        for _ in range(KILLS // 3):
            screen = terminal("--sampler", sampler, "--prober", prober, "-p", target.pid)
            screen.wait_for("samples")
            screen.type("/churn\r")
            screen.wait_for(r"% .* churn ")
            screen.press("p")
            screen.wait_for(r"\[[x ]\] ")
            screen.press("Enter")
            screen.wait_for(f"with {prober}")
            screen.type("".join(chance.choices("5A AuO", k=4)))
            hotline = screen.pid()
            children = descendants(hotline)
            os.kill(hotline, signal.SIGKILL)
            assert screen.wait_exit() == 128 + signal.SIGKILL
            check_nothing_is_left(hotline, children, target.pid, program)
            assert answer(target) == "alive\n"
