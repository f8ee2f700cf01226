"""Watches as the session keeps them: one budget for a group, and a stack for each hit."""
from support import HOTLINE, run
from support.machine import needs
from support.probes import own_copy, watch

RARE_CALLS = 200


@needs("uprobes")
def test_a_group_rests_together_and_separate_watches_do_not():
    program = own_copy("hot_and_rare.c")
    hits, _ = watch("--watch", "hot", "--watch", "rare", "--", program)
    assert [hit["sampled"] for hit in hits if hit["probe"] == "rare"] == [False] * RARE_CALLS

    lines = run(HOTLINE.parent / "tests/tools/watch_group", program, "hot", "rare").stdout
    callers = [line.split(" main ")[0] for line in lines.splitlines()]
    assert set(callers) == {"hot", "rare tick"}
    assert callers.count("rare tick") < RARE_CALLS
