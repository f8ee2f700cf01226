"""The views, on folded stacks whose every figure is known."""
import json
import re
from pathlib import Path

from support import ROOT, parse_folded, wait_until
from support.screens import (cell_of, click, in_order, open_loaded, place_of, wait_selected,
                             write_config, write_folded)

SHOP = {
    "main;checkout;lookup;bucket_[i]": 4000,
    "main;restock;bucket_[i]": 2000,
    "main;checkout;lookup": 1500,
    "main;checkout;price": 1200,
    "main;sort;sort;sort;swap": 800,
    "main;log;sys_write_[k]": 500,
}


def open_shop(terminal, *arguments, **options):
    return open_loaded(terminal, "report", write_folded("shop.folded", SHOP), *arguments, **options)


def test_functions_unfold_order_and_filter(terminal):
    screen = open_shop(terminal)
    screen.wait_for(in_order(r"Self +Total +Function",
                             r"\+ +60\.0% █+\S* +60\.0% +bucket \(inlined\)",
                             r"15\.0% .* 55\.0% +lookup", r"12\.0% .* 12\.0% +price"))
    wait_selected(screen, "bucket")
    screen.press("+")
    screen.wait_for(in_order(r"- +60\.0%", r"├─\+ 40\.0% lookup", r"└─\+ 20\.0% restock", "lookup"))
    screen.press("Right", "Right")
    screen.wait_for(in_order("40.0% lookup", r"│  └─ +40\.0% checkout", r"│ +40\.0% main"))
    screen.press("Left", "Left")
    wait_selected(screen, "bucket")
    screen.press("Left")
    screen.wait_gone("─")

    screen.press("j", "r", "+")
    screen.wait_for(in_order("55.0% +lookup", r"└─ +40\.0% bucket"))
    screen.press("r", "C", "E")
    screen.wait_for(r"20\.0% main")
    screen.press("C", "o")
    screen.wait_for(in_order("Total +Self", r"100\.0% █{8} +main", r"67\.0% .* checkout"))
    wait_selected(screen, "lookup")
    screen.wait_for(r" 8\.0% \S+ +sort")  # counted once, however it recurses

    screen.type("/re")
    screen.wait_for(in_order("Total +Self", "restock") + r".*\n\n")
    screen.press("x")
    screen.wait_for("Nothing matches 'rex'")
    screen.press("BSpace", "Enter")
    screen.wait_for("/re .*Esc removes")
    screen.press("Escape")
    screen.wait_for("checkout")

    screen.press("o", "i")
    screen.wait_for(in_order("no inlines", "Self", r"55\.0% .* lookup", r"20\.0% .* restock"))
    screen.press("%")
    screen.wait_for(r" 5500 .* lookup")
    screen.press("K")
    screen.wait_for(r"no inlines +kernel")
    screen.wait_gone("lookup")
    screen.press("Escape")
    screen.wait_for("lookup")
    screen.press("q")
    assert screen.wait_exit() == 0


def test_the_tree_both_ways(terminal):
    screen = open_shop(terminal)
    screen.press("3")
    screen.wait_for(in_order(r"100\.0% .* - main", r"67\.0% .* ├─ - checkout",
                             r"55\.0% .* 15\.0% +│  ├─ - lookup", r"40\.0% .* └─ +bucket"))
    screen.press("C")
    screen.wait_gone("checkout")
    screen.press("H")
    wait_selected(screen, r"40\.0%.*bucket")
    screen.press("C")
    screen.type("/swap\r")
    wait_selected(screen, "swap")
    screen.wait_for(in_order("sort", "sort", "sort", "swap"))
    screen.press("R")
    screen.wait_gone(in_order("sort", "sort"))
    screen.wait_for(in_order(r"8\.0% .* sort", r"8\.0% .* swap"))
    screen.press("Escape")
    screen.wait_gone("/swap")
    screen.press("r")
    screen.wait_for(in_order("Self .*bottom-up", r"60\.0% .* bucket", r"40\.0% .* lookup"))


def test_deep_trees_stay_on_the_screen(terminal):
    chain = [f"link{number}" for number in range(300)]
    stairs = [f"step{number}" for number in range(60)]
    stacks = {";".join(chain + stairs): 5000}
    stacks.update({";".join(chain + stairs[:depth] + ["aside"]): 10 for depth in range(1, 60)})
    screen = open_loaded(terminal, "report", write_folded("deep.folded", stacks))
    screen.press("3", "NPage", "NPage")
    screen.wait_for(r"^.{,36}link38$")
    screen.press("g", "H")
    wait_selected(screen, r"step59\b")
    screen.press("PPage")
    wait_selected(screen, r"step\d\d\b")
    screen.press("4")
    wait_selected(screen, r"step\d\d\b")
    screen.press("g")
    wait_selected(screen, "all")
    screen.press("G")
    wait_selected(screen, "step59")


def test_the_flame_graph(terminal):
    screen = open_shop(terminal, size=(100, 24))
    screen.press("4")
    row = screen.wait_for(r"^▏checkout.*").group()
    assert [row.index(f"▏{name}") for name in ("log", "restock", "sort")] == [67, 72, 92]
    screen.press("Down", "Down", "Right", "Right")
    wait_selected(screen, "restock")
    screen.press("+")
    screen.wait_for("^▏main.*\n▸restock 20.0%\n▏bucket 20.0%$")
    screen.press("-")
    screen.wait_for("▏checkout")
    screen.press("+", "Escape", "g", "H")
    wait_selected(screen, "bucket 40.0%")
    screen.type("/sort\r")
    screen.wait_for(r"8\.0% match")
    shown = screen.screen(colours=True)
    assert cell_of(shown, "▏sort").background != cell_of(shown, "▏price").background
    screen.press("n")
    wait_selected(screen, "sort")
    screen.press("N", "N")
    wait_selected(screen, "sort")
    screen.press("r")
    screen.wait_for(in_order("▸all", "▏bucket 60.0%", "▏lookup 40.0%"))


def test_narrow_boxes_keep_quiet_until_they_are_asked_for(terminal):
    stacks = {"main;big": 940, "main;thin;deep;deeper": 30, "main;tiny;other": 30}
    screen = open_loaded(terminal, "report", write_folded("thin.folded", stacks), size=(100, 24))
    screen.press("4")
    screen.wait_for(r"^▏big 94\.0% +░{6}\n\n")
    screen.press("Down", "Down", "Right")
    screen.wait_for(r"▸  ░░░\n +░░░\n\n")
    screen.press("G")
    screen.wait_for(r"3\.0% deeper")
    screen.press("g")
    screen.wait_for(r"░{6}\n\n")
    screen.type("/other\rn")
    screen.wait_for(r"3\.0% other")


def test_a_narrow_tree_keeps_its_levels_apart(terminal):
    stacks = {"f0;f1;f2;f3;f4;f5": 900} | {";".join(f"f{i}" for i in range(depth)) + ";side": 10
                                           for depth in range(1, 6)}
    path = write_folded("deep.folded", stacks)
    screen = open_loaded(terminal, "diff", path, path)
    screen.press("3", "E")
    shown = screen.wait_until(lambda shown: shown.count("side") == 5 and shown, "the whole tree")
    columns = [re.search(rf"^(.*) f{i}$", shown, re.M)[1] for i in range(6)]
    assert all(len(caller) < len(callee) for caller, callee in zip(columns, columns[1:]))


def test_long_names_give_way_in_their_arguments(terminal):
    name = "ns::table<std::pair<std::basic_string<char, std::char_traits<char>>, long>>::find_slot"
    screen = terminal("report", write_folded("long.folded", {f"main;{name}": 10}))
    screen.wait_for(r"ns::table<.*….*>::find_slot")
    screen.press("V")
    screen.wait_for("Details")
    assert name.replace(" ", "") in re.sub(r"[\s│]", "", screen.screen())


def test_a_diff_in_each_view(terminal):
    slower = {**SHOP, "main;checkout;price": 3700, "main;fresh": 2500,
              "main;log;sys_write_[k]": 760}
    screen = open_loaded(terminal, "diff", write_folded("old.folded", SHOP),
                         write_folded("new.folded", slower))
    screen.wait_for(in_order("baseline old.folded", "ΔSelf",
                             r"-20\.7 +60\.0% +39\.3% +6000 +6000 +bucket",
                             r"\+16\.4 +- +16\.4% +- +2500 +fresh", r"\+12\.2 +12\.0% +24\.2%"))
    screen.press("G")
    shown = screen.wait_until(lambda shown: cell_of(shown, "-20.7").background is None and shown,
                              colours=True)
    theme = (ROOT / "themes/default").read_text()
    for text, name in [("-20.7", "better"), ("+16.4", "worse"), ("sys_write", "dim")]:
        assert re.search(rf"^{name} = color{cell_of(shown, text).foreground}\b", theme, re.M)
    screen.press("g", "V")
    screen.wait_for(in_order("Self +39.3%, 6,000 samples ", "was +60.0%, 6,000 samples "))
    screen.press("q", "+")
    screen.wait_for(r"├─\+ +-13\.8 lookup")
    screen.press("3")
    screen.wait_for(in_order("main", r"\+16\.4 .* fresh"))
    screen.press("4")
    screen.wait_for(r"▏fresh \+16\.4")
    shown = screen.screen(colours=True)
    shades = {cell_of(shown, f"▏{name}").background for name in ("fresh", "restock", "main")}
    assert len(shades) == 3
    screen.wait_for(r"all  was 100\.0%  10000 → 15260")


def test_a_diffs_tree_opens_on_the_change_and_not_on_a_stray_sample(terminal):
    old = {"start;main;parse": 6000, "start;main;draw": 4000}
    new = {"start;main;parse": 8000, "start;main;draw": 2000, "loader;map": 1, "start;leave": 1}
    screen = open_loaded(terminal, "diff", write_folded("old.folded", old),
                         write_folded("new.folded", new))
    screen.press("3")
    screen.wait_for(in_order("start", "main", r"-20\.0 .* draw", "parse", "leave", "loader"))


def test_a_narrow_diff_of_lines_drops_the_times_before_the_names(terminal):
    path = write_folded("shop.folded", SHOP)
    screen = open_loaded(terminal, "diff", path, path)
    screen.wait_for("New #  Function")
    screen.press("2")
    screen.wait_for(r"ΔSelf +Old +New  Line")


def test_writing_files(terminal):
    Path("kept.json").write_text("precious")
    screen = open_shop(terminal)
    screen.type("KWjj\r\r")
    screen.wait_for("Wrote hotline.folded")
    assert parse_folded(Path("hotline.folded").read_text()) == {
        ("main", "log", "sys_write_[k]"): 500}
    screen.type("KWj\r\x15kept.json\r")
    screen.wait_for("kept.json exists")
    assert Path("kept.json").read_text() == "precious"
    screen.type("j\r")
    screen.wait_for("Wrote kept.json")
    assert json.loads(Path("kept.json").read_text())["rows"][0]["self"] == 6000
    screen.type("W\r\x15no/such/folder\r")
    screen.wait_for("no/such/folder.*No such file")
    for row, name, start in [(3, "hotline.svg", b"<"), (4, "hotline.pb.gz", b"\x1f\x8b")]:
        screen.type("W" + "j" * row + "\r\r")
        screen.wait_for(f"Wrote {name}")
        assert Path(name).read_bytes().startswith(start)


def test_the_mouse(terminal):
    def mouse_is_on():
        return screen.tmux("display", "-p", "#{mouse_any_flag}").strip() == "1"

    screen = open_shop(terminal)
    assert mouse_is_on()
    column, row = place_of(screen, "price")
    click(screen, column, row)
    wait_selected(screen, "price")
    click(screen, 1, row)
    screen.wait_for(r"12\.0% checkout")
    click(screen, column, row, button=65)
    wait_selected(screen, "swap")
    click(screen, *place_of(screen, "Flame"))
    click(screen, *place_of(screen, "▏restock"), times=2)
    screen.wait_gone("checkout")
    screen.press("C-o")
    wait_until(lambda: not mouse_is_on(), "the mouse released")

    screen = open_shop(terminal, "--no-mouse")
    assert not mouse_is_on()


def test_keys_come_from_the_config(terminal):
    write_config("[keys]\norder = x, F5\nflame = o\nfreeez = F\nunits = Spcae\n")
    screen = open_shop(terminal)
    screen.wait_for(r"config:4: unknown action 'freeez'; did you mean\s+freeze")
    screen.wait_for("o Flame")
    screen.press("F5")
    screen.wait_for("Total +Self")
    screen.press("%", "?")
    screen.wait_for("x F5 +Order by")
    screen.press("q", "?", "NPage")
    screen.wait_for("Move up a page")
    screen.press("q", "4", "o")
    screen.wait_for("▏main 10000")
    screen.press("6")
    screen.wait_for(r"unknown key 'Spcae'")
