"""The children that a process had before hotline attached to it."""
import json

import pytest

from support import build, hotline, hotline_json, run, shares
from support.cures import advised, cures, finding
from support.live import descendants, problems, running, unprivileged
from support.machine import needs

pytestmark = needs("perf events")


@cures("children-left-out")
@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_tree_takes_in_the_children(sampler):
    with running(build("server.c"), "pool") as server:
        workers = descendants(server.pid)
        words = "--sampler", sampler, "-s", "pid", "-p", server.pid
        alone = hotline_json("top", *words, "--", "true")
        assert "2 child processes" in json.dumps(finding(alone, "children-left-out"))
        assert "children were left out" in hotline("top", "--stdio", *words, "--", "true").stdout
        flag = advised(alone, "children-left-out", r"--\w+")
        whole = hotline_json("top", flag, *words, "--duration", 1)
    assert "children-left-out" not in problems(whole)
    assert {row["pid"] for row in whole["rows"]} == set(workers)


@cures("foreign-children")
@needs("root")
def test_children_of_another_user_are_counted_apart():
    with unprivileged() as user, \
            running(*user.launcher(), user.share(build("server.c")), "private") as server:
        words = "top", "--format", "json", "--tree", "-p", server.pid
        report = json.loads(run(*user.launcher(), user.hotline, *words, "--", "true").stdout)
        assert advised(report, "foreign-children", "sudo")
        cured = json.loads(hotline(*words, "--duration", 1).stdout)
    assert "foreign-children" not in problems(cured)
    assert shares(cured, column="total")["work"] > 0.9
