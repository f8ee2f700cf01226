"""Past a documented limit comes a quick refusal or a marked cut, within caps on memory and time."""
import os
import resource
import signal
from pathlib import Path

import pytest

from support import build, hotline, hotline_folded, hotline_json, run
from support.machine import IS_SANITIZED, needs
from support.perfdata import CALLCHAIN, IP, TID, USER, USUAL, Event, Recording


def caps():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


@pytest.fixture(autouse=True)
def few_threads(monkeypatch):
    """Their stacks count against the cap."""
    monkeypatch.setenv("HOTLINE_THREADS", "2")


def test_a_chain_past_4000_frames_is_cut_and_marked():
    made = Recording(Event(sample_type=USUAL | CALLCHAIN)).comm("deep")
    made.mmap("/gone", 0x1000, 0x1000)
    made.sample(0x1800, period=7, chain=[USER, *[0x1800] * 8000])
    [(stack, period)] = hotline_folded("report", made.write(), preexec_fn=caps).items()
    assert (stack[:2], len(stack), period) == (("deep", "[truncated]"), 4002, 7)


def test_folded_stacks_and_names_of_any_size_keep_their_weight():
    Path("in").write_text("a;" * 200_000 + "deep 3\n" + "x" * 5_000_000 + " 4\n")
    rows = hotline_json("report", "in", preexec_fn=caps)["rows"]
    found = {row["symbol"][-4:]: row["self"] for row in rows}
    assert found == {"x...": 4, "deep": 3, "a": 0, "ted]": 0}


def test_thirty_thousand_threads():
    made = Recording(Event()).comm("crowd")
    for tid in range(30_000):
        made.sample(0x1000, tid=10_000 + tid)
    rows = hotline_json("report", "-s", "comm", made.write(), preexec_fn=caps)["rows"]
    assert sum(row["self"] for row in rows) == 30_000


def test_mappings_past_the_limit_are_left_out_and_cost_little_even_with_forks():
    limit, top = 262_144, 0x7f0000000000
    made = Recording(Event(sample_type=IP | TID, flags=0)).comm("prog")
    starts = range(top, top - 0x4000 * limit, -0x4000)  # falling, as the kernel hands them out
    first = made.mmap("/old", top, 0x3000, version=1).records.pop()
    made.records += [first[:16] + made.pack("Q", start) + first[24:] for start in starts]
    for pid in range(1000, 2000):
        made.fork(pid).mmap("/own", top, 0x3000, pid=pid)
    made.mmap("/new", 0x10000, 0x1000).mmap("/new", top + 0x1000, 0x1000)
    made.sample(starts[-1]).sample(0x10000).sample(top + 0x1000).sample(top, pid=1999)
    found = hotline_json("report", "-s", "dso", made.write(), preexec_fn=caps)
    assert {row["dso"]: row["samples"] for row in found["rows"]} == {
        "old": 1, "own": 1, "[unknown]": 2}
    assert "too-many-mappings" in [finding["problem"] for finding in found["health"]]


@needs("perf events")
def test_more_than_64_events_are_refused():
    done = hotline("top", "-e", ",".join(["cpu-clock"] * 65), "--", "true", status=2)
    assert "64" in done.stderr


@pytest.mark.parametrize("odd", ["fifo", "/dev/zero", "huge"])
def test_an_option_that_names_no_ordinary_file(odd):
    os.mkfifo("fifo")
    Path("huge").touch()
    os.truncate("huge", 30 << 30)
    path = Path(odd).resolve()
    for words in (["config", "--theme", path], ["probe", "-F", "-x", path],
                  ["annotate", "f", "-x", path]):
        assert odd in hotline(*words, status=1, preexec_fn=caps).stderr


def test_a_storm_of_resizes_leaves_the_browser_and_its_target_working(terminal):
    screen = terminal("--sampler", "ptrace", "--", build("known_split.c"), 60000)
    screen.wait_for("heavy")
    storm = [word for size in range(1, 151)
             for word in ("resize-window", "-x", size, "-y", size % 47 + 1, ";")]
    screen.tmux(*storm, "resize-window", "-x", 100, "-y", 30)
    for _ in range(2000):
        os.kill(screen.pid(), signal.SIGWINCH)
    screen.wait_until(lambda shown: "live" in shown and
                      "q quit" in "".join(shown.splitlines()[29:]))
    screen.press("q", "q")
    assert screen.wait_exit() == 0


def test_a_probe_past_the_limits_on_members_and_scopes_says_so():
    fields = "".join(f"int m{n};" for n in range(10_001))
    Path("wide.c").write_text(f"struct wide {{ {fields} }};\n"
                              "int wide(struct wide *w) { return w->m0; }\n"
                              "int main(int n) {" + "{ int n = 1;" * 201 + "\n"
                              "return n;\n" + "}" * 202)
    run("gcc", "-g", "wide.c", "-o", "wide")

    def complaint(*words, status=0):
        return hotline("probe", "-x", "wide", *words, status=status, preexec_fn=caps).stderr

    assert not complaint("-D", "wide w->m9998")
    assert "first 10000 members" in complaint("-D", "wide w->m10000", status=1)
    assert "first 10000 members" in complaint("-V", "wide w")
    assert "over 200 scopes" in complaint("-D", "wide.c:4 n")


@needs("x86-64")
def test_a_probe_in_a_function_past_8_mib_says_so():
    Path("long.c").write_text('int main(int n) {\n'
                              'for (; n < 9; n++) asm(".fill 1100000, 8, 0x841f0f");\n'
                              'return n; }')
    run("gcc", "-g", "-O1", "long.c", "-o", "long")
    done = hotline("probe", "-x", "long", "-D", "long.c:3", preexec_fn=caps)
    assert "too large to read whole" in done.stderr
