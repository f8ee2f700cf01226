"""hotline probe -L, -V, -F and -D, against gdb, perf, binutils and what the programs compute."""
import functools
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, build, hotline, hotline_json, line_of, run
from support.machine import need
from support.probes import own_copy

POINTS, MEMBERS = "probes/points.c", "probes/members.cpp"
BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2")]
each_build = pytest.mark.parametrize("compiler, level", BUILDS)


def points(compiler="gcc", flags="-O2"):
    return build(POINTS, f"{flags} -g", compiler)


def members(compiler="gcc", level="-O2"):
    return build(MEMBERS, f"{level} -g", {"gcc": "g++", "clang": "clang++"}[compiler])


def at(marker, source=POINTS):
    return f"{Path(source).name}:{line_of(source, marker)}"


def probe(program, *arguments, **options):
    return hotline("probe", "-x", program, *arguments, **options)


def define(program, definition, *options):
    return probe(program, "-D", definition, *options).stdout.splitlines()


def sites(program, definition):
    return hotline_json("probe", "-x", program, "-D", definition)["sites"]


def addresses(program, definition):
    return [int(site["address"], 16) for site in sites(program, definition)]


def variables(program, point, *options):
    listing = hotline_json("probe", "-x", program, "-V", point, *options)
    return [{each["name"]: each for each in site["variables"]} for site in listing["sites"]]


def symbols(program, *options):
    lines = [line.split() for line in run("nm", *options, program).stdout.splitlines()]
    return {words[2]: int(words[0], 16) for words in lines if len(words) == 3}


def gdb_breakpoints(program, places):
    """{place: the addresses of its breakpoint}"""
    commands = [word for place in places for word in ("-ex", f"break {place}")]
    table = run("gdb", "-nx", "-batch", *commands, "-ex", "info breakpoints", program).stdout
    found = {place: [] for place in places}
    for number, address in re.findall(r"^(\d+)[.\d]* .* y +0x(\w+)", table, re.M):
        found[places[int(number) - 1]].append(int(address, 16))
    return found


def watch(program, *definitions, options=()):
    """{probe: [the values of each hit]}"""
    need("uprobes")
    watches = [word for definition in definitions for word in ("--watch", definition)]
    done = hotline("probe", "--all-hits", "--format", "json", *options, *watches, "--", program)
    hits = {}
    for hit in map(json.loads, done.stdout.splitlines()):
        hits.setdefault(hit["probe"], []).append(hit["values"])
    return hits


@each_build
def test_lines_agree_with_gdb(compiler, level):
    program = points(compiler, level)
    places = [at(f"/* {mark} */") for mark in
              ("hash", "store", "count", "bump", "rare", "inner", "after", "lost", "macro")]
    for place, expected in gdb_breakpoints(program, places).items():
        found = addresses(program, place)
        if (compiler, level, place) == ("gcc", "-O2", at("/* rare */")):
            assert len(found) == 1  # gdb moves it out of check.cold; see the test of that
        elif level == "-O0" or place != at("/* store */"):
            assert found == sorted(expected), place
        else:  # on several paths, of which gdb takes one a block; see the hit counts below
            assert len(found) >= 2


@each_build
def test_entries_agree_with_gdb(compiler, level):
    program = points(compiler, level)
    for name, expected in gdb_breakpoints(program, ["bucket", "bump", "lookup"]).items():
        found = [int(site["address"], 16) for site in
                 hotline_json("probe", "-x", program, "-V", name)["sites"]]
        assert len(found) == len(expected), name
        if level == "-O0" or name == "lookup":
            assert found == expected, name


@each_build
def test_cpp_lines_and_overloads_agree_with_gdb(compiler, level):
    program = members(compiler, level)
    places = [at(mark, MEMBERS) for mark in ("by count", "by weight")]
    if (compiler, level) != ("gcc", "-O2"):  # where it has no statement row, and gdb moves on
        places.append(at("// template", MEMBERS))
    assert len(sites(program, at("// template", MEMBERS))) == 2
    for place, expected in gdb_breakpoints(program, places).items():
        assert addresses(program, place) == sorted(expected)
    known = symbols(program)
    by_count, by_weight = known["_ZN4shop4Cart3addEi"], known["_ZN4shop4Cart3addEd"]
    assert addresses(program, "shop::Cart::add") == sorted([by_count, by_weight])
    assert addresses(program, "Cart::add(double)") == [by_weight]
    assert addresses(program, "_ZN4shop4Cart3addEi") == [by_count]
    assert addresses(program, "shop::Cart::operator<") == [known["_ZNK4shop4CartltERKS0_"]]
    instances = [known[f"_ZN4shop6largerI{kind}EET_S1_S1_"] for kind in "il"]
    assert addresses(program, "shop::larger") == sorted(instances)
    assert addresses(program, "larger<int>") == instances[:1]


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-O2 -fno-pie -no-pie", "-O2 -fuse-ld=mold",
                                   "-O2 -fno-pie -no-pie -fuse-ld=lld"])
def test_definitions_agree_with_perf(flags):
    need("tracepoints")  # without tracefs, perf spells types as the oldest kernels do
    program = points("gcc", flags)
    for definition in ["check", "restock key:string",
                       "restock amount k=key:string table->next->size table->label[2]:u8",
                       "forget:4 n=twice:x32", "mine:own=check %di +8(%sp):u16 $stack1",
                       "check%return"]:
        expected = run("perf", "probe", "-x", program, "-D", definition).stdout.splitlines()
        assert define(program, definition) == expected


@pytest.mark.parametrize("flags", ["-O2 -gdwarf-4", "-O2 -gsplit-dwarf", "-O2 -gz", "-O2 -flto",
                                   f"-O2 -flto -ffile-prefix-map={ROOT}=."])
def test_other_forms_of_debug_data(flags):
    program = points("gcc", flags)
    [line] = define(program, "restock:2 amount table->level")
    offset = symbols(program)["restock"]
    assert line.endswith(f":{offset:#x} amount=%dx:s32 level=+16(%di):b5@3/32")


@each_build
def test_values_and_hit_counts(compiler, level):
    fields = "size next->size mode level delta code label grid[1][2] state load".split()
    hits = watch(points(compiler, level),
                 "table=lookup key calls greeting " + " ".join(f"table->{f}" for f in fields),
                 "bump=bump v", f"store={at('/* store */')}", f"hash={at('/* hash */')}",
                 f"outer={at('/* outer */')} x", f"inner={at('/* inner */')} x",
                 f"after={at('/* after */')} x", f"macro={at('/* macro */')} n",
                 f"pieces={at('/* pieces */')} pair.low pair.high flag fixed",
                 f"unrolled={at('/* unrolled */')} i", "result=check%return $retval",
                 f"spilled={at('/* spilled */')} flag")
    assert list(hits["table"][0].values()) == ["fig", 40, "hello",
                                               64, 9, 5, 17, -3, 300, "apples", 6, -2, 0.75]
    is_clang_optimized = (compiler, level) == ("clang", "-O2")
    assert [hit["v"] for hit in hits["bump"]] == [1, None if is_clang_optimized else 3, 1]
    assert (len(hits["store"]), len(hits["hash"])) == (2, len("fig" "pear"))
    assert [hits[name] for name in ("outer", "inner")] == [[{"x": 11}], [{"x": 33}]]
    assert hits["after"] == [{"x": 11}]
    assert {hit["flag"] for hit in hits["spilled"]} in ({False}, {None})
    assert hits["macro"] == [{"n": 1}]
    assert [list(hit.values()) for hit in hits["pieces"]] == [[2, -3, True, -5]]
    assert hits["result"] == [{"$retval": 2}]
    if not is_clang_optimized:  # clang merges the rows of neighbouring copies
        assert [hit["i"] for hit in hits["unrolled"]] == list(range(10))


@each_build
def test_cpp_values(compiler, level):
    hits = watch(members(compiler, level), "add=Cart::add(int) this->total id count shop::opened",
                 "pay=shop::pay cart.total coins", "larger=larger a")
    assert [list(hit.values()) for hit in hits["add"]] == [[100, 77, 2, 4]]
    assert hits["pay"] == [{"cart.total": 108, "coins": 9}]
    assert sorted(hit["a"] for hit in hits["larger"]) == [-1, 4]


def test_rust_names_and_members():
    hits = watch(build("probes/grid.rs", "-g"), "w=geo::Grid::walk self.width steps")
    assert [list(hit.values()) for hit in hits["w"]] == [[3, 5], [4, 6]]


def test_a_copied_global_is_read_where_the_program_has_it():
    library = build("probes/counter.c", "-O2 -g -fPIC -shared", name="libcounter.so")
    program = build("probes/counter.c", f"-DMAIN -fno-pie -no-pie {library}")
    assert watch(program, "peek counter", options=("-x", library)) == {"peek": [{"counter": 55}]}


def test_each_inlined_site_has_its_own_address():
    found = sites(points(), at("/* bump */"))
    assert [site["symbol"] for site in found] == ["main", "main", "bump"]
    assert [site["inlined"] for site in found] == [True, True, False]
    assert len({site["address"] for site in found}) == 3
    assert {site["event"] for site in found} == {"bump_L2"}


def test_a_line_outside_the_range_of_its_inlined_function():
    program, place = points(), at("/* store */")
    outside = [site for site in sites(program, place + " h") if "bucket" not in
               run("llvm-symbolizer", "-e", program, site["address"]).stdout.split()]
    assert outside and {site["event"] for site in outside} == {"bucket_L5"}
    hashes = [functools.reduce(lambda h, c: h * 31 + ord(c), key, 0) for key in ("fig", "pear")]
    assert [hit["h"] for hit in watch(program, place + " h")["bucket_L5"]] == hashes


def test_a_cold_part_is_no_entry():
    program = points()
    known = symbols(program)
    assert addresses(program, "check") == addresses(program, "check*") == [known["check"]]
    assert [site["symbol"] for site in sites(program, at("/* rare */"))] == ["check.cold"]
    assert addresses(program, "check.cold+0") == [known["check.cold"]]


def test_ifuncs_and_symbol_versions():
    libc = os.path.realpath(run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    known = symbols(libc, "-D")
    [resolver] = [address for name, address in known.items() if name.startswith("strlen@")]
    done = probe("libc", "-D", "strlen", "--format", "json")
    assert "ifunc" in done.stderr
    for site in json.loads(done.stdout)["sites"]:
        assert int(site["address"], 16) != resolver and "strlen" in site["symbol"]
    versions = {name: address for name, address in known.items() if name.startswith("realpath@")}
    for name, address in versions.items():
        assert addresses(libc, name) == [address]
        assert (addresses(libc, "realpath") == [address]) == ("@@" in name)


def test_without_debug_data_symbols_and_registers_still_work():
    program = build(POINTS, "-O2")
    assert addresses(program, "check %di") == [symbols(program)["check"]]
    for definition in ("check n", "check:2"):
        assert "needs debug data" in probe(program, "-D", definition, status=1).stderr


def test_names():
    def events(program, *definitions, options=()):
        words = [word for definition in definitions for word in ("-D", definition)]
        return re.findall(r"/(\w+) ", probe(program, *words, *options).stdout)

    program = points()
    assert events(program, "check", "check%return", "lookup+0xa", "lookup:2", at("/* count */"),
                  "lookup;calls*") == ["check", "check__return", "lookup_a", "lookup_L2",
                                       "lookup_L2_1", "lookup_L2_2"]
    assert events(program, "bump") == ["bump"] * 3
    assert events(program, "bump", options=["--number-sites"]) == ["bump", "bump_1", "bump_2"]
    assert sorted(events(program, "[ls]*[pw]")) == ["lookup", "shadow"]
    assert events(members(), "larger a") == ["shop_larger", "shop_larger_1"], "int and long"


REFUSALS = [
    ("", 2, "is empty", ""),
    ("points.c", 2, "needs a line", ""),
    ("points.c+4", 2, "an offset needs a function", "+4"),
    ("points.c%return", 2, "%return needs a function", "%return"),
    ("check+4%return", 2, "an offset cannot be used with %return", "%return"),
    ("check:2+4", 2, "an offset cannot be used with a line", "+4"),
    ("points.c@points.c:3", 2, "SRC@SRC", "@points.c"),
    ("check:1x", 2, "non-digit in the line", "x"),
    ("check+1z", 2, "non-digit in the offset", "z"),
    ("check%ret", 2, "only %return", "%ret"),
    ("check%return n", 2, "cannot read the local variable", "n"),
    ("check $retval", 2, "needs a return probe", "$retval"),
    ("check n:strng", 2, "did you mean string", "strng"),
    ("check $comm:u8", 2, "$comm is a string", "$comm:u8"),
    ("bucket%return", 1, "only inlined", "%return"),
    ("lookup+1", 1, "inside an instruction", "+1"),
    ("lookup+9999", 1, "past the end", "+9999"),
    ("lookup;nothing*", 1, "matches no line", ";nothing*"),
    ("lokup", 1, "did you mean lookup", "lokup"),
    ("point.c:3", 1, "did you mean points.c", "point.c"),
    ("lookup@other.c", 1, "did you mean lookup@points.c", "lookup"),
    ("lookup tabel", 1, "did you mean table", "tabel"),
    ("lookup table->siz", 1, "did you mean size", "siz"),
    ("lookup table->grid[2]", 1, "outside int[2][3]", "[2]"),
    ("lookup:3", 1, "lookup:2 and lookup:4", ":3"),
    ("pieces pair.high", 1, "needs --watch", "pair.high"),
    ("lookup table->delta", 1, "needs --watch", "table->delta"),
    ("forget:5 twice", 1, f"out; available on line {line_of(POINTS, 'kept') + 1}", "twice"),
    ("check" + " n" * 129, 2, "too many arguments", "n"),
    ("check " + "n" * 5000, 2, "too long", "n" * 100),
    ("lookup table" + "->next" * 9, 1, "cannot compute", "table" + "->next" * 9),
    ("lookup" + "".join(f" {'v' * 29}{i}=calls" for i in range(100)), 1, "too long", None),
]


@pytest.mark.parametrize("definition, status, message, place", REFUSALS,
                         ids=[refusal[0][:24] for refusal in REFUSALS])
def test_refusals(definition, status, message, place):
    done = probe(points(), "-D", definition, status=status)
    said, shown, caret = done.stderr.splitlines()[:3]
    assert message in said and not done.stdout
    assert place is None or shown[caret.index("^"):len(caret)] == place


def test_variables_are_listed_as_perf_lists_them():
    program = points()
    expected = run("perf", "probe", "-x", program, "-V", "restock").stdout
    found = probe(program, "-V", "restock").stdout
    assert found.splitlines()[:2] == expected.splitlines()[:2]
    names = [sorted(re.findall(r"^\t\t.+\t(\w+)$", text, re.M)) for text in (found, expected)]
    assert names[0] == names[1]
    assert "\t\tstruct table *\ttable\n" in found


def test_variables_say_why_they_cannot_be_read():
    [unoptimized] = variables(points("gcc", "-O0"), at("/* declare */"))
    assert (unoptimized["gone"]["missing"], unoptimized["gone"]["kind"]) == (None, "parameter")
    assert unoptimized["twice"]["missing"].startswith("not yet initialized")
    assert "prologue" in probe(points("clang", "-O0"), "-D", "forget+0 gone", status=1).stderr
    [parts] = variables(points(), "lookup table")
    assert parts["table->delta"]["needs_watch"] and not parts["table->mode"]["needs_watch"]
    assert "calls" in variables(points(), "lookup", "--externs")[0]
    assert variables(members(), "add(double)")[0]["weight"]["needs_watch"]
    # clang describes this counter by an expression that is always -1.
    for site in variables(points("clang"), at("/* hash */")):
        assert site["i"]["missing"].startswith("optimized out")


@each_build
def test_source_is_listed_with_the_lines_that_have_code(compiler, level):
    program = points(compiler, level)
    source = (PROGRAMS / POINTS).read_text().splitlines()
    first = line_of(POINTS, "unsigned lookup(")
    heading, *lines = probe(program, "-L", "lookup").stdout.splitlines()
    assert heading == f"<lookup@{PROGRAMS / POINTS}:0>"
    assert [line[9:] for line in lines] == source[first - 1:first + 5]
    assert [line[:7] for line in lines[2:5]] == ["      2", " " * 7, "      4"]
    [listing] = hotline_json("probe", "-x", program, "-L", f"points.c:{first + 2}+2")["listings"]
    assert [(line["line"], line["probeable"]) for line in listing["lines"]] == [
        (first + 2, True), (first + 3, False)]
    assert len(probe(program, "-L", "lookup:2-4").stdout.splitlines()) == 4


def test_functions_are_listed():
    assert probe(points(), "-F", "b*").stdout.split() == ["bucket", "bump"]
    everything = hotline_json("probe", "-x", points(), "-F")["functions"]
    assert "check" in everything and "check.cold" not in everything
    assert "shop::Cart::add" in probe(members(), "-F", "add").stdout.splitlines()


def test_a_path_cannot_add_a_tracefs_command():
    shutil.copy(points(), "two\nlines")
    assert "tracefs cannot take" in probe("./two\nlines", "-D", "check", status=1).stderr


def test_aarch64_definitions():
    Path("a.c").write_text("int total;\nint add(int *p, long n) { return total += p[2] + n; }\n")
    run("clang", "--target=aarch64-linux-gnu", "-O2", "-g", "-shared", "-nostdlib",
        "-fPIC", "-fuse-ld=lld", "a.c", "-o", "a.so")
    [line] = define("./a.so", "add p[2] n")
    assert line.endswith(" p=+8(%x0):s32 n=%x1:s64")


def test_a_module_is_never_named_by_a_symbol_with_namesakes():
    for name in "ab":
        Path(f"{name}.c").write_text(
            f"static volatile int shared, only_{name}, schedule;\n"
            f'static char note[] __attribute__((used, section(".modinfo"))) = "name=two";\n'
            f"int first_{name}(void) {{ return 1; }}\n"
            f"static int twin(void) {{ return shared + only_{name} + schedule; }}\n"
            f"int (*keep_{name})(void) = twin;\n".replace(
                "schedule", "schedule" if name == "b" else "other"))
    run("gcc", "-g", "-r", "-nostdlib", "a.c", "b.c", "-o", "two.ko")
    code = [line.split() for line in run("nm", "-n", "two.ko").stdout.splitlines()]
    twin = max(int(words[0], 16) for words in code if words[-1] == "twin")

    def define_in_module(definition, **options):
        return hotline("probe", "-m", "./two.ko", "-D", definition, **options)
    assert define_in_module("twin@b.c").stdout.split()[1] == (
        f"two:first_b+{twin - symbols('two.ko')['first_b']}")
    assert " only_b=@only_b:s32" in define_in_module("twin@b.c only_b").stdout
    assert "@shared" not in define_in_module("twin@b.c shared", status=None).stdout
    assert "only at the entry" in define_in_module("first_b+1 $arg1", status=1).stderr
    if " schedule\n" in Path("/proc/kallsyms").read_text():
        assert "namesake" in define_in_module("twin@b.c schedule", status=1).stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_damaged_debug_data_is_survived(compiler):
    program = points(compiler)
    image = program.read_bytes()
    sections = re.findall(r"\.debug_(?:info|line|loclists|rnglists) +PROGBITS +\w+ (\w+) (\w+)",
                          run("readelf", "-SW", program).stdout)
    chance = random.Random(1)
    statuses = set()
    for _ in range(int(os.environ.get("MUTATIONS", 15))):
        damaged = bytearray(image)
        for _ in range(6):
            start, size = (int(word, 16) for word in chance.choice(sections))
            damaged[start + chance.randrange(size)] = chance.randrange(256)
        Path("damaged").write_bytes(damaged)
        for mode in (("-V", "*;*", "--externs"), ("-D", "*o* $vars"), ("-V", "lookup table")):
            statuses.add(probe("./damaged", *mode, status=None).returncode)
    assert statuses == {0, 1}


PATHS = "probes/paths.c"


def test_a_return_whose_copy_lost_its_marker():
    program = own_copy(PATHS, "-O2 -g", "gcc")
    hits = watch(program, f"out={at('RETURN', PATHS)} total")
    assert [hit["total"] for hit in hits["out"]] == [30, 0]


def test_a_statement_where_paths_join_shows_no_garbage():
    program = own_copy(PATHS, "-O2 -g", "gcc")
    assert "paths join" in probe(program, "-D", at("JOIN", PATHS)).stderr
    hits = watch(program, f"join={at('JOIN', PATHS)} c")
    assert {hit["c"] for hit in hits["join"]} <= {None, *range(10)}


def test_unrolled_copies_that_differ_are_all_hit():
    program = own_copy(PATHS, "-O2 -g", "clang")
    assert "was unrolled" in probe(program, "-D", at("UNROLLED", PATHS)).stderr
    assert len(watch(program, f"copy={at('UNROLLED', PATHS)}")["copy"]) == 23


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_vectorized_line_is_warned_of(compiler):
    def messages(flags):
        return probe(build(PATHS, f"-O2 -g {flags}", compiler), "-D", at("VECTOR", PATHS)).stderr
    assert "vectorized" in messages("-fno-unroll-loops")
    assert messages("-fno-unroll-loops -fno-tree-vectorize -fno-tree-slp-vectorize") == ""


def test_recursion_made_a_loop_shows_no_stale_parameter():
    program = own_copy(PATHS, "-O2 -g", "gcc")
    assert "call itself by a loop" in probe(program, "-D", "gcd").stderr
    hits = watch(program, f"again={at('RECURSION', PATHS)} a")["again"]
    assert all(hit["a"] in (None, a) for hit, a in zip(hits, [1071, 462, 147], strict=True))


def test_a_peeled_loop_is_hit_on_every_pass():
    program = own_copy(PATHS, "-O2 -g", "clang")
    assert len(watch(program, f"call={at('PEELED', PATHS)}")["call"]) == 5


MERGED = "probes/merged.c"


@pytest.mark.parametrize("compiler, doubtful", [
    ("gcc", {"RECURSIVE", "JUMPED_TO", "SHARED", "BLOCK_END", "UNMARKED", "THREADED",
             "LOOP_HEAD"}),
    ("clang", {"RECURSIVE", "FOLDED"})])
def test_a_hit_count_is_right_or_warned_of(compiler, doubtful):
    program = own_copy(MERGED, "-O2 -g", compiler)
    runs = dict(re.findall(r"/\* ([A-Z_]+) (\d+) \*/", (PROGRAMS / MERGED).read_text()))
    table = run("readelf", "-W", "--debug-dump=decodedline", program).stdout
    with_code = {int(line) for line in re.findall(r"merged\.c +(\d+) ", table)}
    marks = {mark for mark in runs if line_of(MERGED, mark) in with_code}
    said = {mark: probe(program, "-D", at(mark, MERGED), status=0 if mark in marks else 1).stderr
            for mark in runs}
    assert all("has no code;" in said[mark] for mark in runs.keys() - marks)
    assert {mark for mark in marks if said[mark]} == doubtful
    hits = watch(program, *(f"{mark}={at(mark, MERGED)}" for mark in marks - doubtful))
    assert {mark: len(hits[mark]) for mark in hits} == {
        mark: int(runs[mark]) for mark in marks - doubtful}
    assert "call itself by a loop" in probe(program, "-D", "factorial").stderr
    assert probe(program, "-D", "halvings").stderr == ""


def test_a_loop_macro_is_no_recursion():
    program = build(MERGED, "-O2 -g", "gcc")
    assert probe(program, "-D", at("SPELLING", MERGED) + " by").stderr == ""
