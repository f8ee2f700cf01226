"""The suite's own guard: only a fact about the machine can skip a test."""
import errno
import re
import shutil
import sys
from pathlib import Path

from support import ROOT, build, run

TESTS = """
def test_lacking(): need("optional material", Path("absent"))
@needs("optional material", Path("absent"))
def test_lacking_by_mark(): assert False
@needs("optional material", Path("."))
def test_present(): pass

def test_unknown_fact(): need("luck")
def test_call(): pytest.skip("needs root: no")
@pytest.mark.skipif(True, reason="no")
def test_mark(): pass
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.parametrize("case", [])
def test_no_cases(case): pass
"""


def test_any_other_skip_fails():
    shutil.copy(ROOT / "tests/conftest.py", ".")
    Path("test_each.py").write_text("import pytest\nfrom pathlib import Path\n"
                                    f"from support.machine import need, needs\n{TESTS}")
    Path("test_whole.py").write_text("import pytest\npytest.importorskip('absent')\n")
    output = run(sys.executable, "-m", "pytest", "-c", ROOT / "setup.cfg", "--rootdir", ".", "-rA",
                 "--continue-on-collection-errors", ".", status=1).stdout
    assert set(re.findall(r"^(?:FAILED|ERROR) (?:\S+::)?test_(\w+)", output, re.M)) == {
        "unknown_fact", "call", "mark", "xfail", "no_cases", "whole"}
    assert " 1 passed, 2 skipped" in output and "absent is not there" in output


def test_a_wrong_question_to_the_kernel_is_no_refusal():
    program = build("can_open.c")
    for code, status in (errno.EACCES, 1), (errno.EINVAL, 2):
        run(build("refuse.c"), f"perf_event_open={code}", "--", "./can_open", "clock",
            cwd=program.parent, status=status)
