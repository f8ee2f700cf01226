"""How near reading a recording comes to its floor, what more cores give, and release 0.1."""
import os
import subprocess
from pathlib import Path
from typing import Optional

from measure import PYTHON, ROOT, Command, Setting, Timing, compare, row, spread, table

RELEASE = "270a080"


def build_release(setting: Setting) -> Optional[Path]:
    """None if this checkout's history lacks it."""
    folder = setting.folder / "released"
    if not (folder / "build/hotline").exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
        if archive.returncode:
            return None
        folder.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        subprocess.run(["make", "-C", folder, f"-j{os.cpu_count()}"], check=True,
                       stdout=subprocess.DEVNULL, env={"PATH": os.environ["PATH"]})
    return folder / "build/hotline"


def time_against_floor(setting: Setting, name: str, path: Path) -> None:
    report: Command = [setting.hotline, "report", "--stdio", path]
    commands: list[Command] = [["dd", f"if={path}", "of=/dev/null", "bs=256K"],
                               ["taskset", "-c", str(min(os.sched_getaffinity(0))), *report],
                               report]
    Timing().add_run(report)
    timings = [Timing() for _ in commands]
    for _ in range(setting.runs):
        for timing, command in zip(timings, commands):
            timing.add_run(command)
    row(name, f"{path.stat().st_size / 1e6:.0f} MB",
        *(spread(timing.seconds, "s", 3) for timing in timings))


def reading(setting: Setting) -> None:
    large = setting.folder / "synthetic.data"
    large.parent.mkdir(exist_ok=True)
    with large.open("wb") as file:
        subprocess.run([setting.program("synthesise"), PYTHON, str(10 ** 7), "1", "1", "10"],
                       stdout=file, check=True)
        os.fsync(file.fileno())  # or else writing it back would take a core from the runs
    table("The floor", "recording", "size", "merely reading it, with `dd`",
          "`report --stdio` on one core", f"on {len(os.sched_getaffinity(0))} cores")
    for name in ("json-fp-1m", "json-dwarf", "py-dwarf"):
        time_against_floor(setting, name, setting.recording(name))
    time_against_floor(setting, "10M samples", large)

    table("Against release 0.1", "work", "hotline", "0.1", "ratio", "target")
    work, common = "`report --format json`, 10M samples", ["report", "--format", "json", str(large)]
    if released := build_release(setting):
        compare(setting, work, common, [released, *common], 2)
    else:
        row(work, f"skipped: this checkout's history lacks commit {RELEASE}", "", "", "")
    large.unlink()
