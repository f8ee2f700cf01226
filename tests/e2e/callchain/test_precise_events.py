"""A precise event's address is exact, but its chain and its stack are those of a later moment."""
from collections import Counter

import pytest

from support.machine import needs
from support.perfdata import (CALLCHAIN, EXCLUDE_KERNEL, KERNEL, MODE_KERNEL, SAMPLE_ID_ALL, USER,
                              USUAL)
from support.traces import IP, WITH_COPY, Trace, names_by_sample, verdicts

PRECISE = SAMPLE_ID_ALL | EXCLUDE_KERNEL | 3 << 15
CHAIN = {"sample_type": USUAL | CALLCHAIN}
KERNEL_TEXT = 0xffffffff81000000

pytestmark = needs("x86-64")


@pytest.mark.parametrize("flags", ["-O2", "-O0"])
@pytest.mark.parametrize("taken", ["chain", "copy", "copy and chain", "exact copy and chain"])
def test_every_skid_of_up_to_eight_instructions_gives_the_true_stack_or_a_cut_one(taken, flags):
    trace = Trace(flags)
    chains, names = list(trace.true_chains()), trace.true_names()
    made = trace.recording(flags=PRECISE, **(WITH_COPY if "copy" in taken else CHAIN))
    pairs = [(exact, late) for exact in range(len(chains))
             for late in range(exact, min(exact + 9, len(chains)))
             if names[exact][-2:] == ["journey", "child"]]
    for exact, late in pairs:
        registers, stack = trace.samples[exact if "exact" in taken else late]
        made.sample(chains[exact][0], chain=[USER, *chains[late]] if "chain" in taken else [],
                    regs=[*registers[:IP], chains[exact][0], *registers[IP + 1:]],
                    stack=stack[:4096])
    found = verdicts(names_by_sample(made), [names[exact] for exact, _ in pairs])
    assert set(found) <= {"right", "cut"}, Counter(found)
    assert found.count("cut") < len(found) / 10
    # Across one call or return of the program's own, the code always shows the way.
    assert {verdict for verdict, pair in zip(found, pairs)
            if {names[each][0] for each in pair} in ({"journey", "small"}, {"small", "tiny"})
            } == {"right"}


def test_the_kernel_is_left_out_if_it_was_entered_after_the_event(tmp_path):
    (tmp_path / "kallsyms").write_text("".join(
        f"{KERNEL_TEXT + 0x100 * i:x} T {name}\n"
        for i, name in enumerate(["_text", "entry", "handle", "inner", "_etext"])))
    entry, handle, inner = (KERNEL_TEXT + 0x100 * i + 8 for i in (1, 2, 3))
    trace = Trace("-O2")
    chain = next(chain for chain in trace.true_chains() if len(chain) == 4)
    made = trace.recording(flags=PRECISE, **CHAIN).mmap(
        "[kernel.kallsyms]_text", KERNEL_TEXT, 0x1000, KERNEL_TEXT, pid=-1, mode=MODE_KERNEL)
    made.sample(chain[0], chain=[KERNEL, handle, entry, USER, *chain])
    made.sample(entry, mode=MODE_KERNEL, chain=[USER, *chain])
    made.sample(handle, mode=MODE_KERNEL, chain=[KERNEL, inner, handle + 8, entry, USER, *chain])
    made.sample(inner, mode=MODE_KERNEL, chain=[KERNEL, handle, entry, USER, *chain])
    user = ["tiny", "small", "journey", "child"]
    assert names_by_sample(made, "--kallsyms", "kallsyms") == [
        user, ["entry", *user], ["handle", "entry", *user], ["inner", "handle", "entry", *user]]
