"""A function has the same weight in the list, its annotation, the trees and every export."""
import os
import random
import re
from collections import Counter
from html import unescape

import pytest

from support import HOTLINE, PROGRAMS, build, cached, hotline, hotline_folded, hotline_json, run
from support.perfdata import CALLCHAIN, USER, USUAL, Event, Recording
from support.symbolizers import code_symbols, random_addresses

SAMPLES = int(os.environ.get("WEIGHED_SAMPLES", 120))


def go_program(flags):
    source = PROGRAMS / "goroutines.go"
    return cached("goroutines", (source.read_bytes(), flags), lambda path: run(
        "go", "build", f"-gcflags={flags}", "-o", path, source,
        env={**os.environ, "GOCACHE": str(path.parent / "go")}))


def record_at_random(program, own):
    """Half of the frames lie in symbols that match `own`. A fifth of the stacks recurse."""
    chance, symbols = random.Random(15), code_symbols(program)
    pools = [random_addresses(symbols, SAMPLES),
             random_addresses([each for each in symbols if re.search(own, each.name)], SAMPLES)]
    made = Recording(Event(sample_type=USUAL | CALLCHAIN)).comm("prog")
    for offset, address, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E",
                                            run("readelf", "-lW", program).stdout):
        made.mmap(str(program), int(address, 16), int(size, 16), int(offset, 16))
    periods = [chance.randrange(1, 1000) for _ in range(SAMPLES)]
    for period in periods:
        chain = [chance.choice(chance.choice(pools)) for _ in range(chance.randrange(1, 4))]
        chain *= 1 + (chance.random() < 0.2)
        made.sample(chain[0], period, chain=[word for at in chain for word in (USER, at)])
    made.write()
    return sum(periods)


def flame_stacks():
    """What the SVG's boxes add up to, in the form of folded stacks."""
    boxes = re.findall(
        r'data-depth="(\d+)" data-start="(\d+)" data-end="(\d+)"><title>(.*) \([\d.]+%',
        hotline("report", "--format", "svg").stdout)
    stacks, path = Counter(), []
    for start, depth, end, name in sorted((int(b), int(a), int(c), unescape(d))
                                          for a, b, c, d in boxes):
        path[depth:] = [name]
        stacks[tuple(path)] += end - start
        stacks[tuple(path[:-1])] -= end - start
    return {stack: weight for stack, weight in stacks.items() if stack}


def weights_by_name(stacks):
    own, total = Counter(), Counter()
    for stack, weight in stacks.items():
        names = [re.sub(r"_\[i\]$| \(inlined\)$", "", name).replace(";", ":") for name in stack]
        own[names[-1]] += weight
        total.update(dict.fromkeys(names, weight))
    return own, total


@pytest.mark.parametrize("make, own", [
    *[pytest.param(lambda flags=flags, compiler=compiler, source=source:
                   build(source, flags, compiler),
                   own, id=f"{compiler} {flags}") for source, own, compiler, flags in [
        ("names/parts.c", "", "gcc", "-O0 -g"), ("names/parts.c", "", "gcc", "-O3 -g -flto"),
        ("names/parts.c", "", "gcc", "-O2"), ("stacks.c", "", "clang", "-O2 -g -pthread"),
        ("names/containers.cpp", "", "g++", "-O0 -g"),
        ("names/containers.cpp", "", "g++", "-O2 -g"),
        ("names/containers.cpp", "", "clang++", "-O2 -g"),
        ("names/pipeline.rs", "pipeline", "rustc", "-g"),
        ("names/pipeline.rs", "pipeline", "rustc", "-O -g")]],
    pytest.param(lambda: go_program(""), "^main", id="go"),
    pytest.param(lambda: go_program("-N -l"), "^main", id="go -N -l")])
def test_every_row_has_one_weight(make, own):
    whole = record_at_random(make(), own)
    rows = [(name, *map(int, figures)) for name, *figures in (
        line.split("\t") for line in
        run(HOTLINE.parent / "tests/tools/weigh_rows", "perf.data").stdout.splitlines())]
    assert sum(row[1] for row in rows) == whole
    assert sorted(row[:3] for row in rows) == sorted(
        (row["symbol"], row["self"], row["total"])
        for row in hotline_json("report", "--percent-limit", "0")["rows"])
    rows = [row for row in rows if row[0] != "[truncated]"]
    assert [row for row in rows if row[3:] != (*row[1:3], *row[1:3], row[2])] == []

    own_by_name, namesakes = Counter(), Counter(row[0].replace(";", ":") for row in rows)
    for name, weight, *_ in rows:
        own_by_name[name.replace(";", ":")] += weight
    for stacks in (hotline_folded("report"), flame_stacks()):
        own_weights, totals = weights_by_name(stacks)
        assert +own_weights == +own_by_name
        assert [row for row in rows if namesakes[row[0]] == 1 and totals[row[0]] != row[2]] == []
