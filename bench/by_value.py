"""The profile by a value: how true its shares are, and what it costs the target."""
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Optional

from measure import ROOT, Command, Setting, row, spread, table, verdict

MENU = {"roast": 70, "soup": 20, "salad": 10}  # percent, as dishes.c is built
SECONDS = 8
NOBODY = 65534


def worst_error(report: bytes) -> float:
    """In points of the time inside the function."""
    found = {each["value"]: each["self"] for each in json.loads(report)["rows"]
             if each["value"] != "[outside]"}
    return float(max(abs(100 * found.get(value, 0) / sum(found.values()) - MENU.get(value, 0))
                     for value in {*found, *MENU}))


def measure(setting: Setting, folder: Path, rate: int, user: Optional[int]) -> None:
    file = folder / "speed"
    program: Command = [folder / "dishes", "serve", str(SECONDS), str(rate), file]
    profiler: Command = [folder / "hotline", "top", "--format", "json", "--by",
                         "serve order->dish", "--"]

    def run(command: Command) -> tuple[float, bytes]:
        file.unlink(missing_ok=True)
        done = subprocess.run(command, check=True, capture_output=True, user=user, group=user,
                              env={"HOME": str(folder)})
        return float(file.read_text()), done.stdout

    errors, slowed, before = [], [], run(program)[0]
    for _ in range(setting.runs):
        (speed, report), after = run([*profiler, *program]), run(program)[0]
        errors.append(worst_error(report))
        slowed.append(100 * ((before + after) / 2 / speed - 1))
        before = after
    row(f"{rate:,}", "nobody" if user else "root" if os.geteuid() == 0 else "an ordinary user",
        spread(errors, "points"), spread(slowed, "%"),
        verdict(statistics.median(errors) <= 3, "3 points") + "; "
        + verdict(statistics.median(slowed) <= 5, "5 %"))


def by_value(setting: Setting) -> None:
    table("By value", "calls a second", "user", "largest error of a share", "slowdown", "target")
    with tempfile.TemporaryDirectory(prefix="hotline-bench-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(setting.hotline, folder)
        subprocess.run(["gcc", "-O2", "-g", "-pthread", ROOT / "tests/programs/dishes.c", "-o",
                        folder / "dishes"], check=True)
        for user in [None, NOBODY] if os.geteuid() == 0 else [None]:
            for rate in (1000, 1000000):
                measure(setting, folder, rate, user)
