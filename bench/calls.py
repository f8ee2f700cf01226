"""Timed calls: what one costs, beside bpftrace, how true its duration is, and the slowdown."""
import json
import statistics
import subprocess
from dataclasses import dataclass
from typing import Any

from measure import LIMIT_SECONDS, Command, Setting, row, spread, table, verdict

PROBERS = ("uprobe", "ptrace")


@dataclass
class Run:
    period: float  # microseconds from one call to the next
    own_clock: float  # the median call, in microseconds, as it timed itself
    output: str

    @property
    def summary(self) -> Any:
        return json.loads(self.output)


def run(setting: Setting, tool: str, count: int, turns: int, *options: str) -> Run:
    """`tool` is "", "bpftrace" or one of PROBERS."""
    file, program = setting.folder / "calls.txt", setting.program("calls")
    words = [str(each) for each in (program, count, turns, file)]
    command: Command = words
    if tool == "bpftrace":
        command = ["bpftrace", "-c", " ".join(words), "-e",
                   f"uprobe:{program}:work {{ @began[tid] = nsecs; }} "
                   f"uretprobe:{program}:work /@began[tid]/ "
                   "{ @took = hist(nsecs - @began[tid]); delete(@began[tid]); }"]
    elif tool:
        command = [setting.hotline, "probe", "--format", "json", "--prober", tool,
                   "--calls", "work turns", *options, "--", *words]
    file.unlink(missing_ok=True)
    done = subprocess.run(command, check=True, capture_output=True, text=True,
                          timeout=LIMIT_SECONDS)
    period, own_clock = (float(each) / 1000 for each in file.read_text().split())
    return Run(period, own_clock, done.stdout)


def costs(setting: Setting, turns: int) -> None:
    counts = {"": 100_000, "bpftrace": 100_000, "uprobe": 100_000, "ptrace": 10_000}
    runs = [{tool: run(setting, tool, count, turns, "--all-hits") for tool, count in counts.items()}
            for _ in range(setting.runs)]
    added = {tool: [each[tool].period - each[""].period for each in runs] for tool in counts}
    is_no_dearer = statistics.median(added["uprobe"]) <= statistics.median(added["bpftrace"])
    row("added to a call of 1 µs, by bpftrace's entry and return probes",
        spread(added["bpftrace"], "µs"), "")
    for prober in PROBERS:
        row(f"the same by `--calls --all-hits`, with {prober}", spread(added[prober], "µs"),
            verdict(is_no_dearer, "no more") if prober == "uprobe" else "")
        least = min(each[prober].summary["calls"] for each in runs)
        row(f"calls counted of {counts[prober]:,}, with {prober}", f"{least:,}",
            verdict(least == counts[prober], "all"))


def errors(setting: Setting, turns: int) -> None:
    for prober in PROBERS:
        for length in (1, 20, 1000):
            runs = [run(setting, prober, 2000 if length < 1000 else 200, length * turns,
                        "--all-hits") for _ in range(setting.runs)]
            found = [each.summary["duration"]["p50"] / 1000 - each.own_clock for each in runs]
            limit = max(5, 0.05 * length) if prober == "uprobe" else 50
            row(f"p50 less the program's own clock, calls of {length} µs, with {prober}",
                spread(found, "µs"),
                verdict(abs(statistics.median(found)) <= limit, f"{limit:g} µs"))


def slowdowns(setting: Setting, turns: int) -> None:
    for prober in PROBERS:
        for length in (1, 100):
            work = 3_000_000 // length, length * turns
            slowed, covered, before = [], [], run(setting, "", *work)
            for _ in range(setting.runs):
                timed, after = run(setting, prober, *work), run(setting, "", *work)
                slowed.append(100 * (2 * timed.period / (before.period + after.period) - 1))
                covered.append(100 * timed.summary["covered"])
                before = after
            row(f"slowdown by default, calls of {length} µs without a pause, with {prober}",
                f"{spread(slowed, '%')}, covering {statistics.median(covered):.0f}% of the time",
                verdict(statistics.median(slowed) <= 5, "5 %"))


def calls(setting: Setting) -> None:
    table("Timed calls", "work", "result", "target")
    turns = round(100_000 / run(setting, "", 1000, 100_000).own_clock)  # in a microsecond
    costs(setting, turns)
    errors(setting, turns)
    slowdowns(setting, turns)
