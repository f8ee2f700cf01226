"""Random keys, clicks and sizes in each view of a live target. $SEED and $MONKEY_ROUNDS vary the
run. It is an ordinary user among processes of its own, since it may choose any of them."""
import os
import random
import re

import pytest

from support import ROOT, run
from support.live import unprivileged
from support.machine import needs

pytestmark = [needs("root"), needs("namespaces", "pid", "mount-proc"), needs("debug registers")]

ANNOTATED = [("\r", r"Total +Line")]
PICKER = [*ANNOTATED, ("p", r"\[x\] ")]
WATCHING = [*PICKER, ("\r", r"│ +\S+ = ")]
# {view: the keys that lead there, each with what it shows}
OPENINGS = {
    "own code": [("O", "own code")],
    "elapsed time": [("u", r"wall-clock[\s\S]*% .* running")],
    "threads": [("8", r"Run +Ready[\s\S]*% .* shop")],
    "picker": PICKER,
    "values": WATCHING,
    "probes": [*WATCHING, ("5", r"[Hh]its")],
    "by value": [*PICKER, ("b", r"Self .* in (bucket|takings|checksum)")],
    "calls": [("5D", "(?i)time"), ("checkout count\r", r"p50 .* p99 ")],
    "processes": [("P", r"iB +(yes|no)? ")],
}


def bound_keys():
    """The default keys of all actions, so that a new one is tried too."""
    headers = [ROOT / "src/browser/actions.h", *sorted(ROOT.glob("src/browser/actions/*.h"))]
    found = re.findall(r'X\(ACT_\w+,[\s\\]+"[^"]+",[^"]+"([^"]*)"',
                       "".join(path.read_text() for path in headers))
    keys = [key.replace("Ctrl-", "C-").replace("Shift-", "B") for key in " ".join(found).split()]
    assert {"Enter", "O", "C-T"} <= set(keys)
    # The help can quit and suspend too. Esc and Del go by other names in tmux.
    left_out = "q", "C-C", "C-Z", "?", "h", "F1", "Esc", "Del"
    return [key for key in keys if key not in left_out] + ["DC"]


def random_keys(chance):
    keys = bound_keys()
    # What changes the view is rare enough for the monkey to stay a while.
    weights = [0.2 if key.isdigit() or key in "XPW" else 4 if key in ("Enter", "Down") else 1
               for key in keys]
    for key in chance.choices(keys, weights, k=40):
        # No file's name is to get a slash, so that W writes only here.
        yield from {"/": ["/", "C-u"], ";": [r"\;"]}.get(key, [key])
        if chance.random() < 0.08:
            yield from chance.choice([["Escape", "C-l"], ["é"], ["漢"], ["BSpace"]])


@pytest.mark.parametrize("view", OPENINGS)
def test_keys_at_random(terminal, view):
    chance = random.Random(f"{view} {os.environ.get('SEED', 1)}")
    with unprivileged() as user:
        program = user.folder / "shop"
        run("gcc", "-O2", "-g", "-pthread", user.share(ROOT / "examples/shop.c"), "-o", program)
        launcher = user.launcher(*chance.choice([[], ["perf_event_open"]]))
        screen = terminal("--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c",
                          '"$@"; exit $?', "-", *launcher, user.hotline, "--", program,
                          program="unshare", env={"EDITOR": "true"})
        screen.wait_for(r"\d{2} samples[\s\S]*Self.*\n.*% .* (bucket|takings|checksum) ")
        for keys, shown in OPENINGS[view]:
            screen.type(keys)
            screen.wait_for(shown)
        for _ in range(int(os.environ.get("MONKEY_ROUNDS", 4))):
            screen.press(*random_keys(chance))
            button = chance.choice([0, 0, 2, 64, 65])
            screen.type(f"\x1b[<{button};{chance.randint(1, 80)};{chance.randint(1, 24)}M" * 2)
            screen.resize(chance.randint(1, 170), chance.randint(1, 50))
            screen.screen()
        screen.resize(80, 24)
        screen.type("\x1b\x0c" * 8 + "1?")
        # A click may have landed on the hint that quits.
        screen.wait_until(lambda text: re.search("Move up a page|Unfold everything", text) or
                          screen.status() is not None)
        shown = screen.screen()
        if screen.status() is None:
            screen.press("C-c")
        assert screen.wait_exit() == 0, shown
