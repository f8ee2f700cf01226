"""The profile by a value, from the command line. dishes.c is built to have known shares."""
import gzip
import json
import re
import shlex
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from support import (HOTLINE, cached, hotline, hotline_folded, hotline_json, run, shares, started,
                     wait_until)
from support.cures import advised, cures, finding
from support.live import problems, running, state, tracer_of, unprivileged
from support.machine import needs
from support.values import MARKS, MENU, assert_shares, dishes, samples_in

DISH = "serve order->dish"
FAST = ("-F", 2000)


def profile(subject, *command):
    return hotline_json("top", *FAST, "--by", subject, "--", *command)


def sample(subject, *command, rate=FAST):
    return samples_in(hotline("top", "--format", "script", *rate, "--by", subject, "--",
                              *command).stdout)


def recorded(mode):
    return cached("perf.data", (dishes(), mode, HOTLINE.stat().st_mtime_ns), lambda path: hotline(
        "record", "-N", *FAST, "--by", DISH, "-o", path, "--", dishes(), mode, 0.5))


@pytest.mark.parametrize("rate", [1000, 1000000])
def test_shares_are_those_of_time_at_any_rate_of_calls(rate):
    assert_shares(sample(DISH, dishes(), "serve", 0.8, rate), MENU)


def test_an_ordinary_user_without_perf_events_and_with_two_threads():
    with unprivileged() as user:
        done = run(*user.launcher("perf_event_open"), user.hotline, "top", "--format", "script",
                   *FAST, "--by", DISH, "--", user.share(dishes()), "threads", 0.4)
    assert_shares(samples_in(done.stdout), MENU)


@pytest.mark.parametrize("compiler, flags, mode, subject, true", [
    ("gcc", "-O0", "serve", DISH, MENU),
    ("clang", "-O2", "serve", DISH, MENU),
    ("gcc", "-O2", "inlined", "garnish plate->dish", MENU),
    ("gcc", "-O2", "pass", "relay ticket->dish", MENU),
    ("gcc", "-O2", "descend", "descend depth", {"0": 1}),
    ("gcc", "-O2", "weigh", "weigh portions:log2", {"64..127": 0.7, "16..31": 0.2, "8..15": 0.1}),
])
def test_the_value_is_that_of_the_innermost_frame(compiler, flags, mode, subject, true):
    assert_shares(sample(subject, dishes(flags, compiler), mode, 0.4), true)


@needs("x86-64")
def test_a_register_that_calls_need_not_preserve():
    code = run("objdump", "--disassemble=weigh", dishes()).stdout
    assert "call" in code and not re.search(r"%r(bx|bp|sp|1[2-5])", code), code
    assert_shares(sample("weigh portions", dishes(), "weigh", 0.4),
                  {"70": 0.7, "20": 0.2, "10": 0.1})


def test_distinct_values_are_bounded_and_the_heavy_ones_that_come_late_are_right():
    samples = sample(DISH, dishes(), "many", 1, 50000, rate=("-F", 4000))
    rare = [value for value, _ in samples if value not in MENU]
    assert len(set(rare)) <= 1 + 250 * (1 + (len(rare) // 250).bit_length()), "250 a doubling"
    assert len(rare) < 1500 or "other" in rare
    assert_shares([(value if value in MENU else "rare", period) for value, period in samples],
                  {"rare": 0.5, **{dish: share / 2 for dish, share in MENU.items()}})


@pytest.mark.parametrize("flags, sleeps", [("-O0", 1), ("-O2", 3)])
def test_which_file_is_waited_for(flags, sleeps):
    """A stop is a sleep of its own, and so is the rest of the wait."""
    done = hotline("top", "--format", "json", "-e", "wall-clock", "--states", "poll", "--by",
                   "await_file path", "--", dishes(flags), "files", 2)
    waits = re.findall(r"waited (\S+) (\S+) (\d+)", done.stderr)
    assert len(waits) == 4, "a wait was broken off"
    slow = sum(float(time) for path, time, _ in waits if path == "/slow")
    true = slow / sum(float(time) for _, time, _ in waits)
    found = shares(json.loads(done.stdout), "value")
    assert found["/slow"] == pytest.approx(true, abs=0.08), found
    assert found["/fast"] == pytest.approx(1 - true, abs=0.08), found
    # Under a load, samples also stop it while it waits for a CPU.
    counts = [int(count) for _, _, count in waits]
    assert min(counts) <= sleeps + 1 and max(counts) <= sleeps + 5, waits


@cures("value-unreadable")
def test_an_unreadable_variable_leads_to_a_frame_that_has_it():
    report = profile("relay ticket->dish", dishes(), "hand", 0.3)
    assert shares(report, "value")["[unreadable]"] > 0.8
    [better] = shlex.split(advised(report, "value-unreadable", "--by (.*)"))
    assert better == "hand_over order->dish"
    report = profile(better, dishes(), "hand", 0.4)
    assert "value-unreadable" not in problems(report) and report["rows"][0]["value"] == "roast"


@cures("value-outside")
def test_a_function_that_never_runs():
    report = profile("descend order->dish", dishes(), "serve", 0.2)
    assert [row["value"] for row in report["rows"]] == ["[outside]"]
    assert "--format folded" in finding(report, "value-outside")["advice"]
    assert any("serve" in stack for stack in hotline_folded("report", recorded("serve")))
    assert "value-outside" not in problems(profile(DISH, dishes(), "serve", 0.2))


@needs("attaching without root")
def test_a_running_process_needs_consent_and_is_left_as_it_was():
    with running(dishes(), "serve", 100) as target:
        words = ["--by", DISH, "--duration", 0.5, "-p", target.pid]
        assert "--sampler ptrace" in hotline("top", "--stdio", *words, status=1).stderr
        hotline("record", "-N", "--sampler", "ptrace", *words)
        assert state(target.pid) == "R" and not tracer_of(target.pid)
    report = hotline_json("report")
    assert {"roast"} <= set(shares(report, "value")) <= {*MENU, *MARKS}
    assert "values-mixed" not in problems(report)


@needs("attaching without root")
def test_the_target_runs_on_when_hotline_is_killed():
    with running(dishes(), "threads", 100) as target:
        with started(HOTLINE, "record", "-N", *FAST, "--sampler", "ptrace", "--by", DISH, "-p",
                     target.pid):
            status = Path(f"/proc/{target.pid}/status")
            wait_until(lambda: re.search(r"^voluntary_ctxt_switches:\s+\d{3}", status.read_text(),
                                         re.M), "a hundred stops")
        wait_until(lambda: not tracer_of(target.pid) and state(target.pid) == "R", "it run free")


def test_a_library_of_a_child_of_the_command():
    report = hotline_json("top", "-e", "wall-clock", "--by", "__libc_read nbytes", "--", "sh", "-c",
                          "sleep 0.5 | dd bs=4321 status=none")
    assert shares(report, "value")["4321"] > 0.15


def test_a_program_that_a_script_starts_is_named_with_x():
    words = ["--by", DISH, "--", "sh", "-c", f"{dishes()} serve 0.3"]
    assert "with -x" in hotline("top", "--stdio", *words, status=1).stderr
    assert_shares(samples_in(hotline("top", "--format", "script", *FAST, "-x", dishes(),
                                     *words).stdout), MENU)


@pytest.mark.parametrize("subject", ["srve order", "serve ordr", "serve order->dsh",
                                     "serve order->", "serve order:u7"])
def test_mistakes_read_as_in_a_probe(subject):
    ours = hotline("top", "--stdio", "--by", subject, "--", dishes(), "serve", 0, status=None)
    probes = hotline("probe", "--watch", subject, "--", dishes(), "serve", 0, status=None)
    assert ours.returncode == probes.returncode != 0 and "ready" not in ours.stderr
    assert "^" in ours.stderr
    assert re.sub(r" \(name a .* -x\)", "", ours.stderr) in probes.stderr


@pytest.mark.parametrize("words, message", [
    (["-x", "dishes"], "add --by"),
    (["--by", "serve"], "an expression must follow"),
    (["--by", "serve:2 order"], "give only its name"),
    (["--by", "serve order->dish order->size"], "give one expression"),
    (["--by", "serve $vars"], "name a variable"),
    (["--by", DISH + ":log2"], "only a number"),
    (["--by", DISH, "-e", "page-faults"], "leave out -e page-faults"),
])
def test_what_cannot_be_a_label(words, message):
    done = hotline("record", *words, "--", dishes(), "serve", 0, status=2)
    assert message in done.stderr and not done.stdout and not Path("perf.data").exists()


def test_a_recording_keeps_the_values_and_perf_reads_it():
    data = recorded("serve")
    report = hotline_json("report", data)
    assert report["by"] == "order->dish in serve" and "symbol" not in report["rows"][0]
    assert_shares(samples_in(hotline("report", data, "--format", "script").stdout), MENU)
    periods = run("perf", "script", "-i", data, "-G", "-F", "period").stdout.split()
    assert sum(map(int, periods)) == report["events"][0]["period"]
    assert "bake" in run("perf", "report", "-i", data, "--stdio").stdout
    text = hotline("report", data).stdout
    assert re.search(r"order->dish in serve\n.*% +roast\n.*stir", text) and "bake" not in text
    assert "bake" in hotline("report", data, "-g", "graph").stdout
    # Only roast is baked.
    baked = {row["value"] for row in hotline_json("report", data, "-s", "value,sym")["rows"]
             if row["symbol"] == "bake"}
    assert baked == {"roast"}
    assert "bake" not in shares(hotline_json("report", data, "--value", "soup", "-s", "sym"))


def test_every_format_has_the_value_as_text():
    data, odd = recorded("odd"), "r,a;b\n\x1b[2J</title>&\"\ufffd"
    rows = hotline_json("report", data)["rows"]
    assert rows[0]["value"] == odd
    typed = odd.replace("\ufffd", "\udcff")
    assert hotline_json("report", data, "--value", typed)["rows"] == rows[:1]
    texts = {form: hotline("report", data, "--format", form).stdout
             for form in ("text", "folded", "script", "svg")}
    for text in [*texts.values(), hotline("diff", data, data).stdout]:
        assert "soup" in text and "\x1b" not in text and not re.search(r"^.?\[2J", text, re.M)
    folded = hotline_folded("report", data)
    assert sum(period for stack, period in folded.items() if stack[1] == "[soup]") == next(
        row["self"] for row in rows if row["value"] == "soup")
    assert {stack[1][:4] for stack in folded if "bake" in stack} == {"[r,a"}
    assert texts["script"].count(" [soup] (") == next(
        row["samples"] for row in rows if row["value"] == "soup")
    assert any("</title>&" in (title.text or "") for title in ElementTree.fromstring(
        texts["svg"]).iter("{http://www.w3.org/2000/svg}title"))
    packed = hotline("report", data, "--format", "pprof", text=False).stdout
    assert b"\x05value" in gzip.decompress(packed) and b"\x04soup" in gzip.decompress(packed)


def test_a_diff_is_by_value():
    rows = hotline_json("diff", recorded("serve"), recorded("changed"))["rows"]
    assert rows[0]["value"] == "roast" and rows[0]["beyond_noise"]
    assert rows[0]["new"] == pytest.approx(0.7 / 3.7, abs=0.15)
