"""What the tests of live sampling share: their target, and running without privileges."""
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support import HOTLINE, build, process_state, started


# hotline's id, for a shell that it has started. Without root, that shell's parent is the tracer.
HOTLINE_PID = '$(awk \'{ print $2 == "(hl-tracer)" ? $4 : $1 }\' /proc/$PPID/stat)'


def descendants(pid):
    try:
        listed = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except (FileNotFoundError, ProcessLookupError):
        return []
    return [each for child in map(int, "".join(listed).split())
            for each in (child, *descendants(child))]


def descendant_named(pid, name):
    [found] = [each for each in descendants(pid)
               if Path(f"/proc/{each}/comm").read_text() == f"{name}\n"]
    return found


def tracer_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0])


def busy(name=None):
    return build("busy.c", "-O2 -g -pthread", name=name)


def plugin():
    return build("busy.c", "-O2 -g -DPLUGIN -shared -fPIC", name="libplugin.so")


@contextmanager
def running(*command):
    """A mode of busy.c that has said that it is ready."""
    with started(*command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def state(pid):
    """A process's state letter, with None for one that has ended."""
    letter = process_state(pid)
    return None if letter in ("Z", "X") else letter


def until_it_has_run(pid, seconds, program=None):
    """The words that end the sampling once each thread of `pid` has had so much CPU time."""
    return "--", program or busy(), "await", seconds, pid


def preloading(source):
    """The environment variables that put a library of tests/programs into hotline."""
    return {"LD_PRELOAD": str(build(source, "-O2 -shared -fPIC", name="preloaded.so")),
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}


@contextmanager
def pinned(cpu):
    """What is started meanwhile runs as under taskset."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def problems(report):
    return {note["problem"] for note in report["health"]}


class Unprivileged:
    """Copies of hotline and of programs, where `nobody` can reach them."""

    def __init__(self, folder):
        self.folder = folder
        self.hotline = self.share(HOTLINE)

    def share(self, path):
        return Path(shutil.copy(path, self.folder))

    def launcher(self, *refused):
        """The words that run a command as an ordinary user, with these system calls refused."""
        # The leak checker itself needs ptrace.
        leaks = ["LSAN_OPTIONS=detect_leaks=0"] if "ptrace" in refused else []
        return [build("refuse.c"), *refused, "--", "env", "-C", self.folder,
                f"HOME={self.folder}", *leaks]


@contextmanager
def unprivileged():
    with tempfile.TemporaryDirectory(prefix="hotline-public-") as folder:
        os.chmod(folder, 0o777)
        yield Unprivileged(Path(folder))
