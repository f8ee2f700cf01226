"""A live target at the defaults: how soon, how quick, and at what cost."""
import json
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable

from measure import PYTHON, ROOT, Command, Setting, row, spread, table, verdict
from screen import Screen

RATE_SECONDS = 2


def report(work: str, values: list[float], unit: str, limit: float, digits: int = 1) -> None:
    row(work, spread(values, unit, digits),
        verdict(statistics.median(values) <= limit, f"{limit:g} {unit}"))


def cpu_percent(screen: Screen, seconds: float) -> float:
    before = screen.cpu_seconds()
    screen.drain(seconds)
    return 100 * (screen.cpu_seconds() - before) / seconds


def slowdowns(setting: Setting, pairs: int, watch: Callable[[Command], None],
              program: str = "busy") -> list[float]:
    """Percent by which `watch(command)` slows the program, against the runs on either side."""
    file = setting.folder / "rate"
    command = [str(setting.program(program)), str(RATE_SECONDS), str(file)]

    def rate(run: Callable[[Command], object]) -> float:
        file.unlink(missing_ok=True)
        run(command)
        return float(file.read_text())

    found, before = [], rate(subprocess.check_call)
    for _ in range(pairs):
        watched, after = rate(watch), rate(subprocess.check_call)
        found.append(100 * ((before + after) / 2 / watched - 1))
        before = after
    return found


def browse(setting: Setting, *options: str) -> Callable[[Command], None]:
    def watch(command: Command) -> None:
        with Screen([setting.hotline, *options, "--", *command]) as screen:
            screen.drain(RATE_SECONDS + 0.5)
    return watch


def find_descendant(pid: int, name: str) -> int:
    """0 if there is none."""
    if Path(f"/proc/{pid}/comm").read_text() == f"{name}\n":
        return pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return max((find_descendant(int(child), name) for child in children), default=0)


def seconds_until_on_top(screen: Screen) -> float:
    """Ctrl-L has the whole screen written again, top row first."""
    os.kill(find_descendant(screen.pid, "busy"), signal.SIGUSR1)
    start = time.perf_counter()
    while time.perf_counter() < start + 20:
        screen.drain(0.05)
        asked = screen.send("\x0c")
        screen.wait_for("early_phase")
        if b"later_phase" in screen.received.split(b"early_phase")[0]:
            return asked - start
    raise RuntimeError("later_phase never reached the top")


def busy_target(setting: Setting) -> None:
    first, keys, leader, cpu = [], [], [], []
    for _ in range(setting.runs):
        with Screen([setting.hotline, "--", setting.program("busy"), "60", os.devnull]) as screen:
            first.append(1000 * (screen.wait_for("early_phase") - screen.started))
            screen.drain(2)
            cpu.append(cpu_percent(screen, 4))
            keys += [screen.press(key)[0] for key in "2341" * 3]
            leader.append(seconds_until_on_top(screen))
    report("first rows", first, "ms", 300, 0)
    report("key to paint", keys, "ms", 16)
    report("a new hot function on top", leader, "s", 3)
    report("hotline's CPU", cpu, "%", 3)
    pairs = 5 * setting.runs  # the effect is smaller than one run's noise
    report("the target's slowdown", slowdowns(setting, pairs, browse(setting)), "%", 2)
    row("the same with `--call-graph none`",
        spread(slowdowns(setting, pairs, browse(setting, "--call-graph", "none")), "%"), "")
    report("the same with `--sampler ptrace`",
           slowdowns(setting, pairs // 2, browse(setting, "--sampler", "ptrace")), "%", 5)


def python_target(setting: Setting) -> None:
    churn = [str(PYTHON), str(ROOT / "bench/workloads/py_churn.py")]
    with Screen([setting.hotline, "--", *churn, "120"]) as screen:
        screen.drain(12)
        report("hotline's CPU on py_churn.py", [cpu_percent(screen, 2) for _ in range(5)], "%",
               1.5)
        screen.send("/_PyEval_EvalFrameDefault\r")
        screen.drain(0.5)
        screen.send("\r")
        screen.drain(2)
        report("scrolling `_PyEval_EvalFrameDefault`",
               [screen.press(key)[0] for key in "j" * 40 + "k" * 40], "ms", 16)
        opened = []
        for _ in range(setting.runs):
            start = screen.send("p")
            opened.append(1000 * (screen.wait_for(r"\[[x ]\]") - start))
            screen.press("\x1b")
            screen.drain(0.3)
        report("the picker opens there", opened, "ms", 100, 0)
    done = subprocess.run([setting.hotline, "top", "--format", "json", "-F", "20000", "--",
                           *churn, "5"], check=True, stdout=subprocess.PIPE)
    event = json.loads(done.stdout)["events"][0]
    row("`-F 20000` with unwinding", f"{event['lost']:,} lost of {event['samples']:,}",
        verdict(event["lost"] == 0, "none lost"))


def idle_target(setting: Setting) -> None:
    with Screen([setting.hotline, "--", "sleep", "120"]) as screen:
        screen.drain(3)
        cpu = [cpu_percent(screen, 2) for _ in range(3)]
        report("idle target: hotline's CPU", cpu, "%", 0.5, 2)
        report("idle target: terminal output", [screen.drain(4) / 4], "bytes/s", 100, 0)


def process_list(setting: Setting) -> None:
    sleepers = [subprocess.Popen(["sleep", "120"]) for _ in range(2000)]
    try:
        with Screen([setting.hotline, "--", "sleep", "120"]) as screen:
            opened = []
            for _ in range(setting.runs):
                screen.drain(0.5)
                start = screen.send("P")
                opened.append(1000 * (screen.wait_for(r"iB +(yes|no)? ") - start))
                screen.press("q")
            screen.send("P")
            screen.drain(2)
            cpu = [cpu_percent(screen, 4) for _ in range(3)]
    finally:
        for sleeper in sleepers:
            sleeper.kill()
            sleeper.wait()
    report("the list of 2,000 processes appears", opened, "ms", 100, 0)
    report("hotline's CPU with that list open", cpu, "%", 2)


def live(setting: Setting) -> None:
    table("Live", "work", "measured", "target")
    busy_target(setting)
    python_target(setting)
    idle_target(setting)
    process_list(setting)
