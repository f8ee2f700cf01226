"""The values that hotline shows, against gdb's, in programs that others wrote."""
import subprocess
from pathlib import Path
from typing import Iterator

from against_gdb import Tally, compare
from measure import ROOT, Command, Setting, row, table, verdict

DRIVERS = ROOT / "bench/workloads/values"
ENOUGH = "/usr/share/doc/zlib1g-dev/examples/enough.c"
CRATES = {"json": "2018", "xmlparser": "2018", "adler": "2015", "miniz_oxide": "2018"}
POINTS = 100


def built(path: Path, *command: Command) -> str:
    if not path.exists():
        subprocess.run([word for part in command for word in part], check=True, cwd=path.parent)
    return str(path)


def rust_program(folder: Path) -> str:
    rustc: list[str | Path] = ["rustc", "-Copt-level=2", "-g", "--cap-lints=allow", "-L."]
    for name, edition in CRATES.items():
        [*_, source] = sorted(Path("/usr/share/cargo/registry").glob(name + "-[0-9]*/src/lib.rs"))
        built(folder / f"lib{name}.rlib", rustc, [source, "--crate-type=rlib", "--crate-name", name,
              "--edition", edition, "--cfg", 'feature="std"', "--cfg", 'feature="with-alloc"'])
        rustc += ["--extern", f"{name}=lib{name}.rlib"]
    return built(folder / "markup", rustc, [DRIVERS / "markup.rs", "--edition=2018"])


def programs(folder: Path) -> Iterator[tuple[str, list[str]]]:
    folder.mkdir(parents=True, exist_ok=True)
    for title, source, compilers, arguments in (
            ("zlib's enough", Path(ENOUGH), ("gcc", "clang"), "40 6 9"),
            ("stb's images", DRIVERS / "images.c", ("gcc", "clang"), ""),
            ("JSON and {fmt}", DRIVERS / "documents.cpp", ("g++", "clang++"), "")):
        for compiler in compilers:
            path = folder / f"{source.stem}-{compiler}"
            program = built(path, [compiler, "-O2", "-g", source, "-o", path, "-lm"])
            yield f"{title}, {compiler}", [program, *arguments.split()]
    yield "json, xmlparser and miniz, rustc", [rust_program(folder)]
    gofmt = built(folder / "gofmt", ["go", "build", "-o", "gofmt", "cmd/gofmt"])
    yield "gofmt, Go", [gofmt, str(ROOT / "tests/programs/values/kinds.go")]


def add_row(title: str, tally: Tally) -> None:
    share = 100 * tally.shown / tally.values
    row(title, str(tally.points), str(tally.values), f"{share:.1f} %", str(tally.uninitialized),
        str(len(tally.earlier)), str(len(tally.differing)),
        verdict(share >= 98 and not tally.differing, "98 %, 0"))


def values(setting: Setting) -> None:
    for kind, by_line in (("addresses", False), ("lines", True)):
        table(f"Values at {kind}", "program", "points", "gdb's values", "shown",
              "uninitialized", "earlier", "differ", "target")
        total = Tally()
        for title, command in programs(setting.folder / "values"):
            tally = compare(str(setting.hotline), command, POINTS, by_line)
            add_row(title, tally)
            total = Tally(total.points + tally.points, total.values + tally.values,
                          total.lacking + tally.lacking, total.differing + tally.differing,
                          total.earlier + tally.earlier)
        add_row("all", total)
