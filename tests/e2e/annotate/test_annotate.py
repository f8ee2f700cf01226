"""`hotline annotate` as text and JSON."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support import (PROGRAMS, build, cached, hotline, hotline_folded, hotline_json, perf_record,
                     recording, run)
from support.annotation import FLAGS, SOURCE, line, objdump, perf_leaves, program, samples
from support.cures import cures
from support.machine import needs


def annotation(*arguments):
    return hotline_json("annotate", "-i", samples(), *arguments)


def text(*arguments):
    return hotline("annotate", "--stdio", "-i", samples(), *arguments).stdout


def bare(path, *arguments):
    return hotline_json("annotate", "-x", path, *arguments)


def addresses(document):
    return [int(each["address"], 16) for each in document["instructions"]]


def on_line(document, marker):
    [found] = [each for each in document["lines"] if each["line"] == line(marker)]
    return found


@pytest.mark.parametrize("symbol", ["race", "burn"])
def test_instructions_have_perfs_counts_and_objdumps_addresses(symbol):
    document = annotation(symbol)
    assert (document["schema"], document["symbol"], document["dso"]) == (1, symbol, "annotated")
    assert addresses(document) == sorted(objdump(program(), symbol))
    start = addresses(document)[0]
    counts = {int(each["address"], 16) - start: each["samples"]
              for each in document["instructions"] if each["samples"]}
    assert counts == perf_leaves(samples(), symbol)
    assert document["samples"] == sum(counts.values()) > 50


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_lines_and_inline_chains_are_llvm_symbolizers(compiler):
    path = build(SOURCE, FLAGS, compiler)
    instructions = bare(path, "race")["instructions"]
    answers = run("llvm-symbolizer", "--output-style=JSON", "-e", path,
                  *(each["address"] for each in instructions)).stdout
    for ours, theirs in zip(instructions, json.loads(answers), strict=True):
        frames = theirs["Symbol"]
        assert (ours["file"], ours["line"]) == (frames[0]["FileName"], frames[0]["Line"])
        assert ours["inlined"] == [frame["FunctionName"] for frame in frames[:-1]]
        assert [each["line"] for each in ours["inlined_at"]] == [f["Line"] for f in frames[1:]]


def test_lines_sum_to_the_function_and_an_inlined_call_is_total_only():
    document = annotation("race")
    report = hotline_json("report", "-i", samples(), "--no-inline")
    [row] = [row for row in report["rows"] if row["symbol"] == "race"]
    assert sum(each["self"] for each in document["lines"]) == row["self"]
    assert sum(each["self"] for each in document["instructions"]) == row["self"]
    assert on_line(document, "the lap")["self"] > 0.97 * row["self"]
    assert "x * x + i" in on_line(document, "the lap")["text"]
    for marker, share in ("short lap", 0.25), ("long lap", 0.75):
        assert on_line(document, marker)["self"] < 0.02 * row["self"]
        assert on_line(document, marker)["total"] / row["total"] == pytest.approx(share, abs=0.1)
    loops = [each["total"] / row["total"] for each in document["loops"]]
    assert sorted(loops) == pytest.approx([0.25, 0.75], abs=0.1)


def test_an_inlined_function_is_annotated_in_all_its_copies():
    lap, race = annotation("lap"), annotation("race")
    inlined = [each for each in race["instructions"] if each["inlined"] == ["lap"]]
    assert ([(each["address"], each["self"]) for each in lap["instructions"]]
            == [(each["address"], each["self"]) for each in inlined])
    assert "lap (inlined in race)" in text("lap")


@pytest.mark.parametrize("caller, callee", [("relay", "burn"), ("descend", "burn"),
                                            ("descend", "descend"), ("main", "race")])
def test_a_calls_total_is_its_edge_in_the_tree(caller, callee):
    stacks = hotline_folded("report", "-i", samples())
    edge = sum(period for stack, period in stacks.items()
               if (caller, callee) in zip(stack[1:], stack[2:]))
    calls = [each for each in annotation(caller)["instructions"]
             if each.get("target_symbol") == callee]
    assert sum(each["total"] - each["self"] for each in calls) == pytest.approx(edge, rel=0.02)
    assert edge > 0


def test_recursion_counts_a_stack_once():
    document = annotation("descend")
    assert on_line(document, "recursion")["total"] <= document["total"]
    assert on_line(document, "bottom")["total"] > 0.8 * document["total"]


@needs("x86-64")
def test_cold_parts_loops_and_names():
    document = bare(program(), "grid")
    expected = objdump(program(), "grid", "grid.cold")
    assert addresses(document) == sorted(expected)
    assert sorted(each["depth"] for each in document["loops"]) == [1, 2]
    for each in document["instructions"]:
        jump = re.match(r"(?:j\w+|call) +(\w+) <", expected[int(each["address"], 16)])
        assert each["target"] == (jump and "0x" + jump[1])
    listing = hotline("annotate", "-x", program(), "grid").stdout
    for wanted in "<grid.cold>:", "<grid>:", "<complain>", "inner loop", "complain(x);":
        assert wanted in listing
    assert re.search(r"\(%rip\),%rax +sink$", listing, re.M)
    label = re.search(r"jne +(\w+) (L\d+)$", listing, re.M)
    assert re.search(rf",[-+|]*> {label[1]}: {label[2]} ", listing)
    assert "<printf@plt>" in hotline("annotate", "-x", program(), "complain").stdout


@needs("x86-64")
def test_avx512_decodes_to_the_end():
    path = build("annotated_avx512.c", "-O2 -g -mavx512bw")
    document, expected = bare(path, "scan"), objdump(path, "scan")
    assert addresses(document) == sorted(expected)
    mnemonics = {each["text"].split()[0] for each in document["instructions"]}
    assert {"kmovq", "vpcmpeqb", "vptestnmb", "vpternlogd"} <= mnemonics
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    strlen = [each["text"] for each in bare(libc, "__strlen_evex")["instructions"]]
    assert any(each.startswith("kmovd") for each in strlen)
    assert not any(each.startswith(".byte") for each in strlen)


@pytest.mark.parametrize("compiler, flags, tool", [
    ("aarch64-linux-gnu-gcc", FLAGS + " -mbranch-protection=standard", "aarch64-linux-gnu-objdump"),
    ("clang", "-O2 -g --target=i386-linux-gnu -fPIC -shared -nostdlib -fuse-ld=lld",
     "llvm-objdump"),
])
def test_foreign_objects(compiler, flags, tool):
    Path("f.c").write_text("long sink;\nlong f(long n) { while (n--) sink = sink * 3 + n; return"
                           " sink; }\nint main(void) { return 0; }\n")
    run(compiler, "f.c", *flags.split(), "-o", "f")
    option = "--disassemble-symbols=f" if tool == "llvm-objdump" else "--disassemble=f"
    expected = re.findall(r"^ +([0-9a-f]+):\s", run(tool, "-d", option, "f").stdout, re.M)
    ours = bare("f", "f")
    assert addresses(ours) == [int(each, 16) for each in expected][:len(addresses(ours))]
    assert len(expected) - len(addresses(ours)) < 16 and len(ours["loops"]) >= 1
    assert any(each["text"].startswith("ret") for each in ours["instructions"])
    assert not any(each["text"].startswith(".") for each in ours["instructions"])
    if "aarch64" in compiler:
        assert any(each["text"].endswith("sink") for each in ours["instructions"])


def test_stripped_code_goes_by_its_unwind_range():
    stripped = cached("stripped", program(), lambda path: run("strip", "-o", path, program()))
    race = sorted(objdump(program(), "race"))
    document = hotline_json("annotate", "-i", recording(stripped, "30"))
    assert document["symbol"] == f"stripped+{race[0]:#x}" and addresses(document) == race
    assert sum(each["samples"] for each in document["lines"]) == document["samples"] > 0
    assert [each["problem"] for each in document["health"]] == ["no-debug-info"]
    assert addresses(bare(stripped, hex(race[3]))) == race


def test_the_vdso():
    path = recording(build("annotated_clock.c"), options="-e cpu-clock:u -F 4000")
    document = hotline_json("annotate", "-i", path, "-d", "[vdso]")
    assert document["dso"] == "[vdso]" and document["samples"] > 0
    assert not any(each["text"].startswith(".") for each in document["instructions"])


def test_each_event_has_its_columns():
    path = recording(program(), "20", options="-e cpu-clock,task-clock -F 2000")
    document = hotline_json("annotate", "-i", path, "-e", "task-clock", "race")
    assert [each["name"] for each in document["events"]] == ["task-clock", "cpu-clock"]
    for column, event in enumerate(["task-clock", "cpu-clock"]):
        ours = sum(each["events"][column]["samples"] for each in document["instructions"])
        assert ours == sum(perf_leaves(path, "race", event).values()) > 0
    listing = hotline("annotate", "-i", path, "race").stdout
    assert re.search(r"cpu-clock +task-clock\n +Self +Total +Self +Total", listing)


def test_text_summary_and_limit():
    whole = text("race")
    assert re.search(rf"Hottest lines\n +\d+\.\d\d% .* annotated.c:{line('the lap')}  for ", whole)
    assert len(re.findall(r"loop \d+\.\d%", whole)) == 2
    limited = text("main", "--percent-limit", "40")
    assert "<race>" in limited and "..." in limited and "race(600000)" in limited
    assert "<grid>" not in limited and "<grid>" in text("main")


def test_self_adds_up_without_children():
    listing = text("race", "--no-children", "--no-source", "-n").split("Assembly\n")[1]
    rows = re.findall(r"^ +(\d+\.\d\d)% +(\d+) ", listing, re.M)
    assert sum(float(share) for share, _ in rows) == pytest.approx(100, abs=0.2)
    assert sum(int(count) for _, count in rows) == sum(perf_leaves(samples(), "race").values())


@needs("x86-64")
def test_text_flags():
    assert "sink ^= left" not in text("-s", "burn", "--no-source").split("Assembly\n")[1]
    source = text("race", "--no-asm")
    assert "%rip" not in source and f"lap, inlined at annotated.c:{line('long lap')}" in source
    assert "qword ptr [rip+" in text("burn", "-M", "intel")
    assert re.search(r"\+0: +(\w\w )+ *\w", text("burn", "--offsets", "--asm-raw"))
    assert f"// annotated.c:{line('burning')}\n" in text("burn", "-l")
    assert f"// {PROGRAMS / SOURCE}:{line('burning')}\n" in text("burn", "-l", "-P")
    assert "\x1b[" in text("burn", "--color", "always") and "\x1b" not in text("burn")
    assert annotation("relay", "-d", "annotated")["total"] == annotation("relay")["total"] > 0


def test_without_a_symbol_the_hottest_functions():
    rows = hotline_json("report", "-i", samples())["rows"]
    document = annotation()
    assert [document["symbol"], document["more"][0]["symbol"]] == [r["symbol"] for r in rows[:2]]
    assert re.findall(r"^(\w+) .*annotated  /", text(), re.M)[:2] == [r["symbol"] for r in rows[:2]]


def test_top_prints_an_annotation():
    document = hotline_json("top", "--sym-annotate", "race", "--", program(), "30")
    assert addresses(document) == sorted(objdump(program(), "race")) and document["samples"] > 0


def test_unknown_and_ambiguous_names():
    assert "did you mean relay" in hotline("annotate", "-i", samples(), "relya", status=1).stderr
    assert "relay" in hotline("annotate", "-x", program(), "relya", status=1).stderr
    assert annotation("complain")["samples"] == 0
    for name in "ab":
        Path(f"{name}.c").write_text(f"static int twin(void) {{ return {ord(name)}; }}\n"
                                     f"int {name}(void) {{ return twin(); }}\n")
    for flags in ["-g"], []:
        run("gcc", *flags, "-shared", "a.c", "b.c", "-o", "twins")
        message = hotline("annotate", "-x", "twins", "twin", status=1).stderr
        offered = re.findall(r"^  '?(twin[^\s']*@[^\s']+)", message, re.M)
        assert len({addresses(bare("twins", word))[0] for word in offered}) == 2, message


@pytest.mark.parametrize("arguments", [
    ["a", "b"], ["-x", "f"], ["-x", "f", "-i", "g", "main"], ["--format", "svg"], ["-M", "masm"],
    ["--no-source", "--no-asm"], ["--percent-limit", "101"], ["--prefix-strip", "x"]])
def test_wrong_usage(arguments):
    assert hotline("annotate", *arguments, status=2).stderr.startswith("hotline: ")


TINY = "int sink;\nint twice(int n)\n{\n\tsink = n; // NOTE\n\treturn 2 * n;\n}\n"


def compile_tiny(folder=".", flags="", compiler="gcc", content=TINY.encode()):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "tiny.c").write_bytes(content)
    run(compiler, "-g", "-shared", "-fPIC", *flags.split(), "tiny.c", "-o", "tiny.so", cwd=folder)
    return Path(folder, "tiny.so")


def source_of(path, *arguments):
    """({line: text}, problems) of the tiny program."""
    document = bare(path, "twice", *arguments)
    return ({each["line"]: each["text"] for each in document["lines"]},
            [each["problem"] for each in document["health"]])


@pytest.mark.parametrize("content, note", [
    (TINY.replace("\n", "\r\n").encode(), "NOTE"),
    (TINY.replace("\n", "\r").encode(), "NOTE"),
    (TINY.encode("utf-8-sig"), "NOTE"),
    (TINY.rstrip().encode(), "NOTE"),
    (TINY.replace("NOTE", "café €").encode("cp1252"), "caf\ufffd \ufffd"),
    (TINY.replace("NOTE", "日本\tx").encode(), "日本       x"),
    (TINY.replace("NOTE", "\x1b]0;x\x07\x9b\u202e\0!").encode(), "?]0;x????!"),
    (TINY.replace("NOTE", "y" * 100_000).encode(), "y" * (4096 - 14) + "..."),
], ids=["crlf", "cr", "bom", "no-newline", "latin", "wide", "escapes", "long"])
def test_source_as_people_save_it(content, note):
    path = compile_tiny(content=content)
    lines, problems = source_of(path)
    assert lines[4] == f"        sink = n; // {note}" and problems == []
    assert (lines[5], lines[6]) == ("        return 2 * n;", "}")
    listing = hotline("annotate", "-x", path, "twice", "--no-asm").stdout
    assert re.search(r"^ +5 +return 2 \* n;$", listing, re.M) and "\x1b" not in listing


def test_utf16_source():
    path = compile_tiny(flags="-finput-charset=UTF-16 -nostdinc", content=TINY.encode("utf-16"))
    assert source_of(path)[0][5] == "        return 2 * n;"


@cures("source-missing")
def test_moved_source_is_found_by_the_options():
    shutil.move(compile_tiny("old/src"), ".")
    shutil.move("old", "new")
    lines, problems = source_of("tiny.so")
    assert lines[5] is None and problems == ["source-missing"]
    listing = hotline("annotate", "-x", "tiny.so", "twice").stdout
    assert "--source-dir" in listing and re.search(r"5 +tiny.c:5\n.*\w+: ", listing)
    folders = len(Path.cwd().parts)
    for options in (["--source-dir", "new"], ["--source-dir", "none", "--source-dir", "new/src/"],
                    ["--prefix", "new", "--prefix-strip", folders]):
        lines, problems = source_of("tiny.so", *options)
        assert "return 2 * n" in lines[5] and problems == []


def test_a_relative_compile_directory():
    path = compile_tiny("project", f"-fdebug-prefix-map={Path.cwd() / 'project'}=.")
    lines, problems = source_of(path)
    assert "return 2 * n" in lines[5] and problems == []


@cures("source-stale")
def test_stale_source_by_checksum_time_and_length():
    path = compile_tiny(compiler="clang")
    later = path.stat().st_mtime + 60
    os.utime("tiny.c", (later, later))
    assert source_of(path)[1] == []
    Path("tiny.c").write_text(TINY.replace("2 *", "3 *"))
    os.utime("tiny.c", (1, 1))
    assert source_of(path)[1] == ["source-stale"]
    Path("right").mkdir()
    Path("right/tiny.c").write_text(TINY)
    assert source_of(path, "--source-dir", "right")[1] == []

    path = compile_tiny(flags="-gdwarf-4")
    os.utime("tiny.c", (later + 60, later + 60))
    assert source_of(path)[1] == ["source-stale"]
    Path("tiny.c").write_text("int sink;\nint twice(int n)\n{\n")
    os.utime("tiny.c", (1, 1))
    lines, problems = source_of(path)
    assert (lines[3], lines[5], problems) == ("{", None, ["source-stale"])


@pytest.mark.parametrize("kind", ["fifo", "folder", "huge"])
def test_a_source_path_that_is_no_ordinary_file(kind):
    path = compile_tiny()
    os.remove("tiny.c")
    if kind == "huge":
        Path("tiny.c").touch()
        os.truncate("tiny.c", 1 << 32)
    else:
        {"fifo": os.mkfifo, "folder": os.mkdir}[kind]("tiny.c")
    assert source_of(path)[1] == ["source-missing"]


def test_a_recording_whose_program_is_gone_or_rebuilt():
    shutil.copy(program(), "prog")
    perf_record("gone.data", "--", "./prog", "10")
    run("gcc", "-O1", PROGRAMS / SOURCE, "-o", "prog")
    for symbol in [], ["race"]:
        done = hotline("annotate", "-i", "gone.data", "-d", "prog", *symbol, status=1)
        assert done.stdout == "" and "hotline: " in done.stderr
