"""hotline on a bare pty, so that what is timed is hotline and not a terminal emulator."""
import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import time
from pathlib import Path

from measure import Command

QUIET_SECONDS = 0.15
UNBOUND_KEY = "\x1b[24~"  # F12
CONTROL = re.compile(rb"\x1b(\[[0-9;?]*[@-~]|\(B|[=>78M])|[\r\x0e\x0f]")


class Screen:
    def __init__(self, command: Command) -> None:
        self.started = time.perf_counter()
        self.received = b""
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
            os.execve(command[0], tuple(command),
                      {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"})

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self.pid, signal.SIGTERM)
        self.drain(5)
        os.close(self.fd)
        os.waitpid(self.pid, 0)

    def read(self, timeout: float) -> bool:
        """Whether anything came. The end of the program raises OSError."""
        if not select.select([self.fd], [], [], max(timeout, 0))[0]:
            return False
        self.received += os.read(self.fd, 1 << 16)
        return True

    def drain(self, seconds: float) -> int:
        """Reads for so long, or until the program ends, and returns the number of bytes."""
        self.received = b""
        end = time.perf_counter() + seconds
        try:
            while time.perf_counter() < end:
                self.read(end - time.perf_counter())
        except OSError:
            pass
        return len(self.received)

    def wait_for(self, pattern: str) -> float:
        """The moment at which the pattern has been written, since the last drain or key."""
        end = time.perf_counter() + 30
        while not re.search(pattern, CONTROL.sub(b" ", self.received).decode(errors="replace")):
            if not self.read(end - time.perf_counter()):
                raise RuntimeError(f"never saw {pattern} in {self.received[-2000:]!r}")
        return time.perf_counter()

    def send(self, key: str) -> float:
        while self.read(0):
            pass
        self.received = b""
        sent = time.perf_counter()
        os.write(self.fd, key.encode())
        return sent

    def press(self, key: str, settle: bool = False) -> tuple[float, float]:
        """Milliseconds until the first byte of the answer and, on a still screen, the last."""
        start = self.send(key)
        if not self.read(5):
            raise RuntimeError(f"the key {key!r} painted nothing")
        first = last = time.perf_counter()
        while self.read(QUIET_SECONDS if settle else 0.005):
            last = time.perf_counter()
        return 1000 * (first - start), 1000 * (last - start)

    def longest_wait(self, key: str, seconds: float) -> float:
        """The most milliseconds for which hotline left a key unread in the time after this one.
        The later keys do nothing, and each follows 2 ms after the last has been read."""
        terminal = os.open(f"/proc/{self.pid}/fd/0", os.O_RDONLY | os.O_NOCTTY)
        longest, end = 0.0, self.send(key) + seconds
        while time.perf_counter() < end:
            self.drain(0.002)
            sent = self.send(UNBOUND_KEY)
            while select.select([terminal], [], [], 0)[0]:
                self.read(0.0005)
            longest = max(longest, time.perf_counter() - sent)
        os.close(terminal)
        return 1000 * longest

    def cpu_seconds(self) -> float:
        return sum(int(path.read_text().split()[0])
                   for path in Path(f"/proc/{self.pid}/task").glob("*/schedstat")) / 1e9

    def resident_mebibytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * 4096 / 2 ** 20
