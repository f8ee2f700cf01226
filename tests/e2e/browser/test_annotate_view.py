"""The browser's annotation view, in a real terminal."""
import json
import os
import random
import re
import shutil
from pathlib import Path

from support import PROGRAMS, build, recording, run, wait_until
from support.annotation import FLAGS, SOURCE, line, objdump, perf_leaves, program, samples
from support.machine import needs
from support.screens import open_loaded, wait_selected

INSTRUCTION = r" [0-9a-f]{4,}: "
THEME = ("[colors]\ncode = color101, default\naddr = color102, default\n"
         "source_keyword = color103, default\nsource_comment = color104, default\n"
         "jump_arrows = color105, default\n")


def browse(terminal, symbol, *arguments, source=None, **options):
    Path("theme").write_text(THEME)
    screen = terminal("annotate", "--theme", "theme", *(source or ["-i", samples()]), *arguments,
                      symbol, **options)
    screen.wait_for(rf"^ {symbol}\b.*(source|assembly)")
    return screen


def go_to(screen, place):
    screen.type(f":{place}")
    screen.press("Enter")


def back_edge(symbol):
    """The address, mnemonic and target of a function's one backward jump."""
    jumps = [(address, *text.split()[:2]) for address, text in objdump(program(), symbol).items()
             if text.startswith("j")]
    [edge] = [jump for jump in jumps if int(jump[2], 16) < jump[0]]
    return edge


@needs("x86-64")
def test_modes_heat_and_inlined_calls(terminal):
    screen = browse(terminal, "race")
    screen.wait_for("source$")
    screen.press("s")
    wait_selected(screen, rf"\d+\.\d% +{line('long lap')} .*lap\(3 \* n\)")
    screen.wait_for(r"loop \d+\.\d%")
    screen.wait_for(r"┌─*→ \w+: L\d")
    screen.wait_for(rf"{line('long lap')} • .*lap")
    for colour, text in (101, "add"), (102, r"\w+:"), (103, "for"),  (105, ".*┌"):
        screen.wait_for(rf"38;5;{colour}m(\x1b\[[\d;]*m)* *{text}", colours=True)
    screen.press("Tab")
    wait_selected(screen, "short lap")
    screen.press("BTab")
    wait_selected(screen, "long lap")

    screen.press("s")
    screen.wait_for("assembly$")
    assert "lap(" not in screen.screen()
    wait_selected(screen, INSTRUCTION)
    screen.press("s")
    screen.wait_for(r"source$[\s\S]*APART void race[\s\S]*short lap.*\n.*long lap.*\n.* }")
    assert not re.search(INSTRUCTION, screen.screen())
    screen.wait_for(r"38;5;104m/\* short lap", colours=True)
    screen.press("g", "H")
    wait_selected(screen, "long lap")

    screen.press("Enter")
    screen.wait_for(rf"race:{line('long lap')} > lap")
    wait_selected(screen, rf"{line('the lap')} .*for")
    screen.press("Enter")
    screen.wait_for(rf"x \* x.*\n.*{INSTRUCTION}")
    screen.press("+")
    screen.wait_gone(INSTRUCTION)
    screen.press("Escape")
    wait_selected(screen, "long lap")
    screen.wait_gone("> lap")


@needs("x86-64")
def test_following_and_switches(terminal):
    screen = browse(terminal, "main", "--no-source")
    go_to(screen, line("through a pointer"))
    wait_selected(screen, r"\d\.\d%.*call +\*")
    screen.press("Enter")
    screen.wait_for("^ burn ")
    jump, mnemonic, target = back_edge("burn")
    go_to(screen, hex(jump))
    wait_selected(screen, rf"{jump:x}: +{mnemonic} +{target} L")
    screen.press("Enter")
    wait_selected(screen, rf"→ {target}: L")
    screen.press("Escape")
    wait_selected(screen, f"{jump:x}: ")

    screen.press("o")
    wait_selected(screen, rf"\+{jump - min(objdump(program(), 'burn')):x}: ")
    screen.press("b")
    wait_selected(screen, rf": +7\w \w\w +{mnemonic}")
    screen.press("b", "M")
    screen.wait_for(r"qword ptr \[rip")
    screen.press("Right")
    wait_selected(screen, rf"^[^:]*{mnemonic}")
    screen.press("<")
    go_to(screen, "+0")
    wait_selected(screen, r"\+0: ")
    go_to(screen, "L1")
    wait_selected(screen, ": L1 ")
    go_to(screen, "nowhere")
    screen.wait_for("'nowhere' is no line")

    screen.press("q")
    screen.wait_for(r"^ main [\s\S]*\+\w+: +.*qword ptr")
    screen.type("/relay")
    screen.press("Enter")
    wait_selected(screen, "call .*<relay>")
    screen.press("Enter")
    screen.wait_for("^ relay ")
    screen.press("Escape")
    wait_selected(screen, "<relay>")


@needs("x86-64")
def test_side_by_side(terminal):
    screen = browse(terminal, "relay", size=(160, 50))
    heavy, light = line("heavy call"), line("light call")
    wait_selected(screen, "heavy call")
    screen.wait_for(rf"▸ *{heavy}▌.*call .*<burn>")
    screen.press("Up")
    screen.wait_for(rf"▸ *{light}▌.*call .*<burn>")
    screen.press("Enter")
    wait_selected(screen, rf"{light}▌.*call")
    screen.press("Escape")
    wait_selected(screen, "light call")
    screen.press("Right", "H")
    wait_selected(screen, rf"{heavy}▌.*call")
    screen.wait_for(rf"▸ *{heavy} .*heavy call")
    screen.resize(80, 24)
    screen.wait_for(rf"heavy call.*\n.*{INSTRUCTION}")
    wait_selected(screen, "call .*<burn>")
    for size in (10, 3), (1, 1), (200, 6), (80, 24):
        screen.resize(*size)
    screen.press("r")
    screen.wait_for("of all, without calls")


def test_callers_editor_saving_and_help(terminal):
    Path("editor").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >edited.part; mv edited.part edited')
    Path("editor").chmod(0o755)
    screen = browse(terminal, "burn", "--no-asm", env={"EDITOR": "./editor --flag"})
    wait_selected(screen, "burning")
    screen.press("v")
    wait_until(Path("edited").exists, "the editor run")
    assert Path("edited").read_text().splitlines() == ["--flag", f"+{line('burning')}",
                                                       str(PROGRAMS / SOURCE)]
    screen.wait_for("burning")
    screen.press("W")
    screen.wait_for("burn.annotation")
    screen.press("Enter")
    screen.wait_for("Wrote burn.annotation")
    assert "sink ^= left" in Path("burn.annotation").read_text()
    Path("burn.annotation.json").write_text("precious")
    screen.type("W.json\r")
    screen.wait_for("burn.annotation.json exists")
    screen.press("Enter")
    screen.wait_for("to: burn.annotation.json")
    assert Path("burn.annotation.json").read_text() == "precious"
    screen.press("Enter", "Down", "Enter")
    screen.wait_for("Wrote burn.annotation.json")
    os.mkfifo("pipe")
    screen.type("W\x15pipe\r")
    screen.wait_for("pipe is not a regular file")
    assert json.loads(Path("burn.annotation.json").read_text())["symbol"] == "burn"

    screen.press("V")
    screen.wait_for("Skid")
    screen.press("Escape")
    screen.wait_gone("Skid")
    screen.press("c")
    screen.wait_for(rf"Callers of annotated.c:{line('burning')}")
    screen.wait_for(r"relay[\s\S]*descend|relay[\s\S]*main")


def test_from_a_tree_only_those_stacks_count(terminal):
    screen = browse(terminal, "burn")
    everywhere = float(screen.wait_for(r"([\d.]+)% of all")[1])
    screen.press("3")
    screen.wait_for("main|_start")
    screen.type("E/descend")
    screen.press("Enter")
    wait_selected(screen, "descend")
    screen.type("/")
    screen.press("C-u")
    screen.type("burn")
    screen.press("Enter")
    wait_selected(screen, "burn")
    screen.press("a")
    screen.wait_for("only stacks through .*> burn")
    assert 0 < float(screen.wait_for(r"([\d.]+)% of all")[1]) < 0.8 * everywhere


@needs("x86-64")
def test_it_opens_with_the_hot_code_in_sight(terminal):
    counts = perf_leaves(samples(), "race")
    hottest = f"{min(objdump(program(), 'race')) + max(sorted(counts), key=counts.get):x}"
    screen = browse(terminal, "race", size=(80, 18))
    screen.press("s", "H")
    screen.wait_for(rf"% .* {hottest}:")
    screen = browse(terminal, "race", "--no-source", size=(80, 14))
    wait_selected(screen, f"{hottest}:")
    screen.wait_for(rf"{INSTRUCTION}.*\n.* {hottest}:")


def test_shared_indentation_is_left_out(terminal):
    text = "@int main(int count, char **words)\n@{\n#if 1\n@    return count + 1;\n#endif\n@}\n"
    Path("deep.c").write_text(text.replace("@", " " * 40))
    run("gcc", "-g", "deep.c", "-o", "deep")
    screen = browse(terminal, "main", "--no-asm", source=["-x", "deep"])
    screen.wait_for(r"^ +2 . \{\n +3 . #if 1\n +4 .     return count \+ 1;$")


def test_locating_a_missing_file_without_a_recording(terminal):
    Path("old").mkdir()
    shutil.copy(PROGRAMS / SOURCE, "old")
    run("gcc", *FLAGS.split(), SOURCE, "-o", "../moved", cwd="old")
    shutil.move("old", "new")
    screen = browse(terminal, "burn", source=["-x", "moved"])
    screen.wait_for("annotated.c was not found +L locates it")
    screen.wait_for(rf"annotated.c:{line('burning')}\n.*{INSTRUCTION}")
    screen.resize(160, 24)
    narrow = screen.wait_for(r"^ *Line {20,}Line$").group()
    screen.type(f"Lnew/{SOURCE}")
    screen.press("Enter")
    screen.wait_for("burning")
    assert len(narrow) < 80 < len(screen.wait_for(r"^ *Line +Line$").group())
    screen.wait_gone("not found")
    screen.press("q")
    assert screen.wait_exit() == 0


def test_a_long_file_name_gives_way_to_the_share(terminal):
    renamed = build(SOURCE, f"{FLAGS} -fdebug-prefix-map={PROGRAMS / SOURCE}=/{'long_' * 12}.c")
    screen = browse(terminal, "burn", source=["-i", recording(renamed, "10")], size=(80, 24))
    screen.wait_for(r"^ burn.* long_\w+…  \d+\.\d% of all ")


def test_a_located_folder_serves_the_lines_view_and_the_picker_too(terminal):
    moved = build(SOURCE, f"{FLAGS} -fdebug-prefix-map={PROGRAMS}=/nowhere")
    screen = open_loaded(terminal, "report", recording(moved, "10"), size=(140, 24))
    screen.press("2", "Enter")
    screen.wait_for("L locates it")
    screen.type(f"L{PROGRAMS}\rq")
    screen.wait_for(r"Source\n[\s\S]* x = x \* x")
    screen.press("p")
    screen.wait_for(r"┌ probe .*\n.*│ [^[>].*;")


def test_several_events_and_the_heat_strip(terminal):
    path = recording(program(), "20", options="-e cpu-clock,task-clock -F 2000")
    screen = browse(terminal, "race", source=["-i", path], size=(80, 14))
    screen.press("s")
    screen.wait_for(r"Self +Total +task-clock")
    wait_selected(screen, r"\d\.\d% +\d+\.\d% +\d+ .*long lap")
    screen.wait_for("█$")


def test_live_shares_move_and_add_up(terminal):
    screen = terminal("--sym-annotate", "burn", "--no-source", "--", program(), "100000")
    screen.wait_for("^ burn .*assembly")
    screen.press("r")  # else the interrupts of a busy machine take their share
    seen = set()

    def has_moved(text):
        shares = [float(each) for each in re.findall(rf"^ *([\d.]+)%.*{INSTRUCTION}", text, re.M)]
        if "without calls  " in text.splitlines()[3] and 99.5 <= sum(shares) <= 100.5:
            seen.add(tuple(shares))
        return len(seen) >= 3

    screen.wait_until(has_moved, "three sets of shares that add up")
    screen.press("f", "r")
    screen.wait_for(r"frozen.*\n.*\n.*\n burn .*of all +assembly\n +Self")
    screen.press("B")
    screen.wait_for("only samples since the baseline")


def test_random_keys_leave_it_working(terminal):
    keys = ("Up Down Left Right PPage NPage g G Enter Enter Enter Tab BTab H s s + o b M r < > % i "
            "n N").split()
    chooser = random.Random(8)
    screen = browse(terminal, "main")
    for size in (150, 30), (80, 24), (30, 6), (150, 5), (100, 40):
        screen.resize(*size)
        for _ in range(4):
            screen.press(*chooser.choices(keys, k=40))
            screen.press("Escape")
    screen.press("C-c")
    assert screen.wait_exit() == 0


def test_keys_typed_while_the_listing_loads_are_kept(terminal):
    screen = open_loaded(terminal, "report", samples())
    screen.press("Enter", "s")
    screen.wait_for(r"% of all +source \+ asm$")
