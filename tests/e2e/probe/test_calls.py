"""Timed calls on the command line: probe --calls, $duration and $entry(), and --within."""
import json
import os
import re
import shutil
import statistics
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import HOTLINE, PROGRAMS, build, cached, parse_folded, run, started, wait_until
from support.cures import advised, cures
from support.live import problems, tracer_of, unprivileged
from support.machine import need
from support.probes import own_copy, values, watch
from support.recordings import perf_samples

US, MS = 10**3, 10**6


@dataclass
class Timer:
    prober: str
    launcher: list
    folder: Path

    @property
    def program(self):
        return self.folder / "timed"

    def run(self, *arguments, **options):
        return run(*self.launcher, *arguments, **options)

    def calls(self, definition, *command, options=("--all-hits",)):
        """The summary, and what hotline and the program said."""
        done = self.run("probe", "--format", "json", "--calls", definition, *options, "--",
                        *(command if isinstance(command[0], Path) else (self.program, *command)))
        assert {"uprobe": "with uprobes", "breakpoint": "with hardware breakpoints",
                "ptrace": "with ptrace"}[self.prober] in done.stderr
        return json.loads(done.stdout), done.stderr


@pytest.fixture
def timer(request):
    """Each back end is reached as users reach it: as root, or as nobody with something refused."""
    prober = getattr(request, "param", "uprobe")
    need({"uprobe": "uprobes", "breakpoint": "breakpoints without root",
          "ptrace": "debug registers"}[prober])
    with unprivileged() as user:
        user.share(build("timed.cpp", "-O2 -g -pthread"))
        refused = "perf_event_open" if prober == "ptrace" else "ptrace"
        yield Timer(prober, [HOTLINE] if prober == "uprobe"
                    else [*user.launcher(refused), user.hotline], user.folder)


def with_probers(*probers):
    return pytest.mark.parametrize("timer", probers or ("uprobe", "ptrace"), indirect=True)


def own_clock(messages):
    """{number: (inside, outside)}"""
    return {int(number): (int(inside), int(outside))
            for number, inside, outside in re.findall(r"^(\d+) (\d+) (\d+)$", messages, re.M)}


@with_probers()
def test_the_summary_agrees_with_the_programs_own_clock(timer):
    summary, messages = timer.calls("serve order->dish order->number", "kitchen", 40)
    clock = own_clock(messages)
    assert (summary["function"], summary["calls"], summary["unfinished"]) == ("serve", 40, 0)
    assert (summary["sampled"], summary["covered"]) == (False, 1) and summary["overhead"] > 0
    assert [(group["value"], group["calls"]) for group in summary["groups"]
            if group["p50"] >= 39 * MS] == [("roast", 2)]
    assert {group["value"]: group["calls"] for group in summary["groups"]}["soup"] == 38
    assert sum(group["total"] for group in summary["groups"]) == summary["duration"]["total"]
    slowest = summary["slowest"]
    durations = [call["duration"] for call in slowest]
    assert len(slowest) == 20 and durations == sorted(durations, reverse=True)
    assert durations[0] == summary["duration"]["max"]
    for bar in summary["histogram"]:
        assert bar["to"] == 2 * bar["from"]
        if bar["from"] > durations[-1]:
            assert bar["calls"] == sum(bar["from"] <= each < bar["to"] for each in durations)
    assert sum(bar["calls"] for bar in summary["histogram"]) == 40
    shortfalls = []
    for call in slowest:
        number = call["values"]["order->number"]
        assert call["values"]["order->dish"] == ("roast" if number % 20 == 19 else "soup")
        assert call["stack"][-3:] == ["main", "kitchen", "serve"]
        assert call["duration"] <= clock[number][1]
        shortfalls.append(clock[number][0] - call["duration"])
    assert statistics.median(shortfalls) < (10 * US if timer.prober == "uprobe" else 50 * US)


@with_probers()
@pytest.mark.parametrize("function, calls", [("direct", 4), ("mutual", 4), ("tail", 4),
                                             ("throws", 2), ("jumps", 2)])
def test_a_call_has_its_whole_duration_or_none(timer, function, calls):
    summary, _ = timer.calls(function, "shapes", 4)
    assert (summary["calls"], summary["unfinished"]) == (calls, 4 - calls)
    assert summary["duration"]["max"] > 1.5 * MS and summary["duration"]["p50"] > MS


@with_probers("breakpoint")
def test_hardware_breakpoints_stand_in_where_ptrace_is_refused(timer):
    summary, _ = timer.calls("serve order->number", "kitchen", 100)
    assert 0 < summary["calls"] <= 100, "they are armed only once the program has been loaded"
    assert summary["duration"]["min"] > 150 * US and summary["duration"]["max"] > 39 * MS


@with_probers()
def test_threads_are_timed_apart(timer):
    summary, _ = timer.calls("sleeps n", "threads", 10)
    assert {group["value"]: group["calls"] for group in summary["groups"]} == {
        str(n): 10 for n in range(4)}
    assert summary["duration"]["p50"] > 1.5 * MS  # a load inflates the cost that is subtracted
    assert len({(call["tid"], call["values"]["n"]) for call in summary["slowest"]}) == len(
        {call["tid"] for call in summary["slowest"]})


def test_a_call_that_was_under_way_or_is_at_the_end_has_no_duration(timer):
    with started(timer.program, "reads", 9, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 text=True, bufsize=1) as target:
        assert target.stdout.readline() == "ready\n"
        with started(HOTLINE, "probe", "--format", "json", "--calls", "reads n", "-p", target.pid,
                     stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert "timing the calls of reads" in process.stderr.readline()
            for _ in range(3):
                target.stdin.write("\n")
                assert target.stdout.readline() == "ready\n"
            process.terminate()
            summary = json.loads(process.stdout.read())
    assert sorted(call["values"]["n"] for call in summary["slowest"]) == [1, 2]
    assert summary["unfinished"] == 2


@with_probers()
def test_goroutines_that_move_and_grow(timer):
    source = PROGRAMS / "timed.go"
    program = Path(shutil.copy(cached("goroutines", source.read_bytes(), lambda path: run(
        "go", "build", "-o", path, source, env={**os.environ, "GOCACHE": str(path.parent / "go")})),
        timer.folder))
    summary, _ = timer.calls("main.handle n", program)
    assert sorted(call["values"]["n"] for call in summary["slowest"]) == list(range(20))
    assert summary["duration"]["p50"] > 1.5 * MS and summary["unfinished"] == 0
    assert "a goroutine moves" in timer.run("top", "--stdio", "--within", "main.handle", "--",
                                            program, status=1).stderr


def test_a_function_that_is_too_short_says_so(timer):
    summary, messages = timer.calls("tiny", "shapes", 10)
    assert summary["calls"] == 10 and summary["too_short"] and "too short to time" in messages


@with_probers()
def test_a_hot_function_is_timed_in_windows(timer):
    summary, messages = timer.calls("brief time", "hot", 10000, options=())
    assert summary["sampled"] and 0 < summary["covered"] < 1 and 0 < summary["calls"] < 10000
    assert "windows that cover" in messages and "--all-hits" in messages
    assert summary["unfinished"] == 0, "a call that has begun is seen to its end"
    for group in summary["groups"]:
        assert group["p50"] > int(group["value"]) - 50 * US


def test_the_summary_as_text(timer):
    text = timer.run("probe", "--calls", "serve order->dish", "--", timer.program, "kitchen",
                     20).stdout
    assert re.search(r"^serve: 20 calls, .* 0 unfinished\nmin .* p99 \d+ ms +max ", text)
    assert re.search(r"% +\d+ ms +1 .* roast\n", text)
    assert re.search(r'\d+ ms .*order->dish = "roast"  from kitchen < main', text)


@with_probers()
def test_duration_and_entry_values_in_a_watch(timer):
    hits, _ = watch("--all-hits", "--watch", "serve%return $duration $retval "
                    "$entry(order->number) dish=$entry(order->dish)", "--if", "$duration > 30ms",
                    "--", timer.program, "kitchen", 40, launcher=timer.launcher)
    assert [each["$entry(order->number)"] for each in values(hits)
            if each["dish"] == "roast"] == [19, 39]
    assert all(each["$duration"] > max(30 * MS, each["$retval"] - MS) for each in values(hits))


@pytest.mark.parametrize("arguments, status, message", [
    (["probe", "--calls", "srve"], 1, "serve"),
    (["probe", "--calls", "serve ordr"], 1, "order"),
    (["probe", "--calls", "spin"], 1, r"only inlined.* time \w+, which it is inlined into"),
    (["probe", "--calls", "serve:2"], 2, "only a whole function"),
    (["probe", "--calls", "serve $duration"], 2, "use --watch"),
    (["probe", "--watch", "serve $duration"], 2, "only at a return"),
    (["probe", "--watch", "serve%return $duration", "--if", "$duration > 5min"], 2, "5ms"),
    (["top", "--stdio", "--within", "srve"], 1, "serve"),
    (["top", "--stdio", "--slower-than", "5ms"], 2, "need --within"),
    (["record", "--within", "serve", "--slower-than", "5"], 2, "ns, us, ms or s")])
def test_a_mistake_is_named_before_the_command_runs(arguments, status, message):
    done = run(HOTLINE, *arguments, "--", own_copy("timed.cpp"), "kitchen", 1, status=status)
    assert re.search(message, done.stderr) and not own_clock(done.stderr + done.stdout)


def weights_of_steps(stacks):
    found = Counter()
    for stack, period in stacks.items():
        found[next((step for step in ("stir", "roast", "rest_meat", "wash_up") if step in stack),
                   None)] += period
    return found


def test_within_keeps_only_what_the_calls_ran(timer):
    done = timer.run("top", "--format", "folded", "-F", 4000, "--within", "serve", "--",
                     timer.program, "kitchen", 100)
    stacks = parse_folded(done.stdout)
    steps = weights_of_steps(stacks)
    assert steps["roast"] and steps["stir"] and not steps["wash_up"]
    assert "-e wall-clock shows where they wait" in done.stderr


@with_probers()
def test_the_slow_calls_on_the_cpu_and_waiting(timer):
    done = timer.run("top", "--format", "folded", "-e", "wall-clock", "--all-hits", "--within",
                     "serve", "--slower-than", "39ms", "--", timer.program, "kitchen", 160)
    steps = weights_of_steps(parse_folded(done.stdout))
    slow = sum(inside for inside, _ in own_clock(done.stderr).values() if inside >= 39 * MS)
    assert not steps["wash_up"] and steps.total() > 0.5 * slow
    # Without perf events, where a thread waited for a CPU is only an estimate.
    assert timer.prober == "ptrace" or steps.total() < 1.5 * slow
    assert min(steps["roast"], steps["rest_meat"]) > 8 * 5 * MS


def test_the_slow_calls_by_a_value(timer):
    need("debug registers")
    report = json.loads(timer.run(
        "top", "--format", "json", "-F", 2000, "--within", "serve", "--slower-than", "39ms",
        "--by", "serve order->dish", "--", timer.program, "kitchen", 60).stdout)
    assert report["rows"][0]["value"] == "roast"
    assert "[outside]" not in [row["value"] for row in report["rows"]]


@with_probers("ptrace")
def test_the_target_outlives_hotline_in_the_middle_of_a_call(timer):
    with started(timer.program, "reads", 3, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 text=True, bufsize=1) as target:
        assert target.stdout.readline() == "ready\n"
        with started(HOTLINE, "probe", "--prober", "ptrace", "--calls", "reads", "-p", target.pid,
                     stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert "timing the calls" in process.stderr.readline()
            target.stdin.write("\n")
            assert target.stdout.readline() == "ready\n"
        wait_until(lambda: not tracer_of(target.pid), "the tracer go")
        assert target.communicate("\n\n")[0] == "ready\n" and target.returncode == 0


def test_a_recording_of_the_slow_calls_opens_in_perf(timer):
    timer.run("record", "-o", "slow.data", "--within", "serve", "--slower-than", "39ms", "--",
              timer.program, "kitchen", 60)
    steps = weights_of_steps(parse_folded(
        timer.run("report", "--format", "folded", "slow.data").stdout))
    assert steps["roast"] > 3 * steps["stir"] and not steps["wash_up"]
    assert sum(sample[3] for sample in perf_samples("slow.data")) == steps.total()


def test_a_limit_that_no_call_reaches_is_told_of(timer):
    done = timer.run("top", "--stdio", "--within", "serve", "--slower-than", "99s", "--",
                     timer.program, "kitchen", 2, status=None)
    assert "lower --slower-than" in done.stderr
    assert re.search(r"calls of serve that took 99.* or more\n#\n.*no such call", done.stdout)


@cures("calls-in-windows")
def test_a_recording_remembers_that_calls_were_timed_in_windows(timer):
    def recorded(*options):
        timer.run("record", "-e", "wall-clock", "--within", "brief", *options, "--", timer.program,
                  "hot", 5000)
        return json.loads(timer.run("report", "--format", "json").stdout)

    gate = ["diff", "--stdio", "--fail-slower", 5, "perf.data", "perf.data"]
    cure = advised(recorded(), "calls-in-windows", "--all-hits")
    assert "record with --all-hits" in timer.run(*gate, status=1).stderr
    assert "calls-in-windows" not in problems(recorded(cure))
    timer.run(*gate)


# c->argv[0]->ptr, since Debian's build has no debug data.
COMMAND_OF_CALL = "call command=+0(+8(+0(+80(%di)))):string"


def test_the_stalls_of_redis_are_those_of_its_own_log():
    need("uprobes")
    server = shutil.copy(os.path.realpath(shutil.which("redis-server")), "redis-server")

    def redis(*words):
        return run("redis-cli", "-s", "socket", "--json", *words, status=None).stdout

    with started(f"./{server}", "--port", 0, "--unixsocket", "socket", "--save", "",
                 "--enable-debug-command", "yes", "--slowlog-log-slower-than", 0,
                 "--slowlog-max-len", 9999, stdout=subprocess.DEVNULL) as target:
        wait_until(lambda: "OK" in redis("debug", "populate", 100000), "Redis")
        with started(HOTLINE, "probe", "--format", "json", "--all-hits", "--calls", COMMAND_OF_CALL,
                     "-p", target.pid, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                     text=True) as process:
            assert "timing" in process.stderr.readline()
            for _ in range(3):
                redis("-r", 100, "get", "key:1")
                redis("keys", "*x*")
            process.terminate()
            summary = json.loads(process.stdout.read())
        logged = [entry[2] * US for entry in json.loads(redis("slowlog", "get", 9999))
                  if entry[3][0] == "keys"]
    assert summary["calls"] >= 303 and len(logged) == 3
    for stall in logged:
        assert any(stall - 20 * US <= call["duration"] <= 1.5 * stall + 20 * MS
                   for call in summary["slowest"] if call["values"]["command"] == "keys")
