"""The Threads view, on programs whose threads' states follow from how they are made."""
import re
import subprocess
from contextlib import contextmanager

from support import build, hotline, line_of, recording, started
from support.machine import needs
from support.screens import click, in_order, open_loaded, place_of, wait_selected

CREW = "waits/crew.c"
pytestmark = needs("perf events")


@contextmanager
def crew(*arguments):
    """(its process id, {thread's name: id}), once its threads have all begun."""
    with started(build(CREW, "-O2 -g -pthread"), *arguments, stdout=subprocess.PIPE,
                 text=True) as process:
        yield process.pid, dict(line.split() for line in iter(process.stdout.readline, "ready\n"))


def test_a_live_run_shows_pools_and_threads_without_samples(terminal):
    lock, read = line_of(CREW, "waits its turn"), line_of(CREW, "never returns")
    with crew("pool", 4) as (pid, tids):
        screen = terminal("-p", pid, env={"NO_COLOR": "1"})
        screen.wait_for("7 Output  8 Threads")
        screen.press("8")
        screen.wait_for(rf"Process {pid}, child of \d+ .*6 threads")
        screen.wait_for(rf"\d% +\+ worker ×4 +lock take_turns:{lock} ×[34] .*llll")
        screen.wait_for(rf"% 100% +{tids['reader']} +reader +io read_forever:{read} .*iiii")

        screen.type("/worker\r")
        screen.wait_gone("reader")
        screen.press("j", "+")
        holder = screen.wait_for(rf"worker-\d +lock \S+:{lock} ←(\d+)")[1]
        assert holder in {tids[f"worker-{number}"] for number in range(4)}
        screen.press("-")
        screen.wait_gone(r"worker-\d")
        screen.press("Enter")
        screen.wait_for("worker ×4 +Esc")

        screen.press("Escape", "T", "Escape")
        screen.wait_for("io read_forever")
        screen.type("/reader\r")
        screen.wait_gone("worker")
        screen.press("j", "a")
        screen.wait_for(rf"100\.0% +{read} .*pipe\(ends\)")


def test_a_hung_program_shows_its_deadlock_live_and_recorded(terminal):
    line = line_of(CREW, "hangs")
    with crew("deadlock") as (pid, tids):
        left, right = tids["left"], tids["right"]
        first, second = sorted((left, right), key=int)
        cycle = rf"Deadlock: thread {first} waits for a mutex of {second}, which"
        screen = terminal("-p", pid, size=(160, 50))
        screen.wait_for("8 Threads")
        screen.press("T")
        screen.wait_for(cycle)
        screen.wait_for(rf"100% +{left} +left +deadlock cross:{line} ←{right} .*lll")
        screen.wait_for(rf"100% +{right} +right +deadlock cross:{line} ←{left} .*lll")
        assert "hidden" not in screen.screen()
        click(screen, *place_of(screen, f"{left}   left"))
        screen.wait_for(rf"Its mutex is held by {right} \(right\): lock in cross:{line}")
        screen.press("Enter")
        screen.wait_for(rf"thread {left} \(left\)")
        screen.wait_for(r"100\.0%.* cross")
        hotline("record", "-e", "wall-clock", "-p", pid, "--", "sleep", "1.5")

    screen = open_loaded(terminal, "report")
    screen.press("8")
    screen.wait_for(cycle)
    screen.wait_for(rf"Mostly(.*\n)+.*% 100% +{left} +left +deadlock cross:{line} .*l{{12}}")


def test_the_wait_line_is_not_outvoted_by_parked_threads(terminal):
    with crew("parked", 200) as (pid, _):
        screen = terminal("-p", pid)
        screen.wait_for("mostly waiting: sleeping in p?poll")
        screen.press("8")
        screen.wait_for(r"100% +\+ parked ×200 +condition park:\d+ ×200 .*ccc")
        screen.wait_for("201 threads, 200 idle")
        screen.press("E", "G", "V")
        screen.wait_for(in_order(rf"Thread \d+ of process {pid}", "", "crew"))


def test_a_recording_of_cpu_time_claims_no_waits(terminal):
    screen = open_loaded(terminal, "report", recording(build("two_workers.c", "-O2 -g -pthread")))
    screen.press("8")
    screen.wait_for(r"Work +Run +ID +Thread +Mostly")
    screen.wait_for("Waits are not shown: this recording has no elapsed time")
    screen.wait_for(in_order(r"left +left_work +[▁-▇·]{15}", r"right +right_work {15,}[▁-▇·]",
                             r"\d+ +two_workers .*····"))
    screen.press("o")
    screen.wait_for(in_order(r"\d+ +two_workers", "left_work", "right_work"))
    click(screen, *place_of(screen, "Work"))
    screen.wait_for(in_order("left_work", "right_work", "two_workers"))
    screen.press("j")
    wait_selected(screen, "left_work")
    screen.press("%", "%")
    assert 300 < float(screen.wait_for(r"([\d.]+)ms .* left_work")[1]) < 600
    screen.press("[")
    screen.wait_gone("left_work")
    assert re.search("right_work", screen.screen())
