import os

import pytest

from support import HOTLINE, SANITIZER_STATUS
from support.tmux import Terminal

for name in ("DEBUGINFOD_URLS", "NO_COLOR", "XDG_CONFIG_HOME", "TMUX", "EDITOR", "VISUAL",
             "COLORTERM", "LC_ALL", "LC_CTYPE", "LINES", "COLUMNS"):
    os.environ.pop(name, None)
os.environ["LANG"] = "C.UTF-8"
os.environ.setdefault("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ[name] = f"exitcode={SANITIZER_STATUS}"
os.environ["TSAN_OPTIONS"] += ":die_after_fork=0"  # the tracer is a fork that starts a thread


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Each test works in a folder of its own, which is also its home."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def terminal():
    """terminal("report", path, size=(160, 50)) starts hotline, or else `program`, in tmux."""
    opened = []

    def start(*arguments, program=HOTLINE, **options):
        opened.append(Terminal([program, *arguments], **options))
        return opened[-1]

    yield start
    for each in opened:
        each.close()
