"""Builds jitdump files byte by byte, from the format's specification."""
import struct
from pathlib import Path

X86_64, AARCH64 = 62, 183


class Dump:
    def __init__(self, machine=X86_64, order="<", flags=0, padding=0):
        self.order, self.count = order, 0
        self.parts = [self.pack("6I2Q", 0x4a695444, 1, 40, machine, padding, 1, 0, flags)]

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def add(self, kind, time, body):
        body += bytes(-len(body) % 8)
        self.parts.append(self.pack("IIQ", kind, 16 + len(body), time) + body)
        return self

    def load(self, time, address, name, code, lines=()):
        """`lines` are (offset, file, line). Loads are numbered from 1."""
        if lines:
            self.add(2, time, self.pack("QQ", address, len(lines)) + b"".join(
                self.pack("QII", address + offset, line, 0) + str(file).encode("latin-1") + b"\0"
                for offset, file, line in lines))
        self.count += 1
        return self.add(0, time, self.pack("II4Q", 1, 1, address, address, len(code), self.count) +
                        name.encode() + b"\0" + code)

    def move(self, time, number, old, new, size):
        return self.add(1, time, self.pack("II5Q", 1, 1, new, old, new, size, number))

    def write(self, path="jit-1.dump"):
        Path(path).write_bytes(b"".join(self.parts))
        return Path(path).resolve()
