"""Compares the values that hotline shows with gdb's, at the same stops of the same run.

    against_gdb.py [--points N] [--lines] HOTLINE PROGRAM [ARGUMENT]...

Points are drawn at random from the statements that the program executes, and each is compared at
its first hit. Addresses are not randomised, and gdb runs twice, so that what differs from run to
run can be left out. A variable is shown only if hotline has every part of it that gdb has."""
import argparse
import bisect
import json
import os
import random
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Optional, Sequence

WRAPPER = ["env", "-i", "GOMAXPROCS=1", "GOGC=off", "GODEBUG=asyncpreemptoff=1"]
CANDIDATES_A_POINT = 12
# Which page of its heap Go gives an object depends on the timing of its threads.
GO_HEAP, GO_PAGE = range(0xc0 << 32, 0xc1 << 32), 8192
LIMIT_SECONDS = 300


@dataclass
class Tally:
    points: int = 0
    values: int = 0  # that gdb shows
    lacking: list[str] = field(default_factory=list)
    differing: list[str] = field(default_factory=list)
    # gdb shows these as they are after later statements that begin at the same address.
    earlier: list[str] = field(default_factory=list)

    @property
    def shown(self) -> int:
        return self.values - len(self.lacking)

    @property
    def uninitialized(self) -> int:
        """Of those that are lacking, the ones for which gdb shows what the stack held before."""
        return sum(" is not yet " in line for line in self.lacking)


@dataclass
class Stop:
    point: str
    address: int
    function: str
    hit: dict[str, Any]


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdin=subprocess.DEVNULL, text=True,
                          errors="replace", capture_output=True, timeout=LIMIT_SECONDS).stdout


def ask_gdb(command: Sequence[str], addresses: Sequence[int], reads: bool) -> dict[int, Any]:
    """{address: the variables there} of those that the program gets to."""
    with tempfile.TemporaryDirectory() as folder:
        job, answer = Path(folder, "job"), Path(folder, "answer")
        job.write_text(json.dumps({"addresses": addresses, "reads": reads, "answer": str(answer),
                                   "arguments": shlex.join(command[1:]),
                                   "wrapper": shlex.join(WRAPPER)}))
        done = subprocess.run(["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-x",
                               Path(__file__).with_name("gdb_values.py"), command[0]],
                              env={**os.environ, "JOB": str(job)}, capture_output=True, text=True,
                              errors="replace", timeout=LIMIT_SECONDS)
        if not answer.exists():
            raise RuntimeError(f"gdb failed: {done.stderr[-2000:]}")
        return {int(address): found for address, found in json.loads(answer.read_text()).items()}


def spell_addresses(program: str, addresses: Iterable[int]) -> dict[int, str]:
    """As SYMBOL+OFFSET, but for those in Go's scheduler, whose runs differ."""
    symbols = [(int(address, 16), int(size, 16), name) for address, size, name in re.findall(
        r"^(\w+) (\w+) [tTwW] (.*)$", output_of("nm", "-nS", program), re.M)]
    offsets = {}
    for address in addresses:
        start, size, name = symbols[bisect.bisect(symbols, (address + 1,)) - 1]
        if start <= address < start + size and not name.startswith("runtime"):
            offsets[address] = f"'{name}'+{address - start}"
    return offsets


def choose_points(command: Sequence[str], count: int, by_line: bool) -> list[str]:
    table = output_of("readelf", "--wide", "--debug-dump=decodedline", command[0])
    rows = re.findall(r"^(\S+) +([1-9]\d*) +0x(\w+) .*x$", table, re.M)
    lines = {int(address, 16): f"@{file}:{line}" for file, line, address in rows}
    offsets = spell_addresses(command[0], lines)
    chance = random.Random(1)
    candidates = chance.sample(sorted(offsets), min(len(offsets), CANDIDATES_A_POINT * count))
    executed = ask_gdb(command, candidates, False)
    points = [(lines if by_line else offsets)[each] for each in candidates if each in executed]
    return list(dict.fromkeys(points))


def ask_hotline(hotline: str, command: Sequence[str], point: str) -> Optional[Stop]:
    """None if the point is refused, as one with more sites than debug registers is."""
    with tempfile.NamedTemporaryFile("r") as hits:
        common = [hotline, "probe", "-x", command[0], "--format", "json"]
        subprocess.run(["setarch", "-R", *common, "--prober", "ptrace", "--all-hits", "--count",
                        "1", "-o", hits.name, "--watch", f"{point} $vars", "--", *WRAPPER,
                        *command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, timeout=LIMIT_SECONDS)
        line = Path(hits.name).read_text().partition("\n")[0]
    if not line:
        return None
    hit = json.loads(line)
    sites = json.loads(output_of(*common, "-V", point))["sites"]
    function = next(site["function"] for site in sites if site["address"] == hit["site"])
    return Stop(point, int(hit["site"], 16), function, hit)


def stem(name: str) -> str:
    """The last word of a function's name, which is all that the two spell alike."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]", "", name)) != name:
        name = shorter
    return re.split(r"::|\.", name.removesuffix(" const").strip())[-1]


def leaves(theirs: Any, again: Any, ours: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """The numbers and strings that both runs of gdb agree on, each with hotline's."""
    if theirs is None or type(theirs) is not type(again):
        return
    if isinstance(theirs, list) and len(theirs) == len(again):
        if not theirs or any(leaves(theirs[0], again[0], None, path)):
            yield f"len({path})", len(theirs), len(ours) if isinstance(ours, list) else ours
        for index, part in enumerate(theirs):
            own = ours[index] if isinstance(ours, list) and index < len(ours) else None
            yield from leaves(part, again[index], own, f"{path}[{index}]")
    elif isinstance(theirs, dict) and "$text" not in theirs:
        for name, part in theirs.items():
            own = ours.get(name) if isinstance(ours, dict) else ours
            yield from leaves(part, again.get(name), own, f"{path}.{name}")
    elif theirs == again:
        yield path, theirs, ours


def is_same(theirs: Any, ours: Any) -> bool:
    if isinstance(theirs, dict):  # what is not UTF-8 is replaced, byte by byte
        text = theirs["$text"].encode("latin-1").decode(errors="surrogateescape")
        return bool(re.sub("[\udc80-\udcff]", "\ufffd", text) == ours)
    if isinstance(ours, (dict, list)):
        return False
    if isinstance(theirs, str):
        return float(theirs) == float(ours) or (theirs, ours) == ("nan", "NaN")
    if isinstance(ours, str) and theirs in GO_HEAP:
        return bool(theirs % GO_PAGE == int(ours, 0) % GO_PAGE)
    return bool(theirs == (int(ours, 0) if isinstance(ours, str) else ours))


def judge(stop: Stop, runs: Sequence[Any], at_address: Callable[[], Optional[Stop]],
          tally: Tally) -> None:
    """`runs` has the variables of the stop's function, from each run of gdb."""
    tally.points += 1
    for name, theirs in runs[0].items():
        parts = list(leaves(theirs, runs[1][name], stop.hit["values"].get(name), name))
        tally.values += bool(parts)
        where = f"{stop.point} at {stop.address:#x}"
        if wrong := [part for part in parts if part[2] is not None and not is_same(*part[1:])]:
            last = at_address()
            later = leaves(theirs, runs[1][name], last and last.hit["values"].get(name), name)
            agrees_later = all(ours is not None and is_same(own, ours) for _, own, ours in later)
            (tally.earlier if agrees_later else tally.differing).append(
                "{}: {} is {!r} in gdb, and {!r}".format(where, *wrong[0]))
        elif absent := [path for path, _, ours in parts if ours is None]:
            causes = stop.hit["missing"]
            cause = next((causes[key] for key in causes
                          if re.match(rf"(len\()?{re.escape(key)}(\W|$)", absent[0])), "not listed")
            tally.lacking.append(f"{where}: {absent[0]} is {cause}")


def compare(hotline: str, command: Sequence[str], count: int, by_line: bool = False) -> Tally:
    stops: list[Stop] = []
    for point in choose_points(command, count, by_line):
        if len(stops) < count and (found := ask_hotline(hotline, command, point)):
            stops.append(found)
    offsets = spell_addresses(command[0], {stop.address for stop in stops})
    runs = [ask_gdb(command, sorted(offsets), True) for _ in range(2)]
    tally = Tally()
    for stop in stops:
        scopes = [next((scope["values"] for scope in run.get(stop.address, ())
                        if not by_line or stem(scope["function"]) == stem(stop.function)), None)
                  for run in runs]
        if None not in scopes:
            judge(stop, scopes, lambda: ask_hotline(hotline, command, offsets[stop.address]), tally)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=100)
    parser.add_argument("--lines", action="store_true", help="FILE:LINE, not SYMBOL+OFFSET")
    parser.add_argument("hotline")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    os.environ.pop("DEBUGINFOD_URLS", None)
    command = [os.path.abspath(arguments.command[0]), *arguments.command[1:]]
    tally = compare(arguments.hotline, command, arguments.points, arguments.lines)
    for line in tally.lacking + tally.earlier + tally.differing:
        print(line)
    print(f"{tally.points} points: of gdb's {tally.values} values, {tally.shown} are shown and "
          f"{len(tally.differing)} differ; {len(tally.earlier)} are of an earlier statement")


if __name__ == "__main__":
    main()
