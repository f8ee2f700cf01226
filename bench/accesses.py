"""How many memory instructions get a name, and whether the names hold while the program runs."""
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Iterator, Sequence

from measure import PYTHON, ROOT, Command, Setting, row, table, verdict

HOT_FUNCTIONS = 30
KNOWN_PROGRAMS = {"accesses.c": ("gcc", "clang"), "accesses_classes.cpp": ("g++", "clang++")}
Instruction = dict[str, Any]


def output(*command: Any, **options: Any) -> str:
    text: str = subprocess.check_output(command, text=True, timeout=1200, **options)
    return text


def known_functions(source: Path) -> list[str]:
    return ["main", *re.findall(r"^KEPT [^(]*?(\w+)\(", source.read_text(), re.M)]


def memory_instructions(hotline: Path, function: str, *source: Any) -> list[Instruction]:
    found = json.loads(output(hotline, "annotate", "--format", "json", *source, function))
    return [each for each in found["instructions"] if "memory" in each]


def check_in_gdb(command: Command, instructions: Sequence[Instruction], hits: int) -> Any:
    """The verdict of gdb_accesses.py on the first `hits` runs of each instruction."""
    claims = {each["address"]: each for each in instructions if each["memory"]["type"]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "claims.json").write_text(
            json.dumps({"hits": hits, "instructions": list(claims.values())}))
        output("gdb", "-q", "-batch", "-nx", "-x", ROOT / "bench/gdb_accesses.py", "--args",
               *command, cwd=folder, stdin=subprocess.DEVNULL)
        return json.loads(Path(folder, "verdict.json").read_text())


def real_programs(setting: Setting) -> Iterator[tuple[str, Command]]:
    folder = setting.folder / "sqlite"
    if not (folder / "speedtest-clang").exists():
        output(ROOT / "bench/workloads/sqlite.sh", folder)
    for compiler in ("gcc", "clang"):
        yield (f"sqlite, {compiler} -O2",
               [folder / f"speedtest-{compiler}", "--memdb", "--size", "40"])
    yield "CPython, Debian's", [PYTHON, ROOT / "bench/workloads/py_churn.py", "2"]


def in_hot_functions(setting: Setting, command: Command) -> list[Instruction]:
    path = setting.folder / "accesses.data"
    output(setting.hotline, "record", "-o", path, "--call-graph", "none", "--", *command)
    source = ["-i", path, "--dsos", Path(command[0]).name]
    rows = json.loads(output(setting.hotline, "report", "--format", "json", "--no-inline",
                             *source))["rows"]
    found = {each["address"]: each for hot in rows[:HOT_FUNCTIONS]
             for each in memory_instructions(setting.hotline, hot["symbol"], *source)}
    return list(found.values())


def accesses(setting: Setting) -> None:
    table("Names in hot functions", "program", "instructions", "with an expression",
          "with that or a type", "target")
    for title, command in real_programs(setting):
        found = [each["memory"] for each in in_hot_functions(setting, command)
                 if each["memory"]["kind"] not in ("stack", "canary")]
        named = sum(bool(each["expression"]) for each in found) / len(found)
        typed = sum(bool(each["expression"] or each["type"]) for each in found) / len(found)
        row(title, len(found), f"{named:.1%}", f"{typed:.1%}", verdict(named >= 0.85, "85%"))

    table("Names against addresses", "program", "expressions", "members", "wrong", "target")
    program = setting.folder / "accesses"
    for name, compilers in KNOWN_PROGRAMS.items():
        source = ROOT / "tests/programs" / name
        for compiler in compilers:
            for flags in ("-O0", "-O1", "-O2", "-O3 -mavx2", "-Os -no-pie -fno-pie"):
                output(compiler, "-g", *flags.split(), source, "-o", program)
                checked = check_in_gdb([program], [
                    each for function in known_functions(source)
                    for each in memory_instructions(setting.hotline, function, "-x", program)], 6)
                row(f"{name}, {compiler} {flags}", checked["expressions"], checked["types"],
                    len(checked["wrong"]), verdict(not checked["wrong"], "0"))
