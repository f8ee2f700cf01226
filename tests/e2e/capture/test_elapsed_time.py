"""wall-clock and off-cpu, on a program that times its own functions."""
import json

import pytest

from support import HOTLINE, build, run
from support.live import unprivileged

SCENES = ("mutex", "condition", "sleep", "child")
STATES = {"take_book": "lock", "await_news": "condition", "long_nap": "sleep",
          "short_nap": "sleep", "await_child": "child"}


def timed(level="-O2"):
    return build("waits/timed.c", f"{level} -g -pthread")


def own_times(text):
    """{(tid, function or "lifetime"): nanoseconds}"""
    lines = [line.split() for line in text.splitlines() if line[:1].isdigit()]
    return {(int(tid), function): int(time) for tid, _, function, time in lines}


def time_of(rows, column="total", **values):
    return sum(row[column] for row in rows if values.items() <= row.items())


@pytest.mark.parametrize("level, refused", [("-O2", None), ("-O0", "perf_event_open")])
def test_each_function_gets_its_time_and_its_state(level, refused):
    with unprivileged() as user:
        words = [*user.launcher(refused), user.hotline] if refused else [HOTLINE]
        done = run(*words, "top", "-e", "wall-clock", "--format", "json", "-s", "tid,state,sym",
                   "--", user.share(timed(level)), 2, *SCENES)
    rows, own = json.loads(done.stdout)["rows"], own_times(done.stderr)
    assert {function for _, function in own} >= set(STATES)
    # The bounds allow for a loaded machine. `make bench` has the close ones.
    for (tid, function), time in own.items():
        found = (time_of(rows, "self", tid=tid) if function == "lifetime"
                 else time_of(rows, tid=tid, symbol=function))
        assert found == pytest.approx(time, abs=0.25 * own[tid, "lifetime"]), function
    for function, state in STATES.items():
        waited = sum(row["total"] for row in rows if row["symbol"] == function
                     and row["state"] not in ("running", "ready", "stopped"))
        assert time_of(rows, symbol=function, state=state) > 0.8 * waited > 0, function
