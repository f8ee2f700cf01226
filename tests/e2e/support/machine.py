"""Facts about the machine, which are the only grounds for a skip. None of them runs hotline.

A test states what it needs by a name in FACTS: as a mark, `@needs("uprobes")`, or on its way,
`need("uprobes")`. tests/conftest.py turns every other skip into a failure.
"""
import functools
import os
from pathlib import Path

import pytest

from support import HOTLINE, ROOT, build, run

TRACEFS = Path("/sys/kernel/tracing")
SHARED = ROOT.parent / "shared"
PYENV = Path.home() / ".pyenv"
IS_SANITIZED = HOTLINE.parent.name == "sanitized"

# {name: a function that says why the machine lacks it, or gives None}
FACTS = {}

needs = pytest.mark.needs


class Lacking(pytest.skip.Exception):
    """The one kind of skip that is allowed."""


def need(name, *arguments):
    if cause := FACTS[name](*arguments):
        raise Lacking(f"needs {name}: {cause}")


def fact(name):
    return lambda check: FACTS.setdefault(name, functools.cache(check))


def sysctl(name):
    return int(Path("/proc/sys/kernel", name).read_text())


def refusal(*command, **options):
    """What a command says as it ends with status 1. A worse status is an error, and no fact."""
    done = run(*command, status=None, **options)
    assert done.returncode in (0, 1), (command, done.returncode, done.stderr)
    if done.returncode:
        return done.stderr.strip() or f"{command[0]} fails"


def tracefs_refusal(name, flags):
    # A fresh machine has none mounted. That hotline mounts it is tested in the qemu guest.
    if not os.path.ismount(TRACEFS):
        run("mount", "-t", "tracefs", "-o", "nosuid,nodev,noexec", "tracefs", TRACEFS, status=None)
    try:
        os.close(os.open(TRACEFS / name, flags))
    except (FileNotFoundError, PermissionError) as error:
        return str(error)


@fact("root")
def root():
    if os.geteuid() != 0:
        return f"this is user {os.geteuid()}"


@fact("x86-64")
def x86_64():
    if os.uname().machine != "x86_64":
        return f"this is {os.uname().machine}"


@fact("AVX2")
def avx2():
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        return "/proc/cpuinfo does not list it"


@fact("CPUs 0 and 1")
def two_cpus():
    if not {0, 1} <= os.sched_getaffinity(0):
        return f"the tests may use only {sorted(os.sched_getaffinity(0))}"


@fact("perf events")
def perf_events():
    return refusal(build("can_open.c"), "clock")


@fact("samples of the kernel")
def kernel_samples():
    if os.geteuid() != 0 and (level := sysctl("perf_event_paranoid")) > 1:
        return f"this is user {os.geteuid()}, and kernel.perf_event_paranoid is {level}"


@fact("tracepoints")
def tracepoints():
    event = "events/sched/sched_process_fork/id"
    return tracefs_refusal(event, os.O_RDONLY) or refusal(
        build("can_open.c"), "tracepoint", int((TRACEFS / event).read_text()))


@fact("uprobes")
def uprobes():
    return tracefs_refusal("uprobe_events", os.O_WRONLY | os.O_APPEND) or tracepoints()


@fact("breakpoints without root")
def breakpoints_without_root():
    # By a relative path, since `nobody` may have no way through the folders above it.
    return refusal(build("refuse.c"), "--", "./can_open", "breakpoint",
                   cwd=build("can_open.c").parent)


@fact("debug registers")
def debug_registers():
    return refusal(build("can_open.c"), "debug-register")


@fact("user-only sampling without root")
def user_only_sampling():
    if (level := sysctl("perf_event_paranoid")) != 2:
        return f"kernel.perf_event_paranoid is {level}, not 2"


@fact("attaching without root")
def attaching_without_root():
    if Path("/proc/sys/kernel/yama").exists() and sysctl("yama/ptrace_scope") > 0:
        return "Yama lets a user trace only descendants"


@fact("a limit on callchains")
def callchain_limit(most):
    if (limit := sysctl("perf_event_max_stack")) > most:
        return f"kernel.perf_event_max_stack is {limit}, above {most}"


@fact("kernel addresses")
def kernel_addresses():
    rows = map(str.split, Path("/proc/kallsyms").read_text().splitlines())
    if not any(row[2] == "_text" and int(row[0], 16) for row in rows):
        return "/proc/kallsyms shows none for _text"


@fact("namespaces")
def namespaces(*kinds):
    return refusal("unshare", "--fork", *(f"--{kind}" for kind in kinds), "true")


@fact("a build without sanitizers")
def plain_build():
    if IS_SANITIZED:
        return "they take more address space than the test allows"


@functools.cache
def python_with_trampolines():
    """Python 3.12 or later, which Debian 12 lacks; None if there is none."""
    places = [*os.get_exec_path(), *PYENV.glob("versions/*/bin")]
    return next((path for place in places for path in sorted(Path(place).glob("python3.1[2-9]"))
                 if not run(path, "-X", "perf", "-c", "import os; os.remove(f'/tmp/perf-"
                            "{os.getpid()}.map')", status=None).returncode), None)


@fact("Python 3.12")
def new_python():
    if not python_with_trampolines():
        return "none is on PATH or under ~/.pyenv"


@fact("optional material")
def optional_material(path):
    if not path.exists():
        return f"{path} is not there"


@fact("a guest kernel that KASLR moved")
def moved_kernel(guest):
    if guest.run("grep -m1 ' _text$' /proc/kallsyms").stdout.startswith("ffffffff81000000"):
        return "by chance, this boot left it where it was linked"


def shared(relative):
    """A path in the optional test material beside the checkout; skips the test without it."""
    need("optional material", SHARED / relative)
    return SHARED / relative
