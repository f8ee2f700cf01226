"""Writes each harness's first inputs, made from the tests' own material. Usage: seeds.py FOLDER"""
import ast
import random
import re
import struct
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "e2e"))

import support.perfdata as pd  # noqa: E402
from support import build  # noqa: E402
from support.jitdump import Dump  # noqa: E402


def strings_of_tests(*topics):
    """The string literals of the tests whose file names contain one of `topics`."""
    found = set()
    for path in TESTS.rglob("test_*.*"):
        if not any(topic in path.name for topic in topics):
            continue
        if path.suffix == ".py":
            found |= {node.value for node in ast.walk(ast.parse(path.read_text()))
                      if isinstance(node, ast.Constant) and isinstance(node.value, str)}
        elif path.suffix == ".c":
            found |= {text.replace("\\n", "\n").replace("\\t", "\t")
                      for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', path.read_text())}
    return [text.encode(errors="replace") for text in sorted(found)]


def records():
    for made in pd.varied_recordings():
        if len(made.records) > 1:
            attr = pd.Recording().attr(made.events[0])
            yield from (bytes([made.order == ">"]) + attr + record for record in made.records)


def unwinder_samples():
    """Registers and stacks that point at code, or further up the stack."""
    rng, stack = random.Random(1), 0x7000_0000

    def code():
        return rng.randrange(0x428000, 0x570000)

    for flags in range(64):
        registers = [stack + 8 * rng.randrange(8)] * 33
        registers[8] = registers[30] = registers[32] = ip = code()  # x86's IP; aarch64's LR and PC
        words = [*registers, pd.USER, ip, code(), code(), code(), code(), 0]
        words += [code() if rng.random() < 0.7 else stack + 8 * (at + 4) for at in range(100)]
        yield struct.pack(f"<BBHI{len(words)}Q", flags % 16, 4, 1, ip, *words)


def expressions():
    """Every operation, after three constants."""
    return [b"".join(struct.pack("<BQQ", code, 3, 1) for code in (0x33, 0x77, 0x10, last, 0x96))
            for last in range(256)]


def objects():
    small = "-O2 -g -Wl,-z,noseparate-code -Wl,-z,max-page-size=4096"
    ways = ("gcc", ""), ("gcc", "-gdwarf-4"), ("gcc", "-gz"), ("clang", "")
    return [build("known_split.c", f"{small} {flags}", compiler).read_bytes()
            for compiler, flags in ways]


def jitdumps():
    """The length of each chooses how the harness reads it."""
    for order in "<>":
        dump = Dump(order=order).load(1, 0x1000, "f /a.js:1:2", b"\x90" * 9,
                                      [(0, "a", 1), (4, "\xff", 2)])
        dump.load(50, 0x1004, "g", b"\xc3" * 8, [(64, "b", 3)]).move(90, 1, 0x1000, 0x1ffc, 9)
        yield from (b"".join(dump.parts) + bytes(extra) for extra in range(4))


def tracefs_formats():
    for count in range(1, 12):
        fields = "".join(f"\tfield:u64 a{n};\toffset:{8 * n};\tsize:8;\tsigned:0;\n"
                         for n in range(count))
        yield f"name: e\nID: 9\nformat:\n{fields}\0".encode() + b"\1\0\4\0" * 32
    yield b"p:hotline_1_2/e3 /bin/true:0x0000000000001000 a0=%di:u32\n"


def hostile_targets():
    """Expressions, each with small words for memory, so that lengths are possible."""
    words = struct.pack("<8Q", 0x1000, 0x1010, 0x1018, 3, 1 << 60, 0, 0x2021, 300)
    arguments = (b"$params", b"v[r.lo%3] len(s)*d str(v.__data,side)", b"words[many[1]] flags[9]",
                 b"*o o->lots[-shared] some/2", b"ring.next->next->id (len(endless) + 1):x8")
    return [text + b"\0" + words[cut:] for text in arguments for cut in (0, 1, 8)]


SEEDS = {
    "perfdata": lambda: [data for made in pd.varied_recordings()
                         for data in (made.as_file(), made.as_pipe())],
    "record": records,
    "unwinder": unwinder_samples,
    "expression": expressions,
    "object": objects,
    "definition": lambda: [b'argc > 1 && (name == "x" || !argv)', *strings_of_tests("probe")],
    "values": hostile_targets,
    "tracefs": tracefs_formats,
    "config": lambda: [*(path.read_bytes() for path in (TESTS.parent / "themes").iterdir()),
                       *strings_of_tests("config", "theme")],
    "text": lambda: ["a;b 1\n".encode("utf-16"), *strings_of_tests("export", "text_input")],
    "jitdump": jitdumps,
    "perf_map": lambda: [b"1000 20 jitted\n0x1010 0x8 LazyCompile:*f a.js:1\n",
                         b"ffffffff81000000 T _text\nffffffffc0001000 t read\t[ext4]\n"],
}

if __name__ == "__main__":
    for name, make in SEEDS.items():
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(make()):
            (folder / f"seed-{number}").write_bytes(seed)
