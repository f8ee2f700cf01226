"""Sampling on kernels and CPUs that other_kernel.c imitates: the oldest, hybrid and Apple's."""
import json
import os
from pathlib import Path

import pytest

from support import hotline, hotline_json, run, shares
from support.cures import advised, cures
from support.live import (HOTLINE_PID, busy, pinned, preloading, problems, running, unprivileged,
                          until_it_has_run)
from support.machine import needs

pytestmark = needs("perf events")


def under(kernel, *arguments, **options):
    return hotline(*arguments, **options, env={
        **os.environ, **preloading("other_kernel.c"), "OTHER_KERNEL": kernel,
        "GLIBC_TUNABLES": "glibc.pthread.rseq=0"})  # or it finds that call before it is refused


def top_under(kernel, *arguments):
    return json.loads(under(kernel, "top", "--format", "json", *arguments).stdout)


def test_linux_4_1_samples_a_command_and_a_running_process():
    under("4.1", "record", "-z", "--sampler", "perf", "--", busy(), "split", 0.05)
    assert shares(hotline_json("report"), column="total")["split"] > 0.7
    with running(busy(), "split") as process:
        report = top_under("4.1", "-p", process.pid, *until_it_has_run(process.pid, 0.05))
    assert shares(report, column="total")["split"] > 0.7


@needs("user-only sampling without root")
def test_linux_4_1_sees_the_end_of_an_ordinary_users_command():
    with unprivileged() as user:
        settings = preloading("other_kernel.c")
        *_, imitation = libraries = settings["LD_PRELOAD"].split()
        settings["LD_PRELOAD"] = " ".join([*libraries[:-1], str(user.share(Path(imitation)))])
        run(*user.launcher(), "env", *(f"{name}={value}" for name, value in settings.items()),
            "OTHER_KERNEL=4.1", "GLIBC_TUNABLES=glibc.pthread.rseq=0", user.hotline, "record",
            "--sampler", "perf", "-o", "/dev/null", "--", "sh", "-c", "exit 7", status=7)


def test_linux_4_1_counts_the_lost_samples_that_it_reports():
    script = (f"p={HOTLINE_PID}; kill -STOP $p; {busy()} split 0.1; kill -CONT $p; "
              "until grep -q SAMPLED perf.data; do cp /bin/true SAMPLED; ./SAMPLED; done")
    # A loss is reported only ahead of a later record on the same CPU.
    under("4.1", "record", "-N", "-m", "64K", "--", "taskset", "-c", min(os.sched_getaffinity(0)),
          "sh", "-c", script)
    assert hotline_json("report")["events"][0]["lost"] > 50


def test_linux_4_1_is_too_old_for_the_ptrace_sampler():
    done = under("4.1", "top", "--sampler", "ptrace", "--", "touch", "ran", status=1)
    assert "Linux 4.7" in done.stderr and not Path("ran").exists()


def test_apples_pmu_gets_its_events_without_guests():
    for options in ((), ("-e", "cycles:pp")):
        report = top_under("apple", *options, "--", busy(), "split", 0.05)
        assert report["events"][0]["name"] == "cycles" and report["events"][0]["samples"]
    under("apple", "top", "-e", "cycles:G", "true", status=1)


def test_short_threads_under_a_hardware_event():
    assert "unsampled-time" in problems(top_under("apple", "-F", 500, "--", busy(), "swarm", 800))
    report = top_under("apple", "--", busy(), "swarm", 1200)
    assert shares(report, column="total")["brief"] > 0.4


@pytest.fixture
def hybrid(tmp_path, monkeypatch):
    monkeypatch.setenv("SYSFS_PATH", str(tmp_path))
    for pmu, number, cpus, loads in (("cpu_core", 4, "0", "event=0xcd,umask=1"),
                                     ("cpu_atom", 10, "1-1023", "event=0xd0,umask=5")):
        files = {"type": number, "cpus": cpus, "events/mem-loads": loads,
                 "format/event": "config:0-7", "format/umask": "config:8-15"}
        for name, text in files.items():
            path = Path("bus/event_source/devices", pmu, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")


@needs("CPUs 0 and 1")
@pytest.mark.parametrize("kernel, event, cpus", [
    ("intel", None, {0, 1}), ("arm", None, {0, 1}), ("intel", "mem-loads", {0, 1}),
    ("intel", "cpu_core/cycles/", {0}), ("arm", "cpu_atom/cycles/", {1}),
    ("intel", "cpu_atom/r5d0/", {1})])
def test_each_kind_of_core_is_sampled_with_its_own_pmu(hybrid, kernel, event, cpus):
    script = f"taskset 1 {busy()} split 0.03; taskset 2 {busy()} split 0.03"
    report = top_under(kernel, *(["-e", event] if event else []), "-s", "cpu,sym", "--call-graph",
                       "none", "--", "sh", "-c", script)
    assert [each["name"] for each in report["events"]] == [event or "cycles"]
    assert {row["cpu"] for row in report["rows"] if row["symbol"] == "heavy"} == cpus
    assert ("some-cores-only" in problems(report)) == (len(cpus) == 1)


@needs("CPUs 0 and 1")
@cures("some-cores-only")
def test_an_event_of_one_kind_of_core(hybrid):
    def sampled(*arguments):
        return top_under("intel", *arguments, "--", busy(), "split", 0.02)

    assert advised(sampled("-e", "cpu_core/cycles/"), "some-cores-only", "taskset.*all cores have")
    assert "some-cores-only" not in problems(sampled("-e", "cycles"))
    with pinned(0):
        assert "some-cores-only" not in problems(sampled("-e", "cpu_core/cycles/"))


@needs("CPUs 0 and 1")
def test_an_event_that_some_cores_lack_is_refused_with_the_cure(hybrid):
    assert "cpu_core/r1cd/" in under("intel", "top", "-e", "r1cd", "true", status=1).stderr
    with running(busy(), "split") as process:
        done = under("intel", "top", "-e", "cpu_core/cycles/", "-C", 1, "-p", process.pid, status=1)
    assert "another kind of core" in done.stderr
