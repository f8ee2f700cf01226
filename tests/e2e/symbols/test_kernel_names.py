"""The names of kernels and modules, in recordings that are made by hand."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import build, hotline_json, run
from support.machine import needs
from support.perfdata import MODE_KERNEL, Event, Recording

LINKED_AT, LOADED_AT, MODULE_AT = 0xffffffff81000000, 0xffffffff9a400000, 0xffffffffc0120000
OSRELEASE = 4


def vmlinux(flags=""):
    return build("names/tiny_kernel.c", "-O2 -g -fpie -static -nostdlib -Wl,-e,start_kernel "
                 f"-Wl,-Ttext={LINKED_AT:#x},--defsym,_text=ADDR(.text) {flags}", name="vmlinux")


def build_id(path):
    return bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1])


def middle_of(path, name):
    [row] = [row.split() for row in run("nm", "-S", path).stdout.splitlines()
             if row.endswith(f" {name}")]
    return int(row[0], 16) + int(row[1], 16) // 2


def kernel_recording(kernel_id, address, text=LOADED_AT, module=None):
    made = Recording(Event(flags=1 << 18))
    made.features[OSRELEASE] = made.string(os.uname().release)
    made.build_id("[kernel.kallsyms]", kernel_id, mode=MODE_KERNEL)
    made.mmap("[kernel.kallsyms]_text", text, 1 << 24, text, pid=-1, mode=MODE_KERNEL, version=1)
    if module:
        made.mmap(module, MODULE_AT, 1 << 14, pid=-1, mode=MODE_KERNEL, version=1)
    made.comm("shop").sample(address, mode=MODE_KERNEL).write()


def outcome(*options):
    found = hotline_json("report", *options)
    row = found["rows"][0]
    return row["dso"], row["symbol"], {note["problem"] for note in found["health"]
                                       if note["object"] == row["dso"]}


def test_vmlinux_is_relocated_and_checked():
    kernel_recording(build_id(vmlinux()), middle_of(vmlinux(), "schedule") - LINKED_AT + LOADED_AT)
    assert outcome("-k", vmlinux()) == ("[kernel.kallsyms]", "take_lock", set())
    assert outcome("-k", vmlinux("-DLAPS=9"))[1:] == (
        "[unknown]", {"file-changed", "no-kernel-symbols"})
    os.makedirs("image/usr/lib/debug/boot")
    shutil.copy(vmlinux(), f"image/usr/lib/debug/boot/vmlinux-{os.uname().release}")
    assert outcome("--symfs", "image")[1] == "take_lock"


@pytest.mark.parametrize("address, dso, name", [
    (LOADED_AT + 0x10f, "[kernel.kallsyms]", "sys_read"),
    (LOADED_AT + 0x210, "[kernel.kallsyms]", "sys_read"),
    (LOADED_AT + 0x310, "[kernel.kallsyms]", "[unknown]"),
    (MODULE_AT + 0x44, "[snd_hda]", "beep")])
def test_kallsyms_of_another_boot(address, dso, name):
    Path("kallsyms").write_text("""ffffffff81000000 T _text
ffffffff81000100 t __do_sys_read
ffffffff81000100 T sys_read
ffffffff81000200 t sys_read.cold
ffffffff81000300 T _etext
ffffffffc0770040 t beep\t[snd_hda]
ffffffffc0770000 t hush\t[snd_hda]
ffffffffc0880040 t other\t[ext4]
""")
    kernel_recording(b"\1" * 20, address, module="/nowhere/snd-hda.ko")
    assert outcome("--kallsyms", "kallsyms")[:2] == (dso, name)


@needs("kernel addresses")
def test_the_running_kernel_names_only_its_own_recordings():
    rows = [row.split() for row in Path("/proc/kallsyms").read_text().splitlines()]
    at = {row[2]: int(row[0], 16) for row in rows if row[2] in ("_text", "vfs_read")}
    running = bytes.fromhex(run("perf", "buildid-list", "-k").stdout.strip())
    address = at["vfs_read"] + 1 - at["_text"] + LOADED_AT
    kernel_recording(running, address)
    assert outcome("--no-inline")[1] == "vfs_read"
    kernel_recording(b"\1" * 20, address)
    assert outcome()[1:] == ("[unknown]", {"no-kernel-symbols"})


@pytest.mark.parametrize("packer", [None, "xz", "gzip", "zstd"])
def test_a_module_is_laid_out_and_relocated(packer):
    module = build("names/tiny_kernel.c", "-O2 -g -c -falign-functions=1", name="tiny.ko")
    shutil.copy(module, "tiny.ko")
    if packer:
        run(packer, *(["--rm"] if packer == "zstd" else []), "tiny.ko")
    [path] = Path.cwd().glob("tiny.ko*")
    text_size = int(re.search(r"^\.text +(\d+)", run("size", "-A", module).stdout, re.M)[1])
    for offset, name in [(middle_of(module, "schedule"), "take_lock"),
                         (text_size + middle_of(module, "panic"), "panic")]:
        kernel_recording(b"\1" * 20, MODULE_AT + offset, module=str(path))
        assert outcome() == ("[tiny]", name, set())


@needs("x86-64")
def test_a_vdso_comes_from_perfs_cache_and_its_entries_name_what_they_jump_to():
    Path("v.c").write_text("""
        static __attribute__((noipa)) void inner(void) { for (volatile int i = 0; i < 9; i++); }
        void __vdso_clock_gettime(void) { inner(); }
        void clock_gettime(void) __attribute__((weak, alias("__vdso_clock_gettime")));""")
    run("gcc", "-O2", "-shared", "-fPIC", "-nostdlib", "-ffunction-sections", "v.c", "-o", "full")
    made = Recording(Event()).comm("shop")
    made.mmap("[vdso]", 0x7f0000000000, 0x2000, build_id=build_id("full"))
    made.sample(0x7f0000000000 + middle_of("full", "inner")).write()
    assert outcome() == ("[vdso]", "[unknown]", {"missing-file"})
    folder = Path(".debug/.build-id", build_id("full").hex()[:2], build_id("full").hex()[2:])
    folder.mkdir(parents=True)
    run("strip", "full", "-o", folder / "vdso")
    assert outcome() == ("[vdso]", "clock_gettime", set())
