"""Names and lines, for all that compilers, linkers and packagers make of a program."""
import os
import random
import re
import resource
import shutil
from pathlib import Path

import pytest

from support import (PROGRAMS, build, cached, hotline_folded, hotline_json, line_of, perf_record,
                     recording, run, shares)
from support.machine import need
from support.symbolizers import (SYMBOLIZE, addresses_of, code_symbols, disagreements,
                                 llvm_symbolize, random_addresses, symbolize)

NAMES = PROGRAMS / "names"
OPTIMISED = "-O2 -g -fno-optimize-sibling-calls"
WITH_STACKS = "-e cpu-clock:u -F 4000 --call-graph dwarf,2048"
WHOLE_CHAIN = ("main", "outer", "work", "step_[i]")
STEP_IN_WORK = [("step", line_of("names/chain.c", "in step")),
                ("work", line_of("names/chain.c", "in work"))]


def chain(flags="", compiler="gcc"):
    return build("names/chain.c", f"{OPTIMISED} {flags}", compiler)


def shell(script):
    """Runs the commands in the test's folder, where chain.c is a.c."""
    shutil.copy(NAMES / "chain.c", "a.c")
    shutil.copy(NAMES / "spin.h", "spin.h")
    run("sh", "-ec", script, env={**os.environ, "O": OPTIMISED})


def hottest(data, *options):
    stacks = hotline_folded("report", "-i", data, *options)
    stack = max(stacks, key=stacks.get)
    return stack[stack.index("main"):] if "main" in stack else stack


def hottest_of(program):
    return hottest(perf_record("perf.data", *WITH_STACKS.split(), program))


def in_the_loop(program, reference=None):
    """(the names and lines in the middle of work(), health). `reference` has the symbols."""
    addresses = addresses_of(reference or program, "work")
    [frames], health = symbolize(program, [addresses[len(addresses) // 2]])
    return [(frame.name, int(frame.line)) for frame in frames], health


def hosts(program, addresses):
    return {(frames[-1].id, frames[-1].name) for frames in symbolize(program, addresses)[0]}


def found(program, name):
    """{full name: (ranges, entries of its copies)}"""
    rows = [line.split("\t") for line in run(SYMBOLIZE, program, name).stdout.splitlines()]
    return {row[0]: ([tuple(int(end, 16) for end in each.split("-")) for each in row[1].split()],
                     row[2].split()) for row in rows}


@pytest.mark.parametrize("compiler, flags", [
    ("clang", "-fno-pie -no-pie -fuse-ld=lld"),  # its addresses differ from its offsets
    ("clang", ""),  # has no .debug_aranges
    ("gcc", "-fuse-ld=gold"), ("gcc", "-fuse-ld=mold"), ("gcc", "-static"),
    ("gcc", "-static-pie"), ("gcc", "-flto"),
])
def test_layouts(compiler, flags):
    assert hottest(recording(chain(flags, compiler), options=WITH_STACKS)) == WHOLE_CHAIN


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-2"), ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf64"), ("gcc", "-gz=zlib"),
    ("gcc", "-gz=zlib-gnu"), ("gcc", "-Wl,--compress-debug-sections=zstd"),
    ("gcc", "-gsplit-dwarf"), ("gcc", "-gsplit-dwarf -gdwarf-4"),
    ("clang", "-gdwarf-4"), ("clang", "-gline-tables-only"),
])
def test_forms_of_dwarf(compiler, flags):
    assert in_the_loop(chain(flags, compiler)) == (STEP_IN_WORK, {})


@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_in_its_own_file_then_in_a_package_then_gone(version):
    shell(f"clang $O -gdwarf-{version} -gsplit-dwarf -c a.c {NAMES}/twin_b.c;"
          "clang twin_b.o a.o -o sp")
    assert in_the_loop("sp") == (STEP_IN_WORK, {})
    assert len(found("sp", "step")["step"][1]) == 1
    shell("llvm-dwp twin_b.dwo a.dwo -o sp.dwp; rm a.dwo; mkfifo a.dwo")
    assert in_the_loop("sp") == (STEP_IN_WORK, {})
    assert found("sp", "step")["step"][0]
    os.remove("sp.dwp")
    frames, health = in_the_loop("sp")
    assert [name for name, _ in frames] == ["work"]
    assert "a.dwo" in health["missing-split-dwarf"]


@pytest.mark.parametrize("flags", ["", "--dwarf-5"])
def test_dwz(flags):
    shell(f"gcc $O a.c -o one; cp one two; dwz {flags} -m common.debug one two")
    assert in_the_loop("one") == (STEP_IN_WORK, {})
    assert len(found("one", "step")["step"][1]) == 1
    os.remove("common.debug")
    frames, health = in_the_loop("one")
    assert frames == STEP_IN_WORK[1:]
    assert "common.debug" in health["missing-dwz-file"]


def test_mini_debug_info():
    shell("gcc $O a.c -o mi; objcopy --only-keep-debug mi mi.sym; strip -g mi.sym; xz mi.sym;"
          "objcopy -S --add-section .gnu_debugdata=mi.sym.xz mi")
    assert hottest_of("./mi") == ("main", "outer", "work")


@pytest.mark.parametrize("build_id", ["none", "sha1"])
def test_debug_link_is_checked(build_id):
    shell(f"gcc $O -Wl,--build-id={build_id} a.c -o full; mkdir .debug;"
          "objcopy --only-keep-debug full .debug/linked.debug;"
          "objcopy -S --add-gnu-debuglink=.debug/linked.debug full linked")
    assert in_the_loop("linked", "full") == (STEP_IN_WORK, {})
    shell(f"gcc $O -Wl,--build-id={build_id} -Dwork=impostor a.c -o .debug/linked.debug")
    frames, health = in_the_loop("linked", "full")
    assert frames == [(f"linked+{addresses_of('full', 'work')[0]:#x}", 0)]
    assert "debug-file-mismatch" in health


def test_aranges_that_list_only_some_units():
    shell(f"clang $O -c a.c; gcc $O a.o {NAMES}/twin_b.c -o mixed")
    assert in_the_loop("mixed") == (STEP_IN_WORK, {})
    assert not disagreements("mixed", 300)


def test_stripped_code_is_not_credited_to_the_symbol_before_it():
    shell("gcc $O -rdynamic a.c -o full; strip full -o bare")
    start = addresses_of("full", "work")[0]
    assert hottest_of("./bare") == ("main", "outer", f"bare+{start:#x}")
    assert {"no-symbols", "no-debug-info"} == set(in_the_loop("bare", "full")[1])
    assert found("bare", f"bare+{start:#x}")[f"bare+{start:#x}"][0] == [
        (start, addresses_of("full", "work")[-1] + 1)]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("version", [4, 5])
def test_code_that_the_linker_dropped_names_nothing(linker, version):
    compiled = cached("parts.o", (version, (NAMES / "parts.c").read_bytes()), lambda path: run(
        "gcc", *OPTIMISED.split(), f"-gdwarf-{version}", "-ffunction-sections", "-c",
        NAMES / "parts.c", "-o", path))
    run("gcc", compiled, "-Wl,--gc-sections", f"-fuse-ld={linker}", "-o", "parts")
    assert not addresses_of("parts", "dropped")
    for name in ("main", "check", "_start"):
        assert {host for _, host in hosts("parts", addresses_of("parts", name))} == {name}
    assert len(found("parts", "bump")["bump"][1]) == 2
    assert "no function dropped" in run(SYMBOLIZE, "parts", "dropped", status=1).stderr


@pytest.mark.parametrize("flags", ["-O2 -g", "-O2"])
def test_parts_clones_and_aliases_are_one_function(flags):
    program = build("names/parts.c", f"{flags} -fipa-cp-clone")
    symbols = code_symbols(program)
    for function, pattern in [("check", r"check(\.cold)?"), ("scale", r"scale\.constprop.*"),
                              ("public_name", "__internal_name")]:
        own = [symbol for symbol in symbols if re.fullmatch(pattern, symbol.name)]
        assert len(own) == (2 if function == "check" else 1)
        [(_, name)] = hosts(program, [symbol.start for symbol in own])
        assert name == function
        ranges = found(program, function)[function][0]
        assert all(any(start <= each.start and each.start + each.size <= end
                       for start, end in ranges) for each in own)


def test_sizeless_and_nested_symbols():
    program = build("names/parts.c", "-O2")
    at = {row.split()[-1]: int(row.split()[0], 16)
          for row in run("nm", "--defined-only", program).stdout.splitlines()}
    asked = [at["enclosing"] - 1, at["just_a_label"], at["nested"], at["after_nested"]]
    assert [frames[0].name for frames in symbolize(program, asked)[0]] == [
        "sizeless", "enclosing", "nested", "enclosing"]


def test_a_symbol_that_outreaches_its_debug_data_is_a_range_error():
    shell(r"""gcc $O -S a.c; sed -i 's/^\t.size\twork,/nop\n&/' a.s; gcc a.s -o odd""")
    *inside, beyond = addresses_of("odd", "work")
    assert not symbolize("odd", inside[:-3])[1]
    [first, last], health = symbolize("odd", [inside[0], beyond])
    assert first[-1].id == last[-1].id and health == {"range-error": f"{beyond:x}"}


def test_inlining_past_the_limit_is_marked():
    bodies = ["sink = 1"] + [f"f{n}()" for n in range(299)]
    Path("deep.c").write_text("volatile int sink;\n" + "".join(
        f"static inline __attribute__((always_inline)) void f{n}(void) {{ {body}; }}\n"
        for n, body in enumerate(bodies)) + "int main(void) { f299(); }\n")
    run("clang", "-O1", "-g", "deep.c", "-o", "deep")
    frames = max(symbolize("deep", addresses_of("deep", "main"))[0], key=len)
    assert [frame.name for frame in frames] == [f"f{n}" for n in range(256)] + ["[inlined]", "main"]


@pytest.mark.parametrize("flags", ["", "-flto", "-g0"])
def test_copies_in_two_units_are_one_function_and_static_namesakes_are_two(flags):
    program = build("names/twin_a.c", f"{OPTIMISED} {flags} {NAMES}/twin_b.c")
    middles = [symbol.start + symbol.size // 2
               for symbol in code_symbols(program) if symbol.name.startswith("helper")]
    first, second = symbolize(program, middles)[0]
    assert first[-1].name == second[-1].name == "helper" and first[-1].id != second[-1].id
    if flags != "-g0":
        assert first[0].name == "shared" and first[0].id == second[0].id


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_names(compiler):
    program = build("names/lambda.cpp", OPTIMISED, compiler)
    _, go, each, call = hottest(recording(program, options=WITH_STACKS))
    assert go == "app::go"
    assert re.fullmatch(r"\(anonymous namespace\)::Pool::each<.*>_\[i\]", each)
    assert re.fullmatch(r"app::go(\(\))?::.*::operator\(\)_\[i\]", call)
    overloads = {"app::Cart::add(int)", "app::Cart::add(double)"}
    assert set(found(program, "app::Cart::add")) == set(found(program, "add")) == overloads
    assert set(found(program, "_ZN3app4Cart3addEd")) == {"app::Cart::add(double)"}
    assert set(found(program, "Cart::add(int)")) == {"app::Cart::add(int)"}
    assert set(found(program, "twice")) == {"app::twice<int>(int)"}
    assert "did you mean app::go" in run(SYMBOLIZE, program, "app::og", status=1).stderr


@pytest.mark.parametrize("flags, expected", [
    ("-C symbol-mangling-version=v0", "<grid::geo::Grid<u32>>::walk"), ("-g", None)])
def test_rust_names(flags, expected):
    program = build("names/grid.rs", f"-O {flags}")
    [symbol] = [each for each in code_symbols(program) if re.search("Grid.*4walk", each.name)]
    spelled = "grid::geo::Grid<T>::walk" if symbol.name.startswith("_ZN") else \
        run("llvm-cxxfilt", symbol.name).stdout.strip()
    [(_, name)] = hosts(program, [symbol.start])
    assert name == spelled == (expected or spelled)
    assert name in found(program, "walk")


def test_go_names_with_and_without_symbols():
    source = NAMES / "walker.go"
    program = cached("walker", source.read_bytes(), lambda path: run(
        "go", "build", "-o", path, source, env={**os.environ, "GOCACHE": str(path.parent / "go")}))
    name = "main.(*walker).cold"
    run("strip", program, "-o", "bare")
    for each in (program, "bare"):
        assert {host for _, host in hosts(each, addresses_of(program, name))} == {name}
        assert name in found(each, "cold")


@pytest.mark.parametrize("flags", ["", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=lld",
                                   "-fuse-ld=gold", "-fuse-ld=mold", "-Wl,-z,now", "-static"])
def test_plt_stubs(flags):
    if "ibtplt" in flags:
        need("x86-64")
    program = build("names/stubs.c", f"-O2 -fno-builtin {flags}")
    listing = run("objdump", "--disassemble=main", program).stdout
    targets = [int(at, 16) for at in re.findall(r"\t(?:call|bl)\s+([0-9a-f]+) ", listing)]
    expected = {"labs" if flags == "-static" else "labs@plt", "strlen@plt"}
    assert {name for _, name in hosts(program, targets + [at + 5 for at in targets])} == expected


def test_samples_in_plt_stubs():
    data = recording(build("names/stubs.c", "-O2 -fno-builtin"), options="-F 10000")
    own = shares(hotline_json("report", "-i", data, "--dsos", "stubs"))
    assert {"labs@plt", "strlen@plt"} & set(own)
    assert own.get("_init", 0) + own.get("[unknown]", 0) < 0.02


def test_libc_goes_by_the_names_that_people_know():
    libc = Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
    for name in ("malloc", "free", "puts", "read", "qsort"):
        assert {host for _, host in hosts(libc, addresses_of(libc, name)[:1])} == {name}


@pytest.mark.parametrize("program", [
    lambda: Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve(),
    lambda: "/usr/bin/python3.11",
    lambda: build("names/containers.cpp", "-O2 -g"),
    lambda: build("names/containers.cpp", "-O2 -g", "clang++"),
    lambda: build("names/grid.rs", "-O -g"),
], ids=["libc", "python", "g++", "clang++", "rust"])
def test_agrees_with_llvm_symbolizer(program):
    assert len(disagreements(program(), 2000)) <= 2


@pytest.mark.parametrize("target", ["aarch64", "i386", "aarch64_be", "armv7"])
def test_other_architectures(target):
    shell(f"clang $O --target={target}-linux-gnu -nostdlib -fuse-ld=lld -Wl,-e,main a.c -o foreign")
    [row] = [row.split() for row in run("llvm-nm", "-S", "foreign").stdout.splitlines()
             if row.endswith(" work")]
    middle = int(row[0], 16) + int(row[1], 16) // 2
    [ours], [theirs] = symbolize("foreign", [middle])[0], llvm_symbolize("foreign", [middle])
    assert [(frame.name, int(frame.line)) for frame in ours] == STEP_IN_WORK == [
        (frame["FunctionName"], frame["Line"]) for frame in theirs]


def limit_cpu():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def damaged(image, places, chance):
    image = bytearray(image)
    start, size = chance.choice(places)
    for _ in range(chance.choice([1, 2, 8, 40])):
        at = start + chance.randrange(size)
        patch = chance.choice([bytes([chance.randrange(256)]), b"\0", b"\xff" * 4, b"\xff" * 8])
        image[at:at + len(patch)] = patch
    return image[:chance.randrange(len(image))] if chance.random() < 0.05 else image


def places_in(program):
    """The (offset, size) of the headers, and of each section that is parsed."""
    sections = re.findall(r"\] (\S+) +\S+ +\w+ (\w+) (\w+) ", run("readelf", "-SW", program).stdout)
    return [(0, 1000), (program.stat().st_size - 2000, 2000)] + [
        (int(offset, 16), int(size, 16)) for name, offset, size in sections
        if re.search("debug|sym|str|eh_frame|plt|rela|note", name) and int(size, 16)]


@pytest.mark.parametrize("source, compiler, flags", [
    ("lambda.cpp", "g++", ""), ("lambda.cpp", "clang++", ""), ("chain.c", "gcc", "-gdwarf-4"),
    ("chain.c", "gcc", "-gz=zlib"), ("chain.c", "gcc", "-c")])
def test_damaged_files_never_crash_or_hang(source, compiler, flags):
    program = build(f"names/{source}", f"{OPTIMISED} {flags}".strip(), compiler)
    image, places, chance = program.read_bytes(), places_in(program), random.Random(7)
    asked = "".join(f"{at:x}\n" for at in random_addresses(code_symbols(program), 60))
    for turn in range(50):
        Path("damaged").write_bytes(damaged(image, places, chance))
        names = ["main", "each"] if turn % 3 == 0 else []
        done = run(SYMBOLIZE, "damaged", *names, input=asked, status=None, preexec_fn=limit_cpu)
        assert done.returncode in (0, 1), (turn, done.stderr)
