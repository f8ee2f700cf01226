"""The text, JSON and folded forms, with their sort keys, filters and callchain modes."""
import os
import re
import resource
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import (HOTLINE, build, hotline, hotline_folded, hotline_json, line_of, process_state,
                     recording, run, shares, started, wait_until)
from support.perfdata import CALLCHAIN, CPU, USER, USUAL, Event, Recording

SPLIT = {"heavy": 0.5, "light": 0.2, "mix": 0.3}
# The program fixes only how its user code divides. The kernel's part depends on the machine.
USER_TIME = "-e cpu-clock:u"


@pytest.fixture
def data():
    return recording(build("known_split.c"), "500",
                     options=f"{USER_TIME} -F 2000 --call-graph dwarf,1024")


@pytest.fixture
def two_halves():
    return recording("env", "LATE=1", build("known_split.c"), "400",
                     options=f"{USER_TIME} -F 4000 --sample-cpu")


def assert_shares(found, expected):
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=0.06)


def text(*arguments):
    return hotline("report", "--stdio", *arguments).stdout


def block_of(report, function):
    """The lines of one row and its callers."""
    return re.search(rf"^ +[\d.]+% +(?:[\d.]+% +)?{function}\b.*\n((?:.+\n)*)", report, re.M)[1]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O2 -g"), ("gcc", "-O2 -gdwarf-4 -no-pie"), ("clang", "-O2 -g")])
def test_live_shares_are_right_by_function_and_by_line(compiler, flags):
    report = hotline_json("top", "-s", "sym,dso,srcline", *USER_TIME.split(), "-F", 3000, "--",
                          build("known_split.c", flags, compiler), 500)
    assert report["schema"] == 1
    assert_shares(shares(report), SPLIT)
    assert_shares(shares(report, "srcline"),
                  {f"known_split.c:{line_of('known_split.c', 'line of ' + name)}": share
                   for name, share in SPLIT.items()})
    assert_shares(shares(report, column="total"), {"first_user": 0.2, "second_user": 0.1})
    assert {row["inlined"] for row in report["rows"] if row["symbol"] == "mix"} == {True}
    assert sum(row["self"] for row in report["rows"]) == report["events"][0]["period"]
    assert sum(row["samples"] for row in report["rows"]) == report["events"][0]["samples"]


def test_no_inline_credits_the_host(data):
    found = shares(hotline_json("report", data, "--no-inline"))
    assert "mix" not in found
    assert_shares(found, {"first_user": 0.2, "second_user": 0.1})


def test_folded_stacks_sum_to_the_period(data):
    stacks = hotline_folded("report", data)
    periods = run("perf", "script", "-i", data, "-F", "period", "-G").stdout.split()
    assert sum(stacks.values()) == sum(map(int, periods))
    assert ("known_split", "main", "spend", "first_user", "mix_[i]") in {
        stack[:1] + stack[-4:] for stack in stacks}


@pytest.mark.parametrize("key, field", [("comm", "comm"), ("pid", "pid"), ("tid", "tid"),
                                        ("cpu", "cpu")])
def test_context_keys_count_as_perf_does(two_halves, key, field):
    values = run("perf", "script", "-i", two_halves, "-F", field).stdout.split()
    expected = Counter(value if key == "comm" else int(value.strip("[]")) for value in values)
    rows = hotline_json("report", two_halves, "-s", key)["rows"]
    assert {row[key]: row["samples"] for row in rows} == expected

    value, count = expected.most_common(1)[0]
    flag = "--comms" if key == "comm" else f"--{key}"
    assert hotline_json("report", two_halves, flag, value)["events"][0]["samples"] == count
    assert hotline_json("report", two_halves, flag, 9999999)["rows"] == []


def test_leaf_filters_and_source_files(data):
    report = hotline_json("report", data, "--symbols", "heavy,light", "--dsos", "known_split")
    assert_shares(shares(report), {"heavy": 5 / 7, "light": 2 / 7})
    assert shares(hotline_json("report", data, "-s", "srcfile"), "srcfile")["known_split.c"] > 0.9
    assert "No sample passes the filters" in text(data, "-d", "absent.so")


def test_text_has_every_row_with_its_callers(data):
    report = text(data, "-n")
    samples = {row["symbol"]: row["samples"] for row in hotline_json("report", data)["rows"]}
    assert re.search(rf"% +{samples['mix']}  mix \(inlined\) +known_split$", report, re.M)
    assert all(name in report for name in samples)
    report = text(data)
    first = line_of("known_split.c", "first call of mix")
    assert re.search(rf"\|--[\d.]+%--first_user  known_split.c:{first}\n.*spend.*\n.*main.*\n"
                     r"(.*\n)*.*`--[\d.]+%--second_user", block_of(report, "mix"))
    assert "\x1b" not in report


@pytest.fixture
def stacks():
    Path("stacks").write_text("main;spend;heavy 50\nmain;spend;light 19\nmain;spend;a,b 1\n"
                              "main;spend;first_user;mix_[i] 20\nmain;second_user;mix_[i] 10\n")
    return "stacks"


def test_graph_modes_orders_and_threshold(stacks):
    def figures(*arguments):
        return re.findall(r"([\d.]+)%", block_of(text(stacks, *arguments), "mix"))

    assert figures() == figures("-g", "graph") == ["20.00", "10.00"]
    assert figures("-g", "fractal") == ["66.67", "33.33"]
    assert figures("-g", "flat") == figures("-g", "folded") == figures()
    assert figures("-g", "graph,15") == ["20.00"]
    assert "--" not in text(stacks, "-g", "none")

    def chains(*arguments):
        block = block_of(text(stacks, *arguments), "mix")
        return [line.split(" ", 1)[1].split(";") for line in block.splitlines()]

    callee_first = chains("-g", "folded,callee")
    assert callee_first[0] == ["mix (inlined)", "first_user", "spend", "main"]
    assert chains("-g", "folded,0.5,caller") == [chain[::-1] for chain in callee_first]
    assert chains("-gfolded", "-G") == chains("--graph=folded,caller")
    assert text("-g", stacks) == text(stacks), "a file after -g is not a mode"


@pytest.mark.parametrize("options", [
    "-F overhead,sample,period,comm", "-F sample,comm", "-F comm,overhead", "-F overhead -s comm",
    "-s comm,overhead", "-s overhead,comm", "-s sample,comm", "-s period,comm",
    "-F +period -s comm", "-s comm -n --show-total-period", "-F period,cpu", "-F cpu,comm,sample"])
def test_columns_and_their_order_are_perfs(options):
    made = Recording(Event(sample_type=USUAL | CPU))
    for pid, (comm, count, period) in enumerate([("bb", 1, 70), ("a;a", 2, 5), ("cc", 4, 6)], 1):
        made.comm(comm, pid=pid)
        for _ in range(count):
            made.sample(0x1000, period=period, pid=pid, cpu=12 - pid)
    words = ["report", "-i", made.write(), "--stdio", "-qt;", "--no-children", *options.split()]

    def table(output):
        return [[cell.strip().lstrip("0") for cell in line.split(";")]
                for line in output.splitlines() if line]

    assert table(hotline(*words).stdout) == table(run("perf", *words).stdout)


def test_figures_alone_keep_the_usual_keys(stacks):
    assert text(stacks, "-s", "overhead") == text(stacks)
    assert text(stacks, "-s", "overhead_children") == text(stacks, "--children") != text(stacks)
    assert text(stacks, "-s", "+srcfile") == text(stacks, "-s", "sym,dso,srcfile")
    lines = text(stacks, "-F", "overhead_children", "-t", ",", "-g", "none").splitlines()
    assert lines[2:4] == ["# Total,Function,Object", "100.00%,main,[unknown]"]
    assert lines[-1] == "1.00%,a.b,[unknown]" and "30.00%,mix (inlined),[unknown]" in lines


def test_no_demangle_gives_the_linkers_names():
    program = build("watched_cart.cpp", "-O2 -g -no-pie")
    address, name = re.search(r"(\w+) [TW] (_ZN\w+)$", run("nm", program).stdout, re.M).groups()
    path = Recording().mmap(str(program), 0x400000, 0x10000).sample(int(address, 16)).write()
    plain = run("c++filt", "-p", name).stdout.strip()
    for flag, wanted in (("--no-demangle", name), ("--demangle", plain)):
        [row] = hotline_json("report", path, "--no-inline", flag)["rows"]
        assert row["symbol"] == wanted


def test_children_percent_limit_and_max_stack(data):
    rows = hotline_json("report", data, "--children")["rows"]
    assert [row["total"] for row in rows] == sorted((row["total"] for row in rows), reverse=True)
    assert "Total" not in text(data, "--no-children")
    assert set(shares(hotline_json("report", data, "--percent-limit", 10))) == set(SPLIT)
    stacks = hotline_folded("report", data, "--max-stack", 2)
    assert ("known_split", "[truncated]", "spend", "heavy") in stacks
    assert sum(stacks.values()) == sum(hotline_folded("report", data).values())
    assert ("known_split", "main", "spend", "heavy") in hotline_folded("report", data,
                                                                       "--max-stack", 3)


def test_time_ranges_choose_what_perf_chooses(two_halves):
    def count(*arguments):
        return hotline_json("report", two_halves, *arguments)["events"][0]["samples"]

    times = run("perf", "script", "-i", two_halves, "--ns", "-F", "time").stdout.split()
    times = [time.rstrip(":") for time in times]
    for wanted in ("0%-50%", "10%/2", "0%-10%,30%-70%", f"{times[10]},{times[99]}", f",{times[4]}",
                   f"{times[-7]},", f"{times[0]},{times[1]} {times[50]},{times[60]}"):
        chosen = run("perf", "script", "-i", two_halves, "-F", "time", "--time", wanted).stdout
        assert count("--time", wanted) == len(chosen.split()), wanted
    assert count("--time", "0%-50%") + count("--time", "50%-100%") == count() == len(times)
    tenth = len(times) // 10
    assert "late" not in shares(hotline_json("report", two_halves, "--time", f",{times[tenth]}"))
    assert shares(hotline_json("report", two_halves, "--time", f"{times[-tenth]},"))["late"] > 0.8


def test_colour_follows_the_flag_and_no_color(data, terminal):
    assert re.search(r"\x1b\[[\d;]+m *[45]\d\.\d\d%", text(data, "--color", "always"))
    for env, is_coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
        pane = terminal("report", data, "--stdio", "-g", "none", "--percent-limit", 10, env=env)
        pane.wait_exit()
        pane.wait_for("light")
        assert ("\x1b[" in pane.screen(colours=True)) == is_coloured


def test_the_thread_count_does_not_change_the_output(data):
    outputs = {hotline("report", data, env={**os.environ, "HOTLINE_THREADS": threads}).stdout
               for threads in ("1", "2", "16")}
    assert len(outputs) == 1


def test_a_failed_write_keeps_the_old_file(data, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    path = tmp_path / "out.txt"
    path.write_text("precious")
    done = hotline("report", data, "-o", path, status=1, preexec_fn=limit_file_size)
    assert "cannot write" in done.stderr and "ulimit -f" in done.stderr
    assert path.read_text() == "precious" and os.listdir() == ["out.txt"]
    full = hotline("report", data, "-o", "/dev/full", status=1).stderr
    assert "No space left" in full and "free some space" in full
    hotline("report", data, "-o", path)
    assert path.read_text() == text(data)


def test_a_closed_pipe_ends_quietly(data):
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = run(HOTLINE, "report", data, stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert done.stderr == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR1])
def test_a_signal_leaves_no_half_written_file(number):
    with started(HOTLINE, "report", "-i", "-", "-o", "out.txt", stdin=subprocess.PIPE,
                 preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        wait_until(lambda: os.listdir() and process_state(process.pid) == "S", "it wait for input")
        process.send_signal(number)
        assert process.wait() == -number
    assert os.listdir() == []


def two_samples():
    return Recording().comm("shop").sample(0x1000, time=10**9).sample(0x2000, time=3 * 10**9)


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_a_script_of_piped_input_has_every_sample(form):
    data = getattr(two_samples(), form)()
    script = hotline("report", "-i", "-", "--format", "script", input=data, text=False).stdout
    assert re.findall(rb"([\d.]+): ", script) == [b"1.000000", b"3.000000"]


def test_time_is_refused_where_it_cannot_be_applied():
    Path("stacks.folded").write_text("main;work 5\n")
    for time in ("1,2", "0%-50%"):
        assert "no times" in hotline("report", "stacks.folded", "--time", time, status=1).stderr
    done = hotline("report", "/dev/stdin", "--time", "0%-50%", input=two_samples().as_pipe(),
                   text=False, status=2)
    assert b"give seconds" in done.stderr


def test_the_header_of_each_merged_recording_is_printed():
    Path("stacks.folded").write_text("main;work 5\n")
    paths = [Recording(arch=arch).sample(0x1000).write(arch) for arch in ("x86_64", "aarch64")]
    headers = hotline("report", "--header-only", *paths).stdout
    assert "x86_64" in headers and "aarch64" in headers
    assert text("--header", *paths, "stacks.folded").startswith(headers)


def test_a_report_never_replaces_a_recording():
    path = two_samples().write()
    assert "is a recording" in hotline("report", "-o", path, status=1).stderr
    assert path.read_bytes() == two_samples().as_file()


@pytest.mark.parametrize("option", ["--symfs", "-k", "--kallsyms"])
def test_a_mistyped_path_is_an_error(option):
    assert f"{option} no/where" in hotline("report", two_samples().write(), option, "no/where",
                                           status=1).stderr


@pytest.mark.parametrize("figure, expected", [("count", "2"), ("period", "70"),
                                              ("percent", "100.00%")])
def test_the_figure_of_a_chain_can_be_chosen(figure, expected):
    made = Recording(Event(sample_type=USUAL | CALLCHAIN)).mmap("/gone", 0x9000, 0x1000)
    for period in (30, 40):
        made.sample(0x9000, period=period, chain=[USER, 0x9000, 0x9100])
    path = made.write()
    text = hotline("report", "-q", path, "-s", "comm", "-g", f"folded,0,caller,{figure}").stdout
    assert f"\n{expected} [unknown];[unknown]\n" in text


@pytest.mark.parametrize("graph", ["graph", "graph,0.5,caller", "flat", "folded"])
def test_a_report_of_a_deep_stack_grows_with_its_input_and_marks_the_cut(graph):
    def report(depth):
        Path("deep.folded").write_text(";".join(f"f{n}" for n in range(depth)) + " 1\n")
        return hotline("report", "-g", graph, "deep.folded").stdout

    text = report(8000)
    assert len(text) < 2 * len(report(4000)) and "[cut: --format folded" in text
    assert {f"f{n}" for n in range(8000)} <= set(re.findall(r"f\d+", text[:text.index("[cut")]))
    assert "[cut" not in report(300)
