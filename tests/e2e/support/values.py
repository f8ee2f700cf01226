"""What the tests of the profile by a value share."""
import math
import re

from support import build

MENU = {"roast": 0.7, "soup": 0.2, "salad": 0.1}
MARKS = ("[outside]", "[unreadable]", "[other]")


def dishes(flags="-O2", compiler="gcc"):
    return build("dishes.c", f"{flags} -g -pthread", compiler)


def samples_in(script):
    """[(value, period)] of the samples that were taken inside the function."""
    found = re.findall(r" (\d+) cpu-clock: \n(?:\t.*\n)*\t +0 \[(.*)\] \(\[unknown\]\)\n\n", script)
    assert len(found) == script.count(" cpu-clock: ")
    return [(value, int(period)) for period, value in found if value != "outside"]


def assert_shares(samples, true):
    """Within 3 points, or what chance allows. A load makes periods uneven, and then the samples
    count for fewer."""
    whole = sum(period for _, period in samples)
    worth = whole ** 2 / sum(period ** 2 for _, period in samples)
    assert worth >= 20, samples
    for value in {value for value, _ in samples} | true.keys():
        share = true.get(value, 0)
        found = sum(period for each, period in samples if each == value) / whole
        bound = max(0.03, 4.5 * math.sqrt(share * (1 - share) / worth))
        assert abs(found - share) <= bound, (value, found, worth)
