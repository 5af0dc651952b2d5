"""Tell from their source which tests could not have found a wrong result."""

from __future__ import annotations

import ast
import re
from typing import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# What pytest, unittest, mock, numpy, subprocess and others call their checks.
CHECK = re.compile(r"assert.*|fail|fail(If|Unless).*|raises|warns|deprecated_call|Raises(Exc|Group)|check_(call|output|returncode)")


def name_in(node: ast.AST | None) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")


def is_constant(node: ast.AST) -> bool:
    parts = (ast.Constant, ast.Compare, ast.cmpop, ast.UnaryOp, ast.unaryop, ast.BinOp, ast.operator)
    return all(isinstance(n, parts) for n in ast.walk(node))


def is_same(a: ast.AST, b: ast.AST) -> bool:
    """Two calls may differ, which is how determinism is tested."""
    return ast.dump(a) == ast.dump(b) and isinstance(a, (ast.Name, ast.Constant))


def always_holds(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp):
        return (any if isinstance(test.op, ast.Or) else all)(map(always_holds, test.values))
    if isinstance(test, ast.Tuple):  # assert (condition, "message")
        return bool(test.elts)
    if is_constant(test):
        try:
            return bool(eval(compile(ast.Expression(test), "", "eval")))
        except (TypeError, ValueError, ArithmeticError):
            return False
    return isinstance(test, ast.Compare) and all(isinstance(op, (ast.Eq, ast.Is)) for op in test.ops) and all(
        is_same(test.left, other) for other in test.comparators)


def is_idle(node: ast.AST) -> bool:
    """Whether the node looks like a check, and cannot fail."""
    if isinstance(node, ast.Assert):
        return always_holds(node.test)
    if not isinstance(node, ast.Call) or not node.args:
        return False
    name = name_in(node.func)
    return name == "assertTrue" and always_holds(node.args[0]) or name == "assertEqual" and is_same(node.args[0], node.args[:2][-1])


def swallows(node: ast.AST) -> bool:
    """Whether the node is a try statement that hides a failed assertion."""
    for handler in getattr(node, "handlers", []):
        caught = {name_in(n) for n in ast.walk(handler.type)} if handler.type else {"Exception"}
        if caught & {"AssertionError", "Exception", "BaseException"}:
            return True
    return False


def live(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree, but for the assertions that have no effect."""
    if is_idle(node):
        return
    yield node
    for child in ast.iter_child_nodes(node):
        hidden = swallows(node) and child in node.body
        yield from (n for n in live(child) if not (hidden and isinstance(n, ast.Assert)))


def is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.keyword):  # subprocess.run
        return node.arg == "check" and getattr(node.value, "value", None) is True
    return isinstance(node, (ast.Assert, ast.Raise))


class Checks:
    """The definitions in a file of tests and in the helper modules that it may use.

    Names are followed with no regard to scope, so a doubt goes in the test's favour.
    """

    def __init__(self, tests: bytes, helpers: list[bytes]) -> None:
        self.faults: dict[str, str] = {}
        self.by_name: dict[str, list[ast.AST]] = {}
        self.by_qualified_name: dict[str, ast.AST] = {}
        self.raising: set[ast.AST] = set()
        for source in helpers:
            tree = ast.parse(source)
            self.define(tree)
            # Such a module may be more of the product, whose errors are no checks.
            self.raising.update(n for n in ast.walk(tree) if isinstance(n, ast.Raise) and "AssertionError" not in ast.dump(n))
        tree = ast.parse(tests)
        self.define(tree)
        self.survey(tree, "")

    def define(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            if isinstance(node, FUNCTIONS):
                self.by_name.setdefault(node.name, []).append(node)
            elif isinstance(node, ast.alias) and node.asname:
                self.by_name.setdefault(node.asname, []).append(ast.Name(node.name))
            elif isinstance(node, ast.ClassDef):  # its other methods are found by their own names
                special = [n for n in node.body if isinstance(n, FUNCTIONS) and n.name.startswith("__")]
                self.by_name.setdefault(node.name, []).extend(special)
        for node in tree.body:
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                for target in getattr(node, "targets", None) or [node.target]:
                    self.by_name.setdefault(name_in(target), []).append(node.value)
        self.by_name.pop("", None)

    def survey(self, scope: ast.Module | ast.ClassDef, prefix: str) -> None:
        for node in scope.body:
            if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                continue
            name = prefix + node.name
            if name in self.by_qualified_name:
                self.faults[name] = "it hides an earlier test of the same name, which never ran"
            self.by_qualified_name[name] = node
            if isinstance(node, ast.ClassDef):
                self.survey(node, name + ".")
            elif all(isinstance(s, ast.Pass) or isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant) for s in node.body):
                self.faults[name] = "its body is empty"

    def fault(self, test: str) -> str:
        """Say what is wrong with a test such as TestGroup.test_one, if anything."""
        return self.faults.get(test) or self.faults.get(test.partition(".")[0], "")

    def asserts(self, test: str, function: str) -> bool:
        """Whether a test, which pytest found bound to the named function, can reach a check."""
        own = self.by_qualified_name.get(test)
        seen = set() if own else {test.rpartition(".")[2], function}
        queue = [own] if own else [node for name in seen for node in self.by_name.get(name, [])]
        while queue:
            for node in live(queue.pop()):
                name = name_in(node)
                if is_check(node) and node not in self.raising or name not in self.by_name and CHECK.fullmatch(name):
                    return True
                if name not in seen:
                    seen.add(name)
                    queue += self.by_name.get(name, [])
        return False
