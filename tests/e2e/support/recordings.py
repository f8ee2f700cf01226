"""What the reader makes of a recording, and what perf makes of it."""
import json
import re
from collections import Counter
from pathlib import Path

from support import HOTLINE, run

DUMP = HOTLINE.parent / "tests/tools/dump_records"


def dump(path, **options):
    """The records, and the notes as text."""
    done = run(DUMP, path, **options)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def perf_samples(path):
    """(event, comm, tid, period, address, symbol, dso) of each sample, by `perf script`."""
    text = run("perf", "script", "-i", path, "-G", "-F", "comm,tid,period,event,ip,sym,dso").stdout
    return [parse_sample(line) for line in text.splitlines()]


def parse_sample(line):
    comm, tid, period, event, address, symbol, dso = re.fullmatch(
        r" *(.+?) +(\d+) +(?:\[\d+\] +)?(?:[\d.]+: +)?(\d+) +(\S+): +(\w+) (.*?)(?:\+0x\w+)? "
        r"\((.*)\)", line).groups()
    return event, comm, int(tid), int(period), int(address, 16), symbol, Path(dso).name


def tally(pairs):
    """{key: the sum of its numbers}, without zeros."""
    sums = Counter()
    for key, number in pairs:
        sums[key] += number
    return dict(+sums)
