"""hotline's stacks against gdb's, at the same stops of a real program.

    python3 -m support.backtraces STOPS COMMAND...
"""
import json
import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support import hotline, run
from support.perfdata import CALLCHAIN, REGS_USER, STACK_USER, USUAL, Event, Recording

# An interval timer lasts through exec.
TICKING = (f"{sys.executable} -Sc 'import os, signal, sys; signal.signal(signal.SIGPROF, "
           "signal.SIG_IGN); signal.setitimer(signal.ITIMER_PROF, 0.005, 0.002); "
           "os.execv(sys.argv[1], sys.argv[1:])'")


def take_stops(count, command):
    done = run("gdb", "-nx", "-batch", "-ex", f"set exec-wrapper {TICKING}", "-x",
               Path(__file__).with_name("stops_in_gdb.py"), "--args", *command,
               env={**os.environ, "STOPS": str(count)}, timeout=100 + count)
    assert os.path.exists("stops.json"), done.stderr
    return json.loads(Path("stops.json").read_text())


def compare(count, *command):
    """[(verdict, hotline's frames, the true ones)], leaf first, as (file, offset)."""
    taken = take_stops(count, command)
    code = [each for each in taken["mappings"] if each[2]]
    made = Recording(Event(sample_type=USUAL | CALLCHAIN | REGS_USER | STACK_USER,
                           regs_user=0xff0fff, stack_user=65528)).comm("prog")
    made.features[4] = made.string(os.uname().release)
    for start, end, _, offset, name in code:
        made.mmap(name, start, end - start, offset)
    for stop in taken["stops"]:
        made.sample(stop["registers"][8], regs=stop["registers"],
                    stack=bytes.fromhex(stop["stack"])[:65000])
    script = hotline("report", "-i", made.write(), "--format", "script", "--no-inline").stdout
    results = []
    for stop, text in zip(taken["stops"], script.split("\n\n")[:-1], strict=True):
        ours = [(name, int(at, 16)) for at, name in re.findall(r"\t *(\w+) .*\((.*)\)", text)]
        true = [next(((name, at - start + offset) for start, end, _, offset, name in code
                      if start <= at < end), ("?", at)) for at in stop["frames"]]
        is_cut = "[truncated]" in text
        verdict = ("right" if ours == true else
                   "cut" if is_cut and ours[:-1] == true[:len(ours) - 1] else "wrong")
        results.append((verdict + ", where gdb was lost" * stop["gdb_was_lost"], ours, true))
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        found = compare(int(sys.argv[1]), *sys.argv[2:])
    print(len(found), "stops:", dict(Counter(verdict for verdict, *_ in found)))
    for verdict, *stacks in sorted(each for each in found if "right" not in each[0])[:-9:-1]:
        print(verdict, *([f"{Path(name).name}+{at:x}" for name, at in stack[:5]]
                         for stack in stacks), sep="\n  ")
