"""No size or count in a recording can cause a crash, a hang or a huge allocation."""
import json
import random
import resource
import struct
from pathlib import Path

import pytest

from support import build, hotline, recording
from support.machine import IS_SANITIZED
from support.perfdata import varied_recordings

EDGES = [0, 1, 7, 8, 2**15, 2**16 - 1, 2**31, 2**32 - 1, 2**61, 2**63, 2**64 - 8, 2**64 - 1]


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 6)):
        layout = rng.choice("BHIQ")
        size = struct.calcsize(layout)
        value = rng.choice([*EDGES, rng.getrandbits(64), rng.randrange(len(data))])
        struct.pack_into(layout, data, rng.randrange(8 // size, len(data) // size) * size,
                         value % (1 << 8 * size))
    return data[:rng.randrange(len(data))] if rng.random() < 0.1 else data


def cap_memory():
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def check(data):
    Path("mutant").write_bytes(data)
    done = hotline("report", "--format", "json", "--symfs", ".", "--kallsyms", "/dev/null",
                   "mutant", status=None, timeout=30, preexec_fn=cap_memory)
    assert done.returncode in (0, 1), done.stderr
    assert json.loads(done.stdout)["events"] if done.returncode == 0 else "mutant" in done.stderr


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_mutants_of_built_recordings(form):
    rng = random.Random(form)
    for made in varied_recordings():
        for _ in range(25):
            check(mutated(rng, getattr(made, form)()))


def test_mutants_of_a_real_recording():
    rng = random.Random(4)
    path = recording(build("known_split.c"), "1", options="-F 500 --call-graph dwarf,256")
    for _ in range(40):
        check(mutated(rng, path.read_bytes()))
