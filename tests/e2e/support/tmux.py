"""A real terminal for the tests: one private tmux server for each Terminal."""
import os
import re
import shlex
import signal
import tempfile
from pathlib import Path

from support import SANITIZER_STATUS, run, wait_until


class Terminal:
    """Runs `command` in a pane that stays open afterwards, so that its end can be inspected."""

    def __init__(self, command, size=(80, 24), env=None):
        self.folder = tempfile.TemporaryDirectory(prefix="hotline-tmux-")
        self.files = Path(self.folder.name)
        settings = {"TERM": "tmux-256color", **(env or {})}
        words = ["env", *(f"{name}={value}" for name, value in settings.items()), *command]
        program = shlex.join(["sh", "-c", f'echo $$ >{self.files}/pid; exec "$@"', "sh",
                              *map(str, words)])
        script = (f"trap : INT; {program}; echo $? >{self.files}/ending; "
                  f"mv {self.files}/ending {self.files}/status; exec sleep 600")
        (self.files / "config").write_text("set -g status off\nset -s escape-time 0\n")
        self.tmux("-f", self.files / "config", "new-session", "-d", "-x", size[0], "-y", size[1],
                  "-c", os.getcwd(), "sh", "-c", script)

    def tmux(self, *arguments, **options):
        return run("tmux", "-u", "-S", self.files / "socket", *arguments, **options).stdout

    def capture(self, colours=False):
        """(text, whether it is whole). The browser paints with its cursor hidden, and then either
        shows it or rests it in the last cell."""
        *lines, cursor = self.tmux(
            "capture-pane", "-p", *(["-e"] if colours else []), ";", "display", "-p",
            "#{cursor_flag} #{cursor_x} #{cursor_y} #{pane_width} #{pane_height}").splitlines(True)
        is_shown, x, y, width, height = map(int, cursor.split())
        return "".join(lines), is_shown or (x + 1 >= width and y + 1 == height)

    def screen(self, colours=False):
        """The visible text, never half painted; with `colours`, with its SGR escape sequences."""
        return self.wait_until(lambda text: text, "a whole screen", colours)

    def wait_until(self, condition, what="the expected screen", colours=False):
        """Waits until `condition(screen)` is true, and returns its value."""
        def check():
            text, is_whole = self.capture(colours)
            return is_whole and condition(text)

        return wait_until(check, lambda: f"{what} on:\n{self.capture()[0]}")

    def wait_for(self, pattern, colours=False):
        """Waits for a regular expression, in which ^ and $ match at each line."""
        return self.wait_until(lambda screen: re.search(pattern, screen, re.M), pattern, colours)

    def wait_gone(self, pattern):
        self.wait_until(lambda screen: not re.search(pattern, screen, re.M), f"no {pattern}")

    def press(self, *keys):
        """Keys by tmux's names: Enter, Escape, Down, C-c, q."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def pid(self):
        path = self.files / "pid"
        return int(wait_until(lambda: path.exists() and path.read_text(), "the command start"))

    def status(self):
        """The command's exit status, or None while it runs."""
        path = self.files / "status"
        return int(path.read_text()) if path.exists() else None

    def wait_exit(self):
        wait_until(lambda: self.status() is not None,
                   lambda: f"the command end on:\n{self.capture()[0]}")
        return self.status()

    def close(self):
        try:
            if self.status() is None:
                try:
                    os.kill(self.pid(), signal.SIGTERM)
                except ProcessLookupError:
                    pass  # it ended just now
            assert self.wait_exit() != SANITIZER_STATUS, self.tmux("capture-pane", "-pJS-")
        finally:
            self.tmux("kill-server", status=None)
            self.folder.cleanup()
