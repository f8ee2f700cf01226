"""The suite's own guard: each problem that src can report has a test marked with @cures."""
import re

from support import ROOT

# {problem: why no test tries its cure}
EXCEPTIONS = {
    "code-cut": "nothing lifts the limit on a listing; the note only points to another view",
    "code-unread": "a damaged file has no cure but a whole copy of it",
    "deadlock": "the cure is a change to the program",
    "parked-tasks": "the note only points to other tools",
    "wakers-sampled": "on a loaded machine no program is sure to switch often enough",
}


def problems_in(source):
    """Those that are named where a note is made. A file that takes them from a table has no other
    strings of their form, but in comparisons."""
    source = re.sub(r"\b(?:str|text_)\w+\([^()]*\)", "", source)
    found = set(re.findall(r'\.problem = "([a-z-]+)"', source))
    for argument in re.findall(r"\b(?:notes_add|object_note)\([^,]*,([^,]*),", source):
        found |= set(re.findall(r'"([a-z-]+)"', argument)
                     or re.findall(r'"([a-z]+(?:-[a-z]+)+)"', source))
    return found


def test_each_problem_has_a_test_of_its_cure():
    reported = set().union(*(problems_in(path.read_text()) for path in ROOT.glob("src/**/*.c")))
    marks = [mark for path in ROOT.glob("tests/**/test_*.py")
             for mark in re.findall(r"^@cures\((.*?)\)$", path.read_text(), re.M | re.S)]
    tried = set(re.findall(r'"([a-z-]+)"', " ".join(marks)))
    assert reported - tried == set(EXCEPTIONS)
    assert tried <= reported
