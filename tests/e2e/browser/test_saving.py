"""W in a live browser that could not keep all of its samples."""
import re

import pytest

from support import HOTLINE, hotline_json
from support.cures import advised, cures, finding
from support.live import busy, problems
from support.machine import needs

pytestmark = needs("perf events")


def save_after(terminal, room):
    """Profiles with so much room in TMPDIR. Returns Health, what W said and what it wrote."""
    script = f'mkdir -p small; mount -t tmpfs -o size={room} none small; TMPDIR=small exec "$@"'
    screen = terminal("--mount", "sh", "-c", script, "sh", HOTLINE, "-F", 10000, "--call-graph",
                      "fp", "--", busy(), "split", 0.3, program="unshare", size=(160, 24))
    screen.wait_for("exited")
    screen.press("6")
    screen.wait_for("Objects")
    before = screen.screen()
    screen.type(f"W\r\x15{room}.data\r")
    return before, screen.wait_for("Wrote .*")[0], hotline_json("report", f"{room}.data")


@needs("namespaces", "mount")
@cures("partial-recording")
@pytest.mark.parametrize("room", ["4k", "100k"])
def test_a_full_tmpdir_is_announced_and_what_fitted_is_saved(terminal, room):
    before, said, report = save_after(terminal, room)
    assert "later samples cannot be saved: cannot write a temporary file in small" in before
    [event] = report["events"]
    taken = int(re.search(r"([\d,]+) samples", before)[1].replace(",", ""))
    assert event["samples"] > 300 and "lost-samples" not in problems(report)
    assert event["samples"] + event["lost"] == taken
    percent = int(re.search(r"without (\d+)% of the samples, because .*temporary files", said)[1])
    assert percent == pytest.approx(100 * event["lost"] / taken, abs=1)
    assert "temporary files" in finding(report, "partial-recording")["cause"]

    assert advised(report, "partial-recording", "TMPDIR at a folder with room")
    before, said, report = save_after(terminal, "10m")
    assert "cannot be saved" not in before and said.strip() == "Wrote 10m.data"
    assert "partial-recording" not in problems(report)
