"""A pytest plugin that reports a test whose body never ran as skipped, and one that returns False as failed.

pytest's own report leaves such a test out, as after pytest.exit(), or has it pass, as with
--setup-only, or for an async method of a plain unittest.TestCase.
"""

import functools
import inspect
import re
import warnings
from typing import Any, Callable, Iterator

import pytest
from _pytest.reports import TestReport

UNAWAITED = re.compile(r"coroutine '(?:.*\.)?(\w+)' was never awaited")
settled: "set[str]" = set()


def failing_on_false(test: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(test)
    def checked(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        result = test(*args, **kwargs)
        # By its name, NumPy's bool counts too.
        if type(result).__name__ in ("bool", "bool_") and not result:
            raise AssertionError("the test returned False")
        return result

    return checked


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Iterator[None]:
    test = item.obj if isinstance(item, pytest.Function) else None
    # Plugins tell an async test by its function, so that stays as it is.
    if test is None or inspect.iscoroutinefunction(test) or inspect.isasyncgenfunction(test):
        yield
        return
    item.obj = failing_on_false(test)
    yield
    item.obj = test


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
