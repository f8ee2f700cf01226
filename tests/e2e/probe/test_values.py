"""Each kind of value, in each language. The right answers are what tests/programs/values passes."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import PROGRAMS, build, cached, hotline, line_of, run
from support.machine import need
from support.probes import values, watch

DAMAGED = "damaged, or not yet initialized"
LONG_NAME = "A_VERY_LONG_SYMBOL_NAME_ON_HEAP"
each_prober = pytest.mark.parametrize("prober", ["uprobe", "ptrace"])
each_c_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])
each_library = pytest.mark.parametrize("compiler, flags", [
    ("g++", "-O2"), ("clang++", "-O0"), ("clang++", "-O2 -stdlib=libc++")])


@pytest.fixture(autouse=True)
def no_preemption(monkeypatch):
    """A goroutine that is preempted on a breakpoint stops there again."""
    monkeypatch.setenv("GODEBUG", "asyncpreemptoff=1")


def c_program(compiler="gcc", level="-O2", model="global-dynamic"):
    library = build("values/thread_library.c", f"-O2 -g -shared -fPIC -ftls-model={model}")
    return build("values/kinds.c", f"{level} -g -pthread {library}", compiler)


def cpp_program(compiler="g++", flags="-O2"):
    return build("values/kinds.cpp", f"{flags} -g -std=c++20", compiler)


def go_program(*flags):
    source = PROGRAMS / "values/kinds.go"
    return cached("kinds", (source.read_bytes(), flags), lambda path: run(
        "go", "build", *flags, "-o", path, source,
        env={**os.environ, "GOCACHE": str(path.parent / "go")}))


def at(source, marker):
    return f"{source}:{line_of('values/' + source, marker)}"


def hits_of(program, *definitions, prober="ptrace", options=()):
    need("uprobes" if prober == "uprobe" else "debug registers")
    watches = [word for definition in definitions for word in ("--watch", definition)]
    return watch("--prober", prober, "--all-hits", *options, *watches, "--",
                 Path(shutil.copy(program, ".")).resolve())[0]


@each_prober
def test_structures_are_two_levels_deep(prober):
    [hit] = hits_of(c_program(), "record *order order *outer *none", prober=prober)
    order = hit["values"]["*order"]
    assert re.fullmatch("0x[0-9a-f]+", order.pop("name"))
    assert order == {"at": {"x": 1.5, "y": -2}, "qty": 3, "rush": 1, "delta": -4, "price": 2.5,
                     "history": [7, 8, 9], "code": "abcd", "next": hit["values"]["order"]}
    assert hit["values"]["*outer"] == {"id": 1, "inner": {"id": 2, "deep": None}}
    assert hit["missing"] == {"*outer.inner.deep": "nested too deep", "*none": "null pointer"}
    assert hit["cut"] == ["*outer"]


def test_expressions():
    expected = {
        "squares": [i * i for i in range(16)], "squares[k]": 4, "a[k+1]": 40, "a[a[0]/10]": 20,
        "ragged": [[0, 1, 2], [10, 11, 12]], "ragged[1][k]": 12, "*grid": [1, 2, 3],
        "grid[1][k]": 6, "str(text+4, k+1)": "bir", "len(text)": 9, "len(squares)": 20,
        "(-k * 7 % 4)": -2, "1+k*n-8/k": 1, "*(a+1)": 20, "(a+3)-a": 3, "k/4.0": 0.5, "-k": -2,
        "squares[k*10]": None, "k/(n-2)": None, "str(text,-k)": None}
    [hit] = hits_of(c_program(), f"{at('kinds.c', '/* arrays')} {' '.join(expected)} half=k*8:x8")
    assert hit["values"] == {**expected, "half": 16}
    assert hit["missing"] == {"squares[k*10]": "index out of range", "k/(n-2)": "division by zero",
                              "str(text,-k)": DAMAGED}
    assert hit["cut"] == ["squares"]


@pytest.mark.parametrize("argument, message, place", [
    ("k+", "a variable or a number is missing", None),
    ("a[k", "a ']' is missing", None),
    ("abs(k)", "cannot call a function", "abs"),
    ("str(text)", "str(POINTER, LENGTH)", ")"),
    ("2*3", "this is no variable", "2*3"),
    ("len(k)", "int has no length", "len(k)"),
    ("a[k*0.5]", "an index must be an integer", "[k*0.5]"),
    ("*k", "int is no pointer", "*"),
    ("k*squares", "is no number", "*"),
    ("n*kk", "no variable 'kk'", "kk"),
    ("a[k]", "it needs --watch", "a[k]")])
def test_a_wrong_expression_gets_a_caret(argument, message, place):
    done = hotline("probe", "-x", c_program(), "-D", f"{at('kinds.c', '/* arrays')} {argument}",
                   status=None)
    said, shown, caret = done.stderr.splitlines()
    assert done.returncode and message in said
    assert place is None or shown[caret.index("^"):len(caret)] == place


def test_what_the_kernel_cannot_fetch_names_the_cure():
    [hit] = hits_of(c_program(), f"{at('kinds.c', '/* arrays')} a[k] a[1] str(text,k) len(text)",
                    prober="uprobe")
    assert hit["values"] == {"a[k]": None, "a[1]": 20, "str(text,k)": "oa", "len(text)": 9}
    assert hit["missing"]["a[k]"].startswith("needs --prober ptrace")


@each_prober
def test_elements_past_the_end_of_memory_are_faults(prober):
    mapped, cut = values(hits_of(c_program(), "at_edge *numbers", prober=prober), "*numbers")
    assert (mapped, cut) == ([0] * 16, [0, 0] + [None] * 14)


@each_c_compiler
def test_floats_and_results(compiler):
    floats, result, small, large = values(hits_of(
        c_program(compiler), "floats base times bias p wide base*times+bias",
        "floats%return $retval", "small_result%return $retval", "large_result%return $retval.qty"))
    assert floats == {"base": 2.5, "times": 4, "bias": 0.25, "p": {"x": 1.25, "y": 3.5},
                      "wide": 0.125, "base*times+bias": 10.25}
    assert result == {"$retval": 18.125} and large == {"$retval.qty": 7}
    assert small == {"$retval": {"count": 6, "share": 0.5, "total": 2.25}}


def test_wide_and_complex_numbers():
    assert values(hits_of(c_program(level="-O0"), "floats huge z")) == [
        {"huge": str(-2 ** 100), "z": {"real": 1, "imag": 2}}]


@each_c_compiler
@each_prober
def test_parameters_on_the_stack_at_the_entry(compiler, prober):
    assert values(hits_of(c_program(compiler), "stacked seventh eighth", prober=prober)) == [
        {"seventh": 77, "eighth": -88}]


@each_c_compiler
def test_what_only_the_caller_knows(compiler):
    """Two direct calls, one that is handed on, one by way of a jump, and one through a pointer.
    clang does not say what the jump passes."""
    hits = hits_of(c_program(compiler), f"{at('kinds.c', '/* forgotten')} passed")
    assert values(hits, "passed") == [11, 22, 33, 56 if compiler == "gcc" else None, None]
    assert hits[-1]["missing"] == {"passed": "optimized out"}


def test_a_function_that_jumps_back_to_itself_does_not_ask_its_caller():
    """Both runs of ping() have the return address of the call that passed 9."""
    assert values(hits_of(c_program(), f"{at('kinds.c', '/* bounced')} n"), "n") == [None, None]


@pytest.mark.parametrize("model", ["global-dynamic", "initial-exec"])
def test_thread_locals(model):
    hits = hits_of(c_program(model=model), f"{at('kinds.c', '/* threaded')} own_number",
                   f"{at('thread_library.c', '/* touched')} in_library calls")
    assert values(hits) == [{"in_library": 101, "calls": 1}, {"own_number": 1},
                            {"in_library": 102, "calls": 1}, {"own_number": 2}]


def test_seven_parameters_of_seven_kinds():
    assert values(hits_of(cpp_program(), "seven $params")) == [
        {"v": "NASDAQ", "s": LONG_NAME, "w": [0, 0, 0], "d": 2.5, "p": {"x": 1.25, "y": 3.5},
         "r": {"lo": 7, "hi": 42}, "side": 1}]


@each_library
@each_prober
def test_cpp_library_types(compiler, flags, prober):
    pointer = "v.__data" if "libc++" in flags else "v._M_str"
    seven, texts, sequences, owners = hits_of(
        cpp_program(compiler, flags), f"seven v s {pointer} s[2]",
        "texts small binary full huge len(empty) len(huge)", "sequences $params many[30]",
        "owners $params o->price*o->qty some+1 *nothing", prober=prober)
    assert seven["values"] == {"v": "NASDAQ", "s": LONG_NAME, pointer: "NASDAQ", "s[2]": ord("V")}
    if prober == "ptrace" or "libc++" not in flags:  # whose two forms take twice the room
        assert texts["values"] == {"small": "fig", "binary": "a\0b", "full": "x" * 256,
                                   "huge": "y" * 256, "len(empty)": 0, "len(huge)": 5000}
        assert texts["cut"] == ["huge"]
    assert sequences["values"] == {
        "part": [3, 4, 5, 6], "two": [0, 1], "many": list(range(16)), "fixed": [4, 5, 6],
        "flags": [True, False, True], "words": ["oak", LONG_NAME], "none": [], "many[30]": 30}
    assert sequences["cut"] == ["many"]
    assert owners["values"] == {
        "some": 5, "nothing": "nullopt", "shared": 12, "null": None,
        "o": {"id": 9, "name": "tea", "lots": [1, 2], "price": 2.5, "qty": 4},
        "odd": {"first": 1, "second": 2}, "o->price*o->qty": 10, "some+1": 6, "*nothing": None}
    assert owners["missing"] == {"null": "null pointer", "*nothing": "nullopt"}


@each_library
def test_tuples_iterators_and_hidden_members(compiler, flags):
    assert values(hits_of(cpp_program(compiler, flags), "parts three three.1 *at hiding")) == [
        {"three": {"0": 1, "1": 2.5, "2": ord("c")}, "three.1": 2.5, "*at": 7,
         "hiding": {"Inner::id": 1, "id": 2}}]


def test_a_structure_that_one_path_has_overwritten_is_not_shown():
    """After the loop, gcc 12 places `p` in registers that the call has used. gdb believes it."""
    entry, after = values(hits_of(cpp_program(), "rejoined p r",
                                  f"{at('kinds.cpp', '// rejoined')} p r"))
    assert entry == {"p": {"x": 1.25, "y": 3.5}, "r": {"lo": 7, "hi": 42}}
    assert after["p"] in (None, entry["p"]) and after["r"] == entry["r"]


def test_strings_of_the_older_gnu_abi():
    program = cpp_program(flags="-O0 -D_GLIBCXX_USE_CXX11_ABI=0")
    assert values(hits_of(program, "texts small binary len(huge)")) == [
        {"small": "fig", "binary": "a\0b", "len(huge)": 5000}]


@each_prober
def test_a_program_s_own_counted_string_ends_at_its_length(prober):
    """The size beside a name is not taken for that of the name."""
    assert values(hits_of(c_program(), "counted word->data file->name", prober=prober)) == [
        {"word->data": "oak", "file->name": "notes.txt"}]


@each_c_compiler
def test_floats_in_a_loop(compiler):
    """clang gives `r` no location."""
    hits = hits_of(c_program(compiler, "-O1"), f"{at('kinds.c', '/* summed')} sum r alpha")
    assert values(hits) == [{"sum": total, "r": r if compiler == "gcc" else None, "alpha": 0.5}
                            for total, r in ((0, 1), (2, 1), (0, 1.5), (3, 1.5))]


def test_a_counter_has_its_first_value_on_the_line_that_declares_it():
    hits = hits_of(c_program(level="-O1"), f"{at('kinds.c', 'for (int k = 0; k < n')} k")
    assert values(hits, "k") == [0, 0]


@each_prober
def test_damaged_objects_are_marked(prober):
    [hit] = hits_of(cpp_program(), "damaged $params len(reversed)", prober=prober)
    assert hit["values"]["ring"] == {"id": 1, "next": {"id": 1, "next": None}}
    assert hit["missing"] == {"endless": DAMAGED, "reversed": DAMAGED, "len(reversed)": DAMAGED,
                              "ring.next.next": "nested too deep"}


def test_lasting_events_take_only_single_values():
    definition = hotline("probe", "-x", cpp_program(), "-D", "seven $params v._M_str").stdout
    assert re.findall(r" (\w+)=", definition) == ["side", "_M_str"]
    assert "=" not in hotline("probe", "-x", cpp_program(), "-D", "owners $params").stdout


@each_prober
def test_rust_library_types(prober):
    texts, sequences, *choices, owners = values(hits_of(
        build("values/kinds.rs", "-g"),
        f"{at('kinds.rs', '// texts')} word owned *borrowed bytes b=bytes:string "
        "word.data_ptr:string",
        f"{at('kinds.rs', '// sequences')} part list by_reference[1] len(by_reference) *fixed "
        "fixed[1] fixed[0][2]",
        f"{at('kinds.rs', '// choices')} $params bonus.Some.0",
        f"{at('kinds.rs', '// owners')} $params *boxed *tree", prober=prober))
    assert texts == {"word": "birch", "owned": "café", "*borrowed": "oak birch pine",
                     "bytes": list(b"oak"), "b": "oak", "word.data_ptr": "birch"}
    assert sequences == {"part": [2, 3], "list": list(range(16)), "by_reference[1]": -2,
                         "len(by_reference)": 2, "*fixed": [7, 8, 9], "fixed[1]": 8,
                         "fixed[0][2]": 9}
    assert [list(each.values()) for each in choices] == [
        [{"Some": 5}, "None", "Dot", 0, 5], ["None", {"Some": "oak"}, {"Circle": 1.5}, 1, None],
        [{"Some": 0}, {"Some": ""}, {"Pair": {"0": 1, "1": -2}}, 0, 0],
        ["None", "None", {"Rect": {"w": 3, "h": 4}}, 0, None]]
    assert owners.pop("boxed").startswith("0x") and owners.pop("tree").startswith("0x")
    assert owners == {"counted": 8, "pair": {"0": 4, "1": True}, "huge": str(2 ** 100),
                      "*boxed": {"name": "tea", "count": 2},
                      "*tree": {"List": [{"Text": "leaf"}, "Null"]}}


@each_prober
def test_rust_paths_and_shared_slices(prober):
    hits = hits_of(build("values/kinds.rs", "-g"), f"{at('kinds.rs', '// tails')} $params",
                   prober=prober)
    assert values(hits) == [{"path": "oak", "owned": "a/b", "name": "fir", "numbers": [1, 2, 3]}]


def test_unoptimized_functions_that_take_objects_by_value_show_their_parameters():
    program = build("values/by_value.cpp", "-O0 -g -std=c++17", "clang++")
    assert values(hits_of(program, "greet $params")) == [
        {"name": "a name that is too long to lie inside", "times": 2}]
    assert values(hits_of(build("values/kinds.rs", "-g"), "kinds::texts word owned")) == [
        {"word": "birch", "owned": "café"}]


def test_text_spells_values_as_their_language_does():
    need("debug registers")
    said = hotline("probe", "--watch", f"{at('kinds.rs', '// choices')} bonus shape",
                   "--watch", f"{at('kinds.rs', '// sequences')} list", "--prober", "ptrace",
                   "--", build("values/kinds.rs", "-g")).stdout
    assert "14, 15, ... 20 in all]" in said and "bonus = Some(5)  shape = Dot" in said
    assert "shape = Pair(1, -2)" in said and "bonus = None  shape = Rect {w = 3, h = 4}" in said


@pytest.mark.parametrize("condition, count", [
    ("bonus == None", 2), ("shape != Dot && bonus.Some.0 < 1", 1), ('shape == "Rect"', 1)])
def test_conditions_on_variants(condition, count):
    definition = f"{at('kinds.rs', '// choices')} bonus shape bonus.Some.0"
    assert len(hits_of(build("values/kinds.rs", "-g"), definition,
                       options=("--if", condition))) == count


def test_conditions_on_library_types():
    definition = "owners some nothing o o->name len(o->lots) (o->price * o->qty)"
    for condition, count in (('some == 5 && nothing == nullopt && o->name == "tea"', 1),
                             ("len(o->lots) == 2 && (o->price * o->qty) > 9.5", 1),
                             ("some == nullopt || len(o->lots) > 2", 0)):
        assert len(hits_of(cpp_program(), definition, options=("--if", condition))) == count
    _, said = watch("--watch", definition, "--if", "o > 1", "--", cpp_program(), status=2)
    assert "has parts" in said


@pytest.mark.parametrize("flags", [(), ("-gcflags=-N -l",)])
@each_prober
def test_go_values(flags, prober):
    texts, escapes = hits_of(go_program(*flags), "main.texts $params *p word.str:string total",
                             f"{at('kinds.go', '// escapes')} moved", prober=prober)
    assert texts["values"].pop("p").startswith("0x")
    assert texts["values"] == {"word": "birch", "name": "fir", "part": [2, 3], "~r0": None,
                               "*p": {"x": 1, "y": 2}, "word.str": "birch", "total": 41}
    assert escapes["values"] == {"moved": 7}


def test_go_results():
    program = go_program()
    assert values(hits_of(program, "main.parse%return $retval size",
                          "main.several%return $retval share p name")) == [
        {"$retval": -42, "size": -42},
        {"$retval": 3, "share": 2.5, "p": {"x": 5, "y": 6}, "name": "elm"}]
    assert values(hits_of(program, "main.unnamed%return $retval r1",
                          "main.small%return $retval second")) == [
        {"$retval": 2.5, "r1": 1010}, {"$retval": 11, "second": 12}]


@pytest.mark.parametrize("point", ["main.descend", at("kinds.go", "func descend")])
@each_prober
def test_a_go_call_that_grows_the_stack_is_hit_once(point, prober):
    hits = hits_of(go_program(), f"{point} depth", prober=prober)
    assert values(hits, "depth") == list(range(40, -1, -1))


def test_fortran_arrays_keep_their_bounds_and_order():
    program = build("values/bounds.f90", "-g", "gfortran")
    *_, main, take = hits_of(
        program, f"{at('bounds.f90', 'MAIN')} table table[2][1] around[-2] around[i] grown "
        "grown[4][1] grown[1][1] word", f"{at('bounds.f90', 'TAKE')} strided sized[2][3]")
    assert main["values"] == {
        "table": [[10, 11, 12], [20, 21, 22]], "table[2][1]": 21, "around[-2]": 98,
        "around[i]": 99, "grown": [[31, 32], [41, 42]], "grown[4][1]": 41, "grown[1][1]": None,
        "word": "cedar"}
    assert take["values"] == {"strided": [98, 100, 102], "sized[2][3]": 22}
    refused = hotline("probe", "-x", program, "-D", f"{at('bounds.f90', 'MAIN')} table[0][0]",
                      status=1)
    assert "index 0 is outside" in refused.stderr


def test_a_line_where_a_variable_is_only_set_up_is_no_advice():
    """`steps` is 0 before the loop, and nowhere once that has begun."""
    said = hotline("probe", "-x", c_program(), "-D", f"{at('kinds.c', '/* spent')} steps",
                   status=1).stderr
    assert "optimized out" in said and "available" not in said
