"""The ptrace back end and the tracer, for an ordinary user to whom perf events are refused."""
import json
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from support import HOTLINE, PROGRAMS, build, cached, process_state, run, wait_until
from support.live import descendant_named, descendants, state, tracer_of, unprivileged
from support.machine import need, needs
from support.probes import answer, finish, own_copy, prompted, values, watch, watching

pytestmark = needs("debug registers")
can_attach = needs("attaching without root")


@pytest.fixture(scope="module")
def user():
    with unprivileged() as made:
        made.traced = made.share(build("traced.c", "-O2 -g -pthread"))
        made.refused = [*made.launcher("perf_event_open"), made.hotline]
        yield made


def test_every_value_in_threads_children_orphans_and_after_exec(user):
    hits, messages = watch("--watch", "mark n half word own_number", "--", user.traced, "family",
                           launcher=user.refused)
    assert "with ptrace" in messages and not any(hit["sampled"] for hit in hits)
    assert values(hits) == [{"n": n, "half": n / 2, "word": f"heap {n}", "own_number": -n}
                            for n in range(50)]
    assert len({hit["tid"] for hit in hits}) == 4 and {hit["comm"] for hit in hits} == {"traced"}


def test_all_hits_of_many_threads_and_two_probes_at_one_site(user):
    program = user.share(build("watched.c", "-O2 -g -pthread"))
    hits, _ = watch("--all-hits", "--watch", "visit n", "--watch", "visit name", "--", program,
                    "family", 100, launcher=user.refused)
    found = Counter(value for hit in hits for value in hit["values"].values())
    assert found == {**{n - 5: 6 for n in range(100)}, "apple": 204, "pear": 198, "fig": 198}


def test_a_library_is_watched_from_its_first_call_each_time_that_it_is_loaded(user):
    plugin = user.share(build("watched_plugin.c", "-O2 -g -shared -fPIC"))
    done = run(*user.refused, "probe", "--format", "json", "-x", plugin, "--watch", "plugged n",
               "--", "sh", "-c", f"{user.traced} reload {plugin}", input="\n\n")
    assert values(map(json.loads, done.stdout.splitlines()), "n") == [0, 1, 2] * 2


@pytest.mark.parametrize("prober", ["uprobe", "breakpoint", "ptrace"])
def test_a_program_that_is_started_through_the_dynamic_linker(prober):
    need({"uprobe": "uprobes", "breakpoint": "perf events"}.get(prober, "debug registers"))
    hits, _ = watch("--prober", prober, "--watch", "visit n", "--", "/lib64/ld-linux-x86-64.so.2",
                    own_copy("watched.c"), "items", 3)
    assert values(hits, "n") == [-5, -4, -3]


@pytest.mark.parametrize("deed", ["rm plugin; cp other plugin", "cp other plugin"])
@pytest.mark.parametrize("prober", ["uprobe", "breakpoint", "ptrace"])
def test_a_rebuilt_library_is_told_of(prober, deed):
    need({"uprobe": "uprobes", "breakpoint": "perf events"}.get(prober, "debug registers"))
    need("attaching without root")
    own_copy("watched_plugin.c", "-O2 -g -shared -fPIC").rename("plugin")
    # Its code is the same, so a trap at the old offset would do no harm, and would be seen.
    own_copy("watched_plugin.c", "-O2 -g -shared -fPIC -Wl,--build-id=md5").rename("other")
    with prompted(own_copy("traced.c"), "reload", Path("plugin").resolve()) as target, watching(
            "--prober", prober, "-x", "plugin", "--watch", "plugged n",
            "-p", target.pid) as process:
        assert "watching" in process.stderr.readline()
        assert answer(target) == "done\n"
        run("sh", "-c", deed)
        assert answer(target) == "done\n"
        wait_until(lambda: "was rebuilt and loaded again" in process.stderr.readline(), "the news")
        target.stdin.close()
        hits, _ = finish(process)
    assert prober != "ptrace" or values(hits, "n") == [0, 1, 2]


@pytest.mark.parametrize("action, seen, message", [
    ("default", [*range(10), *range(100, 110), *range(100, 110), -1, *range(10, 20)], "41 hits"),
    ("caught", list(range(20)), "not watched while they block it"),
    ("ignored", [], "it ignores SIGTRAP")])
def test_the_programs_own_use_of_sigtrap_stays_as_it_is(user, action, seen, message):
    hits, messages = watch("--watch", "mark n", "--", user.traced, "sigtrap", action,
                           launcher=user.refused)
    assert run(user.traced, "sigtrap", action).stdout.splitlines() == [
        line for line in messages.splitlines() if not line.startswith("hotline: ")]
    assert values(hits, "n") == seen and message in messages


def test_sleepers_are_left_asleep_and_no_wait_fails(user):
    hits, messages = watch("--watch", "turn phase", "--", user.traced, "sleepers", 300,
                           launcher=user.refused)
    assert len(set(values(hits, "phase"))) > 10 and "failed 0\n" in messages
    # A new thread stops before and after each of its first calls, which disturbs none of them.
    assert int(messages.split("found 1, switches ")[1].split()[0]) <= 5


def test_go_with_its_threads_and_signals(user):
    source = PROGRAMS / "preempted.go"
    program = user.share(cached("preempted", source.read_bytes(), lambda path: run(
        "go", "build", "-o", path, source, env={**os.environ, "GOCACHE": str(path.parent / "go")})))
    hits, messages = watch("--all-hits", "--watch", "main.visit n", "--", program,
                           launcher=user.refused)
    assert set(values(hits, "n")) == set(range(200)) and "caught trace/breakpoint trap" in messages
    assert "SIGTRAP" not in messages


def test_more_sites_than_registers_take_turns(user):
    words = ["--watch", "site_* n", "--", user.traced, "sites", 3000]
    hits, messages = watch("--count", 200, *words, launcher=user.refused)
    assert len({hit["site"] for hit in hits}) == 6 and all(hit["sampled"] for hit in hits)
    assert "take turns" in messages and "watching site_* at 6 sites" in messages
    _, messages = watch("--duration", 0.2, *words, launcher=user.refused)
    assert re.search(r"site_\*: \d+ hits?, sampled", messages)
    _, messages = watch("--all-hits", *words, launcher=user.refused, status=1)
    assert "only 4 hardware breakpoints" in messages


@needs("breakpoints without root")
def test_auto_takes_the_cheapest_back_end_that_gives_every_value(user):
    def chosen(definition, launcher):
        hits, messages = watch("--watch", definition, "--", user.traced, "reborn",
                               launcher=launcher)
        assert len(hits) == 10 and not any(hit["missing"] for hit in hits)
        return messages.splitlines()[0].split(", with ")[1]

    ordinary = [*user.launcher(), user.hotline]
    assert chosen("mark n", ordinary) == "hardware breakpoints"
    assert chosen("mark word", ordinary) == "ptrace"
    five = [f"--watch=site_{letter} n" for letter in "abcde"]
    hits, _ = watch(*five, "--count", 200, "--", user.traced, "sites", 3000, launcher=ordinary)
    assert len({hit["site"] for hit in hits}) == 5
    need("uprobes")
    assert chosen("mark n word", [HOTLINE]) == "uprobes"
    assert chosen("mark half", [HOTLINE]) == "ptrace"


@needs("uprobes")
@pytest.mark.parametrize("value, backend", [("phase", "hardware breakpoints"), ("name", "ptrace")])
def test_a_hot_line_moves_to_short_bursts_and_gives_shares_of_time(value, backend):
    program = own_copy("traced.c")
    with watching("--watch", f"turn {value}", "--", program, "orphaned") as process:
        hits = [json.loads(process.stdout.readline()) for _ in range(1000)]
        process.terminate()
        process.stdout.read()
        messages = process.stderr.read()
    assert "with uprobes" in messages and "shares of time" in messages
    assert f"bursts with {backend}" in messages and all(hit["sampled"] for hit in hits[-500:])
    # How near a third each comes in a given time is for `make bench` to say.
    assert len(shares := Counter(values(hits, value))) == 3 and min(shares.values()) > 100


@can_attach
def test_a_running_process_is_traced_only_by_consent(user):
    with prompted(*user.launcher(), user.traced, "restless") as target:
        words = ["--watch", "turn name", "--count", 5, "-p", target.pid]
        assert "--prober ptrace" in watch(*words, launcher=user.refused, status=1)[1]
        hits, _ = watch("--prober", "ptrace", *words, launcher=user.refused)
        assert set(values(hits, "name")) <= {"churn", "child"} and len(hits) == 5
        assert tracer_of(target.pid) == 0 and answer(target) == "alive\n"


@can_attach
def test_children_that_already_ran_are_told_of():
    program = own_copy("traced.c")
    with prompted("sh", "-c", f"{program} restless; true") as shell:
        words = ["--prober", "ptrace", "-x", program, "--watch", "turn name", "-p", shell.pid]
        _, messages = watch("--duration", 0.01, *words)
        assert re.search(r"child process.* not watched; add --tree", messages)
        hits, messages = watch("--tree", "--count", 1, *words)
        assert hits and "--tree" not in messages


def test_refusals_name_the_cure(user):
    words = ["--watch", "mark n", "--", user.traced, "reborn"]
    _, messages = watch(*words, status=1,
                        launcher=[*user.launcher("perf_event_open", "ptrace"), user.hotline])
    assert "--cap-add PERFMON" in messages and "--cap-add SYS_PTRACE" in messages
    assert "auto, uprobe, breakpoint or ptrace" in watch("--prober", "bpf", *words, status=2)[1]
    _, messages = watch("--prober", "ptrace", "-x", user.traced, "--watch", "mark", "--all-cpus",
                        status=1)
    assert "cannot watch whole CPUs" in messages


def test_the_tracer_has_a_name_and_a_group_of_its_own(user):
    with watching("--watch", "turn phase", "--", user.traced, "turns",
                  launcher=user.refused) as process:
        pid = json.loads(process.stdout.readline())["pid"]
        tracer = descendant_named(process.pid, "hl-tracer")
        assert Path(f"/proc/{tracer}/task/{tracer_of(pid)}").exists() and pid in descendants(tracer)
        assert os.getpgid(tracer) == tracer
        assert Path(f"/proc/{tracer}/cmdline").read_text().rstrip("\0") == "hl-tracer"
        process.kill()
        wait_until(lambda: not state(tracer) and not state(pid), "both of them end")


@can_attach
@pytest.mark.parametrize("flags", [[], ["--all-hits", "--if", "phase < 0"]])
def test_a_stopped_hotline_leaves_the_target_running(user, flags):
    with prompted(*user.launcher(), user.traced, "restless") as target, watching(
            "--prober", "ptrace", *flags, "--watch", "mark phase=n", "-p", target.pid,
            launcher=user.refused) as process:
        assert "watching" in process.stderr.readline()
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: process_state(process.pid) == "T", "hotline stop")
        assert [answer(target), answer(target)] == ["alive\n"] * 2
        process.send_signal(signal.SIGCONT)
        assert answer(target) == "alive\n"
        process.terminate()
        _, messages = finish(process)
        assert ("lost" if flags else "sampled") in messages and answer(target) == "alive\n"


@can_attach
def test_a_tracer_that_is_asked_to_end_disarms_first(user):
    with prompted(*user.launcher(), user.traced, "restless") as target, watching(
            "--prober", "ptrace", "--watch", "mark n", "-p", target.pid,
            launcher=user.refused) as process:
        assert "watching" in process.stderr.readline()
        os.kill(descendant_named(process.pid, "hl-tracer"), signal.SIGTERM)
        assert "hl-tracer was killed" in finish(process)[1]
        assert tracer_of(target.pid) == 0 and answer(target) == "alive\n"
