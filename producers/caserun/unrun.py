"""A pytest plugin that reports a test whose body never ran as skipped.

pytest's own report leaves such a test out, as after pytest.exit(), or has it pass, as with
--setup-only, or for an async method of a plain unittest.TestCase.
"""

import re
import warnings

import pytest
from _pytest.reports import TestReport

UNAWAITED = re.compile(r"coroutine '(?:.*\.)?(\w+)' was never awaited")
settled: "set[str]" = set()


def pytest_runtest_logreport(report: TestReport) -> None:
    if report.when == "call" or not report.passed:
        settled.add(report.nodeid)


def pytest_warning_recorded(warning_message: warnings.WarningMessage, nodeid: str) -> None:
    unawaited = UNAWAITED.match(str(warning_message.message))
    if unawaited and nodeid.endswith("::" + unawaited[1]):
        settled.discard(nodeid)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: "pytest.Session") -> None:
    # A failure explains itself, and a worker of xdist runs only its share.
    if session.testsfailed or hasattr(session.config, "workerinput"):
        return
    for item in getattr(session, "items", []):
        if item.nodeid not in settled:
            why = (item.location[0], 0, "pytest never ran its body")
            session.config.hook.pytest_runtest_logreport(report=TestReport(item.nodeid, item.location, {}, "skipped", why, "setup"))
