"""A step that no unwind table describes is kept only if the code supports it."""
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from support import build, hotline, perf_record, run
from support.backtraces import compare
from support.machine import needs
from support.perfdata import Event, Recording
from support.stacks import FRAME_POINTERS, problems, user_stacks
from support.traces import (IP, WITH_COPY, Trace, aarch64_recording, aarch64_samples,
                            names_by_sample, verdicts)

NO_TABLES = "-fno-asynchronous-unwind-tables"


def odd_stacks(scene, flags="", call_graph="dwarf"):
    hotline("record", "-e", "cpu-clock:u", "-F", "4000", "--call-graph", call_graph, "--",
            build("odd_stacks.c", f"-O2 -g -pthread {flags}"), scene)
    return user_stacks("perf.data")


@needs("x86-64")
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O2"), ("gcc", f"-O2 {NO_TABLES}"), ("gcc", f"-O0 {NO_TABLES}"),
    ("clang", f"-Os {NO_TABLES}")])
def test_every_instruction_of_code_without_tables_has_its_true_callers(compiler, flags):
    trace = Trace(f"-DWITH_ASSEMBLY {flags}", compiler)
    made = trace.recording(**WITH_COPY)
    for registers, stack in trace.samples:
        made.sample(registers[IP], regs=registers, stack=stack)
    names = trace.true_names()
    assert {"borrows_rbp", "realigns", "hands_over", "may_die"} <= {each[0] for each in names}
    assert set(verdicts(names_by_sample(made), names)) == {"right"}


@needs("x86-64")
@pytest.mark.parametrize("call_graph", ["dwarf", "fp"])
def test_a_distant_callers_frame_pointer_is_not_taken_for_generated_codes(call_graph):
    stacks = odd_stacks("generated", call_graph=call_graph)
    assert {stack for stack in stacks if stack[-1] == "[unknown]"} == {("[truncated]", "[unknown]")}


def test_a_chain_ends_at_a_function_without_a_frame_pointer():
    binary = build("odd_stacks.c", f"-O0 -g -pthread {FRAME_POINTERS}")
    perf_record("perf.data", "-e", "cpu-clock:u", "-g", "--", binary, "sorted")
    stacks = [stack for stack in user_stacks("perf.data") if stack[-2:] == ("compare", "spin")]
    assert stacks and all("sorted" in stack or "main" not in stack for stack in stacks)


@pytest.mark.parametrize("flags, call_graph", [("", "dwarf"), (FRAME_POINTERS, "fp")])
def test_a_fibers_stack_is_whole_from_where_it_was_planted(flags, call_graph):
    [stack] = {stack for stack in odd_stacks("fiber", flags, call_graph) if stack[-1] == "spin"}
    assert re.fullmatch("__start_?context", stack[0]) and stack[1:] == ("in_fiber", "spin")
    assert "no-unwind-info" not in problems("perf.data")


@needs("x86-64")
def test_a_new_thread_begins_in_clone_and_its_parent_goes_on_there():
    """gdb gives the parent's state at the system call. The child's differs as the kernel says."""
    names = "rax rbx rcx rdx rsi rdi rbp rsp rip eflags cs ss r8 r9 r10 r11 r12 r13 r14 r15".split()
    script = ["catch syscall clone clone3", "run", "dump memory stack $sp $sp+1536",
              *(f'printf "={name} %lu\\n", ${name}' for name in names), "info proc mappings"]
    text = run("gdb", "-nx", "-batch", *[word for line in script for word in ("-ex", line)],
               "--args", build("odd_stacks.c", "-O2 -g -pthread "), "thread").stdout
    registers = [int(value) for value in re.findall(r"^=\w+ (\d+)", text, re.MULTILINE)]
    made = Recording(Event(**WITH_COPY))
    for start, size, offset, name in re.findall(
            r"(0x\w+) +0x\w+ +(0x\w+) +(0x\w+) +r-xp +(/.*)", text):
        made.mmap(name, int(start, 16), int(size, 16), int(offset, 16))
    stack = Path("stack").read_bytes()
    made.sample(registers[IP], regs=registers, stack=stack)
    made.sample(registers[IP], regs=[0, *registers[1:]], stack=b"A" * 512)
    parent, child = names_by_sample(made)
    assert "clone" in parent[0] and "thread" in parent and child == parent[:1]


@pytest.mark.parametrize("compiler", ["clang", "aarch64-linux-gnu-gcc"])
@pytest.mark.parametrize("level", ["-O0", "-O2", "-O2 -fomit-frame-pointer"])
def test_aarch64_code_without_tables(compiler, level):
    path, samples = aarch64_samples(f"{level} {NO_TABLES} -fno-unwind-tables -g0", compiler)
    made = aarch64_recording(path, **{**WITH_COPY, "regs_user": 2**33 - 1})
    for registers, stack in samples[:3]:
        made.sample(registers[32], regs=registers, stack=stack)
    whole = ["leaf", "flexible", "middle", "main", "_start"]
    assert names_by_sample(made) == [whole, whole[1:], whole[2:]]


def test_on_aarch64_a_frame_pointer_does_not_tell_where_the_callers_frame_begins():
    """Code that cannot be read, with its frame's record below its locals as gcc lays it out."""
    path, samples = aarch64_samples("-O2 -fno-omit-frame-pointer", "aarch64-linux-gnu-gcc")
    made = aarch64_recording(path, **{**WITH_COPY, "regs_user": 2**33 - 1})
    made.mmap("//anon", 0x7000000, 0x1000)
    registers, stack = samples[2]
    call = re.search(r"<middle>:.*?(\w+):\s+\w+\s+blr\s",
                     run("aarch64-linux-gnu-objdump", "-d", path).stdout, re.DOTALL)[1]
    frame = struct.pack("<2Q", registers[29], int(call, 16) + 4) + b"A" * 48
    registers[29] = registers[31] = registers[31] - len(frame)
    registers[32] = 0x7000010
    made.sample(registers[32], regs=registers, stack=frame + stack)
    assert names_by_sample(made) == [["[unknown]", "middle", "main", "_start"]]


@needs("x86-64")
@pytest.mark.parametrize("command", [
    ["factor", (2**1279 - 1) * (2**2203 - 1)], ["openssl", "speed", "-seconds", "9", "rsa2048"]],
    ids=["gmp", "openssl"])
def test_stacks_in_hand_written_assembly_are_gdbs_or_cut(command):
    found = Counter(verdict.split(",")[0] for verdict, *_ in compare(40, *command))
    assert found["right"] >= 30 and found["right"] + found["cut"] == 40, found
