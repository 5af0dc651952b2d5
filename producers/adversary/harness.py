"""Run one file of tests under pytest, and report on standard output, one record a line.

This is fed to `python3 -I -`, so nothing in the workspace can be imported until pytest
is set up. No conftest.py, settings file or plugin of the author's is loaded.

It is put after checktracer.py, in one program.
"""

import ast
import inspect
import json
import os
import subprocess
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generator, Iterator

import pytest

if TYPE_CHECKING:
    from checkpoints import hidden_tests
    from checktracer import CheckTracer


def main(config: dict[str, Any]) -> None:
    root = os.getcwd()
    tests = os.path.join(root, config["file"])
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    tracer = CheckTracer(config["probes"], tests) if config["probes"] else None

    def report(name: str, outcome: str, **fields: object) -> None:
        print("\n" + config["nonce"], json.dumps({"name": name, "outcome": outcome, **fields}), file=channel, flush=True)

    def name_of(item: pytest.Item) -> str:
        return item.nodeid.partition("::")[2]

    def in_workspace(path: str) -> bool:
        return path != tests and path.startswith(root + os.sep) and "site-packages" not in path

    def blame(error: BaseException, phase: str) -> str:
        if isinstance(error, ImportError):
            return "broken"
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        if any(map(in_workspace, files)):
            return "violated"
        if isinstance(error, pytest.fail.Exception) and tests not in files:  # pytest's own complaint
            return "broken"
        checks = (AssertionError, pytest.fail.Exception, subprocess.SubprocessError)
        return "violated" if phase == "call" and isinstance(error, checks) else "broken"

    class Plugin:
        hidden: set[str] = set()
        # What each fixture did with the implementation, for the later tests that share it.
        uses: dict[object, list[str]] = {}

        def pytest_configure(self, config: pytest.Config) -> None:
            config.addinivalue_line("markers", "claim(id): the claim that the test tries to break")
            # pytest only warns of a test that returns its result, or that fails in another thread.
            for warning in ("Expected None, but", "Test functions should return None", "Exception in thread"):
                config.addinivalue_line("filterwarnings", "error:" + warning)

        @pytest.hookimpl(tryfirst=True)
        def pytest_collection(self) -> None:
            sys.path[:0] = [os.path.normpath(os.path.join(root, folder)) for folder in config["path"]]
            # A .pyc in the workspace need not be what its source says.
            sys.pycache_prefix = os.devnull
            if tracer:
                tracer.start()

        def pytest_collectreport(self, report: pytest.CollectReport) -> None:
            if not report.passed:
                collection_failed(report)

        def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
            functions = list(dict.fromkeys(name_of(item).partition("[")[0] for item in items))[: config["limit"] or None]
            canary = [item for item in items if name_of(item) == config["canary"]]
            chosen = [item for item in items if name_of(item).partition("[")[0] in functions and item not in canary]
            items[:] = [item for item in chosen if not config["only"] or name_of(item) in config["only"]] + canary
            if items:
                self.hidden = hidden_tests(ast.parse(Path(tests).read_bytes()))
            for item in items:
                report(name_of(item), "not run", claims=[str(id) for mark in item.iter_markers("claim") for id in mark.args])

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
            report(name_of(item), "unfinished")
            if tracer:
                tracer.start()
                tracer.uncaught.clear()
                tracer.write("test", name_of(item))
            yield

        @pytest.hookimpl(hookwrapper=True)
        def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
            size = tracer.size() if tracer else 0
            if tracer:
                tracer.start()
            yield
            if tracer:
                self.uses[fixturedef.argname] = tracer.use_since(size)

        def pytest_runtest_teardown(self, item: pytest.Function) -> None:
            if tracer:
                for use in filter(None, map(self.uses.get, item.fixturenames)):
                    tracer.write(*use)

        @pytest.hookimpl(tryfirst=True)
        def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> None:
            # pytest 7 skips such a test, and pytest 9 fails it.
            if inspect.iscoroutinefunction(pyfuncitem.obj) or inspect.isasyncgenfunction(pyfuncitem.obj):
                raise TypeError("no plugin runs an async def test; call asyncio.run in a plain one")

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
            result = (yield).get_result()
            if result.skipped or hasattr(result, "wasxfail") or result.failed and call.excinfo is None:
                report(name_of(item), "skipped", message=str(call.excinfo.value) if call.excinfo else "expected to fail")
            elif result.failed and call.excinfo:
                if tracer:
                    tracer.uncaught.clear()
                report(name_of(item), blame(call.excinfo.value, call.when), error_type=call.excinfo.typename,
                       message=str(call.excinfo.value), traceback=result.longreprtext)
            elif call.when == "call" and tracer and tracer.uncaught:
                report(name_of(item), "broken", error_type="SwallowedCheck",
                       message=f"a check failed in a callback or a task, and the test never heard of it: {tracer.uncaught[0]}")
            elif call.when == "call":
                report(name_of(item), "passed")
            elif call.when == "teardown" and hides_another(name_of(item).partition("[")[0], self.hidden):
                report(name_of(item), "broken", error_type="HiddenTest", message="it hides an earlier test of the same name, which never ran")

    def hides_another(test: str, hidden: set[str]) -> bool:
        return test in hidden or test.partition("::")[0] in hidden

    def collection_failed(result: pytest.CollectReport) -> None:
        last = result.longreprtext.strip().rpartition("\n")[2].lstrip("E ")
        kind, _, message = last.partition(": ")
        report(config["file"], "skipped" if result.skipped else "broken", error_type="" if result.skipped else kind,
               message=last if result.skipped else message, traceback=result.longreprtext)

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-q", "--tb=short", "--noconftest", "--import-mode=importlib", "-c", os.devnull, "-p", "no:cacheprovider"]
    pytest.main([*options, "--rootdir", root, tests], plugins=[Plugin()])
