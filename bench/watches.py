"""What watching a line costs on each back end, and how soon its shares settle."""
import json
import os
import re
import statistics
import subprocess
from collections import Counter

from live import report, slowdowns
from measure import LIMIT_SECONDS, Command, Setting, row, spread, table, verdict

CALLS = 5000


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, text=True,
                          timeout=LIMIT_SECONDS, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL).stdout


def hot_line(setting: Setting, prober: str) -> None:
    def watch(command: Command) -> None:
        output_of(setting.hotline, "probe", "--prober", prober, "--watch", "early_phase:4 hash i",
                  "--", *command)

    report(f"slowdown from watching the innermost line of a busy loop, `--prober {prober}`",
           slowdowns(setting, 2 * setting.runs, watch), "%", 5)


def points_off_a_third(setting: Setting, value: str) -> float:
    lines = output_of(setting.hotline, "probe", "--format", "json", "--duration", 3, "--watch",
                      f"turn {value}", "--", setting.program("turns")).splitlines()
    counts = Counter(json.loads(line)["values"][value] for line in lines)
    return max(abs(100 * count / len(lines) - 100 / 3) for count in counts.values())


def microseconds_a_call(*command: object) -> float:
    return float(re.findall(r"each took ([\d.]+)", output_of(*command))[0])


def hit_costs(setting: Setting) -> None:
    calls = [setting.program("turns"), CALLS]
    ours, theirs = [], []
    for _ in range(setting.runs):
        ours.append(microseconds_a_call(
            setting.hotline, "probe", "--prober", "ptrace", "--all-hits", "-o", os.devnull,
            "--watch", "turn phase weight name", "--", *calls))
        theirs.append(microseconds_a_call(
            "gdb", "-q", "-nx", "-batch", "-ex", r'dprintf turn,"%d %f %s\n", phase, weight, name',
            "-ex", "run", "--args", *calls))
    ratio = statistics.median(theirs) / statistics.median(ours)
    row("a ptrace hit with an int, a double and a heap string; gdb's `dprintf`",
        f"{spread(ours, 'µs', 0)}; {spread(theirs, 'µs', 0)}; {ratio:.1f}x",
        verdict(ratio >= 5, "5x"))


def watches(setting: Setting) -> None:
    table("Watches", "work", "result", "target")
    for prober in ("uprobe", "breakpoint", "ptrace"):
        hot_line(setting, prober)
    for value, kind in (("phase", "numbers"), ("name", "heap strings")):
        report(f"three {kind} in turns of 5 ms: the greatest error of a share after 3 s",
               [points_off_a_third(setting, value) for _ in range(setting.runs)], "points", 5)
    hit_costs(setting)
