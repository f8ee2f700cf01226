"""Each problem with stacks goes with its printed cure, and no cure is already in force."""
import shutil
from pathlib import Path

import pytest

from support import build, hotline, hotline_json, perf_record
from support.cures import advised, cures
from support.machine import needs
from support.perfdata import (CALLCHAIN, EXCLUDE_KERNEL, KERNEL, MODE_KERNEL, REGS_USER,
                              SAMPLE_ID_ALL, STACK_USER, USER, USUAL, Event, Recording)
from support.traces import IP, WITH_COPY, Trace

CALL_GRAPH, FRAMES = r"--call-graph (\S+\w)", r"-fno-omit-frame-pointer"


def scene(name, call_graph="dwarf", flags="", recorder=None):
    command = ["-e", "cpu-clock:u", "-F", "4000", "--call-graph", call_graph, "--",
               build("odd_stacks.c", f"-O2 -g -pthread {flags}"), name]
    perf_record("perf.data", *command) if recorder == "perf" else hotline("record", *command)
    return weighty(hotline_json("report"))


def weighty(report):
    """Without the few stacks that are cut as the loader starts."""
    report["health"] = [each for each in report["health"] if each["problem"] != "truncated-stacks"
                        or each["share"] > 0.2]
    return report


def problems(report):
    return {each["problem"] for each in report["health"]}


def report_of(made, *options):
    return hotline_json("report", "-i", made.write(), *options)


@cures("truncated-stacks")
def test_a_stack_larger_than_the_copy():
    assert "truncated-stacks" not in problems(
        scene(100, advised(scene(100), "truncated-stacks", CALL_GRAPH)))


@cures("truncated-stacks")
@needs("a limit on callchains", 300)
def test_a_stack_larger_than_the_largest_copy():
    report = scene(100, "dwarf,65528", "-DFRAME=1024")
    assert "--call-graph" not in advised(report, "truncated-stacks", ".*")
    flags = f"-DFRAME=1024 {advised(report, 'truncated-stacks', FRAMES)}"
    assert "truncated-stacks" not in problems(scene(100, "dwarf,65528", flags))
    assert advised(scene(300, "dwarf,65528", flags), "truncated-stacks", ".*") == (
        "raise the sysctl kernel.perf_event_max_stack")


@cures("truncated-stacks")
@needs("a limit on callchains", 200)
def test_a_chain_longer_than_the_kernels_limit():
    call_graph = advised(scene(200, "fp", FRAMES), "truncated-stacks", CALL_GRAPH)
    assert "truncated-stacks" not in problems(scene(200, call_graph, FRAMES))


@cures("truncated-stacks", "no-frame-pointers")
@pytest.mark.parametrize("problem", ["truncated-stacks", "no-frame-pointers"])
def test_a_chain_through_code_without_frame_pointers(problem):
    report = scene(20, "fp")
    assert problem not in problems(scene(20, advised(report, problem, CALL_GRAPH)))
    assert problem not in problems(scene(20, "fp", advised(report, problem, FRAMES)))


@cures("truncated-stacks")
def test_a_stack_with_pages_that_were_never_touched():
    flags = advised(scene("untouched", flags="-fno-stack-clash-protection"),
                    "truncated-stacks", FRAMES)
    assert "truncated-stacks" not in problems(scene("untouched", flags=flags))


@cures("truncated-stacks")
@needs("x86-64")
def test_a_process_that_has_no_stack_yet():
    trace = Trace("-O2")
    registers, stack = trace.samples[0]

    def recorded(event):
        made = trace.recording(**WITH_COPY, name=event).sample(registers[IP], regs=registers,
                                                               stack=stack)
        if not event.endswith(":u"):
            made.sample(2**64 - 2**30, mode=MODE_KERNEL, chain=[KERNEL, 2**64 - 2**30],
                        regs=registers)
        return report_of(made)

    event = advised(recorded("cpu-clock"), "truncated-stacks", r"-e (\S+:u)")
    assert "truncated-stacks" not in problems(recorded(event))


@cures("truncated-stacks")
@needs("x86-64")
def test_a_precise_event_whose_interrupt_came_much_later():
    trace = Trace("-O2")
    chains = list(trace.true_chains())
    exact, late = max(chains, key=len), chains[0]
    flags = SAMPLE_ID_ALL | EXCLUDE_KERNEL
    made = trace.recording(sample_type=USUAL | CALLCHAIN, flags=flags | 3 << 15)
    assert advised(report_of(made.sample(exact[0], chain=[USER, *late])), "truncated-stacks",
                   "without :p")
    made = trace.recording(sample_type=USUAL | CALLCHAIN, flags=flags)
    assert "truncated-stacks" not in problems(report_of(made.sample(late[0], chain=[USER, *late])))


@cures("truncated-stacks")
def test_the_limits_of_hotline_and_of_max_stack():
    def recursed(depth, *options):
        made = Recording(Event(sample_type=USUAL | CALLCHAIN))
        return report_of(made.sample(1 << 30, chain=[USER, *[1 << 30] * depth]), *options)

    assert advised(recursed(4100), "truncated-stacks", "recurses less deeply")
    option = advised(recursed(3900, "--max-stack", "9"), "truncated-stacks", "--max-stack")
    assert "truncated-stacks" not in problems(recursed(3900, option, "3900"))


@cures("truncated-stacks")
def test_a_script_whose_stacks_were_cut_before():
    scene(100)
    hotline("report", "--format", "script", "-o", "cut.txt")
    assert advised(hotline_json("report", "-i", "cut.txt"), "truncated-stacks", "with hotline")
    assert advised(weighty(hotline_json("report")), "truncated-stacks", CALL_GRAPH)


@cures("frameless-leaves")
def test_perfs_chains_skip_the_caller_of_a_leaf():
    flags = f"{FRAMES} -momit-leaf-frame-pointer"
    report = scene(3, "fp", flags, "perf")
    assert advised(report, "frameless-leaves", "with hotline")
    assert "frameless-leaves" not in problems(scene(3, "fp", flags))
    assert "frameless-leaves" not in problems(
        scene(3, advised(report, "frameless-leaves", CALL_GRAPH), flags, "perf"))


@cures("no-unwind-info", "truncated-stacks")
@pytest.mark.parametrize("cure", ["-fasynchronous-unwind-tables", FRAMES])
def test_code_that_has_no_tables_and_never_returns(cure):
    bare = "-g0 -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables"
    report = scene("endless", flags=bare)
    assert "--call-graph" not in advised(report, "truncated-stacks", ".*tables or frame pointers")
    cured = scene("endless", flags=f"{bare} {advised(report, 'no-unwind-info', cure)}")
    assert not {"no-unwind-info", "truncated-stacks"} & problems(cured)


@cures("no-unwind-info")
def test_a_file_that_is_gone():
    shutil.copy(build("odd_stacks.c", "-O2 -g -pthread "), "prog")
    perf_record("perf.data", "-e", "cpu-clock:u", "--call-graph", "dwarf", "--", "./prog", 3)
    Path("kept").mkdir()
    shutil.move("prog", "kept")
    option = advised(hotline_json("report"), "no-unwind-info", "--symfs")
    assert "no-unwind-info" not in problems(hotline_json("report", option, "kept"))


@cures("no-unwind-info")
@needs("x86-64")
def test_generated_code_without_frame_pointers():
    assert advised(scene("generated"), "no-unwind-info", "keep frame pointers in the code")
    assert "no-unwind-info" not in problems(scene("generated", flags="-DFRAMED_CODE"))


@cures("cannot-unwind")
def test_copies_from_another_architecture():
    made = Recording(Event(sample_type=USUAL | CALLCHAIN | REGS_USER | STACK_USER, regs_user=3,
                           stack_user=64, flags=1 << 22), arch="riscv64")
    made.sample(1 << 30, regs=[1 << 30] * 2, stack=bytes(64))
    assert advised(report_of(made), "cannot-unwind", CALL_GRAPH) == "fp"
    made = Recording(Event(sample_type=USUAL | CALLCHAIN), arch="riscv64")
    report = report_of(made.sample(1 << 30, chain=[USER, 1 << 30, 1 << 31]))
    assert "cannot-unwind" not in problems(report)


@cures("too-many-mappings")
def test_a_run_that_maps_too_much():
    made = Recording().sample(1)
    first = made.mmap("/lib/a.so", 1 << 40, 4096).records.pop()
    made.records += [first[:16] + made.pack("Q", (1 << 40) + 8192 * i) + first[24:]
                     for i in range(2**18 + 1)]
    assert advised(report_of(made), "too-many-mappings", "a shorter run")
    del made.records[1000:]
    assert "too-many-mappings" not in problems(report_of(made))
