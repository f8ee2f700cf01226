"""Checks that each folder of src/ includes only those below it, and does only its own job."""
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
]


def faults(folder: str, line: str) -> Iterator[str]:
    allowed = [folder, *ONLY.get(folder, ORDER[:ORDER.index(folder)])]
    included = re.match(r'#include "(\w+)/', line)
    if included and included[1] not in allowed:
        yield f"src/{folder} may not include src/{included[1]}"
    if not line.lstrip().startswith(("/*", "*")):
        for pattern, owners, deed in RESERVED:
            if folder not in owners and re.search(pattern, line):
                yield f"only {' and '.join(sorted(owners))} {deed}"


def main(root: Path) -> int:
    found = [f"{path}:{number}: {fault}"
             for path in sorted(root.rglob("*.[ch]"))
             for number, line in enumerate(path.read_text().splitlines(), 1)
             for fault in faults(path.relative_to(root).parts[0], line)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
