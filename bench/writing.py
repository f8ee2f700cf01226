"""How long a key waits while W writes a file."""
import statistics
import time
from pathlib import Path

from measure import Setting, row, spread, table, verdict
from screen import Screen

# By their place in W's menu.
FORMATS = ["text", "json", "folded", "svg", "pprof", "script"]


def longest_wait(screen: Screen, place: int, path: Path) -> tuple[float, float]:
    """In milliseconds, the longest for a key, the one that starts it included, and for the file."""
    screen.send("W" + "j" * place + f"\r\x15{path}")
    screen.drain(0.3)
    start = screen.send("\r")
    longest = screen.wait_for("Writing|Wrote") - start
    # The progress paints too, so the key is one with an answer of its own.
    while not path.exists() and time.perf_counter() < start + 300:
        for key, answer in (("s", "Group by"), ("q", "help")):
            sent = screen.send(key)
            longest = max(longest, screen.wait_for(answer) - sent)
    return 1000 * longest, 1000 * (time.perf_counter() - start)


def writing(setting: Setting) -> None:
    table("W on json-fp-1m", "format", "whole file", "longest wait for a key", "target")
    path = setting.folder / "written"
    with Screen([setting.hotline, "report", setting.recording("json-fp-1m")]) as screen:
        screen.wait_for("json_churn")
        while screen.drain(1):
            pass
        for place, name in enumerate(FORMATS):
            runs = []
            for _ in range(1 if name == "script" else setting.runs):
                path.unlink(missing_ok=True)
                runs.append(longest_wait(screen, place, path))
                screen.drain(0.3)
            waits, wholes = zip(*runs)
            row(name, spread(wholes, "ms", 0), spread(waits, "ms"),
                verdict(statistics.median(waits) <= 50, "50 ms"))
    path.unlink()
