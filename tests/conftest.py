"""A test skips only for a fact about the machine. Any other skip or expected failure fails."""
import pytest

from support.machine import Lacking, need


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        need(*mark.args)


def refuse_skip(report):
    report.outcome = "failed"
    report.longrepr = f"a skip must come from a fact in support/machine.py: {report.longrepr}"
    vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    if report.skipped and not call.excinfo.errisinstance(Lacking):
        refuse_skip(report)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    report = (yield).get_result()
    if report.skipped:
        refuse_skip(report)
