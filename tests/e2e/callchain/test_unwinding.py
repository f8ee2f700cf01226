"""Stacks of real programs, against gdb's backtraces and against how the programs are built."""
import os
import re
from pathlib import Path

import pytest

from support import LARGE_RINGS, PROGRAMS, cached, hotline, hotline_folded, perf_record, run
from support.machine import needs, sysctl
from support.stacks import (FRAME_POINTERS, command, gdb_spinning, outline, problems, program,
                            record, spinning, user_stacks)

SCENES = "plain next_statement no_return alarmed faulted aligned sorts threaded".split()
PLAIN = ("lib", "main", "plain", "outer", "work", "step", "spin")
DEEP = ("lib", "main", "deep", *["down"] * 41, "spin")
# For one scene to leave the loader's start-up far below the 3% at which Health blames an object.
LONG = {"microseconds": 200000}


def perf(binary, call_graph, *scenes, **timing):
    return perf_record("perf.data", "-e", "cpu-clock:u", "-F", "4000", *LARGE_RINGS, "--call-graph",
                       call_graph, "--", *command(binary, *scenes, **timing))


@pytest.mark.parametrize("frames", [FRAME_POINTERS, "-fomit-frame-pointer"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_stacks_equal_gdbs(compiler, level, frames):
    binary = program(f"{level} {frames}", compiler)
    assert spinning(record(binary, *SCENES)) == gdb_spinning(binary, *SCENES)


def test_perfs_stack_copies_unwind_to_gdbs_stacks():
    binary = program()
    assert spinning(perf(binary, "dwarf", *SCENES)) == gdb_spinning(binary, *SCENES)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_our_frame_pointer_mode_restores_a_frameless_leafs_caller(compiler):
    binary = program(f"-O2 {FRAME_POINTERS} -momit-leaf-frame-pointer", compiler)
    scenes = ["plain", "next_statement", "no_return", "threaded", "deep"]
    path = record(binary, *scenes, options="--call-graph fp")
    assert spinning(path) == gdb_spinning(binary, *scenes)
    assert not {"frameless-leaves", "no-frame-pointers"} & set(problems(path))


def test_perfs_frame_pointer_chains_are_whole_and_look_up_one_byte_back():
    binary = program(f"-O2 {FRAME_POINTERS} -mno-omit-leaf-frame-pointer", "clang")
    scenes = ["plain", "next_statement", "no_return", "threaded"]
    path = perf(binary, "fp", *scenes)
    assert spinning(path) == gdb_spinning(binary, *scenes)
    assert not {"frameless-leaves", "no-frame-pointers"} & set(problems(path))


def test_a_recording_that_skips_callers_says_so_once():
    path = perf(program(f"-O2 {FRAME_POINTERS} -momit-leaf-frame-pointer"), "fp", "plain")
    assert spinning(path) == {tuple(name for name in PLAIN if name != "outer")}
    assert len(problems(path)["frameless-leaves"]) == 1


def test_a_program_without_frame_pointers_is_named():
    for path in (perf(program(), "fp", "plain", **LONG),
                 record(program(), "deep", options="--call-graph fp", path="ours.data", **LONG)):
        [finding] = problems(path)["no-frame-pointers"]
        assert finding["object"] == "stacks" and "--call-graph dwarf" in finding["advice"]


def test_a_stack_larger_than_its_copy_is_cut_and_gets_no_root():
    [stack] = spinning(perf(program(), "dwarf,8192", "deep"))
    assert stack == ("[truncated]", *["down"] * (len(stack) - 2), "spin") and 9 <= len(stack) <= 11
    assert spinning(perf(program(), "dwarf,65528", "deep")) == {DEEP}


def test_the_frame_pointer_chain_is_spliced_on_where_the_copy_ends():
    binary = program(f"-O2 {FRAME_POINTERS}")
    assert spinning(record(binary, "deep", options="--call-graph dwarf,4096")) == {DEEP}


@needs("a limit on callchains", 300)
def test_the_kernels_depth_limit_cuts_a_chain():
    limit = sysctl("perf_event_max_stack")
    binary = program(f"-O2 {FRAME_POINTERS}")
    assert spinning(perf(binary, "fp", "tall")) == {
        ("[truncated]", *["climb"] * (limit - 1), "burn", "spin")}
    assert spinning(record(binary, "tall")) == {
        ("lib", "main", "tall", *["climb"] * 301, "burn", "spin")}


@pytest.mark.parametrize("flags", ["", "-gz", "-static"])
def test_debug_frame_serves_where_there_is_no_eh_frame(flags):
    binary = program(f"-O2 -fomit-frame-pointer -fno-asynchronous-unwind-tables {flags}")
    assert spinning(record(binary, "plain")) == {PLAIN}


def test_debug_frame_is_read_from_a_separate_debug_file(tmp_path):
    binary = program("-O2 -fomit-frame-pointer -fno-asynchronous-unwind-tables")
    run("objcopy", "--only-keep-debug", binary, "stacks.debug")
    run("objcopy", "-S", "--add-gnu-debuglink=stacks.debug", binary, "stacks")
    assert spinning(record(tmp_path / "stacks", "plain")) == {PLAIN}


@pytest.mark.parametrize("frames", [FRAME_POINTERS, "-fomit-frame-pointer"])
def test_code_without_tables_is_unwound_by_its_instructions(frames, tmp_path):
    run("objcopy", "-R", ".debug_frame", program(f"-O0 -fno-asynchronous-unwind-tables {frames}"),
        "bare")
    assert spinning(record(tmp_path / "bare", "plain")) == {PLAIN}


def test_stacks_pass_through_the_vdso():
    stacks = user_stacks(record(program(), "poll_clock", microseconds=100000))
    ours = {stack for stack in stacks if any("clock_gettime" in name for name in stack)
            and "calibrate" not in stack}
    assert {outline(stack) for stack in ours} == {("lib", "main", "poll_clock", "lib")}
    assert any("poll_clock" in stack[:-2] for stack in ours)


def test_live_stacks_are_unwound_without_being_asked():
    stacks = hotline_folded("top", "-F", "4000", "--", *command(program(), "plain"))
    assert {outline(stack[1:]) for stack in stacks if stack[-1] == "spin_[i]"} == {PLAIN}


def test_chains_are_whole_in_a_libc_without_symbols(tmp_path, monkeypatch):
    binary = program(f"-O0 {FRAME_POINTERS}")
    [libc] = re.findall(r"libc\.so\.6 => (\S+)", run("ldd", binary).stdout)
    image = Path(libc).read_bytes()
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", libc).stdout)[1])
    Path("libc.so.6").write_bytes(image.replace(build_id, build_id[::-1]))
    run("objcopy", "-R", ".gnu_debuglink", "libc.so.6")
    run("objcopy", "-S", binary, "stripped")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    path = perf(tmp_path / "stripped", "fp", "plain", "threaded")
    assert len({stack[0] for stack in user_stacks(path) if stack[0].startswith("libc.so.6+")}) >= 2
    blamed = [finding["object"] for finding in problems(path).get("no-frame-pointers", [])]
    assert "libc.so.6" not in blamed


@needs("x86-64")
@pytest.mark.parametrize("call_graph", ["dwarf", "fp"])
def test_stripped_go_has_whole_stacks_also_from_the_system_stack(call_graph):
    source = PROGRAMS / "goroutines.go"
    binary = cached("goroutines", source.read_bytes(), lambda path: run(
        "go", "build", "-ldflags=-s -w", "-o", path, source,
        env={**os.environ, "GOCACHE": str(path.parent / "go")}))
    hotline("record", "-e", "cpu-clock:u", "-F", "4000", "--call-graph", call_graph, "--", binary)
    stacks = user_stacks("perf.data")
    assert {(stack[0], *stack[-3:]) for stack in stacks if stack[-1] == "main.leaf"} == {
        ("runtime.goexit", "main.worker", "main.middle", "main.leaf")}
    assert "runtime.goexit" in {stack[0] for stack in stacks if "runtime.gcDrain" in stack}
    assert not {"no-unwind-info", "no-frame-pointers"} & set(problems("perf.data"))
