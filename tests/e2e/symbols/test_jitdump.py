"""Generated code has names, lines and instructions, by its address and the time."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import build, hotline, hotline_folded, hotline_json, perf_record, shares
from support.cures import advised, cures
from support.jitdump import AARCH64, Dump
from support.perfdata import CALLCHAIN, SAMPLE_ID_ALL, USER, USUAL, Event, Recording

AT = 0x7f0000001000
LOOP = bytes.fromhex("31c0 48ffcf 75fb c3")  # xor, dec, jne, ret
MONOTONIC = {"flags": SAMPLE_ID_ALL | 1 << 25, "clock": 1}
SCRIPT = """require("fs").writeFileSync("pid", `${process.pid}`);
function churn(count) {
    let sum = 1;
    for (let i = 0; i < count; i++)
        sum = (sum * 31 + i) % 1000003; // the costly line
    return sum;
}
do for (let i = 0; i < 300; i++) churn(200000); while (process.argv[2]);
"""


def recorded(dump, samples, **event):
    """`samples` are (time, address). Each weighs the next power of two."""
    made = Recording(Event(**(event or MONOTONIC))).mmap(str(dump), 0x1000, 0x1000, time=1)
    made.mmap("//anon", AT - 0x1000, 0x10000, time=2)
    for index, (time, address) in enumerate(samples):
        made.sample(address, 1 << index, time=time)
    made.write()


def weights(*options):
    return {row["symbol"]: row["self"] for row in hotline_json("report", *options)["rows"]}


def problems(*options):
    return {each["problem"] for each in hotline_json("report", *options)["health"]}


def reused(**options):
    dump = Dump(**options).load(100, AT, "old", LOOP).load(100, AT + 64, "stays", LOOP)
    return dump.load(200, AT - 4, "new", b"\x90" * 4 + LOOP).move(300, 2, AT + 64, AT + 0x1ffc, 8)


REUSED = [(150, AT + 2), (160, AT + 66), (250, AT + 2), (350, AT + 0x2001), (360, AT + 128)]


@pytest.mark.parametrize("order", "<>")
def test_code_is_found_by_address_and_time(order):
    recorded(reused(order=order).write(), REUSED)
    assert weights() == {"old": 1, "stays": 2 + 8, "new": 4, "[unknown]": 16} and not problems()
    for name, hot in (("old", {"dec %rdi": 1}), ("new", {"dec %rdi": 4}),
                      ("stays", {"dec %rdi": 2, "jne": 8})):
        listed = hotline_json("annotate", name)["instructions"]
        assert hot == {re.sub(" 0x.*", "", each["text"]): each["self"]
                       for each in listed if each["self"]}


def test_a_return_address_belongs_to_the_code_before_it():
    dump = Dump().load(10, AT, "caller", LOOP).load(10, AT + 8, "callee", LOOP)
    made = Recording(Event(**MONOTONIC, sample_type=USUAL | CALLCHAIN)).comm("prog")
    made.mmap(str(dump.write()), 0x1000, 0x1000).mmap("//anon", AT, 0x1000)
    made.sample(AT + 8, chain=[USER, AT + 8, AT + 8]).write()
    assert hotline_folded("report") == {("prog", "caller", "callee"): 1}


@pytest.mark.parametrize("shift", [0, 64])
def test_lines_and_source(shift):
    Path("loop.toy").write_text("fn loop\n  start\n  count down\nend\n")
    path = Path("loop.toy").resolve()
    dump = Dump().load(10, AT, "loop", LOOP,
                       [(shift, path, 2), (shift + 2, "\xff", 3), (shift + 7, path, 4)])
    recorded(dump.write(), [(20, AT), (21, AT + 2), (22, AT + 5), (23, AT + 7)])
    rows = hotline_json("report", "-s", "srcline")["rows"]
    assert {(row["file"], row["line"]): row["self"] for row in rows} == {
        (str(path), 2): 1, (str(path), 3): 6, (str(path), 4): 8}
    assert re.search(r"40\.00%.*count down", hotline("annotate", "--stdio", "loop").stdout)


@pytest.mark.parametrize("name, is_named", [("JS:*loop {}:2:1", True), ("JS:*loop", False)])
def test_v8_may_write_freed_memory_for_the_name_of_a_script(name, is_named):
    path = Path("loop.js").resolve()
    freed = "\x10\x7f\0\0" + str(path)[4:]
    dump = Dump(padding=0xdeadbeef).load(10, AT, name.format(path), LOOP,
                                         [(64, freed, 2), (66, freed, 3), (69, path, 4)])
    recorded(dump.write(), [(20, AT + 2), (21, AT + 5)])
    rows = hotline_json("report", "-s", "srcline")["rows"]
    assert {row["line"]: row["self"] for row in rows if row["file"] == str(path)} == (
        {3: 1, 4: 2} if is_named else {4: 2})


def test_the_dump_says_whose_instructions_it_holds():
    recorded(Dump(AARCH64).load(10, AT, "leave", bytes.fromhex("c0035fd6")).write(), [(20, AT)])
    assert [each["text"] for each in hotline_json("annotate", "leave")["instructions"]] == ["ret"]


@cures("jit-dump-clock")
def test_without_a_common_clock_only_addresses_that_were_used_once_have_names():
    recorded(reused().write(), REUSED, flags=SAMPLE_ID_ALL)
    assert weights() == {"stays": 2 + 8, "[unknown]": 1 + 4 + 16}
    recorded(reused(flags=1).write(), REUSED)
    assert "old" not in weights() and advised(hotline_json("report"), "jit-dump-clock", "MONOTONIC")

    program = build("names/dumping_jit.c")
    perf_record("perf.data", "--", program)
    option = advised(hotline_json("report"), "jit-dump-clock", "perf record (-k mono)")
    perf_record("perf.data", *option.split(), "--", program)
    assert {"turn_0", "turn_1", "turn_2"} <= set(weights()) and "jit-dump-clock" not in problems()


@cures("damaged-jit-dump")
def test_a_dump_that_is_cut_anywhere_gives_what_is_whole():
    dump = Dump().load(10, AT, "first", LOOP).load(10, AT + 8, "second", LOOP, [(0, "a.toy", 1)])
    whole, ends = b"".join(dump.parts), [len(b"".join(dump.parts[:count])) for count in range(1, 5)]
    recorded(dump.write(), [(20, AT), (21, AT + 8)])
    for size in [*range(0, len(whole), 13), *ends]:
        Path("jit-1.dump").write_bytes(whole[:size])
        report = hotline_json("report")
        names = {row["symbol"] for row in report["rows"]} - {"[unknown]"}
        assert names == {name for name, end in (("first", ends[1]), ("second", ends[3]))
                         if size >= end}
        assert bool(report["health"]) == (size not in ends)
        assert size in ends or advised(report, "damaged-jit-dump", "let the runtime exit normally")


def test_a_damaged_record_costs_only_itself_unless_its_length_is_lost():
    dump = Dump().load(10, AT, "first", LOOP).load(10, AT + 8, "second", LOOP)
    dump.load(10, AT + 16, "third", LOOP)
    good = dump.parts[2]
    dump.parts[2] = good[:40] + dump.pack("Q", 2**63) + good[48:]
    recorded(dump.write(), [(20, AT), (21, AT + 8), (22, AT + 16)])
    assert weights() == {"first": 1, "[unknown]": 2, "third": 4}
    dump.parts[2] = good[:4] + dump.pack("I", 3) + good[8:]
    dump.write()
    assert weights() == {"first": 1, "[unknown]": 6} and problems() == {"damaged-jit-dump"}


@cures("no-jit-dump")
def test_a_dump_that_has_moved_or_is_of_a_later_run():
    recorded(reused().write(), REUSED)
    os.mkdir("kept")
    shutil.move("jit-1.dump", "kept")
    option = advised(hotline_json("report"), "no-jit-dump", "--symfs")
    assert "new" in weights(option, "kept") and not problems(option, "kept")
    Dump().load(10**10, AT, "of another run", LOOP).write()
    assert set(weights()) == {"[unknown]"}


@cures("jit-dump-too-big")
def test_an_address_that_is_reused_too_often():
    dump = Dump()
    for time in range(2**15):
        dump.load(time, AT, "again", LOOP)
    recorded(dump.write(), [(20, AT)])
    assert advised(hotline_json("report"), "jit-dump-too-big", "a shorter run")
    dump.parts.pop()
    dump.write()
    assert weights() == {"again": 1} and not problems()


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_a_live_jit_that_reuses_an_address(sampler):
    found = shares(hotline_json("top", "--sampler", sampler, "--", build("names/dumping_jit.c")))
    assert found["turn_0"] < found["turn_1"] < found["turn_2"] and found.get("[unknown]", 0) < 0.1


def test_records_that_never_leave_the_runtimes_buffer_are_read_from_its_memory():
    found = shares(hotline_json("top", "--", build("names/dumping_jit.c"), "buffered"))
    assert [dump.stat().st_size for dump in Path().glob("jit-*.dump")] == [0]
    assert found["turn_0"] < found["turn_1"] < found["turn_2"]


@cures("jit-dump-behind")
def test_a_live_jit_that_writes_its_dump_late_gets_no_false_names():
    command = ["--", build("names/dumping_jit.c"), "late"]
    assert advised(hotline_json("top", "--duration", "0.5", *command), "jit-dump-behind",
                   "let it exit")
    report = hotline_json("top", *command)
    assert "jit-dump-behind" not in {each["problem"] for each in report["health"]}
    found = [shares(report).get(f"turn_{turn}", 0) for turn in range(3)]
    assert all(0.05 < share < 0.45 for share in found), found


def test_node_is_annotated_from_a_recording():
    Path("busy.js").write_text(SCRIPT)
    hotline("record", "--", "node", "--perf-prof", "busy.js")
    row = hotline_json("report")["rows"][0]
    assert "churn" in row["symbol"]
    assert (row["file"], row["line"]) == (os.path.abspath("busy.js"), 2)
    listed = hotline_json("annotate", row["symbol"])
    assert listed["self"] == row["self"]
    in_loop = [each["self"] for each in listed["instructions"] if each["line"] in (4, 5)]
    assert sum(in_loop) > 0.9 * row["self"]
    assert any("mul" in each["text"] and each["line"] == 5 for each in listed["instructions"])


def open_churn(terminal, flag):
    screen = terminal("top", "--", "node", flag, "busy.js", "for ever", size=(120, 30))
    screen.wait_for(r"^.{0,12}\d\d\.\d+%.*churn")
    screen.press("/")
    screen.type("*churn")
    screen.press("Enter", "Enter")
    return screen


@cures("no-jit-code")
def test_enter_opens_the_line_in_a_maps_name_and_a_live_dump_gives_every_line(terminal):
    Path("busy.js").write_text(SCRIPT)
    screen = open_churn(terminal, "--perf-basic-prof")
    try:
        screen.wait_for(r"100\.0+%.* 2 .*function churn\(count\)")
        screen.wait_for("the costly line")
        flag = screen.wait_for("--perf-prof")[0]
        screen.press("C-c")
        screen.wait_exit()
    finally:
        Path(f"/tmp/perf-{Path('pid').read_text()}.map").unlink()
    open_churn(terminal, flag).wait_for(r"\d\d\.\d+%.* 5 .*the costly line")
