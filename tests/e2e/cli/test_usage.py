"""Help, and the messages for a command line that is wrong."""
import re

import pytest

from support import hotline, run

SUBCOMMANDS = ["top", "record", "report", "annotate", "diff", "probe", "config"]


def test_the_overview_names_every_subcommand():
    assert re.findall(r"^  (\w+)  ", hotline("--help").stdout, re.M) == SUBCOMMANDS
    assert re.fullmatch(r"hotline \d+\.\d+\.\d+\n", hotline("--version").stdout)


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_help_has_examples_and_fits_a_terminal(subcommand):
    text = hotline(subcommand, "--help").stdout
    assert "hotline" in text.split("Examples:\n")[1]
    assert [line for line in text.splitlines() if len(line) > 80] == []
    assert text == hotline("help", subcommand).stdout


@pytest.mark.parametrize("arguments, message", [
    ("reprot", "did you mean report?"),
    ("python3", "hotline -- python3"),
    ("old.data", "hotline report old.data"),
    ("report --stido", "did you mean --stdio?"),
    ("report -Z", "no option -Z"),
    ("report --sort", "--sort needs a value"),
    ("report --stdio=1", "takes no value"),
    ("report -s sym,dos", "did you mean dso?"),
    ("report --format yaml", "text, json, folded"),
    ("report --color red", "auto, always or never"),
    ("report -g graph,sideways", "does not know 'sideways'"),
    ("report -g graph,0.5,10", "print limit"),
    ("report -F overhead_sys", "-s dso"),
    ("report -t .", "such as a comma"),
    ("report --percentage absolute", "leave out the filters"),
    ("report --no-group", "choose it with -e"),
    ("report -U", "perf's -U, --hide-unresolved is not offered; choose"),
    ("diff -c ratio", "differences of shares"),
    ("top -d 2 -- true", "not perf's delay"),
    ("report --pid 3-1", "numbers such as"),
    ("report --max-stack 0", "above 0"),
    ("report --percent-limit -1", "a number"),
    ("report --time 5,x", "START,STOP"),
    ("top --format folded --sym-annotate f -- true", "text or json"),
])
def test_wrong_usage_names_the_cause_and_the_cure(arguments, message):
    done = hotline(*arguments.split(), status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


@pytest.mark.parametrize("subcommand", ["report", "top", "annotate", "diff"])
def test_every_option_of_perf_is_taken_or_answered(subcommand):
    def options(text):
        found = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", text, re.M)
        return {word for pair in found for word in pair if word}

    theirs = options(run("perf", subcommand, "-h", status=None).stderr)
    assert len(theirs) > 30
    for option in sorted(theirs - options(hotline(subcommand, "--help").stdout)):
        assert "no option" not in hotline(subcommand, option, "-h", "-h", status=None).stderr


def test_a_message_cannot_act_on_the_terminal():
    assert "\x1b" not in hotline("report", "\x1b]0;title\x07", status=1).stderr


def test_perfs_other_subcommands_are_not_taken_for_programs():
    for name, advice in [("script", "--format script"), ("evlist", "--header-only"),
                         ("list", "-e takes"), ("stat", "use perf's")]:
        assert advice in hotline(name, status=2).stderr
