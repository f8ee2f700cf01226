"""Writes each harness's first inputs, made from the tests' own material. Usage: seeds.py FOLDER"""
import ast
import os
import random
import re
import struct
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "e2e"))

import support.perfdata as pd  # noqa: E402
from support import build, run  # noqa: E402
from support.jitdump import Dump  # noqa: E402

LOOPS = """
int next(int);
void scale(float *to, const float *from, int n) { while (n--) to[n] = 3 * from[n]; }
int choose(int *at) {
    for (;;) switch (*at++) { case 0: return next(1); case 1: at += next(2); case 2: at[3]++;
                              case 3: *at = 4; break; case 4: __builtin_trap(); }
}"""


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


def names():
    """Some of a C++ program's, and one of each other kind."""
    program = build("own_code/ledger.cpp", "-O0")
    return [*run("llvm-nm", "-j", program, text=False).stdout.split()[::8],
            b"_RNvMsr_NtCs3ssYzQotkvD_3std4pathNtB5_7PathBuf3newCs15kBYyAo9fc_7mycrate",
            b"_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.7", b"_D4test3addFiiZi",
            b"_Z1fIiEvT_QgtstS0_Li2E.isra.0.cold", b"JS:*walk /src/tree.js:12:9",
            b"/root/go/pkg/mod/a@v1/b.go", b"<alloc::vec::Vec<T> as core::ops::Drop>::drop"]


def linked_objects():
    Path("versions").write_text("CAFE_1 { global: *; };")
    Path("own.c").write_text("__thread int own; int *where(void) { return &own; }")
    small = f"-O2 -Wl,-z,noseparate-code -Wl,-z,norelro {Path('own.c').resolve()}"
    shared = f"-shared -fPIC -Wl,--version-script={Path('versions').resolve()}"
    return [build("marked.c", f"{small} {flags}").read_bytes() for flags in ("", "-no-pie", shared)]


def machine_code():
    """Pieces of compiled loops, after a byte that is odd for aarch64."""
    for byte, target in enumerate(("x86_64", "aarch64")):
        for level in ("-O0", "-O2"):
            run("clang", f"--target={target}-linux-gnu", level, "-c", "-o", "code.o", "-x", "c",
                "-", input=LOOPS)
            run("llvm-objcopy", "-O", "binary", "-j", ".text", "code.o", "code.bin")
            code = Path("code.bin").read_bytes()
            yield from (bytes([byte]) + code[at:at + 256] for at in range(0, len(code), 128))


def elapsed_recordings():
    """One of each kind that elapsed time can come from."""
    fields = pd.USUAL | pd.ID | pd.CALLCHAIN | pd.RAW
    chain = [pd.USER, 0x1100, 0x1200]
    read, switch, switch_out, preempted, reports_switches = 8, 14, 1 << 13, 1 << 14, 1 << 26

    def event(number, name, **more):
        return pd.Event(name, sample_type=fields, ids=(number,), **more)

    switched = pd.Recording(event(1, "cpu-clock", flags=pd.SAMPLE_ID_ALL | reports_switches),
                            event(2, "sched:sched_switch", type=2),
                            event(3, "sched:sched_waking", type=2))
    switched.comm("a").fork(pd.PID, 101)
    for tid, other, misc in ((100, 101, 0), (101, 100, preempted), (100, 101, 0)):
        switched.add_with_trailer(switch, b"", tid=tid).sample(0x1100, chain=chain, tid=tid)
        switched.sample(0x1100, event=2, chain=chain, tid=tid,
                        raw=struct.pack("<8x16sI", b"a", other))
        switched.sample(0x1100, event=1, chain=chain, tid=tid)
        switched.add_with_trailer(switch, b"", switch_out | misc, tid=tid)
    switched.lost(2).exit(pd.PID)

    summed = pd.Recording(event(1, "cpu-clock"), event(2, "offcpu-time", config=10))
    summed.sample(0x1100, chain=chain)
    summed.sample(0, event=1, raw=struct.pack("<IIQQ4Q", 100, 100, 500, 3, *chain, 0))
    summed.sample(0x1100, 900, event=1, chain=chain, time=0xffffffff00000000)

    own = pd.Recording(event(1, "wall-clock"))
    own.add_with_trailer(read, struct.pack("<iiQQ8s", 100, 100, 0, 1, b"hotline2") +
                         pd.c_string("db: idle"))
    own.add_with_trailer(read, struct.pack("<iiQQ8sQQ", 0, 0, 0, 1, b"hotline3", 5000, 40) +
                         pd.c_string("serve"))
    for flags, state in enumerate(("running", "lock", "ready", "sleep")):
        parts = [(1, struct.pack("<QQ4I", 100 * flags, 100 * flags + 100, 1, flags, 101, 101)),
                 (2, pd.c_string(f"state\0{state}")), (3, own.words([100, *chain]))]
        body = own.sample(0x1100, 100, chain=chain).records.pop()[8:] + b"hotline1"
        own.add(9, body + b"".join(struct.pack("<II", kind, len(part)) + part
                                   for kind, part in parts), pd.MODE_USER)
    return [made.as_file() + bytes(extra) for made in (switched, summed, own) for extra in (0, 1)]


SEEDS = {
    "perfdata": lambda: [data for made in pd.varied_recordings()
                         for data in (made.as_file(), made.as_pipe())],
    "record": records,
    "unwinder": unwinder_samples,
    "expression": expressions,
    "object": objects,
    "definition": lambda: [b'argc > 1 && (name == "x" || !argv)', b"argc > 1.5ms",
                           b"f%return $duration a=$entry(o->n):u8", b"f len(s):log2",
                           *strings_of_tests("probe")],
    "values": hostile_targets,
    "tracefs": tracefs_formats,
    "config": lambda: [*(path.read_bytes() for path in (TESTS.parent / "themes").iterdir()),
                       *strings_of_tests("config", "theme")],
    "text": lambda: ["a;b 1\n".encode("utf-16"), *strings_of_tests("export", "text_input")],
    "jitdump": jitdumps,
    "names": names,
    "linkage": linked_objects,
    "marker": lambda: [b"-1@%al 1@%ah -4@%r9d -8@$-7 -4@8(%rdx,%rcx,4) 8@4+main(%rip) 8f@%xmm2",
                       b"-4@w3 8@[sp, 16] -2@[x1, -6] 1@[x2, x3] -4@-7 xzr"],
    "code": machine_code,
    "elapsed": elapsed_recordings,
    "titles": lambda: [b"db: idle\ndb: idle\ndb: SELECT 1\n\ndb: idle in transaction\nother"],
    "unflushed": lambda: [struct.pack("<16Q", *[128] * 5, 133, 128, 128, 4224, *[128] * 5, 100, 0)],
    "threads": lambda: [Path("/proc/self", name).read_bytes()
                        for name in ("schedstat", "syscall", "status")],
    "perf_map": lambda: [b"1000 20 jitted\n0x1010 0x8 LazyCompile:*f a.js:1\n",
                         b"ffffffff81000000 T _text\nffffffffc0001000 t read\t[ext4]\n"],
}

if __name__ == "__main__":
    corpus = Path(sys.argv[1]).resolve()
    corpus.mkdir(parents=True, exist_ok=True)
    os.chdir(corpus)  # for the files that seeds are made from
    for name, make in SEEDS.items():
        folder = corpus / name
        folder.mkdir(exist_ok=True)
        for number, seed in enumerate(make()):
            (folder / f"seed-{number}").write_bytes(seed)
