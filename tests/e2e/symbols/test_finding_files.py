"""Finding the very file that ran: moved, changed, in a container, on a server, or generated."""
import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import (HOTLINE, PROGRAMS, TIMEOUT, build, hotline, hotline_folded, hotline_json,
                     perf_record, perf_recorder, run, shares, started, wait_until)
from support.live import HOTLINE_PID
from support.machine import need, needs

OPTIMISED = "-O2 -g -fno-optimize-sibling-calls"


def chain(flags=""):
    return build("names/chain.c", f"{OPTIMISED} {flags}")


def library(name):
    return build("names/plug.c", f"{OPTIMISED} -fPIC -shared -DLAPS=100000000 -DPLUG={name}",
                 name=f"lib{name}.so")


def recorded_copy(program=None):
    """Records ./prog, a copy that the test may change."""
    shutil.copy(program or chain(), "prog")
    perf_record("perf.data", "-F", "4000", "./prog")


def report(*options, **how):
    return hotline_json("report", *options, **how)


def top_name(found):
    return found["rows"][0]["symbol"]


def problems(found, name):
    return {note["problem"] for note in found["health"] if note["object"] == name}


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def place(source, destination):
    Path(destination).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_a_rebuilt_file_is_not_used(flags):
    recorded_copy(chain(flags))
    assert top_name(report()) == "step"
    shutil.copy(chain(f"{flags} -Dwork=impostor -Dstep=impostor_step"), "prog")
    found = report()
    assert "impostor" not in json.dumps(found)
    assert problems(found, "prog") == {"file-changed"}


@pytest.mark.parametrize("make, problem", [
    (lambda: None, "missing-file"), (lambda: os.mkfifo("prog"), "missing-file"),
    (lambda: os.symlink("/dev/zero", "prog"), "missing-file"),
    (lambda: Path("prog").write_text("no program " * 99), "damaged-file"),
    (lambda: Path("prog").write_bytes(chain().read_bytes()[:5000]), "damaged-file")])
def test_what_stands_in_for_a_file_costs_only_its_names(make, problem):
    recorded_copy()
    os.remove("prog")
    make()
    found = report()
    assert (found["rows"][0]["dso"], top_name(found)) == ("prog", "[unknown]")
    assert problems(found, "prog") == {problem}


def test_a_moved_file_is_found_under_symfs_and_in_perfs_cache():
    recorded_copy()
    place("prog", f"image/{os.getcwd()}/prog")
    shutil.copy(chain("-Dstep=impostor"), "prog")
    assert top_name(report("--symfs", "image")) == "step"
    run("perf", "buildid-cache", "-a", f"image/{os.getcwd()}/prog")
    found = report()
    assert top_name(found) == "step" and problems(found, "prog") == {"rebuilt-file"}


@pytest.mark.parametrize("flags", ["", "-fno-pie -no-pie -fuse-ld=lld -Wl,--build-id"])
def test_a_debug_file_is_found_by_build_id_and_is_enough(flags):
    run("strip", chain(flags), "-o", "bare")
    recorded_copy("bare")
    assert top_name(report()).startswith("prog+0x")
    run("objcopy", "--only-keep-debug", chain(flags), "debug")
    hex_id = build_id("prog")
    place("debug", f"image/usr/lib/debug/.build-id/{hex_id[:2]}/{hex_id[2:]}.debug")
    assert top_name(report("--symfs", "image")) == "step"
    os.remove("prog")
    assert top_name(report("--symfs", "image")) == "step"


def test_source_is_found_through_a_link_and_under_symfs():
    place(PROGRAMS / "names/chain.c", "real/chain.c")
    place(PROGRAMS / "names/spin.h", "real/spin.h")
    os.mkdir("real/inner")
    os.symlink("real/inner", "link")
    run("gcc", *OPTIMISED.split(), "link/../chain.c", "-o", "built")
    recorded_copy("built")
    assert "/* in step */" in hotline("annotate", "--stdio", "work").stdout
    place("real/chain.c", f"image/{os.getcwd()}/chain.c")
    shutil.rmtree("real")
    assert "/* in step */" not in hotline("annotate", "--stdio", "work").stdout
    assert "/* in step */" in hotline("annotate", "--stdio", "--symfs", "image", "work").stdout


def test_libraries_that_take_turns_at_one_address():
    # Few enough samples for perf's ring to hold them all, so that no mapping can be lost.
    perf_record("perf.data", "-F", "250", "--call-graph", "dwarf,2048",
                build("names/host.c"), library("first"), library("second"))
    stacks = hotline_folded("report")
    for name in ("first", "second"):
        weight = sum(period for stack, period in stacks.items() if stack[-2:] == ("main", name))
        assert weight > 0.1 * sum(stacks.values())


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_a_program_that_was_deleted_before_it_ran(flags):
    shutil.copy(chain(flags), "prog")
    with started(build("names/unlinked.c"), "prog", "for-ever") as process:
        wait_until(lambda: "prog" in os.readlink(f"/proc/{process.pid}/exe").split("/")[-1], "exec")
        found = hotline_json("top", "-p", process.pid, "--duration", "0.5")
    assert (top_name(found), found["rows"][0]["dso"]) == ("step", "prog")


# For a shell that hotline has started. Files are opened in turn, so once hotline has mapped a later
# program it has finished with those before.
UNTIL_OPENED = (f'p={HOTLINE_PID}; cp /bin/true later; ./later;'
                'until grep -qF "$(pwd -P)/later" /proc/$p/maps; do sleep 0.02; done')
STOP_HOTLINE = (f"p={HOTLINE_PID}; kill -STOP $p;"
                "until grep -q stopped /proc/$p/status; do sleep 0.02; done")


def long_chain(name, flags=""):
    return chain(f"-DLAPS=100000000 -Dstep={name} {flags}")


def test_a_program_that_is_rebuilt_between_its_runs():
    script = (f"cp {long_chain('first')} prog; ./prog; {UNTIL_OPENED}; rm prog;"
              f"cp {long_chain('other')} prog; ./prog")
    found = shares(hotline_json("top", "--", "sh", "-c", script))
    assert found["first"] > 0.1 and found["other"] > 0.1


@pytest.mark.parametrize("deed, flags", [("truncate -s 0 prog", ""), ("cp {} prog", ""),
                                         ("cp {} prog", "-Wl,--build-id=none")])
def test_a_file_that_is_written_over_never_lends_its_new_names(deed, flags):
    shutil.copy(long_chain("first", flags), "prog")
    deed = deed.format(long_chain("other", flags))
    found = hotline_json("top", "--", "sh", "-c", f"./prog; {UNTIL_OPENED}; {deed}")
    assert "other" not in shares(found)
    assert problems(found, "prog") & {"file-changed", "damaged-file"}


@pytest.mark.parametrize("deed", ["cp {} prog", "cp -p {} prog", "rm prog; cp -p {} prog"])
def test_a_file_that_is_replaced_before_hotline_looks_never_lends_its_new_names(deed):
    shutil.copy(long_chain("first"), "prog")
    script = f"{STOP_HOTLINE}; ./prog; {deed.format(long_chain('other'))}; kill -CONT $p"
    found = hotline_json("top", "--call-graph", "none", "--", "sh", "-c", script)
    assert {row["symbol"] for row in found["rows"] if row["dso"] == "prog"} == {"[unknown]"}
    assert problems(found, "prog") == {"file-changed"}


@pytest.mark.parametrize("deed", ["cp {} prog", "rm prog; cp {} prog"])
def test_a_program_that_was_missed_does_not_pass_for_the_one_before_it(deed):
    earlier = shutil.copy(chain("-DLAPS=1000 -Dstep=first"), "prog")
    script = (f"./prog; {UNTIL_OPENED}; {STOP_HOTLINE}; {deed.format(long_chain('other'))}; ./prog;"
              "rm prog; kill -CONT $p")
    id_before = build_id(earlier)
    hotline("record", "-N", "--call-graph", "none", "--", "sh", "-c", script)
    records = run("perf", "script", "--show-mmap-events").stdout.splitlines()
    first, second = [line for line in records if "PERF_RECORD_MMAP" in line and "/prog" in line]
    assert id_before in first and id_before not in second
    # Readers give a mapping without a build id the one that the table has for its path.
    table = run("perf", "report", "--header-only", "-vv").stderr
    assert "libc.so" in table and id_before not in table


def test_a_file_is_opened_as_soon_as_it_is_mapped():
    paths = [shutil.copy(chain(), f"copy{number}.so") for number in range(30)]
    done = hotline("top", "--call-graph", "none", "--", "sh", "-c",
                   f"exec {build('names/mapper.c')} {HOTLINE_PID} {' '.join(paths)}")
    waits = [int(wait) for wait in re.findall(r"waited (\d+)", done.stderr)]
    # Left alone, the reader looks every 100 ms, so each but the first would wait that long.
    assert len(waits) == 30 and min(waits[1:]) < 50


def test_very_short_lived_processes():
    program = chain("-DLAPS=1000000")
    found = hotline_json("top", "-F", "5000", "--", "sh", "-c",
                         f"for i in $(seq 40); do {program}; done")
    own = {row["symbol"]: row["self"] for row in found["rows"] if row["dso"] == "chain"}
    assert own["step"] > 0.9 * sum(own.values())


def contained(*command):
    """A command with its own root, which is ./box, and its own pids."""
    need("namespaces", "mount", "pid")
    Path("box/tmp").mkdir(parents=True, exist_ok=True)
    return ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--root", "box", *command]


def test_a_container_has_its_own_program_and_debug_file():
    full = chain("-static")
    Path("box/bin").mkdir(parents=True)
    run("strip", full, "-o", "box/bin/true")
    place(full, f"box/usr/lib/debug/.build-id/{build_id(full)[:2]}/{build_id(full)[2:]}.debug")
    with started(*contained("/bin/true", "for-ever")) as jail:
        [pid] = wait_until(lambda: run("pgrep", "-x", "-P", jail.pid, "true",
                                       status=None).stdout.split(), "the program start")
        found = hotline_json("top", "-p", pid, "--duration", "0.5")
    assert (top_name(found), found["rows"][0]["dso"]) == ("step", "true")


def test_a_container_has_its_own_jit_map():
    place(build("names/jit.c", "-O2 -static"), "box/jit")
    with started(HOTLINE, "top", "--format", "json", "--", *contained("/jit"),
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as top:
        # The program lives until its input ends, and its root can be reached only until then.
        wait_until(lambda: "/box" in run("ls", "-l", f"/proc/{top.pid}/fd", status=None).stdout,
                   "hotline open the container's root")
        assert top_name(json.loads(top.communicate(timeout=TIMEOUT)[0])) == "generated loop"


@contextmanager
def removing_map(done):
    path = Path(re.search(r"map=(\S+)", done.stderr)[1])
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def test_a_jit_map_is_read_as_it_grows():
    done = hotline("top", "--format", "json", "--", build("names/jit.c"))
    with removing_map(done):
        assert shares(json.loads(done.stdout))["generated loop"] > 0.8


def test_a_jit_map_must_be_a_plain_file_of_a_trusted_user():
    done = run(*perf_recorder(), "-N", "-e", "cpu-clock", "-F", "500",
               "-o", "perf.data", "--", build("names/jit.c"), "no-map")
    Path("listing").write_text(done.stdout)

    def outcome(*options):
        found = report(*options)
        return top_name(found), problems(found, found["rows"][0]["dso"])

    with removing_map(done) as path:
        assert outcome() == ("[unknown]", {"no-jit-map"})
        path.symlink_to(Path("listing").resolve())
        assert outcome() == outcome("-f") == ("[unknown]", {"untrusted-jit-map"})
        path.unlink()
        shutil.copy("listing", path)
        assert outcome() == ("generated loop", set())
        if os.geteuid() == 0:
            shutil.chown(path, "nobody")
            assert outcome() == ("[unknown]", {"untrusted-jit-map"})
            assert outcome("-f") == ("generated loop", set())


def test_node():
    Path("busy.js").write_text("""console.error(`map=/tmp/perf-${process.pid}.map`);
        function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        fibonacci(38);""")
    done = hotline("top", "--format", "json", "--", "node", "--perf-basic-prof", "busy.js")
    with removing_map(done):
        assert "fibonacci" in top_name(json.loads(done.stdout))


URL = "http://127.0.0.1:8002"
# debuginfod listens on every interface, so it gets a network of its own, with only loopback in it.
SERVE_ON_LOOPBACK = """
import fcntl, os, socket, struct
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execvp("debuginfod", ["debuginfod", "-d", "index.sqlite", "-p", "8002", "-F", "served"])
"""


def client_settings(url, cache="cache"):
    return [f"DEBUGINFOD_URLS={url}", f"DEBUGINFOD_CACHE_PATH={os.path.abspath(cache)}",
            "no_proxy=127.0.0.1"]


@needs("namespaces", "net", "mount")
def test_debuginfod_gives_debug_data_code_and_source():
    place(PROGRAMS / "names/chain.c", "source/chain.c")
    place(PROGRAMS / "names/spin.h", "source/spin.h")
    os.mkdir("served")
    run("gcc", *OPTIMISED.split(), os.path.abspath("source/chain.c"), "-o", "served/full")
    run("strip", "served/full", "-o", "bare")
    recorded_copy("bare")
    os.remove("prog")
    with started("unshare", "--net", sys.executable, "-c", SERVE_ON_LOOPBACK,
                 stderr=subprocess.DEVNULL) as server:
        def client(*command, cache="cache", **how):
            return run("nsenter", "--net", "--target", server.pid, "env",
                       *client_settings(URL, cache), *command, **how)

        def is_served():
            shutil.rmtree("scratch", ignore_errors=True)
            return not client("debuginfod-find", "source", build_id("bare"),
                              os.path.abspath("source/chain.c"), cache="scratch",
                              status=None).returncode

        wait_until(lambda: Path(f"/proc/{server.pid}/comm").read_text() == "debuginfod\n", "exec")
        wait_until(is_served, "debuginfod serve the file")
        found = json.loads(client(HOTLINE, "report", "--format", "json").stdout)
        assert top_name(found) == "step" and not problems(found, "prog")
        # The server needs the source where it was compiled, so only the client is kept from it.
        hiding = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs none source; exec "$@"', "-"]
        text = client(*hiding, HOTLINE, "annotate", "-i", "perf.data", "--stdio", "work").stdout
        assert "/* in step */" in text


@contextmanager
def slow_server(path):
    """(URL, event): serves half of the file as debug data, and the rest on the event."""
    body, wanted, go_on = path.read_bytes(), build_id(path), threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != f"/buildid/{wanted}/debuginfo":
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:len(body) // 2])
            go_on.wait()
            with suppress(OSError):
                self.wfile.write(body[len(body) // 2:])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", go_on
        finally:
            go_on.set()
            server.shutdown()


def test_a_download_shows_its_progress_and_keeps_nobody_waiting(terminal):
    run("strip", "-g", chain(), "-o", "bare")
    shutil.copy("bare", "prog")
    perf_record("perf.data", "-e", "cpu-clock:u", "./prog")
    with slow_server(chain()) as (url, go_on):
        for cache in ("abandoned", "finished"):
            screen = terminal(*client_settings(url, cache), HOTLINE, "report", program="env",
                              size=(160, 50))
            screen.wait_for(r"% .* work ")
            screen.press("6")
            screen.wait_for(r"downloading from debuginfod: (49|50)%")
            if cache == "abandoned":
                screen.press("q")
                assert screen.wait_exit() == 0
        go_on.set()
        screen.press("1")
        screen.wait_for(r"% .* step ")


def test_a_server_that_fails_is_reported():
    recorded_copy(chain("-g0"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        found = json.loads(run("env", *client_settings(url), HOTLINE, "report", "--format",
                               "json").stdout)
    assert top_name(found) == "work"
    assert problems(found, "prog") == {"download-failed", "no-debug-info"}
