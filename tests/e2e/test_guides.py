"""Each guide's commands are run in a terminal, and its keys lead to the screens that it shows."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import HOTLINE, ROOT
from support.machine import need

ZLIB = Path("/usr/share/doc/zlib1g-dev/examples/enough.c")
SQLITE = ROOT / "build/sqlite/sqlite3"  # `make build/sqlite/sqlite3`

# {guide: (what it needs, steps)}. A step is a pattern that the guide and the screen must both
# match, or a list of keys to press.
WALKS = {
    "busy": ([("optional material", ZLIB), ("debug registers",)], [
        r"Self.*\n.*% .* been_here \(inlined\)", ["Enter"], r"320 .*if \(offset < length",
        ["p"], r"\[x\] index", ["Enter"], r"│ +index = \d+"]),
    "waits": ([], [r"% +fdatasync", ["H"], r"sqlite3\w+CommitPhase"]),
    "hangs": ([("perf events",)], [
        r"% +write +io", r"% +wait4 +child", ["8"], r"python3 .* child +\S*w", r"seq 99999 +io"]),
    "slow-calls": ([("uprobes",)], [
        r"keysCommand", ["5", "D", "call command=+0(+8(+0(+80(%di)))):string", "Enter"],
        r"p50 .* max ", ["A"], r'Slowest .*\n.* s  "keys"', ["Enter"], r"calls of call ≥",
        r"% +keysCommand"]),
    "which-input": ([("optional material", SQLITE), ("x86-64",)], [
        r"p->zSql in sqlite3VdbeExec\n.*% .*select count", ["Enter"], r"value select count",
        r"patternCompare"]),
    "did-it-help": ([("optional material", ZLIB)], [
        r"m?s → [\d.]+ m?s, .*baseline before.data", r"ΔSelf", r"ms +been_here"]),
}


@pytest.mark.parametrize("guide", sorted(page.stem.removeprefix("guide-")
                                         for page in (ROOT / "docs").glob("guide-*.md")))
def test_a_guide_can_be_followed(terminal, guide):
    facts, steps = WALKS[guide]
    for fact in facts:
        need(*fact)
    text = (ROOT / f"docs/guide-{guide}.md").read_text()
    Path("guide.sh").write_text("".join(re.findall(r"```sh\n(.*?)```", text, re.S)))
    if guide == "slow-calls":  # so that no other process has the file that is probed
        shutil.copy(shutil.which("redis-server"), ".")
    if guide == "which-input":
        shutil.copy(SQLITE, ".")
    screen = terminal("-e", "guide.sh", program="bash",
                      env={"PATH": f"{Path.cwd()}:{HOTLINE.parent}:{os.environ['PATH']}"})
    for step in steps:
        if isinstance(step, list):
            screen.press(*step)
        else:
            assert re.search(step, text), "the guide shows something else"
            screen.wait_for(step)
    screen.press("C-c")
    assert screen.wait_exit() == 0
