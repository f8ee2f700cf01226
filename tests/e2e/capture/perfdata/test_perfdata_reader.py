"""The reader on its own, on recordings that are built byte by byte."""
import os
import random
import resource
import subprocess
from pathlib import Path

import pytest

import support.perfdata as pd
from support import hotline, started, wait_until
from support.machine import needs
from support.perfdata import EVERY_FIELD, KERNEL, USER, USER_DEFERRED, USUAL, Event, Recording
from support.recordings import DUMP, dump


def records(made, kind=None, **options):
    found, notes = dump(made.write(**options))
    assert not notes
    return [record for record in found if kind in (None, record["kind"])]


def column(found, *keys):
    return [record[keys[0]] if len(keys) == 1 else tuple(record[key] for key in keys)
            for record in found]


def hexes(*numbers):
    return [hex(number) for number in numbers]


def many_samples(count, made=None):
    made = made or Recording()
    for number in range(count):
        made.sample(number + 1, period=number + 1)
    return made


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("pipe", [False, True])
def test_every_field_in_either_byte_order(order, pipe):
    comm, mmap, full, bare, other, fork, end, lost = records(pd.rich_recording(order), pipe=pipe)
    assert column([comm], "name", "is_exec", "cpu", "time") == [("shop", True, 1, 1001)]
    assert column([mmap], "path", "place", "time") == [
        ("/bin/shop", hexes(0x1000, 0x2000, 0x3000), 1002)]
    assert full == {"kind": "sample", "event": "cycles", "time": 1003, "pid": 3, "tid": 4, "cpu": 2,
                    "ip": "0x1234", "period": 5, "chain": hexes(USER, 0x1234, 0x1300),
                    "branches": hexes(1, 2, 0, 3, 4, 0), "regs": hexes(10, 11, 12),
                    "raw": b"abcd".hex(), "stack": b"12345678".hex(), "stack_is_full": False}
    assert column([bare], "regs", "chain", "stack_is_full") == [([], [], True)]
    assert column([other], "event", "ip", "period", "cpu") == [("cpu-clock", "0x1236", 7, -1)]
    assert column([fork], "kind", "pid", "parent", "was_running") == [("fork", 5, 3, True)]
    assert column([end, lost], "kind") == ["exit", "lost"]
    assert column([lost], "event", "lost") == [("cpu-clock", 9)]


def test_any_choice_of_fields_is_found_and_ordered():
    rng = random.Random(1)
    for _ in range(25):
        fields = rng.getrandbits(24) & EVERY_FIELD | pd.IP | pd.TIME | rng.choice(
            [pd.ID, pd.IDENTIFIER])
        made = Recording(*(Event(name, sample_type=fields, ids=(id,), period=3)
                           for name, id in (("a", 5), ("b", 6))), order=rng.choice("<>"))
        made.sample(2, event=1, time=30, period=9).comm("x", event=1, time=20)
        found = records(made.sample(1, time=10, period=9))
        assert column(found, "event", "time") == [("a", 10), ("b", 20), ("b", 30)], hex(fields)
        assert found[2]["period"] == (9 if fields & pd.PERIOD else 3)


@pytest.mark.parametrize("size", [0, 64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 256])
def test_every_attr_size(size):
    made = Recording(Event("a", ids=(1,), sample_type=USUAL | pd.ID),
                     Event("b", ids=(2,), sample_type=USUAL | pd.ID), attr_size=size)
    made.sample(1, event=1)
    assert column(records(made, gap=24) + records(made, pipe=True), "event") == ["b", "b"]


def test_feature_bits_of_a_32_bit_big_endian_machine():
    made = Recording(order=">", arch="ppc", long_bits=32).sample(1)
    made.features.update({5: b"", 40: b"unknown", 200: b"unknown"})
    header = hotline("report", "--header-only", made.write()).stdout
    assert "# hostname : host\n" in header and "# arch : ppc\n" in header


@pytest.mark.parametrize("event, name", [
    (Event("cycles:ppp"), "cycles"), (Event("cpu/cycles/uP"), "cpu/cycles/"),
    (Event("cpu_atom/cycles:u/"), "cpu_atom/cycles/"), (Event("mem:0x10:rw"), "mem:0x10:rw"),
    (Event("sched:sched_switch:k", type=2), "sched:sched_switch"), (Event("a:up", type=2), "a:up"),
    (Event(None, type=0, config=1), "instructions"), (Event(None, config=1), "task-clock"),
    (Event(None, type=3, config=0x10002), "LLC-load-misses"),
    (Event(None, type=0, config=8 << 32), "cpu_atom/cycles/"),
    (Event(None, type=4, config=0x1a8), "r1a8")])
def test_event_names(event, name):
    made = Recording(event).sample(1)
    made.features[16] = made.pack("II", 1, 8) + made.string("cpu_atom")
    assert column(records(made) + records(made, pipe=True, features_first=True),
                  "event") == [name, name]


def test_namesake_events_stay_apart():
    made = Recording(*(Event(name, ids=(id,), sample_type=USUAL | pd.ID)
                       for id, name in enumerate(["cycles:u", "cycles:k", "a", "a"], 1)))
    for event in range(4):
        made.sample(1, event=event)
    assert column(records(made), "event") == ["cycles:u", "cycles:k", "a", "a#2"]


def test_a_pipe_names_its_events_late():
    made = Recording(Event(None, type=2, config=5, ids=(3,))).comm("x")
    made.add(78, made.words([2, 3]) + pd.c_string("net:drop")).sample(1)
    assert column(records(made, "sample", pipe=True), "event") == ["net:drop"]


def test_unknown_records_and_payloads_are_stepped_over():
    made = Recording().add(40, b"12345678").add(99, b"odd").sample(1)
    decoy = Recording().sample(0xbad).records[0]
    made.add(66, made.pack("I", len(decoy)), payload=decoy).sample(2)
    made.add(71, made.words([len(decoy) * 9000, 0, 0, 0, 0]), payload=decoy * 9000).sample(3)
    for found, notes in (dump(made.write()), dump("-", input=made.as_pipe().decode("latin1"),
                                                  encoding="latin1")):
        assert column(found, "ip") == hexes(1, 2, 3)
        assert "AUX trace" in notes


@pytest.mark.parametrize("kind", [81, 83])
@pytest.mark.parametrize("piece", [13, 60000])
def test_compressed_pieces_are_one_stream(kind, piece):
    made = many_samples(9000).compress(kind, piece)
    made.records.insert(1, made.record(68))
    made.sample(9001, period=9001)
    assert column(records(made), "period") == list(range(1, 9002))


def test_a_round_is_not_a_barrier():
    made = Recording().sample(1, time=10).sample(4, time=40).round()
    made.sample(2, time=20).sample(6, time=60).round().sample(5, time=50).comm("now", time=0)
    found = records(made.round().sample(7, time=60), "sample")
    assert column(found, "ip") == hexes(1, 2, 4, 5, 6, 7)


@pytest.mark.parametrize("has_rounds", [False, True])
def test_buffers_of_many_cpus_are_merged_stably(has_rounds):
    rng, made, written = random.Random(2), Recording(), []
    for round in range(40):
        for cpu in range(8):
            # Each buffer is read a little later than the one before.
            start = 1000 * round + 100 * cpu + 1
            for time in sorted(rng.randrange(start, start + 1000, 10) for _ in range(60)):
                written.append((time, len(written) + 1))
                made.sample(1, time=time, period=len(written))
        if has_rounds:
            made.round()
    assert column(records(made), "time", "period") == sorted(written)


def test_mappings_without_times_keep_their_place_in_the_file():
    made = Recording(Event(flags=0)).mmap("/a", 0, 9).sample(1).mmap("/b", 0, 9).sample(2)
    assert column(records(made), "kind") == ["mmap", "sample"] * 2


def test_a_directory_is_merged_by_time():
    made = Recording().comm("x", time=0)
    made.features[24] = made.pack("Q", 1)
    os.mkdir("threads")
    made.write("threads/data")
    for part in range(3):
        bare = Recording()
        for time in range(part + 1, 30001 if part < 2 else 0, 2):
            bare.sample(1, time=time)
        Path(f"threads/data.{part}").write_bytes(
            b"".join((bare.compress() if part == 1 else bare).records))
    found, notes = dump("threads")
    assert (column(found, "time"), notes) == (list(range(30001)), "")
    assert "only the head" in dump("threads/data")[1]


@pytest.mark.parametrize("inherit", [0, pd.INHERIT])
def test_a_group_read_is_a_sample_of_each_member_that_rose(inherit):
    shared = {"sample_type": USUAL | pd.ID | pd.READ, "flags": pd.SAMPLE_ID_ALL | inherit,
              "read_format": pd.READ_GROUP | pd.READ_ID | pd.READ_ENABLED | pd.READ_LOST}
    made = Recording(Event("a", ids=(1,), **shared), Event("b", ids=(2,), **shared))
    for tid, a, b in ((1, 10, 0), (1, 25, 7), (1, 25, 7), (2, 30, 9)):
        made.sample(1, period=999, tid=tid, read=[2, 555, a, 1, 0, b, 2, 0])
    assert column(records(made), "event", "period") == [
        ("a", 10), ("a", 15), ("b", 7), ("a", 30 if inherit else 5), ("b", 9 if inherit else 2)]


def test_a_single_counter_is_read_too():
    made = Recording(Event(sample_type=USUAL | pd.READ, read_format=pd.READ_RUNNING | pd.READ_ID))
    made.sample(1, read=[10, 555, 4]).sample(1, read=[14, 556, 4])
    assert column(records(made), "period") == [10, 4]


def test_branch_counters_apply_to_the_whole_group():
    shared = {"sample_type": USUAL | pd.ID | pd.BRANCH_STACK | pd.REGS_USER, "regs_user": 1}
    made = Recording(Event("a", ids=(1,), **shared),
                     Event("b", ids=(2,), branch_sample_type=pd.BRANCH_COUNTERS, **shared))
    made.features[17] = made.pack("I", 1) + made.string("{anon_group}") + made.pack("II", 0, 2)
    made.sample(1, branches=[(1, 2)], counters=True, regs=[42])
    assert column(records(made), "regs") == [hexes(42)]


def test_deferred_chains_join_their_samples():
    made = Recording(Event(sample_type=USUAL | pd.CALLCHAIN))
    for period, tid, cookie in ((1, 1, 77), (2, 1, 77), (3, 2, 77), (4, 1, 78)):
        made.sample(0xf0, period=period, tid=tid, chain=[KERNEL, 0xf0, USER_DEFERRED, cookie])
    made.deferred_chain(77, [0x10, 0x20], tid=1).deferred_chain(99, [0x30], tid=2)
    whole, kernel = hexes(KERNEL, 0xf0, USER, 0x10, 0x20), hexes(KERNEL, 0xf0)
    assert sorted(column(records(made), "period", "chain")) == [
        (1, whole), (2, whole), (3, kernel), (4, kernel)]


def test_the_closing_summary_of_losses_is_not_counted_twice():
    made = Recording(Event(read_format=pd.READ_LOST)).lost(5).lost_samples(2).lost(6)
    assert sum(column(records(made.lost_samples(12, time=0)), "lost")) == 2 + 12


@pytest.mark.parametrize("pipe", [False, True])
def test_build_ids_come_from_the_record_or_the_table(pipe):
    sha, md5 = bytes(range(1, 21)), bytes(range(1, 17))
    made = Recording().build_id("/sized", md5).build_id("/old", sha, sized=False)
    made.build_id("/padded", md5, sized=False).build_id("/own", sha)
    made.build_id("/boot/vmlinux-6", sha, mode=pd.MODE_KERNEL)
    made.mmap("/sized", 0, 1).mmap("/old", 0, 1, version=1).mmap("/padded", 0, 1)
    made.mmap("/own", 0, 1, build_id=md5).mmap("/none", 0, 1, executable=False)
    made.mmap("[kernel.kallsyms]_text", 0, 1, pid=-1, mode=pd.MODE_KERNEL)
    found = records(made, pipe=pipe)
    assert column(found, "build_id") == [id.hex() for id in (md5, sha, md5, md5, b"", sha)]
    assert column(found, "executable") == [True] * 4 + [False, True]


@pytest.mark.parametrize("form", ["file", "killed", "pipe"])
def test_a_cut_recording_gives_every_whole_record(form):
    made = many_samples(5)
    whole = made.as_pipe() if form == "pipe" else made.as_file(killed=form == "killed")
    start, size = whole.index(made.records[0]), len(made.records[0])
    for length in (start + 3, start + 2 * size + 9, start + 5 * size - 1):
        Path("cut").write_bytes(whole[:length])
        found, notes = dump("cut")
        assert len(found) == (length - start) // size
        assert ("killed" if form == "killed" else "truncated") in notes


def test_damage_costs_only_what_follows_or_the_record_itself():
    made = many_samples(3)
    for tail, note in ((b"[ perf record: Woken up 1 times ]\n", "text"), (bytes(64), "damaged"),
                       (made.record(81, b"no zstd here"), "damaged")):
        Path("bad").write_bytes(made.as_pipe() + tail + made.records[0])
        found, notes = dump("bad")
        assert len(found) == 3 and note in notes
    made = Recording(Event(sample_type=USUAL | pd.CALLCHAIN)).sample(1, chain=[1]).sample(2)
    made.records[0] = made.records[0][:-16] + made.words([2**61, 1])
    found, notes = dump(made.write())
    assert column(found, "ip") == ["0x2"] and "skipped: 1" in notes


def test_a_file_that_shrinks_while_it_is_read():
    made = Recording()
    made.records = (many_samples(100).records + [made.record(68)]) * 2000
    with started(DUMP, made.write(), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        reader.stdout.readline()
        os.truncate("perf.data", 0)
        _, notes = reader.communicate(timeout=60)
    assert reader.returncode == 0 and b"truncated while it was being read" in notes


def test_a_pipe_gives_its_records_before_it_ends():
    made = Recording().sample(1).round().round()
    with open("out", "w") as out, started(DUMP, "-", stdin=subprocess.PIPE, stdout=out) as reader:
        reader.stdin.write(made.as_pipe())
        reader.stdin.flush()
        wait_until(lambda: '"0x1"' in Path("out").read_text(), "the first sample")


def test_a_file_can_be_piped_or_redirected_in():
    path = many_samples(3000).write()
    with open(path) as redirected:
        assert dump("-", stdin=redirected) == dump(path)
    with started("cat", path, stdout=subprocess.PIPE) as cat:
        assert dump("-", stdin=cat.stdout) == dump(path)


@needs("a build without sanitizers")
def test_a_pipe_without_rounds_is_read_in_bounded_memory():
    made = Recording(Event(sample_type=USUAL | pd.STACK_USER))
    megabytes, limit = 600, (400 << 20,) * 2
    megabyte = Recording(*made.events).sample(1, stack=bytes(32 << 10)).records[0] * 32
    with started(DUMP, "-", "count", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit)) as reader:
        reader.stdin.write(made.as_pipe())
        for _ in range(megabytes):
            reader.stdin.write(megabyte)
        assert int(reader.communicate()[0].split()[1]) == 32 * megabytes


def test_a_compression_bomb_is_refused():
    made = Recording()
    frame_header, run_of_128k = b"\x28\xb5\x2f\xfd\x00\x58", b"\x02\x00\x10\x7f"
    made.add(81, frame_header + run_of_128k * 16000)
    assert "thousands of times" in dump(made.write())[1]


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"), (b"\0\1\2" * 50, "is not a perf.data"), (b"some words\n", "not a perf.data"),
    (b"\x7fELF" + bytes(99), "is a program"), (b"\x1f\x8b" + bytes(99), "gunzip"),
    (b"PERFFILE" + bytes(99), "too old"), (b"PERFILE2", "cut short"),
    (Recording().as_file()[:50], "header is damaged"), (Recording().as_file()[:150], "events"),
    (Recording().as_pipe()[:16], "no events"),
    (Recording(*[Event(None)] * 4097).as_pipe(), "more than 4096 events")], ids=range(11))
def test_what_is_no_recording_is_named(content, message):
    Path("bad").write_bytes(content)
    assert message in hotline("report", "bad", status=1).stderr


def test_paths_that_are_no_recording_are_named():
    os.mkdir("folder")
    assert "is a directory" in hotline("report", "folder", status=1).stderr
    assert "No such file" in hotline("report", status=1).stderr
    assert "not a regular file" in hotline("report", "/dev/zero", status=1).stderr
    assert "stdin is empty" in hotline("report", "-i", "-", input="", status=1).stderr


@needs("root")
def test_another_users_recording_needs_force():
    os.chown(many_samples(1).write(), 12345, 12345)
    assert "use -f" in hotline("report", status=1).stderr
    assert "cpu-clock" in hotline("report", "-f").stdout


def test_header_text_stays_text():
    made = Recording(Event("a\nb")).sample(1)
    made.features[3] = made.string("\x1b[2Jhost\n# arch : fake")
    header = hotline("report", "--header-only", made.write()).stdout
    assert "# hostname : ?[2Jhost?# arch : fake\n" in header and "name = a?b," in header
