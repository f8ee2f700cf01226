"""Programs that give a sample at chosen instructions, and recordings that are made of those."""
import re
import struct

from support import build, hotline, run
from support.perfdata import CALLCHAIN, REGS_USER, STACK_USER, USUAL, Event, Recording

SP, IP = 7, 8  # among the registers of x86-64
WITH_COPY = {"sample_type": USUAL | CALLCHAIN | REGS_USER | STACK_USER, "regs_user": 0xff0fff,
             "stack_user": 16384}


def split_samples(data, register_count):
    """[(registers, stack)], from a program that writes registers, a byte count and a stack."""
    samples, at = [], 0
    while at < len(data):
        *registers, size = struct.unpack_from(f"<{register_count + 1}Q", data, at)
        at += 8 * (register_count + 1) + size
        samples.append((registers, data[at - size:at]))
    return samples


class Trace:
    """Every instruction that `journey` of single_step.c runs."""

    def __init__(self, flags, compiler="gcc"):
        self.path = build("single_step.c",
                          f"-fno-builtin -fno-optimize-sibling-calls -Wl,-z,lazy {flags}", compiler)
        done = run(self.path, text=False)
        self.samples = split_samples(done.stdout, 20)
        self.mappings = re.findall(r"(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*)", done.stderr.decode())

    def recording(self, **event):
        made = Recording(Event(**event)).comm("prog")
        for start, end, offset, name in self.mappings:
            made.mmap(name, int(start, 16), int(end, 16) - int(start, 16), int(offset, 16))
        return made

    def true_chains(self):
        """For each sample, its address and then those of the calls that it has seen, leaf first."""
        calls, before = [], None
        for registers, stack in self.samples:
            top = struct.unpack_from("<Q", stack)[0]
            calls = [call for call in calls if call[0] >= registers[SP]]
            if not before or (registers[SP] == before[SP] - 8 and 0 < top - before[IP] < 8 and
                              top != registers[IP]):
                calls.insert(0, (registers[SP], top))
            before = registers
            yield [registers[IP], *(address for _, address in calls)]

    def true_names(self):
        """The functions of those chains. Each address is named alone, so nothing is unwound."""
        chains = [[chain[0], *(each - 1 for each in chain[1:])] for chain in self.true_chains()]
        addresses = sorted(set().union(*chains))
        made = self.recording(sample_type=USUAL | CALLCHAIN)
        for address in addresses:
            made.sample(address)
        names = dict(zip(addresses, names_by_sample(made)))
        return [[names[address][0] for address in chain] for chain in chains]


def names_by_sample(made, *options):
    """Each sample's functions, leaf first, without the inlined ones."""
    text = hotline("report", "-i", made.write(), "--format", "script", "--no-inline",
                   *options).stdout
    return [re.findall(r"\t *\w+ ([^+ ]+)", sample) for sample in text.split("\n\n")[:-1]]


def verdicts(found, true):
    """For each stack, "right" or "cut", or else the two that differ. `true` ends in `child`."""
    assert len(found) == len(true)
    return ["right" if ours[:len(theirs)] == theirs else
            "cut" if ours == [*theirs[:len(ours) - 1], "[truncated]"] else f"{ours} != {theirs}"
            for ours, theirs in zip(found, true)]


def aarch64_samples(flags, compiler="clang"):
    """A program, and the (registers, stack) of the samples that it took of itself."""
    target = "--target=aarch64-linux-gnu -fuse-ld=lld" if compiler == "clang" else ""
    path = build("aarch64_sampler.c", f"{target} -g -nostdlib -static -fno-optimize-sibling-calls "
                 f"-fasynchronous-unwind-tables {flags}", compiler)
    return path, split_samples(run("qemu-aarch64", "-cpu", "max", path, text=False).stdout, 33)


def aarch64_recording(path, **event):
    [(offset, address, size)] = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E",
                                           run("readelf", "-lW", path).stdout)
    return Recording(Event(**event), arch="aarch64").comm("prog").mmap(
        str(path), int(address, 16), int(size, 16), int(offset, 16))
