"""The ptrace back end for an ordinary user, where Yama lets only ancestors trace, as on Ubuntu."""
import json

import pytest

from guest import background, sysctl


@pytest.fixture(autouse=True)
def yama(guest):
    with sysctl(guest, "yama/ptrace_scope", 1):
        yield


def watch(guest, *arguments, **options):
    done = guest.hotline("probe", "--format", "json", *arguments, nobody=True, **options)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def test_a_command_and_all_its_descendants(guest):
    with sysctl(guest, "perf_event_paranoid", 3):
        # An emulated CPU can be so slow that even these few hits would go past the budget.
        hits, messages = watch(guest, "--all-hits", "--watch", "mark n half word", "--",
                               "/bin/traced", "family")
    assert "with ptrace" in messages
    assert [hit["values"] for hit in hits] == [
        {"n": n, "half": n / 2, "word": f"heap {n}"} for n in range(50)]


def test_an_orphan_can_still_be_traced_when_the_need_comes_later(guest):
    """Each run has the code at another address, so the watch must leave perf's breakpoints."""
    script = ("mkfifo go$$; ( (read line <go$$; exec traced turns) & ); "
              "for i in 1 2 3 4 5 6; do traced reborn; done; echo >go$$; exec sleep 60")
    with sysctl(guest, "perf_event_paranoid", 2):
        hits, messages = watch(guest, "-x", "/bin/traced", "--watch", "turn phase", "--count", 5,
                               "--", "sh", "-c", script)
    assert "with hardware breakpoints" in messages and len(hits) == 5
    assert "unwatched" not in messages


def test_a_running_process_is_refused_with_the_cure(guest):
    with background(guest, "refuse -- traced turns") as pid:
        guest.run(f"until [ $(cat /proc/{pid}/comm) = traced ]; do usleep 10000; done")
        words = ["--prober", "ptrace", "--watch", "turn name", "--count", 1, "-p", pid]
        assert "sysctl kernel.yama.ptrace_scope=0" in watch(guest, *words, status=1)[1]
        with sysctl(guest, "yama/ptrace_scope", 0):
            assert watch(guest, *words)[0][0]["values"]["name"] in ("red", "green", "blue")
