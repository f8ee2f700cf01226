"""Timed calls in the browser, and the profile of the slow ones."""
import re

from support import build, wait_until
from support.live import unprivileged
from support.machine import need, needs
from support.probes import definitions_of, own_copy
from support.screens import click, place_of, wait_selected


def time_serve(screen):
    screen.wait_for(r"% .* serve ")
    screen.press("/")
    screen.type("serve")
    screen.press("Enter")
    wait_selected(screen, " serve ")
    screen.press("D")
    screen.wait_for(r"● serve \$params .* calls, .*/s\n +p50 .* p99 \d+ ms +max ")


def has_row(name):
    return rf"(?m)^ .*\d.* {name}\b"


@needs("uprobes")
def test_from_a_function_to_what_its_slow_calls_did(terminal):
    screen = terminal("--", own_copy("timed.cpp"), "kitchen", 99999, size=(160, 50))
    time_serve(screen)
    screen.press("m")
    screen.wait_for(r"\[ \].* order ")
    screen.press("Right")
    screen.wait_for("dish")
    screen.press("Down", "Space")
    screen.wait_for(r"serve order->dish")
    screen.press("Enter")
    screen.wait_for(r"Max  order->dish\n.*% .* roast\n.*% .* soup\n")
    screen.wait_for(r'ms .* "roast"  from kitchen < main *\n')
    screen.press("V")
    screen.wait_for(r"A call of .*ms[\s\S]*order->dish = [\s\S]*from kitchen")
    screen.press("Escape")
    screen.wait_gone("A call of")

    click(screen, *place_of(screen, " 34 ms   "), times=2)
    screen.wait_for("calls of serve ≥ 34 ms")
    shown = screen.wait_until(lambda text: all(
        re.search(has_row(name), text) for name in ("roast", "rest_meat")) and text)
    assert "wash_up" not in shown and "elapsed time" in shown
    screen.press("B")
    screen.wait_for("baseline the faster calls")
    screen.wait_for(r"(?m)^ \S? +-\d.* spin ")
    screen.wait_for(r"(?m)^ \S? +\+\d.* clock_nanosleep")
    screen.press("W", "End", "Enter", "Enter")
    screen.wait_for("a script cannot be kept to timed calls")
    screen.press("Escape")
    screen.wait_for(has_row("wash_up"))
    screen.wait_gone("baseline the|calls of serve")

    pid = screen.pid()
    assert definitions_of(pid)
    screen.press("5", "Tab")
    wait_selected(screen, "% .* (roast|soup)")
    screen.press("Right")
    wait_selected(screen, "from kitchen")
    screen.press("a")
    screen.wait_for(r"│ p50 .* max ")
    screen.press("D")
    screen.wait_for("Slowest")
    screen.press("x")
    screen.wait_for("No probes yet")
    wait_until(lambda: not definitions_of(pid), "the probe go")


def test_an_ordinary_user_goes_to_one_slow_call(terminal):
    need("debug registers")
    with unprivileged() as user:
        program = user.share(build("timed.cpp", "-O2 -g -pthread"))
        launcher = user.launcher("perf_event_open")
        screen = terminal(*launcher[1:], user.hotline, "--", program, "kitchen", 99999,
                          program=launcher[0])
        screen.wait_for("Function")
        screen.press("5", "D")
        screen.type("serve order->dish")
        screen.press("Enter")
        screen.wait_for("with ptrace")
        screen.press("A")
        screen.wait_for("every call is timed with ptrace[\\s\\S]*A windows")
        screen.wait_until(lambda text: text.count('"roast"') > 3)
        screen.press("Down", "Down", "Down", "Enter")
        screen.wait_for(r"calls of serve ≥ \d+ ms")
        assert "wash_up" not in screen.wait_until(
            lambda text: re.search(has_row("roast"), text) and text)


@needs("uprobes")
def test_windows_are_owned_up_to_and_within_starts_zoomed(terminal):
    screen = terminal("--within", "brief", "--slower-than", "25ms", "--", own_copy("timed.cpp"),
                      "hot", 10**9)
    screen.wait_for("calls of brief ≥ 25 ms")
    screen.press("5")
    screen.wait_for(r"timed in windows that cover \d+% of the time; A times every call")
    screen.press("D")
    screen.type("spin")
    screen.press("Enter")
    screen.wait_for("spin is only inlined")
