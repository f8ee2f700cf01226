"""Recordings: text against perf and samply, and the browser on a million samples."""
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Optional

from measure import Setting, compare, row, spread, table, verdict
from screen import Screen

# Each changes the screen: sorting, inlines, unfolding, own code, every view, and a filter.
KEYS = ["j", "o", "o", "i", "i", "+", "2", "3", "r", "r", "4", "6",
        "O", "1", "O", "O", "2", "O", "1", "/", "p", "a", "\r"]


def find_samply(setting: Setting) -> Optional[Path]:
    own = setting.folder / "samply/bin/samply"
    found = shutil.which("samply") or shutil.which(str(own))
    if not found and shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-q", "-y", "-p", own.parents[1], "-c",
                        "conda-forge", "samply"], stdout=subprocess.DEVNULL)
        found = shutil.which(str(own))
    return Path(found) if found else None


def reports(setting: Setting) -> None:
    table("Recordings as text", "work", "hotline", "peer", "ratio", "target")
    for name, ratio in (("json-fp-1m", 25), ("json-dwarf", 60), ("py-dwarf", 100)):
        common = ["report", "--stdio", "-i", str(setting.recording(name))]
        compare(setting, f"`report --stdio`, {name}; perf", common, ["perf", *common, "--inline"],
                ratio, 0.5)
    common = ["report", "--stdio", "-s", "srcline", "-i", str(setting.recording("json-fp"))]
    compare(setting, "`report -s srcline`, json-fp; perf", common, ["perf", *common], 100)
    common = ["annotate", "--stdio", "-i", str(setting.recording("py-dwarf")),
              "_PyEval_EvalFrameDefault"]
    compare(setting, "`annotate _PyEval_EvalFrameDefault`; perf", common, ["perf", *common], 4)
    samply = find_samply(setting)
    for name in ("json-dwarf", "py-dwarf"):
        work, path = f"`report --format folded`, {name}; samply", setting.recording(name)
        if samply:
            compare(setting, work, ["report", "--format", "folded", path],
                    [samply, "import", "--save-only", "-o", setting.folder / "out.json", path], 0.5)
        else:
            row(work, "skipped: install samply, or micromamba to fetch it", "", "", "")


def browser(setting: Setting) -> None:
    table("Recordings in the browser", "work", "measured", "target")
    first = []
    for _ in range(setting.runs):
        with Screen([setting.hotline, "report", setting.recording("py-dwarf")]) as screen:
            first.append(1000 * (screen.wait_for("_PyEval_EvalFrameDefault") - screen.started))
    row("first usable screen of py-dwarf", spread(first, "ms", 0),
        verdict(statistics.median(first) <= 300, "300 ms"))

    opened, counted = [], []
    for _ in range(setting.runs):
        with Screen([setting.hotline, "report", setting.recording("py-dwarf")]) as screen:
            screen.drain(1.5)
            screen.send("/Py_DECREF\r")
            screen.drain(0.5)
            start = screen.send("p")
            opened.append(1000 * (screen.wait_for(r"\[[x ]\]") - start))
            counted.append(1000 * (screen.wait_for(r"\d+ sites \(") - start))
    row("the picker's first opening, on `Py_DECREF`", spread(opened, "ms", 0),
        verdict(statistics.median(opened) <= 100, "100 ms"))
    row("the same, until all its sites are counted", spread(counted, "ms", 0), "")

    rounds = []
    for _ in range(setting.runs):
        with Screen([setting.hotline, "report", setting.recording("json-fp-1m")]) as screen:
            screen.drain(2)
            rounds.append([screen.press(key, settle=True) for key in KEYS])
    for index, (what, limit) in enumerate((("painted", 16), ("complete", 100))):
        by_key = [[times[index] for times in presses] for presses in zip(*rounds)]
        worst = max(by_key, key=statistics.median)
        key = KEYS[by_key.index(worst)].replace("\r", "Enter")
        row(f"json-fp-1m, the slowest of {len(KEYS)} keys (`{key}`): {what}",
            spread(worst, "ms"), verdict(statistics.median(worst) <= limit, f"{limit} ms"))
