"""The browser on running programs and on real recordings."""
import json
import os
import re
import shlex
from pathlib import Path

import pytest

from support import (HOTLINE, build, cached, hotline_json, line_of, perf_record, perf_recorder,
                     recording, run, started, wait_until)
from support.cures import advised, cures
from support.live import problems
from support.machine import needs
from support.screens import cell_of, click, in_order, open_loaded, place_of, selected, wait_selected

TOP_ROW = r"Self .*\n.*"
CLEAR_LEAD = r" [6-9]\d\.\d% █.*"  # one stray tick cannot undo it

pytestmark = needs("perf events")


def order(letter):
    with open("orders", "r+" if Path("orders").exists() else "w") as orders:
        orders.write(letter)


def steered(terminal, letter, *options, **settings):
    order(letter)
    return terminal(*options, "--", build("steered.c"), "orders", **settings)


def samples(shown):
    found = re.search(r"([\d,]+) samples?", shown.splitlines()[0])
    return int(found[1].replace(",", "")) if found else 0


def wait_samples(screen, least):
    return screen.wait_until(lambda shown: samples(shown) >= least and samples(shown),
                             f"{least} samples")


def test_rows_move_and_the_cursor_follows(terminal):
    screen = steered(terminal, "a", size=(120, 24))
    screen.wait_for(r"steered .* \d+ Hz .*● live .* CPU \d+%")
    screen.wait_for(TOP_ROW + in_order("[▁-▇] +alpha", "beta"))
    order("b")
    screen.wait_for(TOP_ROW + CLEAR_LEAD + "beta")
    assert "beta" in selected(screen.screen(colours=True))

    screen.press("+", "Down")
    wait_selected(screen, r"main +steered\.c:\d+")
    order("a")
    screen.wait_for(TOP_ROW + CLEAR_LEAD + in_order("alpha", "beta", "main"))
    assert "main" in selected(screen.screen(colours=True))

    screen.press("2")
    line = line_of("steered.c", "the work of alpha")
    screen.wait_for(TOP_ROW + rf"steered\.c:{line} +alpha +SPIN\(parts\)")
    screen.press("Enter")
    wait_selected(screen, rf"{line} .*SPIN")

    screen.press("q", "1")
    order("x")
    screen.wait_for(r"exited \(3\)")
    screen.wait_for("s · whole run")
    screen.wait_for("beta")
    screen.press("q")
    assert screen.wait_exit() == 0
    screen.wait_for(in_order("after a tab", "100%", "plain", "goodbye"))


def test_freeze_zero_window_and_baseline(terminal):
    def painted_anew():
        screen.press("3")
        screen.wait_for("Callees")
        screen.press("1")
        return screen.wait_until(lambda shown: "Trend" in shown and shown, "Functions")

    screen = steered(terminal, "a")
    before = wait_samples(screen, 300)
    screen.press("f")
    frozen = painted_anew()
    assert "frozen" in frozen
    order("g")
    task = Path(f"/proc/{re.search(r'steered .([0-9]+)', frozen)[1]}/schedstat")
    ran = int(task.read_text().split()[0])
    wait_until(lambda: int(task.read_text().split()[0]) > ran + 600e6, "the target run on")
    assert painted_anew() == frozen
    screen.type("Wjj\r\r")
    screen.wait_for("Wrote hotline.json")
    screen.type("Wjjjjjj\r\r")
    screen.wait_for("Wrote hotline.script")
    event = json.loads(Path("hotline.json").read_text())["events"][0]
    assert Path("hotline.script").read_text().count(f" {event['name']}") == event["samples"]
    screen.press("f")
    screen.wait_for("gamma_ray")
    wait_samples(screen, before + 300)

    screen.press("w")
    screen.wait_for("s · whole run")
    screen.press("z")
    screen.wait_gone("alpha")
    wait_samples(screen, 300)
    screen.press("B")
    screen.wait_for("ΔSelf")
    order("a")
    screen.wait_for(r"-\d\d+\.\d .* gamma_ray")
    screen.wait_for(r"\+\d\d\.\d .* alpha")
    screen.press("B")
    screen.wait_gone("baseline")

    screen.type("W\r\r")
    screen.wait_for("Wrote perf.data")
    assert "gamma_ray" in run("perf", "report", "--stdio", "-g", "none").stdout


def test_a_waiting_target_and_its_output(terminal):
    screen = steered(terminal, "s")
    screen.wait_for(r"mostly waiting: .*sleep")
    screen.press("7")
    screen.wait_for(r"^ red {5}after a tab\n 100%\n plain$")
    assert screen.tmux("display", "-p", "#{pane_title}").strip() != "title"
    order("o")
    screen.wait_for(r"line 50000 0+…")
    screen.type("/line 45678\r")
    screen.wait_for("line 45677")
    screen.press("G")
    screen.wait_for("line 49999")
    screen.press("C-c")
    assert screen.wait_exit() == 0
    screen.wait_for("line 50000")


def test_an_attached_process_is_left_running(terminal):
    order("a")
    with started(build("steered.c"), "orders") as target:
        screen = terminal("top", "-p", target.pid, "--sym-annotate", "alpha@steered.c")
        wait_selected(screen, "SPIN")
        screen.press("q", "X")
        screen.wait_for("stopped")
        screen.press("q")
        assert screen.wait_exit() == 0
        assert target.poll() is None


def test_the_ptrace_sampler_is_named(terminal):
    screen = steered(terminal, "a", "--sampler", "ptrace")
    assert "ptrace" in screen.wait_for(r"\A.*live").group()
    screen.wait_for(TOP_ROW + "alpha")


@pytest.fixture
def workers():
    return recording(build("two_workers.c", "-O2 -g -pthread"))


def test_threads_groupings_and_zooms(terminal, workers):
    script = run("perf", "script", "-i", workers, "-G", "-F", "comm,tid").stdout
    owners = [line.split() for line in script.splitlines()]
    tids = dict(owners)
    left, right = (f"{sum(tid == tids[name] for _, tid in owners) / len(owners):.1%}"
                   for name in ("left", "right"))
    screen = open_loaded(terminal, "report", workers)
    screen.press("T")
    screen.wait_for(in_order("100.0% .* .two_workers", rf"{left} .* {tids['left']} +left ",
                             rf"{right} .* {tids['right']} +right "))
    screen.press("j", "j", "Enter")
    screen.wait_for(rf"thread {tids['right']} \(right\)")
    screen.wait_for(TOP_ROW + r"(100|9\d)\.\d% .* right_work")
    screen.press("d")
    screen.wait_for(r"\(right\) +object two_workers")
    screen.press("Escape")
    screen.wait_gone("object two_workers")
    screen.press("Escape")
    screen.wait_for(TOP_ROW + "left_work")
    screen.press("t")
    screen.wait_for(rf"thread {tids['left']} \(left\)")
    screen.wait_gone("right_work")

    screen.press("t", "s", "j", "j", "Enter")
    screen.wait_for(r"File\n.* two_workers\.c")
    screen.press("s", "j", "Enter")
    screen.wait_for(r"Object\n.* two_workers")
    screen.press("s", "j", "j", "j", "Enter")
    screen.wait_for(in_order("Command +PID +TID", f"left .* {tids['left']}", "right"))
    screen.press("j", "Enter")
    screen.wait_for(TOP_ROW + "right_work")
    screen.press("Escape")
    screen.wait_for("Command +PID +TID")


def test_time_ranges_part_the_run(terminal, workers):
    def after(*keys):
        """The sample count once the keys have been taken, which the help shows."""
        screen.press(*keys, "?")
        shown = screen.wait_for("Keys").string
        screen.press("q")
        screen.wait_gone("Keys")
        return samples(shown)

    whole = len(run("perf", "script", "-i", workers, "-G", "-F", "tid").stdout.splitlines())
    screen = open_loaded(terminal, "report", workers)
    assert samples(screen.screen()) == whole
    first = after("{")
    assert 0 < first < whole and first + after("]") == whole
    assert after("}") == whole
    assert sum(after("]") for _ in range(8)) == whole
    screen.wait_for(TOP_ROW + "right_work")
    screen.press("B", *"[[[[[[")
    screen.wait_for(r"\+\d\d+\.\d .* left_work")
    screen.wait_for(r"-\d\d+\.\d .* right_work")
    screen.press("B")
    click(screen, 58, 1)
    screen.wait_for(TOP_ROW + "right_work")


def test_text_and_script_files_follow_the_zoom(terminal, workers):
    screen = open_loaded(terminal, "report", workers)
    screen.press("t")
    tid = screen.wait_for(r"thread (\d+)")[1]
    for row, name, form in [(0, "hotline.txt", "text"), (5, "hotline.script", "script")]:
        screen.type("W" + "j" * row + "\r\r")
        screen.wait_for(f"Wrote {name}")
        printed = run(HOTLINE, "report", workers, "--tid", tid, "--format", form).stdout
        assert Path(name).read_text() == printed
    by_perf = run("perf", "script", "-i", workers, "-G", "-F", "tid").stdout.split()
    assert 0 < by_perf.count(tid) < len(by_perf)
    assert Path("hotline.script").read_text().count("cpu-clock") == by_perf.count(tid)


def test_a_failed_command_points_to_its_output(terminal):
    screen = terminal("--", "sh", "-c", "echo no such input; exit 4")
    screen.wait_for("ended with status 4; 7 shows what it wrote")
    screen.press("7")
    screen.wait_for("^ no such input")


def test_an_annotation_in_a_diff_says_whose_it_is(terminal, workers):
    Path("new.data").symlink_to(workers)
    screen = open_loaded(terminal, "diff", workers, "new.data")
    screen.type("/left_work\r\r")
    screen.wait_for("^ only new.data")


def test_choosing_among_events(terminal):
    path = recording(build("known_split.c"), "200", options="-e cpu-clock,page-faults -c 100000")
    screen = open_loaded(terminal, "report", path)
    screen.wait_for(r"cpu-clock \(1/2\)")
    screen.press("e", "j")
    wait_selected(screen, "page-faults")
    screen.press("Enter")
    screen.wait_for("This event has no samples")


def test_a_pipe_shows_results_while_it_loads(terminal):
    piped = cached("pipe.data", "in many rounds", lambda path: path.write_bytes(run(
        *perf_recorder(), "-N", "-e", "cpu-clock", "-F", "4000", "-m", "4",
        "-o", "-", build("known_split.c"), "400", text=False).stdout))
    os.mkfifo("pipe")
    screen = terminal("-c", f"exec {shlex.quote(str(HOTLINE))} report -i - <pipe", program="sh")
    with open("pipe", "wb", buffering=0) as pipe:
        pipe.write(piped.read_bytes())
        screen.wait_for("Loading .* MB so far")
        screen.wait_for(TOP_ROW + "heavy")
        Path(screen.tmux("display", "-p", "#{pane_tty}").strip()).write_text("\x1b[2Jthe writer")
        screen.press("V")
        screen.wait_for(TOP_ROW + r"heavy[\s\S]*Details")
        screen.press("q")
        screen.press("X")
        screen.wait_for("partly loaded")
        screen.press("q")
        assert screen.wait_exit() == 0


def test_health_gives_the_cause_and_the_cure(terminal):
    path = perf_record("bare.data", build("known_split.c", "-O2"), "200")
    [finding] = [each for each in hotline_json("report", path)["health"]
                 if each["object"] == "known_split"]
    screen = open_loaded(terminal, "report", path, size=(200, 40))
    screen.wait_for(r"\A.*! health")
    screen.press("+")
    screen.wait_for("no callers; sample with -g")
    click(screen, *place_of(screen, "Health"))
    screen.wait_for(in_order(rf"\d% +{finding['problem']} +known_split", "cause", "cure .*-g"))
    screen.wait_for(in_order(r"% .*/known_split", "symbols +\\S", "lines +none"))
    assert cell_of(screen.screen(colours=True), "6 Health").attributes


def test_a_cut_recording_warns_without_blocking(terminal, workers):
    Path("cut.data").write_bytes(workers.read_bytes()[:workers.stat().st_size // 2])
    screen = open_loaded(terminal, "report", "cut.data")
    screen.wait_for("truncated-recording")
    screen.press("o")
    screen.wait_for("Total +Self")


@needs("x86-64")
@cures("range-error")
def test_a_range_error_warns_once_without_blocking(terminal):
    program = build("long_symbol.c", "-O0 -g -fno-toplevel-reorder")
    screen = open_loaded(terminal, "report", recording(program), size=(300, 24))
    screen.wait_for(r"range-error: address 0x\w+ of .*long_symbol .*mapped at.* overrun ")
    screen.wait_for(rf"x86_64,\s+kernel\s+{re.escape(os.uname().release)},\s+hotline\s+\d")
    screen.press("o", "i")
    assert "range-error" not in screen.wait_for(in_order("no inlines", "Total +Self")).string
    assert advised(hotline_json("report", recording(program)), "range-error", "rebuild")
    rebuilt = build("long_symbol.c", "-O0 -g -fno-toplevel-reorder -DHONEST")
    assert "range-error" not in problems(hotline_json("report", recording(rebuilt)))


@cures("pruned-stacks")
def test_rare_callers_are_pruned_live_but_not_in_a_recording(terminal):
    target = ("-e", "cpu-clock:u", "-F", 10000, "--call-graph", "fp", "-m", "32M", "--",
              build("tangle.c", "-O0 -g"))
    screen = terminal(*target, size=(120, 40))
    screen.wait_for("exited")
    screen.press("6")
    screen.wait_for(in_order("pruned-stacks", "cause", "cure .*hotline record"))
    run(HOTLINE, "record", *target)
    assert "pruned-stacks" not in problems(hotline_json("report"))
