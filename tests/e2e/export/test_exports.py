"""pprof, SVG and script, each read back by something that is not hotline; and folded input."""
import gzip
import json
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

import support.perfdata as pd
from support import (build, hotline, hotline_folded, hotline_json, line_of, parse_folded, recording,
                     run)
from support.recordings import tally

PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = b"<script>&\"']]>\x1b[2J\xff\xef\xbf\xbe"
FOLDED = "app;main;parse;skip_[i] 30\napp;main;parse 10\napp;main;write;copy_[i]_[k] 5\napp;é f 1\n"


@pytest.fixture(scope="module")
def program():
    return build("known_split.c", "-O2 -g -fno-omit-frame-pointer")


@pytest.fixture(scope="module")
def data(program):
    return recording(program, "100")


def plain(stacks):
    """Folded stacks without their marks."""
    return tally((tuple(re.sub(r"(_\[[ik]\])+$", "", name) for name in stack), period)
                 for stack, period in stacks.items())


def decode_pprof(*arguments):
    """Nested {field: [values]}, by protoc."""
    packed = hotline("report", "--format", "pprof", *arguments, text=False).stdout
    text = run("protoc", "--decode=perftools.profiles.Profile", f"-I{PROTO.parent}", PROTO,
               input=gzip.decompress(packed), text=False).stdout.decode()
    open_messages = [{}]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            open_messages.pop()
        elif line.endswith("{"):
            open_messages.append({})
            open_messages[-2].setdefault(line[:-2], []).append(open_messages[-1])
        else:
            field, value = line.split(": ", 1)
            value = value[1:-1] if value[0] == '"' else json.loads(value)
            open_messages[-1].setdefault(field, []).append(value)
    return open_messages[0]


def by_id(profile, kind):
    return {item["id"][0]: item for item in profile[kind]}


def text_of(profile, message, field):
    return profile["string_table"][message.get(field, [0])[0]]


def pprof_stacks(profile):
    locations, functions = by_id(profile, "location"), by_id(profile, "function")
    for sample in profile["sample"]:
        names = [text_of(profile, functions[line["function_id"][0]], "name")
                 for id in sample["location_id"] for line in locations[id]["line"]]
        yield (text_of(profile, sample["label"][0], "str"), *reversed(names)), sample["value"][1]


@pytest.mark.parametrize("options", [[], ["--no-inline"], ["--symbols", "light"]])
def test_pprof_has_the_folded_stacks(data, options):
    assert tally(pprof_stacks(decode_pprof(data, *options))) == plain(
        hotline_folded("report", data, *options))


def test_pprof_has_lines_mappings_and_labels(program, data):
    profile = decode_pprof(data)
    assert [(text_of(profile, kind, "type"), text_of(profile, kind, "unit"))
            for kind in profile["sample_type"]] == [("samples", "count"), ("cpu", "nanoseconds")]
    tids = run("perf", "script", "-i", data, "-G", "-F", "tid").stdout.split()
    assert sum(sample["value"][0] for sample in profile["sample"]) == len(tids)
    labels = {text_of(profile, label, "key"): label for label in profile["sample"][0]["label"]}
    assert labels["pid"]["num"] == labels["tid"]["num"] == [int(tids[0])]

    main = profile["mapping"][0]
    assert text_of(profile, main, "filename") == str(program)
    notes = run("readelf", "-n", program).stdout
    assert f"Build ID: {text_of(profile, main, 'build_id')}\n" in notes
    own = [place for place in profile["location"] if place.get("mapping_id") == main["id"]]
    bias = main["memory_start"][0] - main["file_offset"][0]
    answers = run("llvm-symbolizer", "--output-style=JSON", "-e", program,
                  *(hex(place["address"][0] - bias) for place in own)).stdout
    lines = [[line.get("line", [0])[0] for line in place["line"]] for place in own]
    assert lines == [[frame["Line"] for frame in each["Symbol"]] for each in json.loads(answers)]
    assert [line_of("known_split.c", marker) for marker in ("line of mix", "first call")] in lines


def svg_boxes(*arguments):
    """{stack: (left, width)} in percent."""
    root = ElementTree.fromstring(hotline("report", "--format", "svg", *arguments).stdout)
    assert len(root.findall(f".//{SVG}script")) == 1
    boxes, stack = {}, []
    for box in root.find(f"{SVG}svg"):
        name = box.find(f"{SVG}title").text.rsplit(" (", 1)[0]
        stack[int(box.get("y")) // int(box.get("height")):] = [name]
        boxes[tuple(stack[1:])] = float(box.get("x")[:-1]), float(box.get("width")[:-1])
    return boxes


def test_svg_boxes_are_as_wide_as_their_stacks(data):
    stacks, boxes = hotline_folded("report", data), svg_boxes(data)
    totals = tally((stack[:depth], period) for stack, period in stacks.items()
                   for depth in range(len(stack) + 1))
    assert {stack: width for stack, (_, width) in boxes.items()} == pytest.approx(
        {stack: 100 * period / totals[()] for stack, period in totals.items()}, abs=1e-3)
    for stack, (left, width) in boxes.items():
        outer_left, outer_width = boxes[stack[:-1]]
        assert outer_left <= left and left + width <= outer_left + outer_width + 1e-3


def test_svg_says_what_it_leaves_out():
    Path("in").write_text("a;big 1000000\na;tiny 1\n")
    assert set(svg_boxes("in")) == {(), ("a",), ("a", "big")}
    assert "left out: 1." in hotline("report", "--format", "svg", "in").stdout
    Path("in").write_text("".join(f"big;{n};a;b 1\n" for n in range(5000)))
    assert set(svg_boxes("in")) == {(), ("big",)}


def test_names_stay_text_in_every_export():
    made = pd.Recording(pd.Event(HOSTILE + b"\n", sample_type=pd.USUAL | pd.CALLCHAIN))
    made.comm(HOSTILE + b"\n").mmap(b"/" + HOSTILE + b"\n", 0x1000, 0x1000)
    path = made.sample(0x1100, chain=[pd.USER, 0x1100]).write("<a&b>")
    assert any(stack and stack[0].startswith("<script>&\"']]>?[2J") for stack in svg_boxes(path))
    assert len(decode_pprof(path)["sample"]) == 1
    script = hotline("report", "--format", "script", path, text=False).stdout.decode()
    assert "\x1b" not in script and script.count("\n") == 3


@pytest.mark.parametrize("format", ["pprof", "svg", "script"])
def test_an_empty_selection_and_a_full_disk(data, format):
    empty = hotline("report", "--format", format, "--comms", "nobody", data, text=False).stdout
    assert b"heavy" not in (gzip.decompress(empty) if format == "pprof" else empty)
    with open("/dev/full", "w") as full:
        failed = hotline("report", "--format", format, data, stdout=full, status=1)
    assert "No space" in failed.stderr


def script_samples(text):
    """(heading, frames) of each sample, as lists of words."""
    return [(lines[0].split(), [line.split() for line in lines[1:]])
            for lines in map(str.splitlines, text.split("\n\n")) if lines]


def test_script_reads_as_perfs(program, data):
    theirs = script_samples(run("perf", "script", "--no-inline", "-i", data).stdout)
    ours = script_samples(hotline("report", "--format", "script", "--no-inline", data).stdout)
    assert [heading for heading, _ in ours] == [heading for heading, _ in theirs]
    compared = 0
    for (_, our_frames), (_, their_frames) in zip(ours, theirs):
        if their_frames[0][1].startswith("heavy+"):
            assert our_frames[0] == their_frames[0]
            assert all(frame in our_frames for frame in their_frames if frame[-1] == f"({program})")
            compared += 1
    assert compared > 20


@pytest.mark.parametrize("options", [
    [], ["--symbols", "mix"], ["--time"], ["--max-stack", "2"],
    ["--max-stack", "3"], ["--no-inline"]])
def test_script_honours_filters(data, options):
    if options == ["--time"]:
        times = run("perf", "script", "-i", data, "-G", "--ns", "-F", "time").stdout.split(":")
        options = ["--time", f"{times[10].strip()},{times[-20].strip()}"]
    samples = script_samples(hotline("report", "--format", "script", data, *options).stdout)
    stacks = [((heading[0], *(re.sub(r"\+0x\w+$", "", frame[1]) for frame in reversed(frames))),
               int(heading[-2])) for heading, frames in samples]
    folded = plain(hotline_folded("report", data, *options))
    assert stacks and tally(stacks) == tally(
        (tuple(re.sub(r"\+0x\w+$", "", name) for name in stack), period)
        for stack, period in folded.items())


def test_script_of_a_live_run(program):
    samples = script_samples(hotline("top", "--format", "script", "--", program, "100").stdout)
    heavy = [frames for _, frames in samples if frames[0][1].startswith("heavy+")]
    assert len(heavy) > 20
    assert all(any(frame[1].startswith("main+") for frame in frames) for frames in heavy)


def test_folded_input_is_written_back_and_merged(data):
    Path("in").write_text(FOLDED)
    assert hotline_folded("report", "in") == parse_folded(FOLDED)
    assert hotline_folded("report", "in", "-", input=FOLDED) == tally(
        2 * list(parse_folded(FOLDED).items()))
    ours = hotline("report", "--format", "folded", data).stdout
    assert hotline("report", "--format", "folded", "-i", "-", input=ours).stdout == ours
    assert "no single samples" in hotline("report", "--format", "script", "in", status=1).stderr


@pytest.mark.parametrize("period", [1, 250000])
def test_folded_sums_of_a_fixed_period_are_not_taken_for_samples(period):
    text = "".join(f"f{count} {count * period}\n" for count in (2, 3, 10))
    [event] = hotline_json("report", "-", input=text)["events"]
    assert (event["samples"], event["period"]) == (15, 15 * period)


def test_folded_marks_are_understood():
    Path("in").write_text(FOLDED)
    rows = {row["symbol"]: row for row in hotline_json("report", "in")["rows"]}
    assert (rows["skip"]["inlined"], rows["parse"]["total"]) == (True, 40)
    assert rows["copy"]["dso"] == "[kernel.kallsyms]"
    assert hotline_folded("report", "in", "--no-inline")["app", "main", "parse"] == 40


@pytest.mark.parametrize("saved", [
    FOLDED.replace("\n", "\r\n").encode(), FOLDED.replace("\n", "\r").encode(),
    FOLDED.encode("utf-8-sig"), FOLDED.encode("utf-16"), ("\ufeff" + FOLDED).encode("utf-16-be"),
    FOLDED.rstrip().encode(), ("# made in 2024\n\n" + FOLDED + "\n \n").encode(),
    FOLDED.replace(" 30\n", "\t30.0  \n  ").replace(";main;", " ; main ; ").encode(),
    FOLDED.replace(" 10\n", " 4\napp;main;parse 6\nunused 0\n").encode()], ids=range(9))
def test_folded_files_as_people_save_them(saved):
    Path("in").write_bytes(saved)
    done = hotline("report", "--format", "folded", "in")
    assert (parse_folded(done.stdout), done.stderr) == (parse_folded(FOLDED), "")


def test_folded_oddities_are_told():
    done = hotline("report", "--format", "folded", "-", input="a 0.25\nb 1,000\nc 1.5\nd -1\n")
    assert done.stdout == "a 25\nc 150\n"
    assert "stdin:2:" in done.stderr and "out: 2" in done.stderr and "by 100" in done.stderr
    [stack] = hotline_folded("report", "-", input="f;" * 50000 + "leaf 1\n")
    assert (stack[0], len(stack), stack[-1]) == ("[truncated]", 8193, "leaf")
    heavy = f"a {2**40}\n" * 2
    assert hotline_folded("report", "-", input=heavy) == {("a",): 2**41}
