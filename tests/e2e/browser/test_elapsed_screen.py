"""Elapsed time in the browser."""
from support import build, hotline_json, line_of
from support.machine import needs, shared
from support.waits import hanging, hung, timed

LOCK_COLOUR = 196  # of state_lock in themes/default


@needs("attaching without root")
def test_u_shows_where_a_hung_program_hangs(terminal):
    with hanging(hung("cpp"), threads=4) as (pid, _):
        screen = terminal("top", "-p", pid, size=(100, 24))
        screen.wait_for("^ u waits ")
        screen.press("u", "O")
        screen.wait_for("wall-clock(.|\n)*2 idle threads hidden")
        screen.wait_for("take_mutex .* lock in pthread_mutex_lock")
        screen.wait_for(rf"38;5;{LOCK_COLOUR}m(\S*m)?lock ", colours=True)
        assert "read_nothing" not in screen.screen()
        screen.press("I")
        screen.wait_for("read_nothing .* io in read")
        screen.press("I", "2")
        screen.wait_for(rf"hung.cpp:{line_of('waits/hung.cpp', 'TAKE')} .* lock ")
        screen.press("1", "s")
        screen.wait_for("│ +state ")
        screen.press("q")
        screen.wait_gone("Group by")
        screen.press("W", "Enter", "Enter")
        screen.wait_for("Wrote perf.data")
        screen.press("u")
        screen.wait_for("No samples yet")
    rows = hotline_json("report", "-e", "wall-clock", "-s", "state")["rows"]
    assert {row["state"] for row in rows} == {"lock", "io", "condition"}


@needs("attaching without root")
def test_idle_threads_show_where_nothing_else_does(terminal):
    with hanging(hung("cpp"), threads=4) as (pid, _):
        screen = terminal("top", "-e", "off-cpu", "--states", "io,condition", "-s", "state", "-p",
                          pid)
        screen.wait_for(r"%.* condition$")
        assert "hidden" not in screen.screen()
        screen.press("Enter")
        screen.wait_for(r" state (io|condition) (.|\n)*100.0%.* (io|condition)$")


@needs("tracepoints")
def test_a_lock_wait_unfolds_into_the_line_that_released_it(terminal):
    screen = terminal("top", "-e", "wall-clock", "--own-code", "--states", "lock", "--", timed(),
                      60, "mutex", size=(100, 24))
    screen.wait_for(r"% .* take_book .* lock in pthread_mutex_lock")
    screen.press("+")
    screen.wait_for(rf"woken by return_book  timed.c:{line_of('waits/timed.c', 'RETURN')}  "
                    "in 3 locker threads")


def test_u_and_own_code_put_the_line_that_takes_a_busy_lock_on_top(terminal):
    source = shared("workloads/service.cpp")
    screen = terminal("--", build(source, "-O2 -g -pthread"), 60, 100, size=(100, 24))
    screen.wait_for("cpu-clock|cycles")
    screen.press("u", "O", "2")
    screen.wait_for(rf"Self.*\n.* service.cpp:{line_of(source, 'lock_guard')} +lock ")


@needs("tracepoints")
def test_a_saved_run_keeps_its_wakers(terminal):
    screen = terminal("top", "-e", "off-cpu", "--", timed(), 1, "mutex")
    screen.wait_for("exited")
    screen.press("W", "Enter", "Enter")
    screen.wait_for("Wrote perf.data")
    rows = hotline_json("report", "--states", "lock", "-s", "waker")["rows"]
    assert rows[0]["waker"] == "return_book"
