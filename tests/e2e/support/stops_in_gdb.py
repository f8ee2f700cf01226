"""Runs inside gdb: stops an x86-64 program at STOPS ticks of its CPU time, and writes stops.json.

gdb is often lost in assembly without tables. Then the program itself tells who called: it runs on
until it returns to one of the words on its stack, and gdb is asked again there.
"""
import itertools
import json
import os
import re
import struct

import gdb

REGISTERS = "rax rbx rcx rdx rsi rdi rbp rsp rip eflags cs ss r8 r9 r10 r11 r12 r13 r14 r15".split()
STACK_BYTES = 65528


def register(name):
    return int(gdb.newest_frame().read_register(name)) % 2**64


def mappings():
    with open(f"/proc/{gdb.selected_inferior().pid}/maps") as maps:
        return [(int(start, 16), int(end, 16), "x" in mode, int(offset, 16), name)
                for start, end, mode, offset, name in
                re.findall(r"(\w+)-(\w+) (\S+) (\w+) \S+ \d+ *(.*)", maps.read())]


def stack_copy():
    sp = register("rsp")
    [top] = [end for start, end, *_ in mappings() if start <= sp < end]
    return bytes(gdb.selected_inferior().read_memory(sp, min(top - sp, STACK_BYTES)))


def return_addresses(words):
    """Those of the (index, word) pairs that point just after a call."""
    code = [range(start + 8, end) for start, end, is_code, *_ in mappings() if is_code]
    decode = gdb.newest_frame().architecture().disassemble
    return ((index, word) for index, word in words if any(word in each for each in code) and any(
        "call" in found["asm"] and found["length"] == size
        for size in range(2, 8) for found in decode(word - size)))


def backtrace():
    """The addresses of the frames, or None unless gdb reaches the outermost by return addresses."""
    frames = [gdb.newest_frame()]
    while len(frames) < 200 and frames[-1].older():
        frames.append(frames[-1].older())
    found = [frame.pc() for frame in frames
             if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME)]
    is_whole = frames[-1].unwind_stop_reason() == gdb.FRAME_UNWIND_OUTERMOST
    odd = 1 + 2 * sum(frame.type() == gdb.SIGTRAMP_FRAME for frame in frames)
    is_sound = len(list(return_addresses(enumerate(found[1:])))) >= len(found) - odd
    return found if is_whole and is_sound else None


def run_to_return():
    sp, stack = register("rsp"), stack_copy()
    words = enumerate(struct.unpack_from(f"<{len(stack) // 8}Q", stack))
    points = []
    for index, word in itertools.islice(return_addresses(words), 30):
        points.append(gdb.Breakpoint(f"*{word}", internal=True))
        points[-1].condition = f"$rsp == {sp + 8 * index + 8}"
    gdb.execute("handle SIGPROF nostop noprint", to_string=True)
    gdb.execute("continue", to_string=True)
    gdb.execute("handle SIGPROF stop", to_string=True)
    for point in points:
        point.delete()


def take_stop():
    stop = {"registers": [register(name) for name in REGISTERS], "stack": stack_copy().hex(),
            "frames": [], "gdb_was_lost": False}
    while not (frames := backtrace()):
        stop["frames"].append(register("rip"))
        stop["gdb_was_lost"] = True
        run_to_return()
    stop["frames"] += frames
    return stop


def main():
    for line in ("set debug-file-directory /nonexistent", "set backtrace past-main on",
                 "set backtrace past-entry on", "set breakpoint pending on",
                 "handle SIGPROF nostop noprint nopass", "tbreak __libc_start_main", "run",
                 "handle SIGPROF stop"):
        gdb.execute(line, to_string=True)
    stops, maps = [], []
    try:
        while len(stops) < int(os.environ["STOPS"]):
            gdb.execute("continue", to_string=True)
            stop, maps = take_stop(), mappings()
            stops.append(stop)
    except gdb.error:
        if gdb.selected_inferior().pid:
            raise
    with open("stops.json", "w") as out:
        json.dump({"stops": stops, "mappings": maps}, out)


main()
