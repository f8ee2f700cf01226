"""What all views share: quitting, the mouse, the timeline, the help, and the use of the room."""
import re
from pathlib import Path

import pytest

from support import build, process_state, recording
from support.machine import needs
from support.screens import (click, drag, in_order, open_loaded, place_of, wait_selected,
                             write_config, write_folded, write_script)

SHOP = {"main;checkout;lookup": 60, "main;checkout": 5, "main;restock;audit": 35}


def open_shop(terminal, **options):
    return open_loaded(terminal, "report", write_folded("shop.folded", SHOP), **options)


def open_phases(terminal):
    """Two seconds of `load`, then two of `serve`, both in `copy`, with a hundred rare functions."""
    stacks = [f"main;{phase};" + (f"rare{index // 20:02}" if index % 20 == 0 else "copy")
              for phase in ("load", "serve") for index in range(2000)]
    return open_loaded(terminal, "report", write_script("phases", stacks))


@needs("perf events")
def test_q_asks_before_it_ends_a_command(terminal):
    screen = terminal("--", "sleep", "600")
    pid = int(screen.wait_for(r"sleep \((\d+)\).*live")[1])
    for declining in ("Escape", "n", "Enter"):
        screen.press("q")
        screen.wait_for("still running, and quitting will end it")
        screen.press(declining)
        screen.wait_gone("still running")
    assert process_state(pid) == "S"
    screen.press("q", "q")
    assert screen.wait_exit() == 0
    assert not Path(f"/proc/{pid}").exists()


@needs("perf events")
def test_the_header_is_not_live_over_a_past_range(terminal):
    screen = terminal("--", build("known_split.c"), "600000")
    screen.wait_for(r"● live[\s\S]* [2-9] s · recent")
    screen.press("]")
    assert "live" not in screen.wait_for(r"◂ past.*\n.*time 0\.00-").string
    screen.press("Escape")
    screen.wait_for("● live")
    screen.press("C-c")
    assert screen.wait_exit() == 0


def test_a_click_on_a_heading_sorts(terminal):
    screen = open_shop(terminal)
    click(screen, *place_of(screen, "Total"))
    screen.wait_for(in_order("Total +Self", "main", "checkout", "lookup"))
    column, row = place_of(screen, "Function  ")
    click(screen, column, row)
    screen.wait_for(in_order("Function▲", "audit", "checkout", "lookup", "main", "restock"))
    click(screen, *place_of(screen, "Self"))
    screen.wait_for(in_order("Self +Total +Function ", "lookup", "audit", "checkout"))


def test_a_click_on_a_hint_does_its_action(terminal):
    screen = open_shop(terminal)
    click(screen, *place_of(screen, "callers"))
    screen.wait_for(in_order("lookup", "checkout", "main"))
    click(screen, *place_of(screen, "? help"))
    click(screen, *place_of(screen, "Esc close"))
    screen.wait_gone("Keys")
    click(screen, *place_of(screen, "quit"))
    assert screen.wait_exit() == 0


def test_a_drag_selects_a_range_and_nothing_shifts(terminal):
    screen = open_phases(terminal)
    timeline = screen.screen().splitlines()[1]
    assert len(re.findall("[▁-▇]", timeline)) == 58
    heading = place_of(screen, "Self")
    screen.press("End")
    wait_selected(screen, "serve")
    drag(screen, 1, 44, 30)
    start, end = map(float, screen.wait_for(r"time (2\.0\d|1\.9\d)-(3\.\d\d) s").groups())
    assert (start, end) == pytest.approx((4 * 29 / 58, 4 * 44 / 58), abs=0.04)
    screen.wait_for(in_order("Self", r"9\d\.\d% .* copy"))
    assert place_of(screen, "Self") == heading


def test_the_trend_is_of_what_orders_the_list(terminal):
    screen = open_phases(terminal)
    screen.wait_for("[▆▇]{8} +copy")
    screen.press("o")
    screen.wait_for(in_order("[▆▇]{8} +main", "[▆▇]{8} +copy", "[▆▇]{4}[ ▁] {5}load",
                             " {3}[ ▁][▆▇]{4} +serve"))


def test_clearing_a_search_shows_the_hot_rows(terminal):
    screen = open_phases(terminal)
    screen.type("/rare9\r")
    screen.press("Down")
    wait_selected(screen, "rare91")
    screen.press("Escape")
    screen.wait_for(in_order("Self", "copy"))


@needs("perf events")
def test_lines_gives_its_room_to_the_source(terminal):
    statement = "total = total * 6364136223846793005u + 1u;"
    Path("wide.c").write_text(
        "volatile unsigned long total;\n"
        "__attribute__((noinline)) void a_function_with_a_long_name(void) {\n"
        f"for (long i = 0; i < 1e8; i++)\n    {statement}\n}}\n"
        "int main(void) { a_function_with_a_long_name(); }\n")
    screen = open_loaded(terminal, "report", recording(build(Path("wide.c").absolute())))
    screen.press("2")
    screen.wait_for(rf"wide\.c:4 +{re.escape(statement)}")
    screen.resize(160, 24)
    screen.wait_for(rf"wide\.c:4 +a_function_with_a_long_name +{re.escape(statement)}")


@pytest.mark.parametrize("rows", [24, 50])
def test_a_deep_tree_keeps_children_right_of_their_parents(terminal, rows):
    def deep(name, leaf_weight):
        frames = [f"f{depth:02}" for depth in range(60)]
        stacks = {";".join(frames[:depth] + [f"s{depth:02}"]): 100 for depth in range(1, 60)}
        return write_folded(name, {**stacks, ";".join(frames): leaf_weight})

    screen = open_loaded(terminal, "diff", deep("old", 10000), deep("new", 90000), size=(80, rows))
    screen.press("3", "E", "g")
    for cursor in (0, 30, 58):
        screen.type(f"/f{cursor:02}\r")
        wait_selected(screen, f"f{cursor:02}")
        columns = {(found[1], int(found[2])): found.start()
                   for line in screen.screen().splitlines()[3:]
                   for found in re.finditer(r"(?<=─ . )([fs])(\d\d)", line)}
        assert len(columns) > 10
        for (_, depth), column in columns.items():
            assert columns.get(("f", depth - 1), -1) < column
            assert columns.get(("f", depth), column) == column


def test_help_describes_only_its_view(terminal):
    screen = open_shop(terminal, size=(160, 50))
    for key, title, first, absent in [("1", "Functions", "Annotate the function", "flame|box"),
                                      ("3", "Tree", "Annotate the function", "Order by|Group by"),
                                      ("4", "Flame", "Annotate the function", "Unfold|Order by"),
                                      ("7", "Output", "follow new output", "Annotate the")]:
        screen.press(key, "?")
        shown = screen.wait_for(in_order(f"Keys: {title}", first) + r"[\s\S]*Esc close").string
        assert not re.search(absent, shown[shown.index("Keys"):])
        screen.press("Escape")
        screen.wait_gone("Keys")


def test_an_action_is_found_by_name_and_run(terminal):
    write_config("[keys]\nunits =\n")
    screen = open_shop(terminal)
    screen.type("?unit")
    wait_selected(screen, "Percent, samples or time")
    screen.press("Enter")
    screen.wait_for(r" 60 .* lookup")
    screen.type("?/by self\r")
    screen.wait_for("Total +Self")
    screen.type("?intel")
    wait_selected(screen, "not here")
    screen.press("Enter")
    screen.wait_for("does nothing here: AT&T or Intel")
    screen.type("?nothing of the kind")
    screen.wait_for("No action")
