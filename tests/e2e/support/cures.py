"""Trying the cure of a Health problem.

A test that provokes a problem, applies the cure that was printed and sees the problem go is marked
`@cures("its-slug")`.
"""
import re

import pytest

cures = pytest.mark.cures


def finding(report, problem):
    """The one finding of that kind in a JSON report."""
    found = [each for each in report["health"] if each["problem"] == problem]
    assert len(found) == 1, (problem, report["health"])
    return found[0]


def advised(report, problem, pattern):
    """What `pattern`, or its group, matches in the cure of that problem."""
    advice = finding(report, problem)["advice"]
    match = re.search(pattern, advice)
    assert match, (pattern, advice)
    return match[match.lastindex or 0]
