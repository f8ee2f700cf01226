"""hotline diff, as text and JSON."""
import re
import shutil
from pathlib import Path

import pytest

from support import build, hotline, hotline_json, recording, run
from support.perfdata import IDENTIFIER, USUAL, Event, Recording
from support.screens import in_order, open_loaded, write_script


@pytest.fixture
def old():
    return recording(build("known_split.c"), "400", options="-e cpu-clock:u -F 4000")


@pytest.fixture
def new():
    """Another build under another name, in which `heavy` takes 75% and no longer 50%."""
    rebuilt = build("known_split.c", "-O1 -g", "clang", name="rebuilt")
    return recording(rebuilt, "400", "15", options="-e cpu-clock:u -F 4000")


def test_a_recording_against_itself_shows_no_change(old):
    rows = hotline_json("diff", old, old)["rows"]
    assert rows and all(row["old"] == row["new"] and not row["beyond_noise"] for row in rows)
    hotline("diff", "--fail-over", 0, old, old)


def test_a_planted_slowdown_comes_first_across_a_rebuild(old, new):
    rows = hotline_json("diff", old, new)["rows"]
    assert rows[0]["symbol"] == "heavy" and rows[0]["beyond_noise"]
    assert (rows[0]["old"], rows[0]["new"]) == pytest.approx((0.5, 0.75), abs=0.06)
    changes = [round(abs(row["new"] - row["old"]), 9) for row in rows]
    assert changes == sorted(changes, reverse=True)
    first_row = hotline("diff", "-q", old, new).stdout.splitlines()[0]
    assert re.fullmatch(r" +\+[\d.]+ +[\d.]+% +[\d.]+% +[\d.]+ ms +[\d.]+ ms  heavy +rebuilt",
                        first_row)


def test_fail_over_trips_only_above_its_points(old, new):
    assert "heavy rose by" in hotline("diff", "--fail-over", 15, old, new, status=3).stderr
    hotline("diff", "--fail-over", 40, old, new)
    assert "no samples" in hotline("diff", "--fail-over", 1, "-S", "x", old, new, status=1).stderr


def test_a_recording_matches_its_own_folded_stacks():
    made = Recording().mmap("/no/such/shop", 0x1000, 0x1000).sample(0x9000)
    binary = build("known_split.c")
    [heavy] = re.findall(r"(\w+) [tT] heavy$", run("nm", binary).stdout, re.M)
    path = made.mmap(str(binary), 0x10000, 0x4000).sample(0x10000 + int(heavy, 16), 9).write()
    hotline("report", path, "--format", "folded", "--no-inline", "-o", "stacks.folded")
    rows = hotline_json("diff", "--no-inline", "stacks.folded", path)["rows"]
    assert {row["symbol"]: (row["old"], row["new"]) for row in rows if row["new"]} == {
        "heavy": (0.9, 0.9), "[unknown]": (0.1, 0.1)}


def test_noise_is_marked_and_does_not_trip(old, tmp_path):
    few, other = tmp_path / "few", tmp_path / "other"
    few.write_text("main;a 5\nmain;b 5\n")
    other.write_text("main;a 7\nmain;b 3\n")
    report = hotline("diff", "--fail-over", 1, few, other).stdout
    assert re.search(r"^~ +\+20\.00 +50\.00% +70\.00% .* a\b", report, re.M)


def folded_pair(old_counts, new_counts):
    for name, counts in (("old", old_counts), ("new", new_counts)):
        Path(name).write_text("".join(f"{leaf} {count}\n" for leaf, count in zip("abc", counts)))
    rows = hotline_json("diff", "old", "new")["rows"]
    return {row["symbol"]: row["beyond_noise"] for row in rows}


def test_folded_sums_of_a_fixed_period_have_the_noise_of_their_samples():
    def periods(*samples):
        return [250000 * count for count in samples]

    assert folded_pair(periods(5, 4, 1), periods(7, 2, 1)) == {"a": False, "b": False, "c": False}
    assert folded_pair(periods(500, 499, 1), periods(700, 299, 1)) == {
        "a": True, "b": True, "c": False}


def test_bare_folded_counts_never_prove_a_change(terminal):
    assert folded_pair([5000001, 4000000, 7], [7000001, 2000000, 7]) == {
        "a": None, "b": None, "c": False}
    done = hotline("diff", "--fail-over", 1, "old", "new", status=3)
    assert "may be noise" in done.stdout and "may be noise" in done.stderr
    screen = terminal("diff", "old", "new")
    screen.wait_for("22.2")
    screen.press("6")
    screen.wait_for("may be noise")


def test_the_same_event_is_compared_whatever_its_place():
    def made(path, *names):
        events = [Event(name, sample_type=USUAL | IDENTIFIER, ids=(number + 1,))
                  for number, name in enumerate(names)]
        return (Recording(*events).sample(0x1000, period=3, event=names.index("one"))
                .sample(0x1000, period=5, event=names.index("two")).write(path))

    [row] = hotline_json("diff", made("old", "one", "two"), made("new", "two", "one"))["rows"]
    assert (row["old_self"], row["new_self"]) == (5, 5)


def test_time_applies_to_both_sides_in_the_browser(terminal):
    path = (Recording().comm("early").sample(0x1000, time=10**9)
            .mmap("/no/such/late", 0x2000, 0x1000, time=2 * 10**9)
            .sample(0x2000, time=3 * 10**9).write())
    screen = terminal("diff", "--time", "2,4", "-s", "dso", path, path)
    screen.wait_for(r"100\.0% +100\.0%.*late")


def test_the_default_files_and_wrong_usage(old, new):
    shutil.copy(old, "perf.data.old")
    shutil.copy(new, "perf.data")
    assert hotline_json("diff") == hotline_json("diff", old, new)
    assert "OLD NEW" in hotline("diff", old, status=2).stderr
    assert "text or json" in hotline("diff", "--format", "svg", status=2).stderr


def timed(name, event="cpu-clock", period=1, **milliseconds):
    """A run that spent these times in functions of these names, sampled every `period` ms."""
    stacks = [f"main;{leaf}" for leaf, time in milliseconds.items() for _ in range(time // period)]
    return write_script(name, stacks, event, period * 10**6)


def test_time_judges_what_shares_get_wrong():
    before = timed("before", parse=5000, render=5000)
    doubled = timed("doubled", parse=10950, render=10950)
    faster = timed("faster", parse=4000, render=5000)
    hotline("diff", "--fail-over", 1, before, doubled)
    hotline("diff", "--fail-over", 1, before, faster, status=3)
    failed = hotline("diff", "--fail-slower", 118, before, doubled, status=3)
    assert failed.stdout.startswith("# 10.00 s → 21.90 s, 119% slower\n")
    assert "119% slower" in failed.stderr
    hotline("diff", "--fail-slower", "120%", before, doubled)
    passed = hotline("diff", "--fail-slower", 0, before, faster)
    assert passed.stdout.startswith("# 10.00 s → 9.00 s, 10% faster\n") and not passed.stderr

    assert re.search(in_order(r"^ +-1\.00 s .* parse", r"~ +0\.0 ms .* render"),
                     hotline("diff", "--absolute", before, faster).stdout, re.M)
    report = hotline_json("diff", "--absolute", before, faster)
    assert report["overall"] == {"old": 10**10, "new": 9 * 10**9, "change": pytest.approx(-0.1),
                                 "beyond_noise": True}
    assert [(row["symbol"], row["beyond_noise"]) for row in report["rows"][:2]] == [
        ("parse", True), ("render", False)]
    assert hotline_json("diff", before, faster)["rows"][0]["symbol"] == "render"


def test_time_is_judged_by_the_samples_of_each_side():
    few, more = timed("few", work=100), timed("more", work=120)
    passed = hotline("diff", "--fail-slower", 5, few, more)
    assert "+20.0%, within noise" in passed.stdout and "record for longer" in passed.stderr
    slow_rate = timed("slow-rate", period=10, work=1000)
    assert "no change" in hotline("diff", timed("fast-rate", work=1000), slow_rate).stdout

    faults = timed("faults", "page-faults", work=100)
    assert hotline_json("diff", few, faults)["overall"] is None
    for flags in (["--absolute"], ["--fail-slower", 5]):
        assert "same -e" in hotline("diff", *flags, few, faults, status=1).stderr
    for wrong in ("-1", "much"):
        assert "percentage" in hotline("diff", "--fail-slower", wrong, few, few, status=2).stderr


def test_real_runs_differ_by_their_time(old):
    longer = recording(build("known_split.c"), "800", options="-e cpu-clock:u -F 2000")
    assert hotline_json("diff", old, longer)["overall"]["change"] == pytest.approx(1, abs=0.4)


def test_the_browser_leads_with_the_overall_change(terminal):
    paths = timed("before", parse=5000, render=5000), timed("after", parse=4000, render=5000)
    screen = open_loaded(terminal, "diff", *paths)
    screen.wait_for(in_order("10.00 s → 9.00 s, 10% faster", "ΔSelf", r"\+5\.6 .* render"))
    screen.press("A")
    screen.wait_for(in_order("ΔSelf", r" -1\.00s .* parse", " 0 .* render"))
    screen.press("4")
    screen.wait_for(r"parse -1\.00s")
    open_loaded(terminal, "diff", "--absolute", *paths).wait_for(r" -1\.00s .* parse")
