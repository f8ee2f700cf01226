"""Reading the browser's screen: its colours, its cursor and its rows."""
import re
import subprocess
from pathlib import Path

from cells import cells

SELECTED = 25  # the background of `selected` in themes/default


def cell_of(coloured, text):
    """The first cell of the first place where `text` shows, or None."""
    for row in cells(coloured):
        at = "".join(cell.text for cell in row).find(text)
        if at >= 0:
            return row[at]
    return None


def selected(coloured):
    """The text under the cursor."""
    return "".join(cell.text for row in cells(coloured) for cell in row
                   if cell.background == SELECTED)


def wait_selected(screen, pattern):
    return screen.wait_until(lambda shown: re.search(pattern, selected(shown)),
                             f"the cursor on {pattern}", colours=True)


def open_loaded(terminal, *arguments, **options):
    """The browser on files, once it has read them and all of their names."""
    screen = terminal(*arguments, **options)
    screen.wait_until(lambda shown: " help " in shown and not re.search("[Ll]oading", shown),
                      "a loaded file")
    return screen


def in_order(*patterns):
    """A pattern for lines that follow each other directly."""
    return r".*\n.*".join(patterns)


def place_of(screen, text):
    """(column, row) of `text`, from 0, once it shows."""
    shown = screen.wait_until(lambda shown: text in shown and shown, text)
    return next((line.index(text), row) for row, line in enumerate(shown.splitlines())
                if text in line)


def click(screen, column, row, button=0, times=1):
    screen.type(f"\x1b[<{button};{column + 1};{row + 1}M\x1b[<{button};{column + 1};{row + 1}m"
                * times)


def drag(screen, row, first, last):
    screen.type(f"\x1b[<0;{first + 1};{row + 1}M\x1b[<32;{(first + last) // 2 + 1};{row + 1}M"
                f"\x1b[<0;{last + 1};{row + 1}m")


def write_folded(name, stacks):
    """A profile whose every figure is known: {"root;leaf": samples}."""
    Path(name).write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return name


def write_script(name, stacks, event="cpu-clock", period=10**6):
    """A profile in time: one sample of each "root;leaf" in turn, `period` nanoseconds apart."""
    Path(name).write_text("".join(
        f"program 7 {100 + index * period / 1e9:.6f}: {period} {event}:\n"
        + "".join(f"\t1000 {frame} (/program)\n" for frame in reversed(stack.split(";"))) + "\n"
        for index, stack in enumerate(stacks)))
    return name


def write_config(text):
    Path(".config/hotline").mkdir(parents=True, exist_ok=True)
    Path(".config/hotline/config").write_text(text)


def modes(screen):
    """What a program can leave wrong."""
    tty, flags = screen.tmux("display", "-p", "#{pane_tty} #{alternate_on}#{cursor_flag}"
                             "#{mouse_any_flag}").split()
    settings = subprocess.run(["stty", "-F", tty, "-a"], capture_output=True, text=True).stdout
    return flags, [word for word in ("icanon", "echo", "isig", "opost") if word in settings.split()]


SANE = ("010", ["icanon", "echo", "isig", "opost"])
