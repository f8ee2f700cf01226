"""The program and the recording that the annotation's tests share."""
import re
from collections import Counter

from support import build, line_of, recording, run

SOURCE = "annotated.c"
FLAGS = "-O2 -g -fno-optimize-sibling-calls"


def program():
    return build(SOURCE, FLAGS)


def samples():
    return recording(program(), "150", options="-F 4000 --call-graph dwarf,1024")


def line(marker):
    return line_of(SOURCE, f"/* {marker} */")


def objdump(path, *symbols, tool="objdump"):
    """{address: text} of the named symbols."""
    found = {}
    for symbol in symbols:
        listing = run(tool, "-dwz", "--no-show-raw-insn", f"--disassemble={symbol}", path).stdout
        found.update({int(address, 16): text for address, text
                      in re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.M)})
    return found


def perf_leaves(path, symbol, event="cpu-clock"):
    """{offset into the symbol: samples}, as perf reads the recording."""
    script = run("perf", "script", "-i", path, "-G", "--no-inline", "-Fevent,ip,sym,symoff").stdout
    return Counter(int(offset, 16) for offset
                   in re.findall(rf"{event}\S*: +\w+ {symbol}\+0x(\w+)", script))
