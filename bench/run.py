"""Runs the benchmarks and prints their tables. See docs/performance.md."""
import argparse
import os
from pathlib import Path

from accesses import accesses
from by_value import by_value
from calls import calls
from growth import growth, soak
from live import live
from measure import Setting
from probes import probes
from reading import reading
from reports import browser, reports
from store import store
from values import values
from watches import watches
from writing import writing
from waits import waits

USUAL = [live, reports, reading, browser, writing, probes, watches, by_value, growth, waits,
         store, calls]


def main() -> None:
    parts = {part.__name__: part for part in [*USUAL, soak, accesses, values]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part {unknown.pop()}; the parts are {', '.join(parts)}")
    setting = Setting(arguments.build.resolve(), arguments.runs)
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ["XDG_CONFIG_HOME"] = str(setting.folder)
    for part in [parts[name] for name in arguments.parts] or USUAL:
        part(setting)


if __name__ == "__main__":
    main()
