"""What users made with release 0.1, and the scripts that they wrote for it, keep working."""
import json
import re
import shutil
from pathlib import Path

import pytest

from support import hotline, recording, run
from support.live import busy
from support.machine import need, needs
from support.released import released, released_tree

SUBCOMMANDS = ["top", "record", "report", "annotate", "diff", "probe", "config"]
# Something that 0.1 takes, for each kind of argument in its help.
ARGUMENTS = {"CPUS": "0", "EVENT": "cpu-clock", "FORMAT": "json", "KEY,...": "sym", "MODE": "flat",
             "NAME|FILE": "dark", "RANGE": "10%-30%", "SIZE": "64", "WHEN": "never", "DIR": ".",
             "TEXT": ","}


def counts(program, path, *options):
    """Each event's samples and period, and the same for each row."""
    report = json.loads(program("report", "--format", "json", path, *options).stdout)
    return ({event["name"]: (event["samples"], event["period"]) for event in report["events"]},
            {(row.get("symbol"), row.get("tid")): (row["samples"], row["self"])
             for row in report["rows"] if row["samples"]})


def samples_by_perf(path):
    return len(run("perf", "script", "-i", path, "-G", "-F", "event").stdout.splitlines())


@needs("perf events")
@pytest.mark.parametrize("options", ["", "-z", "--raw-stacks", "--call-graph none",
                                     "--sampler ptrace", "-e cpu-clock,page-faults"])
def test_its_recordings_open_with_the_same_counts(options):
    released("record", *options.split(), "--", busy(), "split", 0.1)
    events, rows = counts(hotline, "perf.data", "-s", "tid")
    assert (events, rows) == counts(released, "perf.data", "-s", "tid")
    assert sum(samples for samples, _ in events.values()) == samples_by_perf("perf.data") > 0
    assert counts(hotline, "perf.data", "-S", "heavy") == \
        counts(released, "perf.data", "-S", "heavy")


@needs("perf events")
@pytest.mark.parametrize("options", [
    [], ["-z"], ["--sampler", "ptrace"], ["-e", "wall-clock"], ["--off-cpu"],
    ["--by", "main argv[1]"], ["--within", "split", "--slower-than", "1ms"]], ids=" ".join)
def test_it_opens_our_recordings(options):
    if {"--by", "--within"} & set(options):
        need("debug registers")
    hotline("record", *options, "--", shutil.copy(busy(), "."), "split", 0.1)
    events, rows = counts(released, "perf.data", "-s", "tid")
    ours, our_rows = counts(hotline, "perf.data", "-s", "tid")
    assert (list(events.values()), rows) == (list(ours.values()), our_rows)
    assert sum(samples for samples, _ in events.values()) == samples_by_perf("perf.data") > 0
    stacks = released("report", "--format", "folded").stdout
    assert re.search(r";split;heavy[; ]", stacks)


def settings(text):
    """{(section, name): value} of what `hotline config` prints."""
    found, section = {}, None
    for line in text.splitlines():
        if line.startswith("["):
            section = line
        elif match := re.match(r"([\w-]+) = ?(.*?)\s*(?: # .*)?$", line):
            found[section, match[1]] = match[2]
    return found


def write_config(text):
    path = Path(".config/hotline/config")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_its_config_files_and_themes_mean_the_same():
    def assert_kept(theirs, *options):
        done = hotline("config", *options)
        assert done.stderr == ""
        assert theirs and theirs.items() <= settings(done.stdout).items()

    for theme in (released_tree() / "themes").iterdir():
        printed = settings(released("config", "--theme", theme).stdout)
        assert_kept({key: value for key, value in printed.items() if key[0] == "[colors]"},
                    "--theme", theme)
    write_config("[colors]\ntheme = light\ntop = #d787d7, inherit, bold\n[options]\nmouse = no\n"
                 "[report]\nsort = sym,srcline\n[source]\ndirectory = /src\n"
                 "[keys]\nfreeze = u, O, D, b, 8, P, F, M, A, S\n")
    write_config(printed := released("config").stdout)
    assert_kept(settings(printed))


def flags(program, subcommand):
    """{long name: (letter, argument)}, as --help gives them."""
    found = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)(?: (\S+))?(?:  |$| (?=[a-z]))",
                       program(subcommand, "--help").stdout, re.M)
    return {name: (letter, argument) for letter, name, argument in found}


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_every_flag_in_its_help_is_accepted(subcommand):
    theirs, ours = flags(released, subcommand), flags(hotline, subcommand)
    assert len(theirs) == len(re.findall(r"^  (?:-\w,|   ) --",
                                         released(subcommand, "--help").stdout, re.M))
    hotline(subcommand, "--no-such-flag", "--help", status=2)
    for name, (letter, argument) in theirs.items():
        assert ours[name][0] == letter or not letter
        choices = [re.sub(r"\[.*", "", each) for each in argument.split("|") if each[:1].islower()]
        plain = [] if argument[:1] in ("", "[") else [ARGUMENTS.get(argument, "1")]
        for value in [[choice] for choice in choices] or [plain]:
            released(subcommand, name, *value, "--help")
            hotline(subcommand, name, *value, "--help")


def fields(value, path=""):
    """Each path to a field, with the type of its value where it has one."""
    if isinstance(value, dict):
        return set().union(*({f"{path}.{name}"} | fields(inner, f"{path}.{name}")
                             for name, inner in value.items()))
    if isinstance(value, list):
        return set().union(*(fields(each, f"{path}[]") for each in value))
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return set() if value is None else {f"{path}: {kind}"}


def assert_fields_kept(subcommand, *arguments):
    theirs, ours = ([json.loads(text)] if "--watch" not in arguments
                    else [json.loads(line) for line in text.splitlines()]
                    for text in (program(subcommand, "--format", "json", *arguments).stdout
                                 for program in (released, hotline)))
    assert fields(theirs) and fields(theirs) - fields(ours) == set()


@needs("perf events")
def test_its_json_fields_are_all_there():
    path = recording(busy(), "split", 0.3)
    assert_fields_kept("report", path)
    assert_fields_kept("report", path, "-s", "sym,dso,srcline,srcfile,comm,pid,tid,cpu")
    assert_fields_kept("annotate", "-i", path, "heavy")
    assert_fields_kept("diff", path, path)
    for query in (["-F"], ["-L", "split"], ["-V", "split"], ["-D", "main argc"]):
        assert_fields_kept("probe", "-x", busy(), *query)


@needs("uprobes")
def test_the_json_fields_of_its_hits_are_all_there():
    assert_fields_kept("probe", "--watch", "main argc argv[1]:string", "--", busy(), "split", 0.01)


def test_its_exit_status_for_a_risen_share_keeps_its_meaning():
    Path("old").write_text("a;f 5000\na;g 5000\n")
    Path("slower").write_text("a;f 10000\na;g 10000\n")
    Path("faster").write_text("a;f 5000\na;g 4000\n")
    for program in (released, hotline):
        program("diff", "--fail-over", 1, "old", "slower")
        program("diff", "--fail-over", 1, "old", "faster", status=3)
