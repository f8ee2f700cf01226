"""Values of every kind in the picker and the Probes view."""
import re

from support import build, line_of, recording
from support.machine import need
from support.probes import own_copy

SOURCE = "values/till.cpp"


def pick(terminal, *options, size=(80, 24), marker="rung"):
    """From the empty Probes view, by a search, to the picker on a marked line."""
    need("debug registers")
    screen = terminal(*options, "--", own_copy(SOURCE, "-O2 -g"), size=size)
    screen.wait_for("live")
    screen.press("5")
    screen.wait_for("p find a function")
    screen.press("p")
    screen.wait_for("type a part of the name")
    screen.type("ring_u")
    screen.wait_for(r"function +ring_up")
    screen.press("Enter")
    screen.wait_for("// rung")
    screen.type("/" + marker)
    screen.press("Enter", "Enter")
    screen.wait_for("probe till.cpp")
    return screen


def test_from_a_search_to_a_table_of_hits(terminal):
    screen = pick(terminal, size=(160, 50))
    screen.wait_for(r"> ring_up:5 \*sale size third coin sink sale->price ")
    rows = re.findall(r"│ (\[.\]|   ) (\S+)", screen.screen())
    assert rows[-1] == ("   ", "lost") and "__for" not in screen.screen()
    screen.press("Down", "Space")
    screen.wait_for(r"sale->price coins ")
    screen.press("Enter")
    screen.wait_for(r"Seconds +Thread +\*sale +size +third +coin +sink +sale->price +coins")
    screen.wait_for(r'\d  \{item = "a_long_name.* 0\.333333 +[12] .* 2\.5  \[1, 2\]')
    screen.wait_for(r"size = \d+ +1 [▁-█]{8} 524288 log  p50 \d{3,4}  p99 524288")

    screen.resize(80, 24)
    screen.wait_for(r"Thread +\*sale .*→$")
    screen.press("Right", "Right", "Right")
    screen.wait_for(r"Thread ←.* coins$")


def test_one_key_goes_to_where_a_value_can_be_read(terminal):
    screen = pick(terminal)
    screen.press("End")
    line = int(screen.wait_for(r"r line (\d+)")[1])
    assert line_of(SOURCE, "// kept") <= line < line_of(SOURCE, "// rung")
    screen.press("r")
    screen.wait_for(rf"probe till\.cpp:{line} [\s\S]*\[x\] lost ")
    screen.press("Enter")
    screen.wait_for(r"lost = \d+")


def test_one_key_goes_to_where_a_member_can_be_read(terminal):
    screen = terminal("probe", "-x", build("values/kinds.cpp", "-O2 -g -std=c++20", "g++"))
    screen.wait_for("type a part of the name")
    screen.type("rejoined")
    screen.wait_for(r"function +rejoined")
    screen.press("Enter")
    screen.wait_for("double total = 0")
    screen.type("/volatile")
    screen.press("Enter", "Enter")
    screen.wait_for(r" p\.y +double +optimized out")
    screen.press("End")
    line = int(screen.wait_for(r"r line (\d+)")[1])
    screen.press("r")
    screen.wait_for(rf"probe kinds\.cpp:{line} [\s\S]*> rejoined:\d+ p\.y")


def test_the_picker_promises_only_what_the_back_end_gives(terminal):
    need("uprobes")
    screen = pick(terminal, "--prober", "uprobe", size=(160, 50), marker="kept")
    screen.wait_for(r"│ {5}third +double +needs ptrace: in a vector register")
    screen.wait_for("> ring_up:3 sink ")
    screen.press("End", "Space")
    screen.wait_for("lost: needs ptrace")


def test_an_instruction_is_named_without_mangling(terminal):
    screen = terminal("report", recording(build("values/spin.cpp")))
    screen.wait_for("Mill::grind")
    screen.press("Enter")
    screen.wait_for(r"%.* for \(long i")
    screen.press("s")
    screen.wait_for(r"source \+ asm")
    screen.press("Down", "p")
    screen.wait_for(r"> Mill::grind\(long\)\+0x")
