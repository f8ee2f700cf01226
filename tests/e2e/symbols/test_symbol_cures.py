"""Each problem with names goes with its printed cure, and no cure is already in force."""
import json
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import (PROGRAMS, build, cached, hotline, hotline_folded, hotline_json,
                     perf_record, run, started)
from support.cures import advised, cures
from support.machine import needs, python_with_trampolines
from support.perfdata import MODE_KERNEL, Event, Recording
from support.symbolizers import addresses_of

SOURCE = PROGRAMS / "names/chain.c"


def shell(script):
    run("sh", "-ec", script, env={**os.environ, "C": str(SOURCE)})


def build_id(path):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)
    return found and bytes.fromhex(found[1])


def record(path="prog", reference=None, name="work"):
    """A recording of one sample in a function of the program as it is now."""
    addresses = addresses_of(reference or path, name)
    made = Recording().mmap(os.path.abspath(path), 0, 1 << 24, build_id=build_id(path))
    made.sample(addresses[len(addresses) // 2]).write()


def report(*options, **how):
    return hotline_json("report", *options, **how)


def problems(found):
    return {each["problem"] for each in found["health"]}


@cures("no-debug-info", "no-symbols")
@pytest.mark.parametrize("problem", ["no-debug-info", "no-symbols"])
def test_a_stripped_program(problem):
    shell("gcc -O2 $C -o full; strip full -o prog")
    record(reference="full")
    shell(f"gcc -O2 {advised(report(), problem, 'with (-g) and do not strip')} $C -o prog")
    record()
    assert not problems(report())


@cures("no-debug-info")
def test_go_is_told_of_its_own_flags():
    def built(flags):
        source = PROGRAMS / "goroutines.go"
        path = cached("goroutines", (source.read_bytes(), flags), lambda path: run(
            "go", "build", f"-ldflags={flags}", "-o", path, source,
            env={**os.environ, "GOCACHE": str(path.parent / "go")}))
        made = Recording().mmap(str(path), 0x400000, 1 << 24)
        return report("-i", made.sample(addresses_of(path, "main.leaf")[0]).write())

    assert advised(built("-w"), "no-debug-info", "without -s and -w")
    assert not problems(built(""))


@cures("no-debug-info", "download-failed")
def test_a_packaged_program_and_a_server_that_fails():
    shell("gcc -O2 -g $C -o full; mkdir -p root/usr/bin; strip -g full -o root/usr/bin/prog")
    made = Recording().mmap("/usr/bin/prog", 0, 1 << 24, build_id=build_id("full"))
    made.sample(addresses_of("full", "work")[0]).write()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        asking = report("--symfs", "root", env={
            **os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "no_proxy": "127.0.0.1"})
    assert "DEBUGINFOD_URLS" not in advised(asking, "no-debug-info", "install its debug package.*")
    assert advised(asking, "download-failed", "or unset it")
    assert problems(report("--symfs", "root")) == {"no-debug-info"}
    name = build_id("full").hex()
    shell(f"install -D full root/usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug")
    assert not problems(report("--symfs", "root"))


@cures("missing-file", "file-changed", "damaged-file", "rebuilt-file")
@pytest.mark.parametrize("problem, deed", [
    ("missing-file", "rm prog"), ("file-changed", "gcc -O1 -g $C -o prog"),
    ("damaged-file",
     "echo nothing but text, and enough of it for the header of an ELF file > prog")])
def test_the_file_that_ran_is_not_there(problem, deed):
    shell("gcc -O2 -g $C -o prog; mkdir kept empty; cp prog kept")
    record()
    shell(deed)
    assert not problems(report(advised(report(), problem, "--symfs"), "kept"))
    [again] = report("--symfs", "empty")["health"]
    assert "under empty" in again["advice"] and "--symfs" not in again["advice"]
    shell(advised(report(), problem, "`(.*)FILE`") + "kept/prog")
    assert problem not in problems(report())
    if problem == "file-changed":
        assert advised(report(), "rebuilt-file", "record again")
        record()
        assert not problems(report())


@cures("unverified-file")
def test_a_recording_without_build_ids():
    def recorded(*options):
        shell("rm -f prog; gcc -O2 -g -DLAPS=9000000 $C -o prog")
        perf_record("perf.data", *options, "./prog")
        shell("cp -p prog copy; mv copy prog")
        return report()

    option = advised(recorded("-B"), "unverified-file", r"perf record (--[\w-]+)")
    assert "unverified-file" not in problems(recorded(option))


@cures("damaged-file", "damaged-debug-info")
@pytest.mark.parametrize("problem, deed", [
    ("damaged-file", "truncate -s 9000 prog"),
    ("damaged-debug-info",
     "printf '\\1\\21\\1\\0\\0\\0' > cut; objcopy --update-section .debug_abbrev=cut prog")])
def test_a_damaged_file(problem, deed):
    shell("gcc -O2 -g $C -o prog")
    record()
    shell(deed)
    assert advised(report(), problem, "build or install it again")
    shell("gcc -O2 -g $C -o prog")
    assert not problems(report())


@cures("debug-file-mismatch", "missing-dwz-file", "missing-split-dwarf")
@pytest.mark.parametrize("problem, cure, made, part", [
    ("debug-file-mismatch", "the debug file of this very build",
     "gcc -O2 -g $C -o part; objcopy -g --add-gnu-debuglink=part part prog", "part"),
    ("missing-dwz-file", "beside the debug file",
     "gcc -O2 -g $C -o prog; cp prog two; dwz -m part prog two", "part"),
    ("missing-split-dwarf", "beside the program",
     "gcc -O2 -g -gsplit-dwarf -c $C -o part.o; gcc part.o -o prog", "part.dwo")])
def test_a_part_of_the_debug_data_is_elsewhere(problem, cure, made, part):
    shell(f"{made}; mv {part} kept")
    if problem == "debug-file-mismatch":
        shell("gcc -O1 -g $C -o part")
    record()
    assert advised(report(), problem, cure)
    shutil.move("kept", part)
    assert not problems(report())


@cures("too-many-symbols")
def test_symbols_that_share_one_long_name():
    Path("many.s").write_text(".text\n" + "".join(f"s{i}: nop\n" for i in range(17000)) +
                              "x" * 16384 + ": nop\n")
    shell("gcc -O2 -g $C many.s -Wl,-z,noexecstack -o prog")
    record()
    image = bytearray(Path("prog").read_bytes())
    table, names = (
        [int(each, 16) for each in re.search(rf"{name} +\w+ +\w+ (\w+) (\w+)",
                                             run("readelf", "-SW", "prog").stdout).groups()]
        for name in (r"\.symtab", r"\.strtab"))
    longest = image.index(b"x" * 16384, names[0]) - names[0]
    for row in range(table[0], sum(table), 24):
        if re.match(rb"s\d", image[names[0] + struct.unpack_from("<I", image, row)[0]:][:2]):
            struct.pack_into("<I", image, row, longest)
    Path("prog").write_bytes(image)
    assert advised(report(), "too-many-symbols", "strip the symbols that are not needed")
    shell("objcopy --wildcard --strip-symbol='xx*' prog")
    assert not problems(report())


@cures("no-kernel-symbols", "missing-file")
def test_the_kernel_and_the_vdso_of_another_machine():
    text = 0xffffffff81000000
    shell("gcc -O2 -g -shared -fPIC $C -o vdso")
    made = Recording(Event(flags=1 << 18)).build_id("[kernel.kallsyms]", b"1" * 20, MODE_KERNEL)
    made.mmap("[kernel.kallsyms]_text", text, 1 << 24, text, pid=-1, mode=MODE_KERNEL, version=1)
    made.mmap("[vdso]", 1 << 40, 1 << 16, build_id=build_id("vdso"))
    made.sample(text + 8, mode=MODE_KERNEL).sample((1 << 40) + 0x1100).write()
    option = advised(report(), "no-kernel-symbols", "--kallsyms")
    Path("kallsyms").write_text("0000000000000000 T _text\n")
    assert advised(report(option, "kallsyms"), "no-kernel-symbols", "copy /proc/kallsyms as root")
    Path("kallsyms").write_text(f"{text:x} T _text\n{text + 256:x} T _etext\n")
    folder = advised(report(), "missing-file", r"copy ~/(\S+)")
    name = build_id("vdso").hex()
    shell(f"install -D vdso {folder}/.build-id/{name[:2]}/{name[2:]}/vdso")
    assert not {"no-kernel-symbols", "missing-file"} & problems(report(option, "kallsyms"))


@cures("folded-code")
def test_folded_code_that_is_called_through_a_pointer():
    def sampled(flags):
        return hotline_json("top", "--", build(
            "names/twins.c", f"-O2 -g -ffunction-sections -fuse-ld=lld {flags}"), "pointer")

    flag = advised(sampled("-Wl,--icf=all"), "folded-code", "without --icf.*(-fno-ipa-icf)")
    cured = sampled(flag)
    assert "folded-code" not in problems(cured) and cured["rows"][0]["symbol"] == "sum_often"


@cures("folded-code")
def test_functions_that_rustc_has_merged(monkeypatch):
    keep = "unsafe {{ std::ptr::read_volatile(&{}) }}".format
    Path("sums.rs").write_text("".join(
        f"#[inline(never)] pub fn {name}(n: u64) {{ for i in 0..n {{ {keep('i')}; }} }}"
        for name in ("one", "two")))
    Path("same.rs").write_text(
        f"fn main() {{ for f in {keep('[sums::one, sums::two]')} {{ f(100_000_000) }} }}")

    def sampled(*flags):
        run("rustc", "-O", *flags, "--crate-type=rlib", "sums.rs")
        run("rustc", "-O", *flags, "--extern", "sums=libsums.rlib", "same.rs")
        return hotline_json("top", "--", "./same")

    found = sampled()
    monkeypatch.setenv(*advised(found, "folded-code", r"\w+=1").split("="))
    assert "folded-code" not in problems(
        sampled(*advised(found, "folded-code", r"-Z [\w=-]+").split()))


@contextmanager
def map_of(pid):
    path = Path(f"/tmp/perf-{pid}.map")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


@cures("no-jit-map", "untrusted-jit-map", "jit-map-too-big")
def test_a_perf_map_that_is_missing_untrusted_or_too_big():
    made = Recording().mmap("//anon", 0x1000, 0x1000, pid=os.getpid())
    made.sample(0x1000, pid=os.getpid()).write()
    with map_of(os.getpid()) as path:
        assert advised(report(), "no-jit-map", "a line START SIZE NAME")
        Path("real").write_text("1000 10 generated\n")
        path.symlink_to(Path("real").resolve())
        assert "-f" not in advised(report("-f"), "untrusted-jit-map", "make it a .*plain file.*")
        path.unlink()
        shutil.copy("real", path)
        os.truncate(path, 256 << 20)
        assert advised(report(), "jit-map-too-big", "list only functions")
        shutil.copy("real", path)
        assert not problems(report())


@cures("no-jit-map")
def test_node():
    Path("busy.js").write_text("""require("fs").writeFileSync("pid", `${process.pid}`);
        (function count(n) { return n < 2 ? n : count(n - 1) + count(n - 2); })(35);""")
    command = advised(hotline_json("top", "--", "node", "busy.js"), "no-jit-map", r"node -\S+")
    cured = hotline_json("top", "--", *command.split(), "busy.js")
    with map_of(Path("pid").read_text()):
        assert "no-jit-map" not in problems(cured) and "count" in cured["rows"][0]["symbol"]


def java(*flags):
    source = PROGRAMS / "names/Busy.java"
    folder = cached("Busy.class", source.read_bytes(),
                    lambda path: run("javac", "-d", path.parent, source)).parent
    return ["java", *flags, "-cp", folder, "Busy"]


@cures("no-jit-map", "no-unwind-info")
def test_java_with_the_flags_that_were_advised():
    found = hotline_json("top", "--", *java())
    assert not re.search("--call-graph dwarf(?!,)", json.dumps(found["health"]))
    flags = [*advised(found, "no-jit-map", "start it with (.*)").split(),
             advised(found, "no-unwind-info", r"-XX:\S+")]
    done = hotline("top", "--format", "json", "--", *java(*flags))
    with map_of(re.search(r"pid=(\d+)", done.stderr)[1]):
        cured = json.loads(done.stdout)
    assert not {"no-jit-map", "no-unwind-info"} & problems(cured)
    assert "Busy.fibonacci" in cured["rows"][0]["symbol"]


@cures("no-jit-map")
def test_a_running_java_gets_names_from_jcmd(terminal):
    at_exit = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    with started(*java(*at_exit), "on", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process, \
            map_of(process.pid):
        process.stdout.readline()
        found = hotline_json("top", "-p", process.pid, "--duration", "0.2")
        assert "DumpPerfMapAtExit" not in advised(found, "no-jit-map", ".*")
        screen = terminal("top", "-p", process.pid, size=(160, 50))
        screen.wait_for(r"\[unknown\] +\[JIT\]")
        run(*shlex.split(advised(found, "no-jit-map", "`(.*)`")))
        screen.wait_for(r"% .*Busy\.fibonacci")


PYTHON_PROGRAM = ("import os\nopen('pid', 'w').write(str(os.getpid()))\n"
                  "def count(): return sum(i * i for i in range(2000000))\n"
                  "def outer(): return max(map(lambda _: count(), [1]))\nouter()")


def test_an_old_python_is_not_told_of_a_flag_that_it_lacks():
    found = hotline_json("top", "--", "/usr/bin/python3.11", "-c", PYTHON_PROGRAM)
    assert advised(found, "no-python-frames", "run it on Python 3.12 or later, with -X perf")


@cures("no-python-frames")
@needs("Python 3.12")
def test_a_new_python_shows_its_functions_in_whole_stacks():
    python = python_with_trampolines()
    flags = advised(hotline_json("top", "--", python, "-c", PYTHON_PROGRAM), "no-python-frames",
                    "start it with python (-X perf)").split()
    hotline("record", "--", python, *flags, "-c", PYTHON_PROGRAM)
    with map_of(Path("pid").read_text()):
        assert "no-python-frames" not in problems(report())
        stacks = hotline_folded("report")
    heaviest = max(stacks, key=stacks.get)
    assert heaviest[1] == "_start"
    assert [name.split(":")[2] for name in heaviest if "py::" in name][:4] == [
        "<module>", "outer", "outer.<locals>.<lambda>", "count"]
