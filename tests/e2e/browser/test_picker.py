"""The probe picker, on its own and within a profile."""
import re
import shlex

from support import build, hotline, line_of, recording

SOURCE = "probes/points.c"


def test_from_a_search_to_a_command(terminal):
    program = build(SOURCE)
    screen = terminal("probe", "-x", program)
    screen.wait_for("type a part of the name")
    screen.type("lkup")
    screen.wait_for(r"> lkup\n function +lookup$")
    screen.press("Enter")
    screen.wait_for(rf"{line_of(SOURCE, '/* count */')} • +calls\+\+;.*\n +\d+$")
    screen.press("Down", "Down", "Down", "p")
    screen.wait_for(r"probe points\.c:\d+ in lookup: 1 site \(lookup\+0x")
    screen.wait_for(r"\[x\] table ▸ +struct table \*.*\n.*\[x\] key ▸ +const char \* +as string")
    screen.wait_for(r"> lookup:4 \*table key:string table->size ")

    screen.press("Space", "Right", "Down", "Down", "Down", "Space")
    screen.wait_for(r"\[x\] +mode +unsigned int")
    screen.wait_for(r"> lookup:4 key:string table->size table->mode ")
    screen.press("Left", "Left")
    screen.wait_gone(r"mode +unsigned")

    screen.press("Tab")
    screen.type(" table->nx")
    screen.wait_for(r"struct table has no member 'nx'")
    lines = screen.screen().splitlines()
    [row] = [row for row, line in enumerate(lines) if "> lookup:4" in line]
    assert lines[row + 1].index("^") == lines[row].index("nx")
    screen.press("Enter", "BSpace", "Tab")
    screen.type("->l")
    screen.press("Tab")
    screen.wait_for(r"table->next->level +table->next->label +table->next->load")
    screen.press("e", "Tab", "Up", "y")
    screen.wait_for(r"Copied: hotline probe -x")
    screen.press("Enter")
    assert screen.wait_exit() == 0
    command = shlex.split(screen.tmux("capture-pane", "-pJ"))
    definition = "lookup:4 key:string table->size table->mode table->next->level"
    assert command == ["hotline", "probe", "-x", str(program), "--watch", definition,
                       "--", str(program)]
    hotline("probe", "-x", program, "-D", definition)


def test_a_file_and_a_variable_that_is_optimized_out(terminal):
    screen = terminal("probe", "-x", build(SOURCE), size=(160, 50))
    screen.wait_for("type a part of the name")
    screen.type("points.c")
    screen.press("Enter")
    screen.wait_for("•")
    screen.type("/lost")
    screen.press("Enter", "Enter")
    screen.wait_for("gone +int +only if its caller kept it")
    screen.wait_for(rf"r line {line_of(SOURCE, 'kept')} ")
    screen.press("Escape")
    screen.wait_gone("gone +int")
    screen.press("q")
    screen.wait_for(r"> points\.c")
    screen.press("C-c")
    assert screen.wait_exit() == 0


def test_the_hottest_statement_of_a_line_is_offered_first(terminal):
    screen = terminal("report", recording(build(SOURCE), "20000000"))
    screen.wait_for("one_line")
    screen.press("p")
    screen.wait_for(r"> one_line n ")
    screen.press("Escape")
    screen.wait_gone("> one_line")
    screen.press("Enter")
    line = screen.wait_for(r"• +(for \(long i.*)")[1]
    screen.press("p")
    column = int(screen.wait_for(r"statement 5 of 5, at column (\d+), the hottest")[1])
    assert column == len("    ") + line.index("sink") + 1
    screen.wait_for(rf"> one_line:2:{column} n i sink ")
    screen.press("s")
    screen.wait_for(r"statement 1 of 5")
    screen.wait_for(r"> one_line:2 ")
    screen.press("Enter")
    screen.wait_for(r"hotline probe -x")
    assert re.search("recording|running", screen.screen())


def test_the_picker_needs_a_terminal():
    assert "needs a terminal" in hotline("probe", "-x", build(SOURCE), status=2).stderr


def test_a_function_with_hundreds_of_copies_ends_up_with_all_its_sites(terminal):
    screen = terminal("probe", "-x", build("probes/many_copies.c"))
    screen.wait_for("type a part of the name")
    screen.type("tally")
    screen.wait_for("function +tally")
    screen.press("Enter")
    screen.wait_for(r"• +sum \+= amount")
    screen.type("/add")
    screen.press("Enter", "p", "Space")
    screen.wait_for(r"in tally: 512 sites")
    screen.wait_for(r"\[ \] amount")
    screen.wait_for(r"> tally:2 sum ")
