"""Instructions that the kernel would refuse, skip or crash on get no uprobe."""
import json
import re
from pathlib import Path

import pytest

from support import build, hotline, run
from support.machine import need, needs
from support.probes import own_copy


@needs("x86-64")
@pytest.mark.parametrize("function, place", [
    ("like_jmp", 1), ("like_je", 1), ("like_jg", 1), ("like_ret", 1), ("like_popf", 1),
    ("like_outs", 1), ("locked", 1), ("plain", 0)])
def test_a_site_moves_past_them(function, place):
    program = build("vector_sites.c")
    code = run("objdump", f"--disassemble={function}", program).stdout
    addresses = re.findall(r"^ +(\w+):\t", code, re.MULTILINE)
    definition = hotline("probe", "-x", program, "-D", function).stdout
    assert definition.endswith(f":0x{addresses[place]}\n")


@needs("x86-64")
def test_a_site_that_cannot_move_is_refused():
    done = hotline("probe", "-x", build("vector_sites.c"), "-D", "stuck", status=1)
    assert "cannot safely probe the instruction at stuck+0" in done.stderr


def only_hit(definition):
    need("uprobes")
    need("AVX2")
    done = hotline("probe", "--format", "json", "--prober", "uprobe", "--watch", definition, "--",
                   own_copy("vector_sites.c"))
    [hit] = map(json.loads, done.stdout.splitlines())
    return hit


@needs("x86-64")
def test_a_moved_site_is_hit_and_shows_no_changed_value():
    hit = only_hit("locked counter before=counter[0]")
    assert int(hit["values"]["counter"], 16) and hit["missing"] == {"before": "may be overwritten"}


@needs("x86-64")
def test_a_moved_site_shows_no_wrong_constant_address():
    """Such an address is worked out from the program counter, which the move changes."""
    hit = only_hit("with_constant constant")
    [spare] = re.findall(r"(\w+) B spare", run("nm", build("vector_sites.c")).stdout)
    assert int(hit["values"]["constant"], 16) % 4096 == int(spare, 16) % 4096


def test_aarch64():
    """`here` is where the probe must end up; without one it must be refused."""
    pair = "ldaxr w1, [x0]; add w1, w1, 1; stlxr w2, w1, [x0]"
    cases = [(0, "here: paciasp"), (0, "here: bti c"), (0, "here: adrp x0, ."), (0, "here: nop"),
             (0, "here: ldar w0, [x0]"), (0, "here: mrs x0, tpidr_el0"), (0, "here: br x1"),
             (0, "ldr x1, .; here: nop"), (0, "ldr d0, .; prfm pldl1keep, .; here: nop"),
             (0, "yield; msr fpcr, x0; here: nop"), (0, "svc 0"), (0, "retaa"), (0, "blraaz x1"),
             (0, pair), (4, pair), (8, pair), (12, f"{pair}; here: nop; {pair}")]
    Path("a.s").write_text("".join(
        f".type f{n}, @function; f{n}: {code.replace('here', f'here{n}')}; ret\n"
        f".size f{n}, .-f{n}\n"
        for n, (_, code) in enumerate(cases)))
    run("clang", "--target=aarch64-linux-gnu", "-march=armv8.5-a", "-shared", "-nostdlib",
        "-fuse-ld=lld", "a.s", "-o", "a.so")
    labels = {line.split()[2]: int(line.split()[0], 16)
              for line in run("llvm-nm", "a.so").stdout.splitlines()}
    for n, (offset, code) in enumerate(cases):
        done = hotline("probe", "-x", "./a.so", "--format", "json", "-D", f"f{n}+{offset}",
                       status=0 if "here" in code else 1)
        if "here" in code:
            assert int(json.loads(done.stdout)["sites"][0]["address"], 16) == labels[f"here{n}"]
        else:
            assert "cannot safely probe" in done.stderr, code
