"""Names and callers of code that was rewritten, moved or made by a newer or rarer toolchain."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import (PROGRAMS, build, cached, hotline, hotline_folded, hotline_json, perf_record,
                     run, shares, started)
from support.machine import needs
from support.perfdata import PID, Recording
from support.stacks import outline, program, record, user_stacks
from support.symbolizers import code_symbols, symbolize


def heaviest(stacks):
    """In user code, since a slow disk can outweigh a short program."""
    return max((stack for stack in stacks if not stack[-1].endswith("_[k]")), key=stacks.get)


@needs("x86-64")
def test_bolt_keeps_the_stacks_of_the_code_that_it_moved_and_that_it_left(tmp_path):
    plain = program("-O2 -gdwarf-4 -fno-pie -no-pie -Wl,--emit-relocs")
    run("llvm-bolt-16", plain, "-o", "bolted", "--update-debug-sections", "--skip-funcs=outer")
    found = {outline(stack) for stack in user_stacks(record(tmp_path / "bolted", "plain"))}
    assert {stack for stack in found if "work" in stack} >= {
        ("lib", "main", "plain", "outer", "work", "step", "spin")}
    assert not any(stack[0] == "[truncated]" for stack in found if "work" in stack)


@pytest.mark.parametrize("part, linker", [("all", "bfd"), ("all", "lld"), ("huge", "bfd")])
def test_code_that_was_moved_to_anonymous_memory_keeps_its_names(part, linker):
    moved = build("names/moved.c", f"-O2 -g -fno-toplevel-reorder -fuse-ld={linker}")
    hotline("record", "--", moved, part)
    assert heaviest(hotline_folded("report"))[-3:] == ("main", "drive", "spin")
    with started(moved, part, "for ever", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        hotline("record", "-p", process.pid, "--duration", "0.3")
    assert heaviest(hotline_folded("report"))[-3:] == ("main", "drive", "spin")


def test_anonymous_code_is_a_librarys_only_where_a_loader_would_put_it():
    library = str(build("names/moved.c", "-O2 -g -fno-toplevel-reorder -fuse-ld=bfd"))
    base, huge, size = 0x7f0000000000, 2 << 20, 0x400000

    def object_after(start, length, file_length=size - 0x1000):
        made = Recording().mmap("/bin/true", 0x1000, 0x1000)
        made.mmap(library, base + 0x1000, file_length, 0x1000).mmap("//anon", base + start, length)
        report = hotline_json("report", "-i", made.sample(base + start + 8).write(), "-s", "dso")
        return report["rows"][0]["dso"]

    assert object_after(0x1000, size - 0x1000) == object_after(huge, huge) == "moved"
    assert object_after(huge, huge, file_length=huge - 0x1000) == "moved"
    assert object_after(0x8000, 0x1000) == object_after(size, huge) == f"[JIT] tid {PID}"


def test_generated_code_in_a_memfd_is_named_by_the_perf_map():
    done = hotline("record", "--", build("names/jit.c", "-O2 -DIN_MEMFD"))
    try:
        assert shares(hotline_json("report"))["generated loop"] > 0.9
    finally:
        os.remove(re.search(r"map=(\S+)", done.stderr)[1])


@pytest.mark.parametrize("mangled, name", [
    ("_D5store5Shelf5countMxFiZi", "store.Shelf.count"),
    ("_D5store4sortFZ4lessMFiiZb", "store.sort.less"),
    ("_D5store__T3maxTiZQhFiiZi", "store.max!(int).max"),
    # As clang 20 mangles these.
    ("_Z5scaleITkSt8integrallET_S0_", "scale<...>"),
    ("_Z5fixedITnDaLi3EEiv.cold", "fixed<...>"),
    ("_Z3addIiQrQT__XplfL0p_fL0p_RSt7same_asIS0_EEES0_S0_", "add<...>"),
    ("_ZN3BoxIiE3getIiTnNSt9enable_ifIXgtstT_Li1EEiE4typeELi0EEEiS3_", "Box<...>::get<...>"),
    ("_ZN3BoxIiEFeqERKS0_S2_Q8integralIT_E", "Box<...>::operator=="),
    ("_ZZ5scaleITkSt8integrallET_S0_ENKUlTkSt8integralS0_E_clIlEEDaS0_",
     "scale<...>(...)::{lambda(...)#1}::operator()<...>"),
])
def test_names_of_d_and_of_constrained_templates(mangled, name):
    Path("named.c").write_text(f'int f(void) __asm__("{mangled}"); int f(void) {{ return 1; }}')
    run("gcc", "-shared", "named.c", "-o", "named")
    [symbol] = [each for each in code_symbols("named") if each.name == mangled]
    assert symbolize("named", [symbol.start])[0][0][0].name == name


@needs("x86-64")
def test_go_whose_table_does_not_say_where_the_code_starts():
    """Makes a program look as those of Go 1.26 do, with that address only in .go.module."""
    source = PROGRAMS / "goroutines.go"
    whole = cached("goroutines", (source.read_bytes(), "-w"), lambda path: run(
        "go", "build", "-ldflags=-w", "-o", path, source,
        env={**os.environ, "GOCACHE": str(path.parent / "go")}))
    image = bytearray(whole.read_bytes())
    sections = run("readelf", "-SW", whole).stdout
    table = int(re.search(r"\.gopclntab +\w+ +\w+ (\w+)", sections)[1], 16)
    image[table + 24:table + 32] = bytes(8)
    Path("new").write_bytes(image)
    if ".go.module" not in sections:
        run("gdb", "-nx", "-batch", "-ex", "dump memory module (char*)&'runtime.firstmoduledata' "
            "(char*)&'runtime.firstmoduledata'+256", "-iex", "set language c", whole)
        run("objcopy", "--add-section", ".go.module=module", "new")
    run("objcopy", "-S", "new", "bare")
    # Its own run-time library would refuse to start, so the stacks are unwound afterwards.
    perf_record("perf.data", "-e", "cpu-clock:u", "--call-graph", "dwarf,4096", "--", whole)
    for binary in ("new", "bare"):
        os.replace(binary, whole.name)
        stacks = hotline_folded("report", "--symfs", ".")
        assert {(stack[1], *stack[-3:]) for stack in stacks if stack[-1] == "main.leaf"} == {
            ("runtime.goexit", "main.worker", "main.middle", "main.leaf")}


def twins(compiler="gcc", flags=""):
    return build("names/twins.c", f"-O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all {flags}",
                 compiler)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""), ("gcc", "-gdwarf-4 -fuse-ld=gold"), ("clang", "-Dnoipa=noinline")])
def test_folded_code_is_named_for_the_function_that_was_called(compiler, flags):
    binary = twins(compiler, flags)
    assert len({each.start for each in code_symbols(binary) if each.name.startswith("sum_")}) == 1
    hotline("record", "-F", "4000", "--", binary)
    report = hotline_json("report")
    rows = {row["symbol"]: row for row in report["rows"]}
    assert rows["sum_often"]["self"] > rows["sum_seldom"]["self"] > 0
    assert "sum_never" not in rows and "alias_of_other" not in rows
    assert "folded-code" not in [finding["problem"] for finding in report["health"]]
    script = hotline("report", "--format", "script").stdout
    for name in ("sum_often", "sum_seldom"):
        samples = rows[name]["samples"]
        assert len(re.findall(rf": \n\t *\w+ {name}\+", script)) == samples
        assert hotline_json("report", "--symbols", name)["rows"][0]["samples"] == samples
        assert f" {samples:,} samples in this code" in hotline("annotate", "--stdio", name).stdout


@needs("uprobes")
def test_a_probe_on_folded_code_names_another_function_that_will_hit_it():
    done = hotline("probe", "--watch", "sum_never n", "--", twins())
    assert re.search(r"sum_\w+ and sum_\w+ have the same code.*without --icf", done.stderr)
