"""What the tests of live probes share. tracefs belongs to the whole machine, so a test looks only
at the definitions of the hotline that it started, and probes only its own copy of a program."""
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support import HOTLINE, SANITIZER_STATUS, TIMEOUT, build, started, wait_until
from support.machine import TRACEFS, need

EVENTS = TRACEFS / "uprobe_events"


def own_copy(source, flags="-O2 -g -pthread", compiler=None, folder="."):
    program = build(source, flags, compiler)
    return Path(shutil.copy(program, folder)).resolve()


@contextmanager
def unprivileged():
    """(launcher, folder) for an ordinary user, who has hardware breakpoints but no tracefs."""
    need("breakpoints without root")
    with tempfile.TemporaryDirectory(prefix="hotline-user-") as folder:
        os.chmod(folder, 0o755)
        yield (build("refuse.c"), "--", shutil.copy(HOTLINE, folder)), folder


def events():
    """The kernel can skip a line if another test removes one meanwhile, so two reads must agree."""
    return wait_until(lambda: (text := EVENTS.read_text()) == EVENTS.read_text() and [text],
                      "uprobe_events at rest")[0]


def definitions_of(pid):
    lines = events().splitlines() if os.access(EVENTS, os.R_OK) else []
    return [line for line in lines if f":hotline_{pid}_" in line]


def watching(*arguments, launcher=(HOTLINE,)):
    """A running `probe --watch` that prints JSON."""
    return started(*launcher, "probe", "--format", "json", *arguments, text=True,
                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(process, status=0):
    """(hits, messages) of a watch, which must leave nothing in tracefs."""
    output, messages = process.communicate(timeout=TIMEOUT)
    assert process.returncode == status != SANITIZER_STATUS, messages
    assert definitions_of(process.pid) == []
    return [json.loads(line) for line in output.splitlines()], messages


def watch(*arguments, status=0, **options):
    with watching(*arguments, **options) as process:
        return finish(process, status)


def values(hits, key=None):
    return [hit["values"][key] if key else hit["values"] for hit in hits]


def code_is_intact(pid, program):
    """Whether a process's code is its file's, and so holds no trap."""
    image = program.read_bytes()
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, permissions, offset, *_ = line.split()
        if "x" in permissions and line.endswith(str(program)):
            start, end = (int(each, 16) for each in span.split("-"))
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                memory.seek(start)
                return memory.read(end - start) == image[int(offset, 16):][:end - start]
    raise AssertionError(f"{program} is not mapped")


@contextmanager
def prompted(*command):
    """A mode of traced.c that answers lines of input."""
    with started(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                 bufsize=1) as target:
        assert target.stdout.readline() == "ready\n"
        yield target


def answer(target):
    target.stdin.write("\n")
    return target.stdout.readline()
