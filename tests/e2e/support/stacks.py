"""Building tests/programs/stacks.c, and reducing its stacks to what tools agree on."""
import re
from itertools import groupby

from support import PROGRAMS, build, hotline, hotline_folded, hotline_json, line_of, run

OWN = set(re.findall(r"^(?:CALLED|INLINED|int) .*?(\w+)\((?:void|\w+ )",
                     (PROGRAMS / "stacks.c").read_text(), re.MULTILINE))
FRAME_POINTERS = "-fno-omit-frame-pointer"


def program(flags="-O2 -fomit-frame-pointer", compiler="gcc"):
    return build("stacks.c", f"-g -fno-optimize-sibling-calls -pthread {flags}",
                 compiler)


def command(binary, *scenes, microseconds=25000):
    return [binary, microseconds, *scenes]


def record(binary, *scenes, options="", path="perf.data", **timing):
    hotline("record", "-o", path, "-e", "cpu-clock:u", "-F", "4000", *options.split(), "--",
            *command(binary, *scenes, **timing))
    return path


def outline(names):
    """Root first. Each run of library frames, whose names vary by tool, becomes one "lib"."""
    names = [name.removesuffix("_[i]") for name in names]
    names = [name if name in OWN or name == "[truncated]" else "lib" for name in names]
    return tuple(name for kind, group in groupby(names)
                 for name in (["lib"] if kind == "lib" else group))


def user_stacks(path):
    """Every stack of a recording, root first, without the process name and the kernel."""
    return {tuple(name for name in stack[1:] if not name.endswith("_[k]"))
            for stack in hotline_folded("report", "-i", path)}


def spinning(path):
    return {outline(stack) for stack in user_stacks(path) if stack[-1:] == ("spin_[i]",)}


def problems(path):
    """{problem: [finding]}"""
    found = {}
    for finding in hotline_json("report", "-i", path)["health"]:
        found.setdefault(finding["problem"], []).append(finding)
    return found


def gdb_spinning(binary, *scenes):
    """The outlines of gdb's backtraces from each place that spins."""
    stop = line_of("stacks.c", "stop here")
    script = ["set debug-file-directory /nonexistent", "set backtrace past-main on",
              "set width 0", "handle SIGSEGV nostop noprint pass", f"break stacks.c:{stop}", "run",
              *["backtrace", "continue"] * len(scenes)]
    text = run("gdb", "-nx", "-batch", *[word for line in script for word in ("-ex", line)],
               "--args", *command(binary, *scenes, microseconds=0)).stdout
    traces = []
    for number, name in re.findall(r"^#(\d+) +(?:0x\w+ in )?(\S+)", text, re.MULTILINE):
        if number == "0":
            traces.append([])
        traces[-1].insert(0, name)
    assert len(traces) == len(scenes), text
    return {outline(trace) for trace in traces}
