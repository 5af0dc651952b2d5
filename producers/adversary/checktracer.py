"""Log the checks that a test executes. This is put after checkpoints.py."""

import ast
import builtins
import importlib.machinery
import os
import re
import subprocess
import sys
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

import _pytest.assertion.rewrite
import _pytest.outcomes

if TYPE_CHECKING:
    from checkpoints import PROBE, Checkpoints, lines_that_catch
    from tracer import TraceFunction, Tracer

# What unittest, mock, numpy, subprocess and others call their checks. One that is
# written as a `with` statement checks nothing unless it is entered.
CHECK_FUNCTION = re.compile(r"assert(?!Raises|Warns|Logs|NoLogs).*|check_(call|output|returncode)")
CHECK_CONTEXT = re.compile(r"Raises.*|WarningsChecker|_Assert.*Context")
# These functions check something only if given this argument.
CHECK_ARGUMENT = {"run": "check", "raises": "args"}
# Another module's assert is the product's own, unless the module or the function has a helper's name.
HELPER_PATH = re.compile(r"(\b|_)(test|conftest|helper|support|fixture|assert|checks?\b)")
HELPER_FUNCTION = re.compile(r"_*(assert|check|expect|verify)(_|$|[A-Z])")


class CheckTracer(Tracer):
    def __init__(self, config: dict[str, Any], tests: str) -> None:
        super().__init__(config)
        self.tests = tests
        self.root = os.getcwd() + os.sep
        self.muted: dict[str, set[int]] = {}  # has each file that may hold checks
        self.catching: set[int] = set()
        self.uncaught: list[BaseException] = []  # the failed checks that the tests' own code did not catch
        self.others = config["others"]
        setattr(builtins, PROBE, self.on_probe)
        self.hook_compilers()
        self.hook_processes(os.path.dirname(config["log"]))
        if self.others:
            sys.addaudithook(self.on_audit)

    def in_workspace(self, path: str) -> bool:
        return path.startswith(self.root) and "site-packages" not in path

    def hook_compilers(self) -> None:
        loader: Any = importlib.machinery.SourceFileLoader
        rewriter: Any = _pytest.assertion.rewrite
        source_to_code, rewrite_asserts = loader.source_to_code, rewriter.rewrite_asserts

        def add_probes(tree: ast.Module, path: str) -> ast.Module:
            if path == self.tests:
                self.catching = lines_that_catch(tree)
            if os.path.realpath(path) not in self.numbers:
                self.muted[path] = Checkpoints(tree, path == self.tests).muted
            return tree

        def compile_module(loader: object, source: bytes, path: str, *args: object, **kwargs: object) -> object:
            if not self.in_workspace(str(path)):
                return source_to_code(loader, source, path, *args, **kwargs)
            return compile(add_probes(ast.parse(source, path), str(path)), path, "exec", dont_inherit=True)

        loader.source_to_code = compile_module
        rewriter.rewrite_asserts = lambda tree, source, path, *args: rewrite_asserts(add_probes(tree, path), source, path, *args)

    def hook_processes(self, folder: str) -> None:
        """Keep the tracer on the path of a process that is given an environment of its own."""
        popen: Any = subprocess.Popen
        start = popen.__init__

        def start_traced(process: object, *args: object, **kwargs: Any) -> None:
            if kwargs.get("env") is not None:
                path = filter(None, [folder, kwargs["env"].get("PYTHONPATH")])
                kwargs["env"] = {**kwargs["env"], "PYTHONPATH": os.pathsep.join(map(str, path))}
            start(process, *args, **kwargs)

        popen.__init__ = start_traced

    def on_audit(self, event: str, args: tuple[object, ...]) -> None:
        """A file in another language has no probes, so it is enough to open it or name it in a command."""
        for path, number in self.others.items():
            is_opened = event == "open" and os.path.realpath(str(args[0])) == path
            if is_opened or event == "subprocess.Popen" and os.path.basename(path) in str(args[1]):
                self.write("named", number)

    def on_probe(self, in_callbacks: bool) -> None:
        frame = sys._getframe(1)
        if self.is_test_code(frame.f_code):
            self.count_check(frame.f_back, in_callbacks)

    def is_test_code(self, code: CodeType) -> bool:
        if code.co_filename not in self.muted:
            return False
        is_helper = HELPER_PATH.search(code.co_filename[len(self.root):]) or HELPER_FUNCTION.match(code.co_name)
        return code.co_filename == self.tests or bool(is_helper)

    def on_other_call(self, frame: FrameType) -> TraceFunction | None:
        super().on_other_call(frame)
        caller = frame.f_back
        if caller and self.is_test_code(caller.f_code) and self.is_library_check(frame):
            self.count_check(caller, caller.f_code.co_filename == self.tests)
        if frame.f_code.co_filename != self.tests:
            return None
        frame.f_trace_lines = False
        return self.on_error

    def on_error(self, frame: FrameType, event: str, arg: Any) -> TraceFunction:
        """Follow a failed check outwards. The last of the tests' frames that it comes to decides."""
        if event == "exception" and isinstance(arg[1], (AssertionError, _pytest.outcomes.Failed)):
            self.uncaught = [error for error in self.uncaught if error is not arg[1]]
            if frame.f_lineno not in self.catching:
                self.uncaught.append(arg[1])
        return self.on_error

    def is_library_check(self, frame: FrameType) -> bool:
        name = frame.f_code.co_name
        if self.in_workspace(frame.f_code.co_filename):
            return False
        if name == "__enter__":
            return bool(CHECK_CONTEXT.fullmatch(type(frame.f_locals.get("self")).__name__))
        if name in CHECK_ARGUMENT:
            return bool(frame.f_locals.get(CHECK_ARGUMENT[name]))
        if name.startswith(("assertRaises", "assertWarns")):
            return bool(frame.f_locals.get("args"))
        return bool(CHECK_FUNCTION.fullmatch(name))

    def count_check(self, frame: FrameType | None, in_callbacks: bool) -> None:
        """Count a check, unless a caller hides its failure or it is the product's own."""
        while frame and ("check",) not in self.seen:
            filename = frame.f_code.co_filename
            is_products = not in_callbacks and self.known.get(filename) is not None
            is_import = frame.f_code.co_name == "<module>" and filename in self.muted
            if is_products or is_import or frame.f_lineno in self.muted.get(filename, ()):
                return
            frame = frame.f_back
        self.write("check")

    def size(self) -> int:
        return os.fstat(self.log).st_size

    def use_since(self, size: int) -> list[str]:
        """Return the first entry after that size of the log which shows the implementation in use."""
        entries = os.pread(self.log, self.size() - size, size).decode(errors="replace").splitlines()
        return next((entry.split() for entry in entries if entry.startswith(("ran ", "named "))), [])
