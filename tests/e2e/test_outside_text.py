"""A program whose path, name, symbols, source and strings all try to act on the terminal."""
import json
import os
import re
import shlex
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from support import HOTLINE, cached, hotline, parse_folded, run
from support.machine import need, needs

pytestmark = needs("perf events")

# A title, a newline, quotes, a C1 control in UTF-8, a right-to-left override and a stray byte.
EVIL = b"\x1b]2;P\x07\n\"';$(x)\xc2\x9b\xe2\x80\xae\xff"
SOURCE = b"""
__attribute__((noipa)) long spin(const char *text, long n)
{
    while (n--) /* COMMENT */
        __asm__ volatile("" :: "r"(text));
    return n;
}
__attribute__((noipa)) long calls_NAME(void) { return spin("STRING", 100000000) + 1; }
int main(void) { return calls_NAME(); }
"""


@pytest.fixture
def program():
    def make(folder):
        folder.mkdir(exist_ok=True)
        path = folder / os.fsdecode(EVIL)
        source = path.with_name(path.name + ".c")
        source.write_bytes(SOURCE.replace(b"COMMENT", EVIL.replace(b"\n", b"\r"))
                           .replace(b"STRING", b"".join(b"\\%03o" % byte for byte in EVIL)))
        run("gcc", "-O2", "-g", source, "-o", path)
        path.write_bytes(path.read_bytes().replace(b"calls_NAME", b"calls" + EVIL[:5]))
        hotline("record", "-o", folder / "perf.data", "--", path)

    return cached("evil", (SOURCE, EVIL), make) / os.fsdecode(EVIL)


def harmless(*arguments, status=0):
    done = hotline(*arguments, status=status, text=False)
    text = (done.stdout + done.stderr).decode()
    assert not re.search("[\0-\b\v-\x1f\x7f-\x9f\u202e]", text), text
    assert not re.search("^\"';", text, re.M), "the newline got through"
    return done.stdout.decode()


def test_in_every_report(program):
    data = program.parent / "perf.data"
    assert "calls?]2;P" in harmless("report", data, "--header", "-s", "comm,dso,srcline,sym")
    assert "spin" in harmless("report", data, "--format", "script")
    assert "spin" in harmless("diff", data, data)
    assert "while (n--)" in harmless("annotate", "-i", data, "-l", "-P", "spin")
    assert "spin" in harmless("annotate", "-i", data, "calls" + EVIL[:5].decode())
    assert json.loads(harmless("annotate", "-i", data, "--format", "json", "spin"))["lines"]
    assert json.loads(harmless("report", data, "--format", "json", "-s", "comm,dso,srcfile"))
    assert ElementTree.fromstring(harmless("report", data, "--format", "svg"))
    stacks = parse_folded(harmless("report", data, "--format", "folded"))
    assert max(stacks, key=stacks.get)[-3:] == ("main", "calls?]2:P", "spin")


def test_in_probes(program):
    for option, point in [("-L", "spin"), ("-V", "spin"), ("-F", "*")]:
        assert "spin" in harmless("probe", "-x", program, option, point)
    harmless("probe", "-x", program, "-L", "calls", status=1)
    assert harmless("probe", "-x", program, "-D", "spin", status=1) == ""
    need("uprobes")
    assert "text" in harmless("probe", "--watch", "spin text", "--", program)
    assert "from calls?]2;P" in harmless("probe", "--calls", "spin text", "--", program)
    hit = json.loads(harmless("probe", "--format", "json", "--watch", "spin text", "--", program))
    assert hit["values"]["text"].startswith(EVIL[:-1].decode())


def test_in_the_browser_and_its_editor(program, terminal):
    Path("editor").write_text('#!/bin/sh\nprintf %s "$2" >opened\n')
    Path("editor").chmod(0o755)
    words = shlex.join(map(str, [HOTLINE, "report", program.parent / "perf.data"]))
    screen = terminal("-qefc", words, "bytes", program="script", size=(160, 50),
                      env={"EDITOR": "./editor", "SHELL": "/bin/sh"})
    screen.wait_for("spin")
    for key, shown in [("2", r"\.c:"), ("3", "spin"), ("4", "calls"), ("6", "Health"),
                       ("1", "Function"), ("Enter", r"while \(n--\)")]:
        screen.press(key)
        screen.wait_for(shown)
    screen.press("v")
    screen.wait_until(lambda _: Path("opened").exists() and Path("opened").read_bytes())
    assert Path("opened").read_bytes() == bytes(program) + b".c"
    screen.wait_for(r"while \(n--\)")
    screen.press("C-c")
    screen.wait_exit()
    assert not re.search(b"\x1b]2;P|\xc2\x9b|\xe2\x80\xae|\xff", Path("bytes").read_bytes())
