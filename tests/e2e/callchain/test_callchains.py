"""Callchains in recordings that are built byte by byte around real programs."""
import random
import re
import struct

import pytest

from support import build, hotline, hotline_folded, hotline_json, run
from support.machine import needs
from support.perfdata import (BRANCH_CALL_STACK, BRANCH_STACK, CALLCHAIN, KERNEL, MODE_KERNEL, PID,
                              REGS_USER, STACK_USER, USER, USUAL, Event, Recording)
from support.traces import WITH_COPY, Trace, aarch64_recording, aarch64_samples

BASE = 0x550000000000
KERNEL_TEXT = 0xffffffff81000000
WILD = 0x7777000


class Program:
    """tests/programs/stacks.c, as if it were mapped at `base`."""

    def __init__(self, base=BASE):
        self.path = build("stacks.c", "-O2 -g -fno-optimize-sibling-calls -fno-omit-frame-pointer "
                                      "-fPIE -pie -pthread")
        self.base = base
        self.code = {name: re.findall(r"^ *(\w+):\t(.*)", body, re.MULTILINE) for name, body in
                     re.findall(r"<(\w+)>:\n(.*?)\n\n", run(
                         "objdump", "-d", "--no-show-raw-insn", self.path).stdout, re.DOTALL)}

    def at(self, function, pattern, after=0):
        """The address of the last instruction that matches, or of a later one."""
        lines = self.code[function]
        index = [i for i, (_, text) in enumerate(lines) if re.search(pattern, text)][-1]
        return self.base + int(lines[index + after][0], 16)

    def recording(self, **event):
        event.setdefault("sample_type", USUAL | CALLCHAIN)
        return Recording(Event(**event)).comm("prog").mmap(str(self.path), self.base, 0x8000)

    def names(self, address):
        """llvm-symbolizer's frames for an address, outermost first."""
        frames = run("llvm-symbolizer", "-e", self.path, hex(address - self.base)).stdout.split()
        outermost, *inlined = reversed(frames[::2])
        return (outermost, *(f"{name}_[i]" for name in inlined))


def stacks(made, *options):
    return {stack[1:] for stack in hotline_folded("report", "-i", made.write(), *options)}


@pytest.fixture(name="program")
def default_program():
    return Program()


@needs("x86-64")
@pytest.mark.parametrize("garbage", [0, 1, 4095, WILD])
def test_garbage_ends_a_chain_and_cuts_it_unless_main_was_reached(program, garbage):
    leaf, caller = program.at("work", "cmp"), program.at("outer", "call", 1)
    main = program.at("main", r"call +\*", 1)
    inner = (*program.names(caller - 1), *program.names(leaf))

    def with_chain(*chain):
        return stacks(program.recording().sample(leaf, chain=[USER, leaf, *chain]))

    assert with_chain(caller, garbage, main) == {("[truncated]", *inner)}
    assert with_chain(caller, main, garbage, caller) == {("main", *inner)}


@needs("x86-64")
def test_a_chain_that_simply_ends_or_is_absent_is_not_marked(program):
    leaf, caller = program.at("work", "cmp"), program.at("outer", "call", 1)
    made = program.recording().sample(leaf, chain=[USER, leaf, caller]).sample(leaf)
    assert stacks(made) == {("outer", *program.names(leaf)), program.names(leaf)}


@needs("x86-64")
def test_both_orders_show_the_same_frames(program):
    leaf, caller = program.at("work", "cmp"), program.at("outer", "call", 1)
    beyond = program.at("plain", "call", 1)
    path = program.recording().sample(leaf, chain=[USER, leaf, caller, 8, beyond]).write()
    for order in ("caller", "callee"):
        text = hotline("report", "-i", path, "--stdio", "-g", f"graph,0,{order}").stdout
        assert "outer" in text and "[truncated]" in text and not re.search(r"\bplain\b", text)


@needs("x86-64")
def test_a_low_address_inside_a_recorded_mapping_is_valid():
    program = Program(base=0)
    leaf, low = program.at("work", "cmp"), 0x100
    [stack] = stacks(program.recording().sample(leaf, chain=[USER, leaf, low]))
    assert stack[1:] == program.names(leaf) and stack[0] != "[truncated]"


def test_without_mappings_only_low_addresses_are_garbage():
    made = Recording(Event(sample_type=USUAL | CALLCHAIN)).comm("prog")
    made.sample(WILD, chain=[USER, WILD, WILD + 8, WILD + 16])
    made.sample(WILD, chain=[USER, WILD, WILD + 8, 16, WILD + 16])
    assert stacks(made) == {("[unknown]",) * 3, ("[truncated]", "[unknown]", "[unknown]")}


@needs("x86-64")
def test_markers_choose_the_address_space_and_the_first_user_address_is_exact(program, tmp_path):
    (tmp_path / "kallsyms").write_text("".join(
        f"{KERNEL_TEXT + 0x100 * i:x} T {name}\n"
        for i, name in enumerate(["_text", "entry", "handle", "_etext"])))
    made = program.recording().mmap("[kernel.kallsyms]_text", KERNEL_TEXT, 0x1000, KERNEL_TEXT,
                                    pid=-1, mode=MODE_KERNEL)
    entered = program.base + int(program.code["outer"][0][0], 16)
    made.sample(KERNEL_TEXT + 0x200, mode=MODE_KERNEL, chain=[
        KERNEL, KERNEL_TEXT + 0x200, KERNEL_TEXT + 0x200, USER, entered,
        program.at("plain", "call", 1)])
    assert stacks(made, "--kallsyms", "kallsyms") == {
        ("plain", "outer", "entry_[k]", "handle_[k]")}


@needs("x86-64")
def test_lbr_call_stacks_have_the_samples_own_leaf_and_inline_frames(program):
    leaf = program.at("burn", "cmp")
    calls = [program.at("next_statement", "call"), program.at("main", r"call +\*")]
    branches = [(call, program.at("work", "ret")) for call in calls]
    wrong = [USER, leaf, program.at("outer", "call", 1)]

    def recorded(branch_sample_type, branches=branches):
        made = program.recording(sample_type=USUAL | CALLCHAIN | BRANCH_STACK,
                                 branch_sample_type=branch_sample_type)
        return stacks(made.sample(leaf, chain=wrong, branches=branches))

    inner = (*program.names(calls[0]), *program.names(leaf))
    assert "first_[i]" in inner and "spin_[i]" in inner
    assert recorded(BRANCH_CALL_STACK) == {("main", *inner)}
    assert recorded(BRANCH_CALL_STACK, [branches[0], (0, 0), branches[1]]) == {
        ("[truncated]", *inner)}
    assert recorded(BRANCH_CALL_STACK, branches[:1] * 32).pop()[0] == "[truncated]"
    any_branch = 1 << 3
    assert recorded(any_branch) == {("outer", *program.names(leaf))}


@needs("x86-64")
def test_an_lbr_stack_that_fills_the_cpus_entries_is_cut(program):
    leaf, call = program.at("burn", "cmp"), program.at("next_statement", "call")

    def cut(depths, stated=None, outermost=call):
        made = program.recording(sample_type=USUAL | CALLCHAIN | BRANCH_STACK,
                                 branch_sample_type=BRANCH_CALL_STACK)
        if stated:
            made.features[28] = made.pack("I", 1) + made.string("branches") + made.string(stated)
        for depth in depths:
            made.sample(leaf, chain=[USER, leaf],
                        branches=[(call, leaf)] * (depth - 1) + [(outermost, leaf)])
        return {sum(name in ("next_statement", "main") for name in stack)
                for stack in stacks(made) if stack[0] == "[truncated]"}

    assert cut([15, 16]) == cut([15, 16], "16") == {16}
    assert cut([16, 32], "32") == cut([17, 16, 32]) == {32}
    assert cut([8], "8") == {8}
    assert cut([16], "16", outermost=program.at("main", r"call +\*")) == set()


@needs("x86-64")
def test_a_replaced_mapping_is_not_remembered(program):
    leaf = program.at("work", "cmp")
    made = program.recording().sample(leaf).fork(PID + 1).mmap("/other", BASE, 0x8000)
    made.sample(leaf, period=10).sample(leaf, period=100, pid=PID + 1)
    rows = hotline_json("report", "-i", made.write(), "-s", "dso")["rows"]
    assert {row["dso"]: row["self"] for row in rows} == {"stacks": 101, "other": 10}


@needs("x86-64")
def test_random_registers_and_stacks_lose_no_sample(program):
    chance = random.Random(4)
    top = 0x7ffc00000000

    def word():
        return chance.choice([BASE + chance.randrange(0x1000, 0x2400), chance.getrandbits(64),
                              top + 8 * chance.randrange(-4, 70), 0])

    for copy in (512, 8192):
        made = program.recording(sample_type=USUAL | CALLCHAIN | REGS_USER | STACK_USER,
                                 regs_user=0xff0fff, stack_user=copy)
        for _ in range(1500):
            registers = [word() for _ in range(20)]
            registers[7] = chance.choice([top, top, top, word()])
            made.sample(registers[8], regs=registers, chain=[USER, registers[8], word(), word()],
                        stack=made.words([word() for _ in range(chance.randrange(65))]))
        assert sum(hotline_folded("report", "-i", made.write()).values()) == 1500


@needs("x86-64")
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O2"), ("gcc", "-O0 -fcf-protection -Wl,-z,ibtplt"),
    ("clang", "-O2 -fno-omit-frame-pointer -fuse-ld=lld")])
def test_every_instruction_of_prologues_stubs_and_the_lazy_binder_unwinds(compiler, flags):
    trace = Trace(f"-g {flags}", compiler)
    made = trace.recording(**WITH_COPY)
    for registers, stack in trace.samples:
        made.sample(registers[8], regs=registers, stack=stack)
    found = stacks(made, "--no-inline")
    assert {(stack[0], *stack[3:6]) for stack in found} == {("_start", "main", "child", "journey")}
    tails = {stack[6:] for stack in found}
    assert {(), ("small",), ("small", "tiny"), ("labs@plt",)} <= tails
    assert any(tail[1:2] == ("_dl_fixup",) for tail in tails)


CALLS = ("middle", "flexible", "leaf")


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fomit-frame-pointer",
                                   "-O2 -march=armv8.3-a -mbranch-protection=pac-ret+leaf"])
def test_aarch64_stacks_with_signal_frames_and_signed_returns(flags):
    path, samples = aarch64_samples(flags)
    made = aarch64_recording(path, sample_type=USUAL | REGS_USER | STACK_USER,
                             regs_user=2**33 - 1, stack_user=16384)
    for registers, stack in samples:
        made.sample(registers[32], regs=registers, stack=stack)
    assert ("pac-ret" in flags) == any(registers[30] >> 48 for registers, _ in samples)
    handler = ("_start", "main", "raise_signal", "trampoline", "handler")
    assert stacks(made, "--no-inline") == {handler} | {
        (*root, *CALLS[:depth]) for root in (handler[:2], handler) for depth in (1, 2, 3)}


def test_the_link_register_restores_an_aarch64_leafs_caller():
    path, samples = aarch64_samples("-O2 -fno-omit-frame-pointer -momit-leaf-frame-pointer")
    made = aarch64_recording(path, sample_type=USUAL | CALLCHAIN | REGS_USER, regs_user=1 << 30)
    for registers, stack in samples[:3]:
        chain, frame = [USER, registers[32]], registers[29]
        while frame:
            frame, address = struct.unpack_from("<2Q", stack, frame - registers[31])
            chain.append(address)
        made.sample(registers[32], chain=chain, regs=[registers[30]])
    assert stacks(made, "--no-inline") == {
        ("_start", "main", *CALLS[:depth]) for depth in (1, 2, 3)}
