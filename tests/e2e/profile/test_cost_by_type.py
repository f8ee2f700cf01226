"""Cost by structure and member, of a program that waits for one member and faults on it too."""
import re

from support import build, hotline, hotline_json, line_of, recording, shares
from support.machine import needs
from support.screens import open_loaded, wait_selected

pytestmark = [needs("x86-64"), needs("perf events")]
SOURCE = "missing_member.c"
KEY = "struct node +8 (key)"


def misses(flags="-O2 -g"):
    return recording(build(SOURCE, flags), "3", options="-F 2000 -e cpu-clock:u")


def faults():
    return recording(build(SOURCE), "0", options="-e page-faults:u -c 20")


def test_a_timer_gives_an_estimate():
    report = hotline_json("report", "-s", "type,typeoff", misses())
    top = report["rows"][0]
    assert (top["type"], top["typeoff"], top["field"], top["offset"]) == (
        "struct node", KEY, "key", 8)
    assert shares(report, "typeoff")[KEY] > 0.6
    assert report["estimated"] and top["estimated"]
    assert sum(row["self"] for row in report["rows"]) == report["events"][0]["period"]
    text = hotline("report", "--stdio", "-s", "type", misses()).stdout
    assert re.search(r"^# Estimated: .*\n# +Self +Type\n +\d+\.\d+% +struct node$", text, re.M)


def test_a_fault_is_at_its_own_instruction():
    report = hotline_json("report", "-s", "typeoff,sym", "--symbols", "fill", faults())
    assert [(row["typeoff"], row["symbol"]) for row in report["rows"]] == [(KEY, "fill")]
    assert report["estimated"] is False
    assert "Estimated" not in hotline("report", "--stdio", "-s", "typeoff", faults()).stdout


def test_a_diff_follows_a_member_that_moved():
    rows = hotline_json("diff", "-s", "typeoff", misses(), misses("-O2 -g -DMOVED"))["rows"]
    [key] = [row for row in rows if row["field"] == "key"]
    assert key["old"] > 0.6 and key["new"] > 0.6 and key["estimated"]


def test_the_browser_leads_from_a_type_to_its_instruction(terminal):
    screen = open_loaded(terminal, "report", misses(), size=(100, 24))
    screen.press("s")
    screen.wait_for("member")
    screen.press(*["Down"] * 4, "Enter")
    screen.wait_for("Estimated: each sample")
    wait_selected(screen, "struct node")
    screen.press("Enter")
    wait_selected(screen, re.escape(KEY))
    screen.press("Enter")
    screen.wait_for("estimated: struct node +member key")
    wait_selected(screen, r"\d% .*walk")
    screen.press("Enter")
    screen.wait_for(r"what touches the zoomed data \(estimated\)")
    screen.type(f":{line_of(SOURCE, 'the miss')}")
    screen.press("Enter", "+")
    screen.wait_for(r"mov +8\(.*nodes\[at\]\.key")
