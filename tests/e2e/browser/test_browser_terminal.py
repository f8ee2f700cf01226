"""The browser and its terminal: kinds of terminal, sizes, signals, and keys at random."""
import os
import pty
import random
import re
import shlex
import signal
from pathlib import Path

import pytest

from cells import cells
from support import HOTLINE, ROOT, build, process_state, recording, run, started, wait_until
from support.machine import needs
from support.screens import (SANE, SELECTED, cell_of, in_order, modes, open_loaded, wait_selected,
                             write_folded)

STACKS = {"main;hot": 900, "main;warm": 40, "main;漢字_wide": 30, "main;cool_か\u3099": 3,
          "main;evil\x1b]0;owned\x07\x1b[2J\u202ename": 27}


def open_stacks(terminal, *arguments, **options):
    return open_loaded(terminal, "report", write_folded("in.folded", STACKS), *arguments, **options)


def test_colour_sets_and_outside_text(terminal):
    Path("theme").write_text("[colors]\ntop = color201\nmedium = color202\nnormal = color203\n")
    screen = open_stacks(terminal, "--theme", "./theme")
    screen.press("G")
    wait_selected(screen, "evil")
    shown = screen.screen(colours=True)
    assert [cell_of(shown, share).foreground for share in ("90.0%", "4.0%", "0.3%")] == [
        201, 202, 203]
    [row] = [row for row in cells(shown) if any(cell.background == SELECTED for cell in row)]
    assert len({cell[1:] for cell in row}) == 1
    text = screen.screen()
    assert "?[2J?name" in text
    assert screen.tmux("display", "-p", "#{pane_title}").strip() != "owned"
    assert "漢字_wide" in text and "か\u3099" in text


def test_themes_cycle(terminal):
    screen = open_stacks(terminal)
    names = sorted(path.name for path in (ROOT / "themes").iterdir())
    seen = {}
    for _ in names:
        screen.press("C-t")
        name = screen.wait_until(lambda shown: set(re.findall(r"Theme: (\S+)", shown)) - set(seen))
        seen[name.pop()] = screen.screen(colours=True).split("Theme:")[0]
    assert sorted(seen) == names and list(seen)[-1] == "default"
    assert len(set(seen.values())) == len(names)


@pytest.mark.parametrize("env, colours", [
    ({"TERM": "screen"}, 8), ({"TERM": "linux"}, 8), ({"TERM": "xterm"}, 8),
    ({"TERM": "vt100"}, 0), ({"NO_COLOR": "1"}, 0)])
def test_few_colours_in_the_c_locale(terminal, env, colours):
    screen = open_stacks(terminal, env={**env, "LC_ALL": "C"})
    screen.press("+")
    screen.wait_for(in_order(r"90\.0% #{7}", r" `- +90\.0% main", "warm", "_wide"))
    shown = screen.screen(colours=True)
    assert screen.screen().isascii() and "????_wide" in shown
    used = {colour for row in cells(shown) for cell in row for colour in cell[1:3]} - {None}
    assert used <= set(range(colours)) and bool(used) == bool(colours)
    assert cell_of(shown, " hot")[2:] != cell_of(shown, " warm")[2:]


@pytest.mark.parametrize("indexes", [8, 256])
def test_a_direct_colour_terminal(terminal, indexes):
    def select(base):
        return (f"\\E[%?%p1%{{{indexes}}}%<%t{base};5;%p1%d%e{base};2;%p1%{{65536}}%/%d;"
                "%p1%{256}%/%{255}%&%d;%p1%{255}%&%d%;m")

    run("tic", "-x", "-", input=f"direct|direct colour,\n\tRGB, CO#{indexes}, colors#0x1000000, "
        f"setaf={select(38)}, setab={select(48)}, use=tmux-256color,\n", env={
            **os.environ, "TERMINFO": "."})
    Path("theme").write_text("[colors]\nmedium = #123456, #0000ee\nnormal = green, #000\n")
    shown = open_stacks(terminal, "--theme", "./theme",
                        env={"TERM": "direct", "TERMINFO": Path.cwd()}).screen(colours=True)
    medium, normal = cell_of(shown, "4.0%"), cell_of(shown, "0.3%")
    assert (medium.foreground, normal.foreground) == ((0x12, 0x34, 0x56), 2)
    assert medium.background == pytest.approx((0, 0, 0xee), abs=1)
    assert normal.background == pytest.approx((0, 0, 0), abs=1)


def test_every_glyph_has_a_form_in_ascii():
    canvas = (ROOT / "src/browser/draw/canvas.c").read_text()
    sources = [*(ROOT / "src/browser").rglob("*.[ch]"),
               ROOT / "src/export/annotation/entry_painter.c"]
    drawn = {glyph for path in sources for glyph in path.read_text() if not glyph.isascii()}
    assert drawn - set(canvas.split("char glyph_in_ascii")[1]) == set()


@pytest.mark.parametrize("term", ["dumb", "no-such-terminal", ""])
def test_an_unusable_terminal_starts_no_command(terminal, term):
    screen = terminal("--", "touch", "ran", env={"TERM": term}, size=(200, 10))
    assert screen.wait_exit() == 1
    screen.wait_for("TERM.*--stdio")
    assert not Path("ran").exists()


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGINT,
                                    signal.SIGABRT], ids=str)
def test_the_terminal_is_restored(terminal, ending):
    screen = open_stacks(terminal)
    screen.wait_until(lambda _: modes(screen) == ("101", ["opost"]), "the browser's modes")
    if isinstance(ending, str):
        screen.press(ending)
    else:
        os.kill(screen.pid(), ending)
    assert screen.wait_exit() == (0 if isinstance(ending, str) else 128 + ending)
    screen.wait_until(lambda _: modes(screen) == SANE, "a sane terminal")


def test_only_the_text_and_colours_of_a_commands_output_are_replayed(terminal):
    Path("noise").write_bytes(
        b"\033[?25l\033[?1049h\033[?1000hone\033]2;owned\a \033[6n\033[>4;2m\033[1;31mred\n"
        b"\033(0\016\033P+q544e\033\\two\xc2\x9b6n\n10%\r100%\r\n\033]0;never ended\nthree\n\033")
    script = f"{HOTLINE} -- cat noise; echo after; read -r line; echo got $line."
    screen = terminal("-c", script, program="sh")
    screen.wait_for("exited")
    screen.press("q")
    screen.wait_for("^one red\ntwo\\?6n\n100%\n\nthree\nafter$")
    screen.press("Enter")
    screen.wait_for(r"^got \.$")
    assert modes(screen) == SANE
    assert "owned" not in screen.tmux("display", "-p", "#{pane_title}")
    shown = screen.screen(colours=True)
    assert cell_of(shown, "red").foreground == 1
    assert cell_of(shown, "after").foreground == cell_of(shown, "one").foreground


def suspended(terminal, next_commands):
    """A browser, with a $COLUMNS that is wrong, after Ctrl-Z in a shell with job control."""
    command = shlex.join(["env", "COLUMNS=30", str(HOTLINE), "report",
                          write_folded("in.folded", STACKS)])
    screen = open_loaded(terminal, "-mc", f"{command}; echo stopped $?; {next_commands}",
                         program="bash")
    screen.press("C-z")
    screen.wait_for(f"stopped {128 + signal.SIGTSTP}")
    return screen


def test_a_suspended_browser_can_be_killed(terminal):
    screen = suspended(terminal, "jobs -p; kill %1; read -r line")
    pid = screen.wait_for(r"^\d+$")[0]
    wait_until(lambda: process_state(pid) in (None, "Z"), "the browser end")
    assert modes(screen) == SANE


def test_suspending(terminal):
    screen = suspended(terminal, "bg; wait %1; echo again $?; read -r line; fg")
    screen.wait_for(f"again {128 + signal.SIGTSTP}")
    assert modes(screen) == SANE
    screen.press("Enter")
    screen.wait_for("q quit")
    screen.press("j")
    wait_selected(screen, "warm")
    screen.press("q")
    assert screen.wait_exit() == 0


def test_a_terminal_that_hangs_up_without_a_signal():
    Path("orders").write_text("a")
    ours, theirs = pty.openpty()
    with started(HOTLINE, "--", build("steered.c"), "orders", stdin=theirs, stdout=theirs,
                 env={**os.environ, "TERM": "xterm"}, start_new_session=True) as browser:
        os.close(theirs)
        shown = b""
        while b"alpha" not in shown:
            shown += os.read(ours, 4096)
        target = Path("/proc", re.search(rb"steered \((\d+)\)", shown)[1].decode())
        os.close(ours)
        assert browser.wait(60) == 0
        wait_until(lambda: not target.exists(), "the command end")


def test_every_view_at_every_size(terminal):
    screen = open_stacks(terminal)
    first = screen.screen()
    sizes = random.Random(1)
    for keys in ["2", "3", "4", "5", "6", "7", "8", "1?", "qW", "q/"]:
        screen.type(keys)
        for size in [(1, 1), (sizes.randint(2, 30), sizes.randint(2, 9)), (300, 2), (3, 90)]:
            screen.resize(*size)
    screen.press("Escape")
    screen.resize(80, 24)
    screen.wait_until(lambda shown: shown == first, "the first screen")


@needs("perf events")
@pytest.mark.parametrize("source", ["recording", "live", "diff"])
def test_keys_at_random(terminal, source):
    program = build("known_split.c", "-O2 -g -fno-omit-frame-pointer")
    screen = terminal(*{"recording": lambda: ["report", recording(program, "300")],
                        "live": lambda: ["--", program, "60000"],
                        "diff": lambda: ["diff", recording(program, "300"),
                                         recording(program, "300", "9")]}[source](),
                      env={"EDITOR": "true"})
    screen.wait_for("heavy")
    seed = int(os.environ.get("SEED", 1))
    choices = random.Random(f"{source} {seed}")
    # Left out: what quits or suspends, and what stops the samples or disturbs the target.
    keys = list("1122334567/nNfzwe[]{}%iTBW?aH+-ECrosRVdtKjjjkgGcb:<>LMv \t\x14\x7fé漢")
    keys += ["\r"] * 4 + ["\x1b\x1b"] * 3 + [f"\x1b[{key}" for key in [*"ABBCCDZ", "5~", "6~"]]
    if source != "live":
        keys.append("p")
    for _ in range(12):
        for _ in range(3):
            text = "".join(choices.choices(keys, k=40)).replace("/", "/\x15").replace("\x1b[", "\0")
            screen.type(text.replace("\x1b", "\x1b\x0c").replace("\0", "\x1b[")
                        + f"\x1b[<0;{choices.randint(1, 80)};{choices.randint(1, 24)}M" * 2)
        screen.resize(choices.randint(1, 170), choices.randint(1, 50))
    screen.resize(80, 24)
    screen.type("\x1b\x0c" * 8 + "1?")
    screen.wait_for("Unfold everything")
    screen.press("C-c")
    assert screen.wait_exit() == 0
