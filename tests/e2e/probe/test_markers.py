"""Programs as they are packaged: USDT markers, and $argN without debug data."""
import os
import re
import shutil
import subprocess
import uuid

import pytest

from support import PROGRAMS, build, cached, hotline, run, started, wait_until
from support.machine import need, needs
from support.probes import own_copy, values, watch, watching

SERVED = [{"$arg1": n, "$arg2": ["soup", "pie"][n % 2]} for n in range(-2, 4)]


@pytest.fixture
def program():
    return own_copy("marked.c", "-O2")


@pytest.fixture(params=["uprobe", "ptrace"])
def prober(request):
    need({"uprobe": "uprobes", "ptrace": "debug registers"}[request.param])
    return ["--prober", request.param]


def test_listings_agree_with_readelf():
    python = os.path.realpath("/usr/bin/python3")
    notes = re.findall(r"Provider: (\w+)\s+Name: (\w+)\s+Location: (\w+),.*Semaphore: (\w+)\s+"
                       r"Arguments:(.*)", run("readelf", "-n", python).stdout)
    segments = [[int(word, 16) for word in found] for found in re.findall(
        r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", python).stdout)]

    def offset(text):
        [found] = [int(text, 16) - start + at for at, start, size in segments
                   if 0 <= int(text, 16) - start < size]
        return hex(found)

    assert hotline("probe", "-x", python, "-F", "sdt_*").stdout.split() == sorted(
        {f"sdt_{provider}:{name}" for provider, name, *_ in notes})
    lines = hotline("probe", "-x", python, "-D", "sdt_python:*").stdout.splitlines()
    assert len(notes) > 5
    assert sorted((*line.split()[:2], line.count("=")) for line in lines) == sorted(
        (f"p:sdt_{provider}/{name}", f"{python}:{offset(site)}({offset(count)})", words.count("@"))
        for provider, name, site, count, words in notes)


def test_spellings_and_mistakes(program):
    def define(text, status=0):
        return hotline("probe", "-x", program, "-D", text, status=status)

    spellings = "sdt_cafe:served", "%served", "%cafe:served", "%sdt_cafe:ser*", "%served $params"
    [line] = {define(text).stdout for text in spellings}
    assert re.fullmatch(r"p:sdt_cafe/served \S+\(0x\w+\) arg1=%\w+:s32 arg2=%\w+:u64\n", line)
    line = define("g:e=%served dish=$arg2:string").stdout
    assert re.fullmatch(r"p:g/e \S+ dish=\+0\(%\w+\):string\n", line)
    assert "did you mean served?" in define("%servd", 1).stderr
    assert "has 2 arguments" in define("%served $arg3", 1).stderr
    assert "only at a marker, and at the entry" in define("take_eight%return $arg1", 1).stderr
    assert hotline("probe", "-x", program, "-V", "%served").stdout.split()[-4:] == [
        "s32", "$arg1", "u64", "$arg2"]


def test_operands_of_aarch64():
    program = build("marked.c", "-O2", "aarch64-linux-gnu-gcc")
    lines = hotline("probe", "-x", program, "-D", "%forms", "-D", "take_eight $arg8 $arg9").stdout
    assert [line.split()[2:] for line in lines.splitlines()] == [
        ["arg1=%x3:s32", "arg2=+16(%sp):u64", "arg3=-6(%x1):s16", "arg4=+0(%x2):u8",
         "arg5=\\-7:s32"],
        ["arg8=%x7:x64", "arg9=+0(%sp):x64"]]


def test_damaged_notes_are_no_crash(program):
    image = program.read_bytes()
    start = image.index(b"stapsdt\0") - 12
    for at in range(start, start + 300, 11):
        program.write_bytes(image[:at] + b"\xff(" + image[at + 2:])
        assert hotline("probe", "-x", program, "-D", "%*", status=None).returncode in (0, 1)


def test_a_guarded_marker_and_a_function_without_debug_data(program, prober):
    hits, messages = watch(*prober, "--watch", "%served $arg1 $arg2:string", "--watch",
                           "take_eight $arg1:s64 $arg2:string $arg3:s32 n=$arg6*$arg7+$arg8",
                           "--", program)
    assert values(hits) == [*SERVED[:4], {"$arg1": 1, "$arg2": "two", "$arg3": -3, "n": 50}]
    assert "child 0" in messages


def test_a_library_has_its_semaphore_raised_each_time_that_it_is_loaded(program, prober):
    library = shutil.copy(build("marked.c", "-O2 -shared -fPIC"), program.parent / "library")
    hits, _ = watch(*prober, "-x", library, "--watch", "%served $arg1 $arg2:string",
                    "--", program, "load", library)
    assert values(hits) == SERVED[2:]


@needs("debug registers")
def test_every_form_of_operand(program):
    [forms, closed], _ = watch("--watch", "%forms", "--watch", "%closed", "--", program)
    assert list(forms["values"].values()) == [
        -128, 0xfe, 0xfe80, -3, 2**32 - 3, 255, -7, 10, -40, -20, 30, 2.5, None, None]
    assert list(forms["missing"]) == ["$arg13", "$arg14"] and closed["values"] == {}


@needs("attaching without root")
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_the_semaphore_is_lowered_again(program, prober, ending):
    with started(program, "tell", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 bufsize=0) as target:
        def count():
            target.stdin.write(b"\n")
            return int(target.stdout.readline())

        assert target.stdout.readline() == b"0\n"
        with watching(*prober, "--watch", "%served", "-p", target.pid) as process:
            assert "watching" in process.stderr.readline() and count() == 1
            getattr(process, ending)()
            wait_until(lambda: count() == 0, "the semaphore fall")
    hotline("probe", "--list", status=None)  # which clears up after SIGKILL


@needs("perf events")
def test_breakpoints_take_only_markers_without_a_semaphore(program):
    words = ["--prober", "breakpoint", "--watch"]
    assert len(watch(*words, "%closed", "--", program)[0]) == 1
    assert "use --prober ptrace" in watch(*words, "%served", "--", program, status=1)[1]


@needs("uprobes")
def test_a_lasting_event_on_a_marker(program):
    event = f"cafe_{uuid.uuid4().hex}:served"
    hotline("probe", "-x", program, "--add", f"{event}=%served")
    try:
        assert "on serve in" in hotline("probe", "--list", event).stdout
        run("perf", "record", "-N", "-B", "-o", "served.data", "-e", event, program)
        script = run("perf", "script", "-i", "served.data").stdout
        assert re.findall(r"arg1=(-?\d+)", script) == ["-2", "-1", "0", "1"]
    finally:
        hotline("probe", "--del", event)


@needs("debug registers")
def test_the_arguments_of_a_stripped_go_function():
    source = PROGRAMS / "preempted.go"
    program = cached("preempted", (source.read_bytes(), "stripped"), lambda path: run(
        "go", "build", "-ldflags=-s -w", "-o", path, source,
        env={**os.environ, "GOCACHE": str(path.parent / "go")}))
    hits, _ = watch("--prober", "ptrace", "--all-hits", "--watch", "main.visit $arg1:s64",
                    "--", program)
    assert set(values(hits, "$arg1")) == set(range(200))


@needs("debug registers")
def test_a_marker_from_the_search_to_live_values(terminal, program):
    screen = terminal("--", program, "spin")
    screen.wait_for(r"% .* serve ")
    screen.press("5", "p")
    screen.wait_for("type a part of the name")
    screen.type("served")
    screen.wait_for(r"marker +sdt_cafe:served")
    screen.press("Enter")
    screen.wait_for(r"\[x\] \$arg1 +s32.*\n.*\[x\] \$arg2 ▸ +u64")
    screen.press("Down", "Right", "Down", "Space")
    screen.wait_for(r"\[ \] \$arg2 ▾.*\n.*\[x\] +text .*\n.*> sdt_cafe:served \$arg1 \$arg2:string")
    screen.press("Enter")
    screen.wait_for(r'"(soup|pie)" ≈\d+% +"(soup|pie)" ≈\d+%')
