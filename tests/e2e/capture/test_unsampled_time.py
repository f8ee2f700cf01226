"""Sampled time against the target's real CPU time."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import HOTLINE, TIMEOUT, hotline, hotline_json, run, shares, started, wait_until
from support.cures import advised, cures, finding
from support.live import busy, problems, running, tracer_of, unprivileged, until_it_has_run
from support.machine import needs
from support.recordings import perf_samples

pytestmark = needs("perf events")
PROBLEM = "unsampled-time"
THREADS = 1500


def swarm(*options, launcher=(HOTLINE,), program=None, work=("swarm", THREADS)):
    """The report, and the part of the true time in `brief` that it has."""
    done = run(*launcher, "top", "--format", "json", *options, "--", program or busy(), *work)
    report = json.loads(done.stdout)
    truth = float(re.search(r"brief (\S+)", done.stderr)[1])
    sampled = sum(row["total"] for row in report["rows"] if row["symbol"] == "brief")
    return report, sampled / 1e9 / truth


def is_captured(*options, **more):
    """A busy machine can keep hotline from its CPU for much of so short a run. It must say so."""
    for _ in range(4):
        report, part = swarm(*options, **more)
        if not problems(report) & {PROBLEM, "lost-samples"}:
            return 0.75 < part < 1.4
    return False


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_threads_that_end_within_a_period_get_their_share(sampler):
    assert is_captured("--sampler", sampler)


@needs("user-only sampling without root")
def test_they_get_it_without_root():
    with unprivileged() as user:
        assert is_captured(launcher=[*user.launcher(), user.hotline], program=user.share(busy()))


def test_they_get_it_in_a_running_process():
    with running(busy(), "swarm", 10**9) as process:
        report = hotline_json("top", "-p", process.pid, "--duration", 1.5)
    [event] = report["events"]
    assert shares(report, column="total")["brief"] > 0.4
    assert event["period"] < 300_000 * event["samples"]


@cures("unsampled-time")
@pytest.mark.parametrize("event", ["cpu-clock", "cpu-clock:u"])
def test_a_shortfall_is_told_with_a_rate_that_cures_it(event):
    work = ("flock", 400)  # shorter threads call for rates that a busy virtual CPU cannot keep up
    report, part = swarm("-e", event, "-F", 200, work=work)
    assert part < 0.6 and finding(report, PROBLEM)["share"] > 0.3
    assert is_captured("-e", event, *advised(report, PROBLEM, r"-F \d+").split(), work=work)


@cures("unsampled-time")
def test_the_ptrace_sampler_is_checked_too():
    report = hotline_json("top", "--sampler", "ptrace", "-c", 10**11, busy(), "swarm", 400)
    assert finding(report, PROBLEM)["share"] > 0.3
    assert is_captured(*advised(report, PROBLEM, "(--sampler perf) at its default rate").split())


@cures("tracer-killed")
def test_the_end_of_the_tracer_is_told():
    with running(busy(), "split") as target:
        options = ("--sampler", "ptrace", "-p", target.pid)
        with started(HOTLINE, "top", "--format", "json", *options, stdout=subprocess.PIPE) as top:
            tracer = wait_until(lambda: tracer_of(target.pid), "the attach")
            run(*until_it_has_run(target.pid, 0.05)[1:])
            os.kill(tracer, signal.SIGKILL)
            report = json.loads(top.communicate(timeout=TIMEOUT)[0])
        assert advised(report, "tracer-killed", "start hotline again")
        assert "tracer-killed" not in problems(hotline_json("top", *options, "--duration", 0.05))


@pytest.mark.parametrize("options", [("-o", "perf.data"), ("-z", "-o", "-")])
def test_a_recording_keeps_the_shortfall_and_perf_still_reads_it(options):
    with open("out", "wb") as out:
        done = hotline("record", "-F", 500, *options, busy(), "swarm", 500, stdout=out)
    path = "out" if "-" in options else "perf.data"
    report = hotline_json("report", path)
    assert finding(report, PROBLEM)["cause"] in done.stderr
    assert len(perf_samples(path)) == report["events"][0]["samples"]
    assert re.match(r"#.* \d\d% of the CPU time unsampled", hotline("report", path).stdout)
    assert "was not sampled" in hotline("report", "--format", "folded", path).stderr


def test_the_header_and_health_show_it_until_the_profile_is_zeroed(terminal):
    script = f"{busy()} swarm 800; exec {busy()} split 100"
    screen = terminal("-F", 500, "--", "sh", "-c", script)
    screen.wait_for(r"! \d+% unsampled")
    screen.press("6")
    screen.wait_for(r"unsampled-time\n.*cause.*\d+% of the target's[\s\S]*cure .*-F \d+")
    screen.press("1")
    screen.wait_for(r"^\W+ [6-9]\d\.\d% .* heavy")
    screen.press("z")
    screen.wait_gone("unsampled")


@pytest.mark.parametrize("options", [
    ("-e", "cpu-clock:u"), ("-e", "page-faults"),
    pytest.param(("-e", "cpu-clock:k"), marks=needs("samples of the kernel")),
    ("-F", 8000, "--max-rate", 300, "--call-graph", "none"), ("--sampler", "ptrace"),
    ("--duration", 0.2)], ids=str)
def test_no_false_alarm_for_a_command(options):
    script = f"dd if=/dev/zero of=/dev/null bs=1M count=3000; {busy()} split 0.2"
    assert PROBLEM not in problems(hotline_json("top", *options, "--", "sh", "-c", script))


@needs("CPUs 0 and 1")
def test_no_false_alarm_for_time_on_other_cpus_or_threads():
    with running("taskset", 1, busy(), "hands") as process:
        for target in (("-C", 1, "-p"), ("-t",)):
            report = hotline_json("top", *target, process.pid, *until_it_has_run(process.pid, 0.25))
            assert PROBLEM not in problems(report)


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_no_false_alarm_for_a_child_from_before_the_attach(sampler):
    script = f"{busy()} split 100 & echo $! >child; wait; {busy()} split 0.1; : >end; read -r line"
    with started("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as shell:
        child = wait_until(lambda: Path("child").exists() and Path("child").read_text().strip(),
                           "the child")
        try:
            run(*until_it_has_run(child, 0.5)[1:])
            report = hotline_json("top", "--sampler", sampler, "-p", shell.pid, "--", "sh", "-c",
                                  f"kill {child}; until [ -e end ]; do sleep 0.05; done")
        finally:
            if not Path("end").exists():
                os.kill(int(child), signal.SIGKILL)
    assert "heavy" in shares(report) and PROBLEM not in problems(report)
