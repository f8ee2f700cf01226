"""Builds perf.data recordings byte by byte, from the format's description.

    made = Recording(Event(sample_type=USUAL | CALLCHAIN))
    made.comm("shop").mmap("/bin/shop", 0x1000, 0x1000).sample(0x1010, chain=[USER, 0x1010])
    made.write("perf.data")

Each record is one nanosecond later than the last, unless it is given a time.
"""
import ctypes
import struct
from dataclasses import dataclass
from pathlib import Path

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP,
 DATA_PAGE_SIZE, CODE_PAGE_SIZE) = (1 << bit for bit in range(24))
USUAL = IP | TID | TIME | PERIOD
EVERY_FIELD = (1 << 24) - 1 & ~READ
READ_ENABLED, READ_RUNNING, READ_ID, READ_GROUP, READ_LOST = (1 << bit for bit in range(5))
BRANCH_CALL_STACK, BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 11, 1 << 17, 1 << 19
INHERIT, EXCLUDE_KERNEL, SAMPLE_ID_ALL = 1 << 1, 1 << 5, 1 << 18
KERNEL, USER, USER_DEFERRED = (2**64 - number for number in (128, 512, 640))
MODE_KERNEL, MODE_USER = 1, 2
PID = 100


@dataclass
class Event:
    name: str = "cpu-clock"  # None leaves it to the attr
    type: int = 1
    config: int = 0
    period: int = 1
    sample_type: int = USUAL
    read_format: int = 0
    flags: int = SAMPLE_ID_ALL | EXCLUDE_KERNEL
    branch_sample_type: int = 0
    regs_user: int = 0
    stack_user: int = 0
    ids: tuple = ()
    clock: int = 0


def padded(data, unit=8):
    return data + bytes(-len(data) % unit)


def c_string(text, unit=8):
    return padded((text if isinstance(text, bytes) else text.encode()) + b"\0", unit)


def zstd_open_frame(data):
    """`data` in a frame that is flushed and never ended, as perf leaves it."""
    class Buffer(ctypes.Structure):
        _fields_ = [("data", ctypes.c_void_p), ("size", ctypes.c_size_t), ("at", ctypes.c_size_t)]

    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_createCCtx.restype = ctypes.c_void_p
    context = ctypes.c_void_p(zstd.ZSTD_createCCtx())
    room = ctypes.create_string_buffer(len(data) + 4096)
    source = Buffer(ctypes.cast(data, ctypes.c_void_p), len(data), 0)
    target = Buffer(ctypes.addressof(room), len(room), 0)
    flush = 1
    assert not zstd.ZSTD_compressStream2(context, ctypes.byref(target), ctypes.byref(source), flush)
    zstd.ZSTD_freeCCtx(context)
    return room[:target.at]


class Recording:
    def __init__(self, *events, order="<", attr_size=128, arch="x86_64", long_bits=64):
        self.events = events or (Event(),)
        self.order, self.attr_size, self.long_bits = order, attr_size, long_bits
        self.records = []
        self.time = 1000
        self.features = {3: self.string("host"), 6: self.string(arch)}
        if all(event.name for event in self.events):
            self.features[12] = self.pack("II", len(self.events), attr_size or 64) + b"".join(
                self.attr(event) + self.pack("I", len(event.ids)) + self.string(event.name) +
                self.words(event.ids) for event in self.events)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        data = c_string(text, 64)
        return self.pack("I", len(data)) + data

    def attr(self, event):
        flags = event.flags if self.order == "<" else int(f"{event.flags:064b}"[::-1], 2)
        data = self.pack("IIQQQQQIIQQQQIi", event.type, self.attr_size, event.config, event.period,
                         event.sample_type, event.read_format, flags, 0, 0, 0, 0,
                         event.branch_sample_type, event.regs_user, event.stack_user, event.clock)
        size = self.attr_size or 64
        return data.ljust(size, b"\0")[:size]

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0, payload=b""):
        self.records.append(self.record(kind, body, misc) + payload)
        return self

    def identity(self, event, pid=PID, tid=None, time=None, cpu=0, id=None):
        """The fields that samples and trailers share, by their bits."""
        self.time += 1
        id = self.pack("Q", (event.ids or [0])[0] if id is None else id)
        return {TID: self.pack("ii", pid, pid if tid is None else tid),
                TIME: self.pack("Q", self.time if time is None else time),
                ID: id, STREAM_ID: id, CPU: self.pack("II", cpu, 0), IDENTIFIER: id}

    def add_with_trailer(self, kind, body, misc=0, event=0, **who):
        event = self.events[event]
        fields = self.identity(event, **who)
        if event.flags & SAMPLE_ID_ALL:
            body += b"".join(data for bit, data in fields.items() if event.sample_type & bit)
        return self.add(kind, body, misc)

    def sample(self, ip, period=1, event=0, mode=MODE_USER, chain=(), read=(), raw=b"",
               branches=(), counters=False, regs=None, abi=2, stack=b"", stack_room=None, **who):
        """`branches` are (from, to); `read` is the words of that field; `regs` is a list."""
        event = self.events[event]
        fields = self.identity(event, **who)
        raw += bytes(-(len(raw) + 4) % 8)
        room = len(padded(stack)) if stack_room is None else stack_room
        junk = self.pack("Q", 0x5a5a5a5a5a5a5a5a)
        in_order = [
            (IDENTIFIER, fields[ID]), (IP, self.pack("Q", ip)), (TID, fields[TID]),
            (TIME, fields[TIME]), (ADDR, junk), (ID, fields[ID]), (STREAM_ID, junk),
            (CPU, fields[CPU]), (PERIOD, self.pack("Q", period)), (READ, self.words(read)),
            (CALLCHAIN, self.words([len(chain), *chain])), (RAW, self.pack("I", len(raw)) + raw),
            (BRANCH_STACK, self.pack("Q", len(branches)) +
             (junk if event.branch_sample_type & BRANCH_HW_INDEX else b"") +
             b"".join(self.words([*branch, 0]) for branch in branches) +
             (junk * len(branches) if counters else b"")),
            (REGS_USER, self.words([0] if regs is None else [abi, *regs])),
            (STACK_USER, self.pack("Q", room) +
             (stack.ljust(room, b"\0") + self.pack("Q", len(stack)) if room else b"")),
            (WEIGHT, junk), (DATA_SRC, junk), (TRANSACTION, junk), (REGS_INTR, bytes(8)),
            (PHYS_ADDR, junk), (CGROUP, junk), (DATA_PAGE_SIZE, junk), (CODE_PAGE_SIZE, junk),
            (AUX, bytes(8))]
        body = b"".join(data for bit, data in in_order if event.sample_type & bit)
        return self.add(9, body, mode)

    def mmap(self, path, start, length, offset=0, pid=PID, mode=MODE_USER, version=2, build_id=None,
             executable=True, **who):
        body = self.pack("iiQQQ", pid, pid, start, length, offset)
        misc = mode | (0 if executable else 1 << 13) | (1 << 14 if build_id else 0)
        if version == 2:
            body += struct.pack("B3x20s", len(build_id), build_id) if build_id else bytes(24)
            body += self.pack("II", 5 if executable else 3, 2)
        return self.add_with_trailer({1: 1, 2: 10}[version], body + c_string(path), misc, pid=pid,
                                     **who)

    def comm(self, name, pid=PID, tid=None, is_exec=False, **who):
        body = self.pack("ii", pid, tid or pid) + c_string(name)
        return self.add_with_trailer(3, body, 1 << 13 if is_exec else 0, pid=pid, tid=tid, **who)

    def fork(self, pid, tid=None, parent=PID, was_running=False, kind=7, **who):
        body = self.pack("iiiiQ", pid, parent, tid or pid, parent, who.get("time", self.time + 1))
        return self.add_with_trailer(kind, body, 1 << 13 if was_running else 0, pid=pid, tid=tid,
                                     **who)

    def exit(self, pid, **more):
        return self.fork(pid, kind=4, **more)

    def lost(self, count, id=0, **who):
        return self.add_with_trailer(2, self.words([id, count]), **who)

    def lost_samples(self, count, **who):
        return self.add_with_trailer(13, self.words([count]), **who)

    def coverage(self, *fields, **who):
        """hotline's own: the fields of struct coverage."""
        return self.add_with_trailer(8, bytes(24) + b"hotline1" + self.words(fields), **who)

    def deferred_chain(self, cookie, chain, **who):
        return self.add_with_trailer(22, self.words([cookie, len(chain), *chain]), MODE_USER, **who)

    def round(self):
        return self.add(68)

    def build_id(self, path, build_id, mode=MODE_USER, sized=True):
        body = self.pack("i20sB3x", -1, build_id, len(build_id) * sized) + c_string(path, 64)
        self.features[2] = self.features.get(2, b"") + self.record(67, body, mode | sized << 15)
        return self

    def compress(self, kind=81, piece=60000):
        """Replaces the records so far by compressed ones, with `piece` bytes of zstd in each."""
        packed = zstd_open_frame(b"".join(self.records))
        self.records = []
        self.features[27] = self.pack("5I", 0, 1, 1, 1, 1 << 20)
        for start in range(0, len(packed), piece):
            data = packed[start:start + piece]
            self.add(kind, data if kind == 81 else self.pack("Q", len(data)) + padded(data))
        return self

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def as_file(self, gap=0, killed=False):
        ids = attrs = b""
        for event in self.events:
            attrs += self.attr(event) + self.pack("QQ", 104 + len(ids), 8 * len(event.ids))
            ids += self.words(event.ids)
        data = b"".join(self.records)
        start = 104 + len(ids) + len(attrs) + gap
        table = bodies = b""
        for _, body in sorted(self.features.items()):
            offset = start + len(data) + 16 * len(self.features) + len(bodies)
            table += self.pack("QQ", offset, len(body))
            bodies += body
        bits = sum(1 << feature for feature in self.features)
        longs = [bits >> at & (1 << self.long_bits) - 1 for at in range(0, 256, self.long_bits)]
        header = self.magic() + self.words([104, len(attrs) // len(self.events), 104 + len(ids),
                                            len(attrs), start, 0 if killed else len(data), 0, 0])
        header += self.pack("4Q" if self.long_bits == 64 else "8I", *longs)
        return header + ids + attrs + b"\xff" * gap + data + (b"" if killed else table + bodies)

    def as_pipe(self, features_first=False):
        attrs = [self.record(64, self.attr(event) + self.words(event.ids)) for event in self.events]
        features = [body if number == 2 else self.record(80, self.pack("Q", number) + body)
                    for number, body in sorted(self.features.items())]
        setup = features + attrs if features_first else attrs + features
        return self.magic() + self.pack("Q", 16) + b"".join(setup + self.records)

    def write(self, path="perf.data", pipe=False, **options):
        path = Path(path)
        path.write_bytes(self.as_pipe(**options) if pipe else self.as_file(**options))
        return path


def rich_recording(order="<"):
    """One of each record, and a sample with every field."""
    fields = {"sample_type": EVERY_FIELD, "regs_user": 0b10110,
              "branch_sample_type": BRANCH_HW_INDEX}
    made = Recording(Event("cycles:u", type=0, ids=(7, 8), **fields),
                     Event("cpu-clock", ids=(9,), sample_type=IDENTIFIER | USUAL), order=order)
    made.comm("shop", is_exec=True, cpu=1).mmap("/bin/shop", 0x1000, 0x2000, 0x3000, event=1)
    made.sample(0x1234, period=5, pid=3, tid=4, cpu=2, id=8, chain=[USER, 0x1234, 0x1300],
                raw=b"abcd", branches=[(1, 2), (3, 4)], regs=[10, 11, 12], stack=b"12345678",
                stack_room=32)
    made.sample(0x1235, period=6, stack=b"1" * 16).sample(0x1236, period=7, event=1)
    return made.fork(5, parent=3, was_running=True).exit(5).lost(9, id=9, event=1).round()


def varied_recordings():
    """Small ones that between them use every part of the format: the material for mutation."""
    group = {"sample_type": USUAL | ID | READ | CALLCHAIN, "read_format": READ_GROUP | READ_ID}
    reads = Recording(Event("a", ids=(1,), **group), Event("b:c", type=2, ids=(2,), **group))
    reads.mmap("[kernel.kallsyms]_text", 0xf000, 0x1000, 0xf000, pid=-1, mode=MODE_KERNEL,
               version=1)
    reads.mmap("//anon", 0x1000, 0x3000).mmap("/lib/a.so", 0x2000, 0x1000, build_id=b"1" * 20)
    reads.sample(0xf010, mode=MODE_KERNEL, read=[2, 5, 1, 6, 2],
                 chain=[KERNEL, 0xf010, USER_DEFERRED, 7])
    reads.round().deferred_chain(7, [0x1100, 0x2100])
    reads.coverage(10**9, 10**8, 10**9, 0, 900, 800, 10**6)
    reads.add(71, reads.words([8, 0, 0, 0, 0]), payload=bytes(8)).lost_samples(3)
    reads.add(78, reads.words([2, 1]) + c_string("late")).build_id("/lib/a.so", b"1" * 16)
    one_name = reads.pack("I", 1) + reads.string("name")
    reads.features.update({7: reads.pack("II", 2, 2), 11: one_name, 21: reads.words([1, 2000]),
                           16: reads.pack("II", 1, 4) + reads.string("cpu"),
                           17: one_name + reads.pack("II", 0, 2), 29: reads.words([1, 2, 3]),
                           30: one_name + reads.string("0-3")})
    return [reads, rich_recording(), rich_recording(">"), rich_recording().compress(81, 100),
            rich_recording().compress(83), Recording(Event(None, flags=0), attr_size=64).sample(1)]
