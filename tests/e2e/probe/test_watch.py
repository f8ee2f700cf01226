"""probe --watch, --add, --del and --list, on programs whose values are known by construction."""
import json
import os
import re
import signal
import subprocess
import uuid
from collections import Counter
from pathlib import Path

import pytest

from support import HOTLINE, hotline, hotline_json, line_of, perf_record, run, started, wait_until
from support.machine import need
from support.probes import (code_is_intact, definitions_of, events, finish, own_copy, unprivileged,
                            values, watch, watching)

NAMES = ["apple", "pear", "fig"]
BUILDS = [(compiler, f"{level} -g -pthread") for compiler in ("gcc", "clang")
          for level in ("-O0", "-O2")]


@pytest.fixture
def program():
    need("uprobes")
    return own_copy("watched.c")


def prompted(program, count):
    return started(program, "prompted", count, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                   text=True, bufsize=1)


def prompt(target):
    target.stdin.write("\n")
    assert target.stdout.readline() == "done\n"


def wait_armed(process):
    assert "watching" in process.stderr.readline()


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_every_value_of_every_hit(compiler, flags):
    need("uprobes")
    program = own_copy("watched.c", flags, compiler)
    members = "id flags delta colour fresh grade weight price big name code next->id".split()
    definition = "visit n name calls " + " ".join(f"item->{member}" for member in members)
    hits, _ = watch("--all-hits", "--watch", definition, "--", program, "items", 600)
    assert values(hits) == [{
        "n": n - 5, "name": NAMES[n % 3], "calls": n, "item->id": n, "item->flags": n % 8,
        "item->delta": n % 16 - 8, "item->colour": -1 if n % 2 else 7, "item->fresh": n % 3 == 0,
        "item->grade": ord("a") + n % 26, "item->weight": n / 4, "item->price": n * 0.1,
        "item->big": str(2**64 - 1 - n), "item->name": NAMES[n % 3], "item->code": "WXYZ",
        "item->next->id": 1000 + n if n % 2 else None} for n in range(600)]
    assert [hit["missing"] for hit in hits[:2]] == [{"item->next->id": "null pointer"}, {}]
    assert not any(hit["sampled"] for hit in hits)
    assert [hit["time"] for hit in hits] == sorted(hit["time"] for hit in hits)


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_inlined_sites_and_returns(compiler, flags):
    need("uprobes")
    program = own_copy("watched.c", flags, compiler)
    hits, _ = watch("--all-hits", "--watch", f"line=watched.c:{line_of('watched.c', 'BUMP')} v",
                    "--watch", "relay%return $retval", "--", program, "calls", 20)
    bumps = [hit for hit in hits if hit["probe"].startswith("line")]
    assert values(bumps, "v") == [v for n in range(20) for v in (10 * n, 10 * n + 2)]
    assert len({hit["site"] for hit in bumps}) == 2

    returns = [hit for hit in hits if hit["probe"].startswith("relay__return")]
    jumps = "jmp" in re.search(r"\w+ +\w+ <visit>", run(
        "objdump", "--disassemble=relay", "--no-show-raw-insn", program).stdout)[0]
    assert values(returns, "$retval") == [
        -n if n % 2 == 0 else None if jumps else 3 * n for n in range(20)]
    assert [hit.get("tail_call", False) for hit in returns] == [False, jumps] * 10


@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("clang++", "-O0")])
def test_members_and_references(compiler, level):
    need("uprobes")
    hits, _ = watch("--watch", "shop::Cart::add this->total count=line.count", "--",
                    own_copy("watched_cart.cpp", f"{level} -g", compiler))
    assert values(hits) == [{"this->total": sum(range(n)), "count": n} for n in range(1, 6)]


def test_what_cannot_be_read_is_never_a_number(program):
    hits, _ = watch("--watch", "visit id=item->id next=item->next->id name p=item->price "
                    "w=item->weight", "--", program, "oddities")
    assert values(hits, "id") == [0, None, None, 7, 0, 0]
    assert values(hits, "name") == ["", None, None, "end", "x" * 256, '\033[2J"\n\ufffd\xe9']
    assert [hit["missing"].get("id") for hit in hits[:3]] == [None, "null pointer", "fault"]
    assert [hit["missing"].get("name") for hit in hits[:3]] == [None, "null pointer", "fault"]
    assert [hit["missing"]["next"] for hit in hits[:4]] == ["null pointer"] * 2 + ["fault"] * 2
    assert [hit.get("cut") for hit in hits] == [None] * 4 + [["name"], None]
    assert (hits[0]["values"]["p"], hits[0]["values"]["w"]) == ("NaN", "-Infinity")

    [hit], _ = watch("--prober", "uprobe", "--watch", "halve x", "--", program, "calls", 1)
    assert hit["values"] == {"x": None} and "vector register" in hit["missing"]["x"]


def test_text_spells_values_as_c_does(program):
    lines = hotline("probe", "--watch", "visit c=item->colour f=item->fresh g=item->grade "
                    "p=item->price name", "--", program, "items", 2).stdout.splitlines()
    assert lines[0].endswith("""c = BLUE  f = true  g = 97 'a'  p = 0  name = "apple\"""")
    assert lines[1].endswith("""c = RED  f = false  g = 98 'b'  p = 0.1  name = "pear\"""")
    hotline("probe", "-o", "hits", "--watch", "visit name", "--", program, "oddities")
    text = Path("hits").read_text()
    assert r'name = "\x1b[2J\"\n\xffé"' in text and "name = <null pointer>" in text


def test_later_threads_and_forks_but_no_strangers(program):
    with prompted(program, 50) as target, prompted(program, 7) as stranger:
        assert target.stdout.readline() == stranger.stdout.readline() == "ready\n"
        with watching("--all-hits", "--watch", "visit n", "-p", target.pid) as process:
            wait_armed(process)
            prompt(stranger)
            prompt(target)
            target.stdin.close()
            hits, _ = finish(process)
    assert Counter(values(hits, "n")) == {n - 5: 6 for n in range(50)}
    assert len({hit["tid"] for hit in hits}) == 6 and len({hit["pid"] for hit in hits}) == 2


def test_libraries(program):
    plugin = own_copy("watched_plugin.c", "-O2 -g -shared -fPIC")
    hits, _ = watch("-x", plugin, "--watch", "plugged n", "--", program, "plugin", plugin)
    assert values(hits, "n") == list(range(5))
    _, messages = watch("--watch", "plugged n", "--", program, "plugin", plugin, status=1)
    assert "loaded later with -x" in messages

    run("gcc", "-pthread", Path(__file__).parents[2] / "programs/watched.c", "-Wl,--no-as-needed",
        plugin, "-o", "linked")
    hits, _ = watch("--watch", "plugged%return $retval", "--", "./linked", "plugin", plugin)
    assert values(hits, "$retval") == list(range(100, 105))


def test_a_deleted_file_with_an_odd_name_in_another_mount_namespace(program):
    need("namespaces", "mount")
    Path("private").mkdir()
    script = f'mount -t tmpfs none private && cp {program} "$0" && exec "$0" prompted 3'
    with started("unshare", "-m", "sh", "-c", script, "private/a b#c", stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, text=True, bufsize=1) as target:
        assert target.stdout.readline() == "ready\n"
        os.unlink(f"/proc/{target.pid}/cwd/private/a b#c")
        with watching("--watch", "visit n", "-p", target.pid) as process:
            wait_armed(process)
            prompt(target)
            target.stdin.close()
            assert Counter(values(finish(process)[0], "n")) == {-5: 6, -4: 6, -3: 6}


def test_conditions_and_counts(program):
    definition = "visit n name c=item->colour next=item->next->id"
    for condition, wanted in [
            ('n > 20 && name == "fig" || n == -5', lambda n: n > 25 and n % 3 == 2 or n == 0),
            ("c == RED && !(n >= 0x3)", lambda n: n % 2 and n < 8),
            ("!(next < 1030)", lambda n: n % 2 and n >= 30)]:
        hits, _ = watch("--watch", definition, "--if", condition, "--", program, "items", 40)
        assert values(hits, "n") == [n - 5 for n in range(40) if wanted(n)]
    hits, _ = watch("--watch", "visit n", "--count", 3, "--", program, "slow", 100000)
    assert values(hits, "n") == [0, 1, 2]


@pytest.mark.parametrize("arguments, status, message", [
    (["--watch", "visit name", "--if", 'nme == "x"'], 2, "did you mean name"),
    (["--watch", "visit name", "--if", "name > 3"], 2, "a string with a number"),
    (["--watch", "visit n", "--if", "(n > 3"], 2, "')' is missing"),
    (["--watch", "visit+"], 2, "^"),
    (["--watch", "vist"], 1, "visit")])
def test_mistakes_run_nothing(arguments, status, message):
    hits, messages = watch(*arguments, "--", own_copy("watched.c"), "prompted", status=status)
    assert message in messages and not hits and "ready" not in messages


def test_a_rare_line_loses_nothing(program):
    hits, _ = watch("--watch", "visit n", "--", program, "slow", 400)
    assert values(hits, "n") == list(range(400)) and not any(hit["sampled"] for hit in hits)


def test_an_old_kernel_is_asked_for_no_strings(program):
    old = ("setarch", "--uname-2.6", HOTLINE)
    definition = "visit id=item->id name"
    hits, _ = watch("--watch", definition, "--", program, "oddities", launcher=old)
    assert [hit["values"]["id"] or hit["missing"]["id"] for hit in hits[:4]] == [
        "zero or fault", "null pointer", "zero or fault", 7]
    assert values(hits, "name")[3:5] == ["end", "x" * 256]
    with watching("--watch", definition, "--", program, "slow", 100000, launcher=old) as process:
        process.stdout.readline()
        defined = definitions_of(process.pid)
        process.terminate()
        finish(process)
    assert defined and "string" not in "".join(defined)


def test_ctrl_z_disarms(program):
    with prompted(program, 2) as target:
        assert target.stdout.readline() == "ready\n"
        # The kernel drops SIGTSTP in a group with no parent in its session.
        with subprocess.Popen([HOTLINE, "probe", "--watch", "visit n", "-p", str(target.pid)],
                              stderr=subprocess.PIPE, text=True, process_group=0) as process:
            try:
                wait_armed(process)
                status = Path(f"/proc/{process.pid}/status")
                wait_until(lambda: int(re.search(r"SigBlk:\s(\w+)", status.read_text())[1], 16)
                           >> (signal.SIGTSTP - 1) & 1, "the watch to be followed")
                assert not code_is_intact(target.pid, program)
                process.send_signal(signal.SIGTSTP)
                wait_until(lambda: "(stopped)" in status.read_text(), "the stop")
                assert code_is_intact(target.pid, program)
                process.send_signal(signal.SIGCONT)
                wait_until(lambda: not code_is_intact(target.pid, program), "the trap")
            finally:
                process.send_signal(signal.SIGCONT)
                process.terminate()


def test_a_hot_line_is_taken_in_bursts():
    need("uprobes")
    program = own_copy("hot_line.c")
    with watching("--prober", "uprobe", "--watch", "step digit", "--if", "digit != 3",
                  "--count", 500, "--", program, 100, 50) as process:
        hits, messages = finish(process)
    assert sum(hit["sampled"] for hit in hits) > 40 and "can miss a rare value" in messages
    assert set(values(hits, "digit")) == set(range(10)) - {3}
    assert max(b["time"] - a["time"] for a, b in zip(hits, hits[1:])) > 0.1

    with watching("-o", "hits", "--watch", "step digit", "--", program, 100, 50) as process:
        wait_armed(process)
        assert "so they are sampled" in process.stderr.readline()
        process.terminate()
        _, messages = finish(process)
    assert f"step: {len(Path('hits').read_text().splitlines())} hits, sampled in" in messages


def test_a_duration_ends_the_watch(program):
    with prompted(program, 1) as target:
        assert target.stdout.readline() == "ready\n"
        _, messages = watch("--watch", "visit n", "--duration", 0.1, "-p", target.pid)
        assert "visit: 0 hits" in messages
        prompt(target)


def test_lost_hits_are_counted(program):
    with prompted(program, 25000) as target:
        assert target.stdout.readline() == "ready\n"
        with watching("--all-hits", "--watch", "visit n name item->name", "--if", "n < -9",
                      "-p", target.pid) as process:
            wait_armed(process)
            process.send_signal(signal.SIGSTOP)
            prompt(target)
            process.send_signal(signal.SIGCONT)
            target.stdin.close()
            _, messages = finish(process)
    lost = re.search(r"lost (\d+)", messages)
    assert int(re.search(r"visit: (\d+) hits", messages)[1]) + int(lost[1] if lost else 0) == 150000
    assert lost or os.cpu_count() > 2, "two rings cannot hold so many"


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGABRT",
                                    "SIGKILL"])
def test_nothing_is_left_behind(program, ending):
    with prompted(program, 1) as target:
        assert target.stdout.readline() == "ready\n"
        with watching("--watch", "visit n", "-p", target.pid) as process:
            wait_armed(process)
            assert definitions_of(process.pid) and not code_is_intact(target.pid, program)
            process.send_signal(signal.Signals[ending])
            process.wait()
        if ending == "SIGKILL":  # whoever reads its /proc files keeps its events open a moment
            wait_until(lambda: code_is_intact(target.pid, program), "the trap go")
            wait_until(lambda: hotline("probe", "--list") and not definitions_of(process.pid),
                       "the next hotline clear up")
        assert code_is_intact(target.pid, program)
        prompt(target)
    assert definitions_of(process.pid) == []


def test_two_hotlines_side_by_side(program):
    with prompted(program, 2) as target:
        assert target.stdout.readline() == "ready\n"
        with watching("--watch", "visit n", "-p", target.pid) as first:
            wait_armed(first)
            with watching("--watch", "visit name", "-p", target.pid) as second:
                wait_armed(second)
                prompt(target)
                second.terminate()
                assert Counter(values(finish(second)[0], "name")) == {"apple": 6, "pear": 6}
            prompt(target)
            first.terminate()
            assert Counter(values(finish(first)[0], "n")) == {-5: 12, -4: 12}


def test_a_closed_pipe_ends_the_watch(program):
    with watching("--watch", "visit n", "--", program, "slow", 100000) as process:
        process.stdout.readline()
        process.stdout.close()
        wait_until(lambda: process.poll() is not None, "the end")
    assert definitions_of(process.pid) == []


@pytest.fixture
def group(program):
    name = f"test_{uuid.uuid4().hex[:12]}"
    yield name
    hotline("probe", "--del", f"{name}:*", status=None)


def test_lasting_events(program, group):
    line = line_of("watched.c", "BUMP")
    added = hotline("probe", "-x", program, "--add", f"{group}:seen=visit n",
                    "--add", f"{group}:bumped=watched.c:{line}").stdout
    assert f"{group}:seen" in added and events().count(f":{group}/") == 3
    listed = hotline("probe", "--list", f"{group}:*").stdout
    assert re.search(rf"{group}:seen +\(on visit@watched.c:\d+ in {program} with n\)", listed)
    sites = json.loads(hotline("probe", "--format", "json", "-l", f"{group}:s*").stdout)["sites"]
    assert [(site["event"], site["function"]) for site in sites] == [(f"{group}:seen", "visit")]

    recording = perf_record("seen.data", "-e", f"{group}:seen", program, "items", 9)
    script = run("perf", "script", "-i", recording).stdout
    assert re.findall(r"n=(-?\d+)", script) == [str(n) for n in range(-5, 4)]
    report = hotline_json("top", "-e", f"{group}:bumped", "--", program, "calls", 9)
    assert report["events"][0]["samples"] == 18

    again = ["probe", "-x", program, "--add", f"{group}:seen=relay"]
    assert "already exists" in hotline(*again, status=1).stderr
    assert f"{group}:seen_1" in hotline(*again, "-f").stdout
    watch("--watch", "visit", "--", program, "items", 1)
    assert hotline("probe", "--del", f"{group}:seen*").stdout.count("Removed event") == 2
    assert events().count(f":{group}/") == 2
    assert "no event matches" in hotline("probe", "-d", f"{group}:seen", status=1).stderr


def test_a_lasting_string_is_warned_of_on_an_old_kernel(program, group):
    add = ("setarch", "--uname-2.6", HOTLINE, "probe", "-x", program, "--add")
    assert "CVE-2024-50067" in run(*add, f"{group}:text=visit name:string").stderr
    assert run(*add, f"{group}:pointer=visit name").stderr == ""


def test_an_add_is_all_or_nothing(program, group):
    hotline("probe", "-x", program, "--add", f"{group}:good=visit n",
            "--add", f"{group}:bad=halve x", status=1)
    assert group not in events()


@pytest.fixture
def user():
    with unprivileged() as found:
        yield found


def test_breakpoints_stand_in_for_an_ordinary_user(user):
    launcher, folder = user
    program = own_copy("watched.c", folder=folder)
    hits, messages = watch("--prober", "breakpoint", "--all-hits", "--watch",
                           "visit n name item->id item->code", "--", program, "items", 30,
                           launcher=launcher)
    assert "hardware breakpoints" in messages
    assert values(hits) == [{"n": n - 5, "name": None, "item->id": n, "item->code": "WXYZ"}
                            for n in range(30)]
    assert "needs root" in hits[0]["missing"]["name"]

    hits, _ = watch("--all-hits", "--watch", "visit n", "--", program, "family", 40,
                    launcher=launcher)
    assert Counter(values(hits, "n")) == {n - 5: 6 for n in range(40)}
    hits, _ = watch("--watch", "bump v", "--", program, "calls", 2, launcher=launcher)
    assert values(hits, "v") == [0, 2, 10, 12]

    five = [f"--watch={name}" for name in ("bump", "visit", "relay", "halve")]
    _, messages = watch("--prober", "breakpoint", *five, "--", program, "calls", 2,
                        launcher=launcher, status=1)
    assert "only 4 hardware breakpoints" in messages and "sudo" in messages
    assert "sudo" in run(*launcher, "probe", "-x", program, "--add", "visit", status=1).stderr

    hits, _ = watch("--watch", "step digit", "--count", 400, "--",
                    own_copy("hot_line.c", folder=folder), 100, 50, launcher=launcher)
    assert len(hits) == 400 and any(hit["sampled"] for hit in hits)
