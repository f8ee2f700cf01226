"""Elapsed time: how right it is, and what it costs."""
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from live import browse, cpu_percent, report, slowdowns
from measure import ROOT, Command, Setting, row, spread, table, verdict
from screen import Screen

SCENES = {"mutex": "a mutex", "condition": "a condition", "sleep": "sleeps of 50 µs and 5 ms",
          "pipe": "a pipe, every 100 µs", "fsync": "fsync", "child": "a child",
          "crowd": "three busy threads on one CPU", "long": "one wait of 5 s"}


def worst_error(launcher: Command, folder: Path, scene: str) -> float:
    """Of any function, or of the sum of any thread's states, in percent of its lifetime."""
    done = subprocess.run([*launcher, "./hotline", "top", "-e", "wall-clock", "--format", "json",
                           "-s", "tid,sym", "--", "./timed", "5", scene],
                          cwd=folder, check=True, capture_output=True, text=True)
    rows = json.loads(done.stdout)["rows"]
    lines = [line.split() for line in done.stderr.splitlines() if line[:1].isdigit()]
    own = {(int(tid), function): int(time) for tid, _, function, time in lines}

    def found(tid: int, function: str) -> float:
        return float(sum(each["self"] if function == "lifetime"
                         else each["total"] * (each["symbol"] == function)
                         for each in rows if each["tid"] == tid))

    return max(100 * abs(found(tid, function) - time) / own[tid, "lifetime"]
               for (tid, function), time in own.items())


def accuracy(setting: Setting) -> None:
    table("Elapsed time: the worst error, in percent of a thread's lifetime", "wait",
          "with perf events", "as `nobody`, without", "target")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(setting.hotline, folder)
        for source in ("waits/timed.c", "refuse.c"):
            subprocess.run(["gcc", "-O2", "-g", "-pthread", ROOT / "tests/programs" / source, "-o",
                            folder / Path(source).stem], check=True)
        for scene, wait in SCENES.items():
            errors = [worst_error([], folder, scene),
                      worst_error(["./refuse", "perf_event_open", "--"], folder, scene)]
            row(wait, *(f"{error:.1f}%" for error in errors), verdict(max(errors) <= 5, "5 %"))


def cost(setting: Setting) -> None:
    table("Elapsed time: its cost", "work", "measured", "target")
    work, pairs = "slowdown of two threads that switch as fast as they can", 2 * setting.runs
    report(work, slowdowns(setting, pairs, browse(setting, "-e", "wall-clock"), "threads"), "%", 5)
    row("the same with CPU time alone",
        spread(slowdowns(setting, pairs, browse(setting), "threads"), "%"), "")
    command: Command = [setting.hotline, "-e", "wall-clock", "--", setting.program("threads"),
                        "120", os.devnull]
    with Screen([*command, "1000"]) as screen:
        screen.drain(8)
        report("hotline's CPU with 1,000 sleeping threads",
               [cpu_percent(screen, 3) for _ in range(3)], "%", 3)
    with Screen(command) as screen:
        screen.drain(10)
        before = screen.resident_mebibytes()
        screen.drain(20)
        after = screen.resident_mebibytes()
    row("memory after 10 s and 30 s of switching", f"{before:.1f} and {after:.1f} MiB",
        verdict(after <= 1.05 * before, "within 5 %"))


def waits(setting: Setting) -> None:
    accuracy(setting)
    cost(setting)
