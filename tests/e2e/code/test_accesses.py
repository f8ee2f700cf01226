"""What instructions touch, and how loops were compiled. Right answers come from the programs'
source, and from the addresses that gdb sees while they run."""
import re
import sys

import pytest

from support import HOTLINE, PROGRAMS, ROOT, build, hotline, hotline_json
from support.machine import needs

sys.path.append(str(ROOT / "bench"))
from accesses import check_in_gdb, known_functions, memory_instructions  # noqa: E402

pytestmark = needs("x86-64")

# All that each function of accesses.c touches outside its frame.
TOUCHED = {
    "member": {"table->size"},
    "nested": {"box->extent.y"},
    "chain": {"table->next", "table->next->next", "table->next->next->used"},
    "element": {"table->slots", "table->slots[i].key"},
    "inner_array": {"table->limits[i]"},
    "matrix": {"grid[row][column]"},
    "global": {"counter"},
    "global_member": {"home.corner.y"},
    "global_element": {"before[i]"},
    "bit_read": {"flags->high"},
    "union_real": {"v->real"},
    "union_text": {"v->u.text", "v->u.text[1]"},
    "flexible": {"packet->words[i]"},
    "list": {"node->weight", "node->box", "node->box->corner.x", "node->next"},
}


def touched(program, function):
    return [each["memory"] for each in memory_instructions(HOTLINE, function, "-x", program)
            if each["memory"]["kind"] == "data"]


def expressions(program, function):
    return {each["expression"] for each in touched(program, function)}


@pytest.mark.parametrize("compiler", ["gcc", "clang", "aarch64-linux-gnu-gcc"])
def test_names_are_those_of_the_source(compiler):
    program = build("accesses.c", compiler=compiler)
    # On aarch64 a load may be of a pair, and does not tell an integer from a float.
    names = TOUCHED.keys() - ({"list", "union_real"} if "aarch64" in compiler else set())
    assert {name: expressions(program, name) for name in names} == {
        name: TOUCHED[name] for name in names}
    assert touched(program, "member") == [{"expression": "table->size", "type": "struct table",
                                           "field": "size", "offset": 16, "kind": "data"}]
    # The operand of each points into a neighbour: `counts`, `before` and the next `struct shape`.
    assert expressions(program, "biased") <= {None, "table->limits[i-1]"}
    assert expressions(program, "biased_global") <= {None, "after[i-2]"}
    assert {each["field"] for each in touched(program, "downcast")} <= {None, "area"}


def test_classes_references_and_containers():
    program = build("accesses_classes.cpp")
    for function, expression in {"inherited": "item->price", "reference": "order.item->stock",
                                 "array_member": "order.counts[i]", "in_namespace": "shop::opened",
                                 "vector_element": "items[i].stock", "owned": "item->id"}.items():
        assert expression in expressions(program, function)
    assert "item->rank" not in expressions(program, "hidden")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_name_holds_while_the_program_runs(compiler):
    program = build("accesses.c", compiler=compiler)
    claims = [each for function in known_functions(PROGRAMS / "accesses.c")
              for each in memory_instructions(HOTLINE, function, "-x", program)]
    verdict = check_in_gdb([program], claims, 3)
    assert not verdict["wrong"]
    assert verdict["expressions"] > 100 and verdict["types"] > 80


def test_text_and_no_debug_data():
    text = hotline("annotate", "--stdio", "-x", build("accesses.c"), "member").stdout
    assert re.search(r"mov +0x10\(%rdi\),%rax +table->size$", text, re.M)
    assert touched(build("accesses.c", "-O1"), "member") == [
        {"expression": None, "type": None, "field": None, "offset": None, "kind": "data"}]


@pytest.mark.parametrize("compiler, flags, bits", [
    ("gcc", "-O3 -mavx2", 256), ("clang", "-O2", 128), ("aarch64-linux-gnu-gcc", "-O3", 128),
    ("gcc", "-O2 -fno-tree-vectorize", None)])
def test_loops_say_how_they_were_compiled(compiler, flags, bits):
    program = build("loops.c", flags + " -g -shared -fPIC", compiler)

    def loops(function):
        return {(loop["compiled"], loop["vector_bits"], loop["lanes"])
                for loop in hotline_json("annotate", "-x", program, function)["loops"]}

    scalar = {("scalar", None, None)}
    assert loops("recur") == scalar
    assert loops("scale") == ({("vectorised", bits, bits // 32)} if bits else scalar)
    assert loops("add_shorts") == ({("vectorised", bits, bits // 16)} if bits else scalar)
    assert loops("rows") == ({("partly vectorised", bits, None), ("vectorised", bits, bits // 64)}
                             if bits else scalar)
    text = hotline("annotate", "--stdio", "-x", program, "scale").stdout
    assert "loop  " + (f"vectorised, {bits} bits ({bits // 32} x 32)" if bits else "scalar") in text
