"""Own code, on programs that spend two thirds of their time in the library for parse() and a third
for order(), and on stacks that are written by hand."""
import os
import re
from pathlib import Path

import pytest

from support import (PROGRAMS, build, cached, hotline, hotline_folded, hotline_json, line_of,
                     perf_recorder, run, shares)
from support.cures import cures
from support.screens import in_order, open_loaded, wait_selected, write_config, write_folded

LEDGER = "own_code/ledger.cpp"
STACKS = {
    "_start;__libc_start_main;main;Book::add;std::sort;std::less::operator()": 50,
    "_start;__libc_start_main;main;Book::add;std::sort;Book::compare_[i]": 10,
    "_start;__libc_start_main;main;Book::add": 5,
    "_start;__libc_start_main;main;Curve::fit;write@plt;ksys_write_[k]": 25,
    "_start;__libc_start_main;main;Flags::operator|": 6,
    "_start;_dl_start;_dl_relocate_object": 4,
}


def program_of(language):
    if language == "go":
        source = PROGRAMS / "own_code/ledger.go"
        return cached("ledger", source.read_bytes(), lambda path: run(
            "go", "build", "-o", path, source,
            env={**os.environ, "GOCACHE": str(path.parent / "go")}))
    if language == "rust":
        return build("own_code/ledger.rs", "-O -g")
    return build(LEDGER, "-O2 -g -pthread", language)


def recorded(language="g++"):
    program = program_of(language)
    return cached("ledger.data", program, lambda path: run(
        *perf_recorder(), "-N", "-e", "cpu-clock", "-F", 1000,
        "--call-graph", "dwarf", "-o", path, "--", program, 900))


def own_rows(*options, language="g++"):
    return hotline_json("report", "--own-code", *options, recorded(language))


@pytest.mark.parametrize("language, suffix, prefix", [
    ("g++", "cpp", ""), ("clang++", "cpp", ""), ("rust", "rs", "ledger::"), ("go", "go", "main.")])
def test_only_the_authors_lines_are_left(terminal, language, suffix, prefix):
    source = f"own_code/ledger.{suffix}"
    report = own_rows("-s", "srcline", language=language)
    by_line = shares(report, "srcline")
    assert sum(by_line.values()) == pytest.approx(1)
    for marker, share in (("PARSE\n", 2 / 3), ("ORDER", 1 / 3)):
        [line] = [number for number, text in enumerate(open(PROGRAMS / source), 1)
                  if marker in text]
        assert by_line[f"ledger.{suffix}:{line}"] == pytest.approx(share, abs=0.15)

    screen = open_loaded(terminal, "report", recorded(language))
    screen.wait_for("^ O own code ")
    screen.press("O")
    screen.wait_for(in_order(f"{prefix}parse +in ", f"{prefix}order +in "))
    names = re.findall(r"^ \+.*% +(\S+)", screen.screen(), re.M)
    written = (PROGRAMS / source).read_text()
    assert [name for name in names if name != "[outside"
            and not re.search(rf" {re.escape(name.removeprefix(prefix))}[(<]", written)] == []
    screen.press("2")
    shown = screen.wait_for(r"Line +(Function|Source)[\s\S]*ledger").string
    assert set(re.findall(r"(\S+):\d+ ", shown)) == {f"ledger.{suffix}"}

    screen.press("O", "3")
    screen.wait_for(in_order(r"- \[start-up\]", rf" - ({prefix}main|work)\b"))


def test_stacks_lose_their_library_frames_and_no_weight():
    assert hotline_folded("report", "--own-code", write_folded("stacks", STACKS)) == {
        ("main", "Book::add"): 55,
        ("main", "Book::add", "Book::compare_[i]"): 10,
        ("main", "Curve::fit"): 25,
        ("main", "Flags::operator|"): 6,
        ("_start", "_dl_start", "_dl_relocate_object"): 4,
    }


def test_a_row_says_where_its_time_went():
    path = write_folded("stacks", STACKS)
    rows = hotline_json("report", "--own-code", path)["rows"]
    assert {row["symbol"]: row["mostly"] for row in rows if row["mostly"]} == {
        "Book::add": "in std::sort", "Curve::fit": "in write"}
    assert re.search(r"55\.00% +65\.00% +Book::add .* in std::sort$",
                     hotline("report", "--stdio", "--own-code", path).stdout, re.M)


def test_filters_take_the_own_leaf_or_the_real_one():
    path = write_folded("stacks", STACKS)
    assert hotline_folded("report", "--own-code", "-S", "Book::add", path) == {
        ("main", "Book::add"): 55}
    assert hotline_folded("report", "--own-code", "-S", "ksys_write", path) == {
        ("main", "Curve::fit"): 25}


def test_a_diff_compares_own_code():
    old = write_folded("old", {"main;fit;malloc": 300, "main;add;std::sort": 100})
    new = write_folded("new", {"main;fit;calloc": 100, "main;add;std::stable_sort": 300})
    rows = hotline_json("diff", "--own-code", old, new)["rows"]
    assert {row["symbol"]: (row["old"], row["new"]) for row in rows if row["old"] + row["new"]} == {
        "fit": (0.75, 0.25), "add": (0.25, 0.75)}


def test_the_script_and_the_annotation_are_charged_too():
    script = hotline("report", "--own-code", "--format", "script", recorded()).stdout
    leaves = re.findall(r"cpu-clock: \n\s+\w+ (\S+?)\+", script)
    assert leaves.count("parse") / len(leaves) == pytest.approx(2 / 3, abs=0.15)

    text = hotline("annotate", "--own-code", "--stdio", "--no-asm", "-i", recorded(),
                   "order").stdout
    self_share = re.search(rf"^ +([\d.]+)% .* {line_of(LEDGER, 'ORDER')} .*std::sort", text, re.M)
    assert float(self_share[1]) > 90 and "inlined at" not in text


def test_own_overrides_the_guess():
    def sorting_share(*options):
        return sum(share for name, share in shares(own_rows(*options)).items() if "std::" in name)

    assert sorting_share("--own", PROGRAMS / "own_code") == 0
    assert sorting_share("--own", "ledger") == 0
    assert sorting_share("--own", "/usr/include") == pytest.approx(1 / 3, abs=0.15)
    assert shares(own_rows("--own", "libc.so.6", "-s", "dso"), "dso")["libc.so.6"] > 0.9
    write_config("[options]\nown = /usr/include\n")
    assert sorting_share() == pytest.approx(1 / 3, abs=0.15)


@cures("no-own-code")
def test_the_cure_for_no_own_code():
    def problems(folder):
        return {note["problem"]: note for note in own_rows("--own", folder)["health"]}

    assert "srcfile" in problems("/elsewhere")["no-own-code"]["advice"]
    files = [row["file"] for row in hotline_json("report", "-s", "srcfile", recorded())["rows"]]
    [folder] = {Path(file).parent for file in files if file and file.endswith("ledger.cpp")}
    assert "no-own-code" not in problems(folder)


def test_a_row_opens_into_its_library_part(terminal):
    screen = open_loaded(terminal, "report", "--own-code", write_folded("stacks", STACKS))
    screen.wait_for(in_order("55.0%.*Book::add +in std::sort", "25.0%.*Curve::fit +in write"))
    screen.wait_for(r"4.0% +\[outside own code\] +in _dl_start")
    screen.press("+", "Down", "+")
    screen.wait_for(in_order("50.0% in library code", "50.0% std::sort", "50.0% std::less",
                             "65.0% main"))


def test_start_up_code_is_one_row_until_it_is_asked_for(terminal):
    screen = open_loaded(terminal, "report", write_folded("stacks", STACKS))
    screen.press("3")
    screen.wait_for(in_order(r"100.0%.*\[start-up\]  _start", "96.0%.* main"))
    screen.press("S")
    screen.wait_for(in_order("_start", "__libc_start_main"))
    screen.press("4")
    screen.wait_for(in_order(r"\[start-up\] 100.0%", "main 96.0%"))


@pytest.mark.parametrize("plumbing", [
    "<std::sys::thread::unix::Thread>::new::thread_start;std::panic::catch_unwind",
    "std::__future_base::_State_baseV2::_M_set_result;__pthread_once_slow;"
    "std::function<int ()>::operator();std::_Function_handler<int ()>::_M_invoke"])
def test_threads_of_rust_and_of_std_async_start_in_one_row(terminal, plumbing):
    stacks = {f"clone3;start_thread;{plumbing};work": 10}
    screen = open_loaded(terminal, "report", write_folded("stacks", stacks))
    screen.press("3")
    screen.wait_for(r"\[start-up\]  clone3.*\n.* work\b")


@pytest.mark.parametrize("search, names", [
    ("Book|Curve", {"Book::add", "Book::compare", "Curve::fit"}),
    ("operator|", {"Flags::operator|"}),
    ("operator !std", {"Flags::operator|"}),
    ("!_|!::", {"main", "write@plt"}),
])
def test_search_takes_alternatives_and_exclusion(terminal, search, names):
    screen = open_loaded(terminal, "report", write_folded("stacks", STACKS))
    screen.press("/")
    screen.type(search)
    screen.press("Enter")
    screen.wait_until(lambda shown: set(re.findall(r"^ \+.*% +(\S+)", shown, re.M)) == names)


def test_own_code_and_inlines_are_switched_in_any_order(terminal):
    """The browser makes each of these from the one before."""
    less, add, fit = "std::less::operator()", "Book::add", "Curve::fit"
    plain = {less: 50, add: 5, "Book::compare": 10}
    hosts = {less: 50, add: 5, "std::sort": 10}
    own = {add: 55, fit: 25, "Book::compare": 10}
    own_hosts = {add: 65, fit: 25}
    screen = open_loaded(terminal, "report", write_folded("stacks", STACKS))

    def self_shares(shown):
        rows = re.findall(r"^ [+ ] +([\d.]+)%.*% +(\S+)", shown, re.M)
        return {name: float(share) for share, name in rows
                if float(share) and name in {*plain, *hosts, *own}}

    for key, expected in zip("OiOiiOiO", [own, own_hosts, hosts, plain, hosts, own_hosts, own,
                                          plain]):
        screen.press(key)
        screen.wait_until(lambda shown: self_shares(shown) == expected, expected)


def test_a_live_run_switches_to_own_code(terminal):
    screen = terminal("--", program_of("g++"), 60000, size=(160, 50))
    screen.wait_for("^ O own code ")
    screen.press("O")
    screen.wait_for(in_order("parse +ledger +in .*strtod", "order +ledger +in std::sort"))


@pytest.mark.parametrize("size, mode", [((80, 24), "source$"), ((160, 50), r"source \+ asm$")])
def test_an_annotation_opens_on_the_greatest_total(terminal, size, mode):
    screen = open_loaded(terminal, "annotate", "-i", recorded(), "work", size=size)
    screen.wait_for(mode)
    wait_selected(screen, r"parse\(digits\)")
    if size[0] == 160:
        lines = screen.wait_for(r'std::string digits = "0\." \+ std::string\(700').string
        rows = lines.splitlines()[5:-1]
        is_source_cut = any("…" in row[:90] for row in rows)
        assert not is_source_cut or any("…" in row[140:] for row in rows), "room was left unused"
