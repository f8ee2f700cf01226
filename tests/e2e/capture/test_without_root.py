"""An ordinary user: user-only sampling, and the ptrace sampler where perf events are refused."""
import errno
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support import parse_folded, run, shares, started, wait_until
from support.live import (busy, plugin, problems, running, state, tracer_of, unprivileged,
                          until_it_has_run)
from support.machine import needs

can_attach = needs("attaching without root")
user_only = needs("user-only sampling without root")


@pytest.fixture(scope="module")
def user():
    with unprivileged() as made:
        made.busy = made.share(busy())
        made.refused = [*made.launcher("perf_event_open"), made.hotline]
        yield made


def top(words, *arguments, **options):
    return json.loads(run(*words, "top", "--format", "json", *arguments, **options).stdout)


@user_only
def test_kernel_samples_are_dropped_with_a_note(user):
    words = [*user.launcher(), user.hotline]
    report = top(words, "-s", "dso", "--", user.busy, "storm", 20)
    assert "user-only" in problems(report)
    assert "busy" in shares(report, "dso") and "[kernel.kallsyms]" not in shares(report, "dso")
    refusal = run(*words, "top", "-e", "cpu-clock:k", "--", "true", status=1).stderr
    assert "sysctl kernel.perf_event_paranoid=1" in refusal


@user_only
def test_buffers_shrink_to_the_locked_memory_that_there_is(user):
    report = top([*user.launcher(), user.hotline], "-m", "64M", "--", user.busy, "split", 0.1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (2 << 20, 2 << 20)))
    assert "small-buffers" in problems(report)
    assert shares(report)["heavy"] > 0.5


@needs("root")
def test_another_users_process_is_refused_with_the_cure(user):
    with running(busy(), "split") as process:
        for sampler in ("perf", "ptrace"):
            done = run(*user.launcher(), user.hotline, "top", "--sampler", sampler, "-p",
                       process.pid, status=1)
            assert done.stderr.startswith("hotline: run with sudo")
            assert "belongs to another user" in done.stderr


def test_ptrace_gives_the_shares_the_time_and_whole_stacks(user):
    done = run(*user.refused, "top", "--format", "folded", "-F", 3000, "--",
               user.busy, "split", 1.5)
    stacks = parse_folded(done.stdout)
    total = sum(stacks.values())
    assert total == pytest.approx(1.5e9, rel=0.1)
    for leaf, share in (("heavy", 0.75), ("light", 0.25)):
        whole = [period for stack, period in stacks.items()
                 if stack[:2] == ("busy", "_start") and stack[-2:] == ("split", leaf)]
        assert sum(whole) / total == pytest.approx(share, abs=0.1)


def test_ptrace_follows_threads_forks_libraries_and_execs(user):
    words = [*user.launcher("perf_event_open", "process_vm_readv", "pidfd_open"), user.hotline]
    report = top(words, "--", user.busy, "family", 0.15, user.share(plugin()))
    assert {"ptrace-sampler", "perf-refused"} <= problems(report)
    for name in ("in_thread", "in_child", "in_plugin", "after_exec"):
        assert shares(report)[name] == pytest.approx(0.25, abs=0.1)
    assert shares(report, column="total")["main"] > 0.6


@pytest.mark.parametrize("mode", ["usurp", "abdicate"])
def test_ptrace_follows_an_exec_by_another_thread_than_the_main_one(user, mode):
    found = shares(top(user.refused, "-F", 1000, "--", user.busy, mode, 0.1))
    assert min(found["in_thread"], found["after_exec"]) > 0.2


def test_ptrace_lets_no_thread_wait_behind_the_signals_of_others(user):
    done = run(*user.refused, "record", "-o", "/dev/null", "--", user.busy, "clamour", 100)
    assert int(done.stdout) < 100 * 1000  # taking strict turns, 17 threads would need 100 * 17


@needs("x86-64")
def test_ptrace_keeps_signals_and_waits_as_they_are_and_blames_no_wait(user):
    done = run(*user.refused, "top", "--format", "json", "-F", 5000, "--",
               user.busy, "fidget", 2000)
    assert done.stderr.startswith("failed 0, missed 0\n")
    assert shares(json.loads(done.stdout))["light"] > 0.5


def test_ptrace_survives_a_storm_and_passes_on_the_status(user):
    done = run(*user.refused, "record", "-o", "/dev/null", "--", "sh", "-c",
               f"{user.busy} storm 60; kill -USR2 $$", status=128 + signal.SIGUSR2)
    assert done.stdout == "calm\n"


@can_attach
def test_attaching_with_ptrace_must_be_asked_for(user):
    with running(*user.launcher(), user.busy, "hands") as process:
        assert "--sampler ptrace" in run(*user.refused, "top", "-p", process.pid, status=1).stderr
        report = top(user.refused, "--sampler", "ptrace", "-p", process.pid,
                     *until_it_has_run(process.pid, 0.15, user.busy))
        found = shares(report)
        assert found["left_hand"] + found["right_hand"] > 0.85
        assert min(found["left_hand"], found["right_hand"]) > 0.1
        assert (state(process.pid), tracer_of(process.pid)) == ("R", 0)


@can_attach
@pytest.mark.parametrize("sampler", [pytest.param("perf", marks=user_only), "ptrace"])
def test_attaching_to_a_process_whose_main_thread_has_ended(user, sampler):
    with running(*user.launcher(), user.busy, "headless") as process:
        wait_until(lambda: not state(process.pid), "the main thread end")
        report = top([*user.launcher(), user.hotline], "--sampler", sampler, "-F", 1000, "-p",
                     process.pid, *until_it_has_run(process.pid, 0.05, user.busy))
    assert shares(report, column="total")["right_hand"] > 0.9


@can_attach
def test_a_stopped_process_stays_stopped_under_ptrace_and_after_it(user):
    with running(*user.launcher(), user.busy, "split") as process:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        report = top(user.refused, "--sampler", "ptrace", "-p", process.pid, "--duration", 0.1)
        assert report["events"][0]["samples"] == 0
        wait_until(lambda: (state(process.pid), tracer_of(process.pid)) == ("T", 0), "it stopped")


@can_attach
def test_job_control_works_and_a_killed_hotline_leaves_nothing_stopped(user):
    def cpu_ticks():
        return int(Path(f"/proc/{target.pid}/stat").read_text().split()[13])

    with running(*user.launcher(), user.busy, "split") as target:
        with started(*user.refused, "top", "--sampler", "ptrace", "-F", 5000, "-p", target.pid):
            wait_until(lambda: tracer_of(target.pid), "the attach")
            second = run(*user.refused, "top", "--sampler", "ptrace", "-p", target.pid, status=1)
            assert "it is traced already" in second.stderr
            target.send_signal(signal.SIGSTOP)
            assert os.WSTOPSIG(os.waitpid(target.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
            stopped_at = cpu_ticks()
            target.send_signal(signal.SIGCONT)
            wait_until(lambda: cpu_ticks() > stopped_at + 2, "the target go on")
        wait_until(lambda: (state(target.pid), tracer_of(target.pid)) == ("R", 0), "it run free")


def test_ctrl_z_and_fg_act_on_a_traced_command(user, terminal):
    words = [*user.refused, "record", "-o", "/dev/null", "--", "sh", "-c",
             "echo ask; read word; echo got $word"]
    screen = terminal("-mc", '"$@"; echo suspended; fg >/dev/null', "sh", *words, program="sh")
    screen.wait_for("^ask")
    screen.press("C-z")
    screen.wait_for("suspended$")
    screen.press("y", "Enter")
    screen.wait_for("got y$")
    assert screen.wait_exit() == 0


def test_refusals_name_the_cure(user):
    done = run(*user.refused, "top", "--sampler", "perf", "--", "true", status=1)
    assert "--cap-add PERFMON" in done.stderr
    done = run(*user.launcher("perf_event_open", "ptrace"), user.hotline, "top", "--", "true",
               status=1, stdout=subprocess.DEVNULL)
    assert "--cap-add PERFMON" in done.stderr and "--cap-add SYS_PTRACE" in done.stderr


@pytest.mark.parametrize("code", [errno.EINVAL, errno.ENODEV])
def test_ptrace_stands_in_for_perf_events_that_are_missing_or_too_old(user, code):
    done = run(*user.launcher(f"perf_event_open={code}"), user.hotline, "top", "--format", "json",
               "--", "true")
    advice = {note["problem"]: note["advice"] for note in json.loads(done.stdout)["health"]}
    assert "Linux 4.1" in advice["perf-refused"] and "ptrace-sampler" in advice


def test_the_header_names_the_sampler(user, terminal):
    program, *words = user.refused
    screen = terminal(*words, "--", user.busy, "split", program=program)
    screen.wait_for("heavy")
    assert "ptrace" in screen.screen().splitlines()[0]
