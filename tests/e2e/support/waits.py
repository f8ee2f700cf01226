"""The programs of tests/programs/waits, and what they say of themselves."""
import os
from contextlib import contextmanager
from pathlib import Path

from support import PROGRAMS, build, cached, process_state, run, started, wait_until


def timed(level="-O2"):
    return build("waits/timed.c", f"{level} -g -pthread")


def hung(language):
    source = PROGRAMS / f"waits/hung.{language}"
    if language == "go":
        return cached("hung", source.read_bytes(), lambda path: run(
            "go", "build", "-o", path, source, env={**os.environ, "CGO_ENABLED": "0"}))
    return build(source, "-O -g" if language == "rs" else "-O2 -g -pthread")


@contextmanager
def hanging(program, threads):
    """Its id once all of its threads sleep, and a function that counts their turns on a CPU."""
    with started(program) as process:
        def tasks():
            return sorted(Path(f"/proc/{process.pid}/task").iterdir())

        def count_turns():
            return [(task / "schedstat").read_text().split()[2] for task in tasks()]

        wait_until(lambda: (before := count_turns()) and len(before) >= threads and
                   all(process_state(task.name) == "S" for task in tasks()) and
                   before == count_turns(), "it hang")
        yield process.pid, count_turns


def own_times(text):
    """{(tid, function or "lifetime"): nanoseconds}, from what timed.c prints."""
    lines = [line.split() for line in text.splitlines() if line[:1].isdigit()]
    return {(int(tid), function): int(time) for tid, _, function, time in lines}


def time_of(rows, column="total", **values):
    return sum(row[column] for row in rows if values.items() <= row.items())
