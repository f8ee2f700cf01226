"""Checks the shape of src/: who may include whom, who does what, and one meaning for a name."""
import graphlib
import re
import sys
from pathlib import Path
from typing import Iterator

ORDER = ["base", "symbols", "code", "capture", "callchain", "profile", "annotate", "probe",
         "session", "theme", "config", "export", "browser", "cli"]
# These need less than all that lies below them.
ONLY = {"capture": ["base"], "theme": ["base"], "config": ["base", "theme"]}
RESERVED = [
    (r"#include <(ncursesw/)?(n?curses|term)\.h>", {"browser"}, "includes ncurses"),
    (r"(?<![\w.>])(printf|fprintf|puts|fputs|perror)\(", {"cli", "export"}, "prints"),
    (r"(?<![\w.>])exit\(", {"cli"}, "exits"),
    (r"(?<![\w.>])(feed|prober)_\w+\(", {"callchain", "probe", "session"}, "drive a producer"),
]
INCLUDE = re.compile(r'^#include "(\w+/.*)"', re.M)
LIST_OF_VIEWS = "browser/views/views"


def part_of_browser(path: str) -> str:
    """The view, or else the folder or file of the browser, that a path belongs to."""
    parts = re.sub(r"\.[ch]$", "", path).split("/")
    return "/".join(parts[:3 if parts[1] == "views" else 2])


def include_faults(path: str, included: str) -> Iterator[str]:
    folder, other = path.split("/")[0], included.split("/")[0]
    if other not in [folder, *ONLY.get(folder, ORDER[:ORDER.index(folder)])]:
        yield f"src/{folder} may not include src/{other}"
    if folder == other == "browser":
        own, used = part_of_browser(path), part_of_browser(included)
        is_allowed = (own in (used, "browser/shell")
                      or used == LIST_OF_VIEWS and own.startswith("browser/views/"))
        if used.startswith(("browser/views/", "browser/shell")) and not is_allowed:
            yield f"only the shell may include {used}; ask it to open a view by name"


def line_faults(path: str, line: str) -> Iterator[str]:
    if included := INCLUDE.match(line):
        yield from include_faults(path, included[1])
    if not line.lstrip().startswith(("/*", "*")):
        for pattern, owners, deed in RESERVED:
            if path.split("/")[0] not in owners and re.search(pattern, line):
                yield f"only {' and '.join(sorted(owners))} {deed}"


def browser_cycles(texts: dict[str, str]) -> Iterator[str]:
    graph: dict[str, set[str]] = {}
    for path, text in texts.items():
        if path.startswith("browser/"):
            used = {part_of_browser(each) for each in INCLUDE.findall(text)
                    if each.startswith("browser/")}
            graph.setdefault(part_of_browser(path), set()).update(used - {part_of_browser(path)})
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as cycle:
        yield "these include each other: " + " < ".join(cycle.args[1])


def repeated_names(texts: dict[str, str]) -> Iterator[str]:
    homes: dict[str, str] = {}
    for path, text in texts.items():
        for name in re.findall(r"\b(?:struct|enum) (?:__attribute__\(.*\) )?(\w+) \{", text):
            if homes.setdefault(name, path) != path:
                yield f"{path}: '{name}' is also the name of a type in {homes[name]}"


def main(root: Path) -> int:
    texts = {str(path.relative_to(root)): path.read_text() for path in sorted(root.rglob("*.[ch]"))}
    found = [f"{root / path}:{number}: {fault}"
             for path, text in texts.items()
             for number, line in enumerate(text.splitlines(), 1)
             for fault in line_faults(path, line)]
    found += [*browser_cycles(texts), *repeated_names(texts)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
