"""hotline's frames for addresses, beside llvm-symbolizer's.

As a program it compares the two: PYTHONPATH=tests/e2e python3 -m support.symbolizers FILE COUNT
It takes the function, file, line and inline chain at random addresses of code, and needs
`make test-programs`. An alias of the same symbol counts as the same function.
"""
import json
import os
import random
import re
import sys
from collections import Counter, defaultdict, namedtuple

from support import HOTLINE, run

SYMBOLIZE = HOTLINE.parent / "tests/tools/symbolize"
SUFFIX = re.compile(r"(?<=.)\.(cold|part|isra|constprop|lto_priv|localalias|llvm|abi0)\b.*|@.*")

Frame = namedtuple("Frame", "id name linkage file line")
Symbol = namedtuple("Symbol", "start size name")


def symbolize(path, addresses, **options):
    """(frames of each address, innermost first; {health problem: cause})"""
    text = run(SYMBOLIZE, path, input="".join(f"{at:x}\n" for at in addresses), **options).stdout
    lines = text.split("\n")[:-1]
    frames = [[Frame(*frame.split("\x1f")) for frame in line.split("\t")]
              for line in lines if not line.startswith("#")]
    return frames, dict(line[1:].split("\t") for line in lines if line.startswith("#"))


def llvm_symbolize(path, addresses):
    text = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "--obj", path,
               input="".join(f"{at:#x}\n" for at in addresses), timeout=900).stdout
    return [json.loads(line)["Symbol"] for line in text.splitlines()]


def debug_file(path):
    found = re.search(r"Build ID: (\w\w)(\w+)", run("readelf", "-n", path).stdout)
    separate = found and f"/usr/lib/debug/.build-id/{found[1]}/{found[2]}.debug"
    return separate if separate and os.path.exists(separate) else path


def code_symbols(path):
    rows = [line.split(None, 3) for line in run("nm", "-S", debug_file(path)).stdout.splitlines()]
    return [Symbol(int(row[0], 16), int(row[1], 16), row[3])
            for row in rows if len(row) == 4 and row[2] in "tTwWi" and int(row[1], 16)]


def addresses_of(path, name):
    return [at for symbol in code_symbols(path) if symbol.name == name
            for at in range(symbol.start, symbol.start + symbol.size)]


def random_addresses(symbols, count):
    chance = random.Random(1)
    chosen = chance.choices(symbols, [symbol.size for symbol in symbols], k=count)
    return [symbol.start + chance.randrange(symbol.size) for symbol in chosen]


def same_file(ours, theirs):
    """LLVM 14 puts a relative compile directory in twice."""
    theirs = os.path.normpath(theirs) if theirs else ""
    return ours == theirs or (ours and not ours.startswith("/") and theirs.endswith("/" + ours))


def plain_forms(names):
    """{name: its plain form}. The variants of a constructor, and the copies of a Rust
    generic in several crates, differ only until they are demangled."""
    names = sorted(names)
    plain = run("llvm-cxxfilt", input="".join(SUFFIX.sub("", name) + "\n" for name in names)).stdout
    return {name: re.sub(r"^__GI_|::h[0-9a-f]{16}$", "", spelled)
            for name, spelled in zip(names, plain.splitlines())}


def same_function(ours, theirs, plain, aliases):
    """LLVM gives the linkage name if DWARF has one, and the symbol for the outermost frame."""
    if plain[ours.linkage] in {plain[theirs]} | aliases[plain[theirs]]:
        return True
    # Otherwise it gives DWARF's own name, without the scopes that hotline adds.
    stem = re.split(r"(?<=[\w)])<", theirs)[0]
    return bool(stem and re.search(rf"(::|^){re.escape(stem)}( ?<|\[|$)", ours.name))


def difference(ours, theirs, plain, aliases):
    if len(ours) != len(theirs):
        return "chain"
    for own, other in zip(ours, theirs):
        if not same_function(own, other["FunctionName"], plain, aliases):
            return "function"
        if int(own.line) != other["Line"]:
            return "line"
        if other["Line"] and not same_file(own.file, other["FileName"]):
            return "file"


def disagreements(path, count):
    """[(address, what differs, our frames, LLVM's)] among `count` random addresses of code."""
    symbols = code_symbols(path)
    addresses = random_addresses(symbols, count)
    reference = llvm_symbolize(path, addresses)
    # LLVM does not look at the symbols of a separate debug file, so nm stands in there.
    for at, frames in zip(addresses, reference):
        frames[-1]["FunctionName"] = frames[-1]["FunctionName"] or next(
            symbol.name for symbol in symbols if 0 <= at - symbol.start < symbol.size)
    answers = symbolize(path, addresses)[0]
    plain = plain_forms({symbol.name for symbol in symbols} |
                        {frame.linkage for frames in answers for frame in frames} |
                        {frame["FunctionName"] for frames in reference for frame in frames})
    by_start, aliases = defaultdict(set), defaultdict(set)
    for symbol in symbols:
        by_start[symbol.start].add(plain[symbol.name])
    for names in by_start.values():
        for name in names:
            aliases[name] |= names
    return [(at, what, ours, theirs) for at, ours, theirs in zip(addresses, answers, reference)
            if (what := difference(ours, theirs, plain, aliases))]


if __name__ == "__main__":
    found = disagreements(sys.argv[1], int(sys.argv[2]))
    print(f"{len(found)} of {sys.argv[2]} differ:", dict(Counter(each[1] for each in found)))
    for at, what, ours, theirs in list({each[2][-1].name: each for each in found}.values())[:8]:
        print(f"{at:#x} {what}")
        print("  hotline", [f"{each.linkage[:80]} {each.file}:{each.line}" for each in ours])
        print("  llvm   ", [f"{each['FunctionName'][:80]} {each['FileName']}:{each['Line']}"
                            for each in theirs])
