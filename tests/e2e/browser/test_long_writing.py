"""W and printed reports on a disk that takes its time."""
import re
from pathlib import Path

import pytest

from support import hotline_json, parse_folded
from support.live import busy, preloading
from support.machine import needs
from support.screens import open_loaded, write_folded

STACKS = {f"main;function_with_a_long_name_{number}": number for number in range(1, 5000)}
GATE = Path("gate")


@pytest.fixture
def gated():
    GATE.touch()
    return preloading("gated_disk.c")


def start_writing(terminal, gated):
    screen = open_loaded(terminal, "report", write_folded("many.folded", STACKS), env=gated)
    screen.type("Wjj\r\x15gated.folded\r")
    screen.wait_for(r"Writing gated.folded +[1-9]\d% .*W cancels")
    return screen


def written():
    return {";".join(stack): count
            for stack, count in parse_folded(Path("gated.folded").read_text()).items()}


def test_keys_work_meanwhile_and_quitting_waits_for_the_file(terminal, gated):
    screen = start_writing(terminal, gated)
    screen.press("K")
    screen.wait_gone("function_with")
    screen.press("q")
    screen.wait_for(r"Writing gated.folded: \d+%")
    GATE.unlink()
    assert screen.wait_exit() == 0
    assert written() == STACKS


def test_cancelling_leaves_no_file(terminal, gated):
    screen = start_writing(terminal, gated)
    screen.press("W")
    screen.wait_for("gated.folded is still being written")
    screen.press("W")
    screen.wait_for("Cancelling")
    GATE.unlink()
    screen.wait_for("Cancelled: gated.folded was not written")
    assert not list(Path().glob("gated.*"))


def test_ctrl_c_gives_an_export_up(terminal, gated):
    screen = start_writing(terminal, gated)
    screen.press("C-c")
    screen.wait_for(r"Writing gated.folded: \d+%")
    GATE.unlink()
    screen.wait_exit()
    assert not list(Path().glob("gated.*"))


@needs("perf events")
def test_a_live_run_is_written_as_it_was_and_a_cancelled_recording_keeps_the_old(terminal, gated):
    def samples_pass(count):
        return int(screen.wait_until(lambda shown: next(
            (found for found in re.findall(r"(\d+) samples", shown.replace(",", ""))
             if int(found) > count), None)))

    screen = terminal("--", busy(), "split", 100, env=gated, size=(160, 24))
    before = samples_pass(100)
    screen.type("Wjjj\r\x15gated.folded\r")
    screen.wait_for("Writing gated.folded")
    screen.press("z")
    screen.wait_for("Writing gated.folded 100%")
    samples_pass(20)
    GATE.unlink()
    screen.wait_for("Wrote gated.folded")
    assert sum(written().values()) > before * 1e5

    screen.type("W\r\x15gated.data\r")
    screen.wait_for("Wrote gated.data")
    saved = hotline_json("report", "gated.data")["events"]
    GATE.touch()
    screen.type("W\r\x15gated.data\rj\rWW")
    screen.wait_for("Cancelling")
    GATE.unlink()
    screen.wait_for("Cancelled")
    assert hotline_json("report", "gated.data")["events"] == saved


@pytest.mark.parametrize("arguments, line", [
    (["report", "--format", "folded", "-o", "gated.out", "many.folded"],
     r"Writing gated.out: \d\d%"),
    (["report", "-o", "out", "gated.folded"], "Reading gated.folded"),
    (["diff", "-o", "out", "many.folded", "gated.folded"], "Reading gated.folded")])
def test_the_command_line_shows_progress_and_erases_it(terminal, gated, arguments, line):
    write_folded("many.folded", STACKS)
    write_folded("gated.folded", STACKS)
    screen = terminal(*arguments, env=gated)
    screen.wait_for(line + r" \(\d+ s\)")
    GATE.unlink()
    assert screen.wait_exit() == 0
    assert not screen.screen().strip()
