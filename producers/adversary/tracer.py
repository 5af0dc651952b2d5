"""Log the lines of the implementation that run. probes.go describes the log.

The harness runs this, and so does each Python that a test starts, as its sitecustomize.
"""

from __future__ import annotations

import ast
import os
import sys
import threading

TYPE_CHECKING = False  # importing typing would slow each start
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, Callable, Iterator, Optional

    TraceFunction = Callable[[FrameType, str, Any], Optional["TraceFunction"]]

CO_OPTIMIZED = 1  # marks a function's code; importing inspect for it would slow each start
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def does_nothing(node: ast.AST, in_function: bool) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_annotation = in_function and isinstance(node, ast.AnnAssign) and not node.value
    return is_constant or is_annotation or isinstance(node, (ast.Pass, ast.Global, ast.Nonlocal))


def last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def statements(parent: ast.AST, in_function: bool = False) -> Iterator[tuple[str, int, int]]:
    """Yield each statement's kind and lines. Those of a compound one end before its first block."""
    is_abstract = isinstance(parent, FUNCTIONS) and "NotImplementedError" in ast.dump(parent.body[-1])[:60]
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt) and not does_nothing(node, in_function):
            inner = [n.lineno - 1 for n in ast.walk(node) if isinstance(n, ast.stmt) and n is not node]
            if not (is_abstract and isinstance(node, ast.Raise)):
                last = min(inner, default=last_line(node))
                yield "body" if in_function else "top", node.lineno, max(node.lineno, last)
        if not isinstance(node, ast.expr):
            yield from statements(node, in_function or isinstance(node, FUNCTIONS))


class Tracer:
    def __init__(self, config: dict[str, Any]) -> None:
        self.log = os.open(config["log"], os.O_RDWR | os.O_APPEND)
        self.numbers = {os.path.realpath(path): number for path, number in config["python"].items()}
        self.known: dict[str, int | None] = {}
        self.seen: set[tuple[object, ...]] = set()
        self.importing = 0

    def start(self) -> None:
        """Start, or start again with nothing seen. An error such as RecursionError turns tracing off."""
        self.seen.clear()
        self.importing = 0
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def write(self, *words: object) -> None:
        if words not in self.seen:
            self.seen.add(words)
            try:
                os.write(self.log, ("\n" + " ".join(map(str, words)) + "\n").encode(errors="replace"))
            except OSError:  # a daemon closes every descriptor
                pass

    def number(self, filename: str) -> int | None:
        """Return the number of a file of the implementation, or None for any other."""
        if filename not in self.known:
            self.known[filename] = number = self.numbers.get(os.path.realpath(filename))
            if number is not None:
                with open(filename, "rb") as source:
                    for kind, first, last in statements(ast.parse(source.read())):
                        self.write(kind, number, first, last)
        return self.known[filename]

    def on_call(self, frame: FrameType, event: str, arg: object) -> TraceFunction | None:
        code = frame.f_code
        number = self.number(code.co_filename)
        if number is None:
            return self.on_other_call(frame)
        is_import = code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
        self.importing += is_import
        kind = "ran" if not self.importing else "init" if code.co_flags & CO_OPTIMIZED else "loaded"
        self.write(kind, number, 0)
        lines = set()

        def on_line(frame: FrameType, event: str, arg: object) -> TraceFunction | None:
            if event == "line" and frame.f_lineno not in lines:
                lines.add(frame.f_lineno)
                self.write(kind, number, frame.f_lineno)
            elif event == "return" and is_import:
                self.importing -= 1
            return on_line

        return on_line

    def on_other_call(self, frame: FrameType) -> TraceFunction | None:
        """Count a method that Python generated, as for a dataclass, as its class's."""
        if frame.f_code.co_filename == "<string>" and frame.f_code.co_argcount and not self.importing:
            owner = type(frame.f_locals.get(frame.f_code.co_varnames[0]))
            number = self.number(getattr(sys.modules.get(owner.__module__), "__file__", None) or "")
            if number is not None:
                self.write("ran", number, 0)
        return None
