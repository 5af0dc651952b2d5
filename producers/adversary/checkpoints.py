"""Put a probe before each statement that checks something, so that running it can be seen.

An assert is such a statement. So is the one that decides whether a failure is reached, as the
`if` of `if wrong: pytest.fail()`. This is put after tracer.py, in one program.
"""

import ast
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracer import FUNCTIONS, last_line

PROBE = "__acrec_check__"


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
    if isinstance(test, (ast.Tuple, ast.List, ast.Set)):  # assert (condition, "message")
        return any(not isinstance(item, ast.Starred) for item in test.elts)
    if isinstance(test, (ast.GeneratorExp, ast.Lambda)):  # all() was left out
        return True
    if is_constant(test):
        try:
            return bool(eval(compile(ast.Expression(test), "", "eval")))
        except (TypeError, ValueError, ArithmeticError):
            return False
    if not isinstance(test, ast.Compare):
        return False
    is_equality = all(isinstance(op, (ast.Eq, ast.Is)) for op in test.ops)
    return is_equality and all(is_same(test.left, other) for other in test.comparators)


def is_idle_call(node: ast.Call) -> bool:
    if not node.args:
        return False
    if name_in(node.func) == "assertTrue":
        return always_holds(node.args[0])
    return name_in(node.func) == "assertEqual" and is_same(node.args[0], node.args[:2][-1])


def catches_assertions(types: ast.AST | None) -> bool:
    return types is None or any(name_in(n) in ("AssertionError", "Exception", "BaseException") for n in ast.walk(types))


def lines_that_catch(tree: ast.Module) -> set[int]:
    """Return the lines on which a failed assertion is meant to be caught, as in a retry or in pytest.raises."""
    lines: set[int] = set()
    for node in ast.walk(tree):
        catchers = [handler.type for handler in getattr(node, "handlers", [])] + getattr(node, "items", [])
        if isinstance(node, ast.stmt) and any(map(catches_assertions, catchers)):
            lines.update(range(node.lineno, last_line(node) + 1))
    return lines


def may_leave(node: ast.AST) -> bool:
    if isinstance(node, (ast.Return, ast.Continue, ast.Break)):
        return True
    return not isinstance(node, FUNCTIONS) and any(map(may_leave, ast.iter_child_nodes(node)))


def decides(node: ast.AST | None) -> bool:
    if isinstance(node, ast.If):
        return not is_constant(node.test)
    return isinstance(node, (ast.For, ast.AsyncFor, ast.While)) or hasattr(node, "handlers") or hasattr(node, "cases")


def blocks(node: ast.AST) -> list[list[ast.stmt]]:
    own = [getattr(node, field, None) for field in ("body", "orelse", "finalbody")]
    clauses = getattr(node, "handlers", []) + getattr(node, "cases", [])
    return [block for block in own if isinstance(block, list)] + [clause.body for clause in clauses]


class Checkpoints:
    """The checks of the file of tests, or of another module, which may hold helpers or more of the product."""

    def __init__(self, tree: ast.Module, is_tests: bool) -> None:
        self.is_tests = is_tests
        # On these lines no check can fail the test.
        self.muted = {n.lineno for n in ast.walk(tree) if isinstance(n, ast.Call) and is_idle_call(n)}
        self.failing = {"fail"}
        for node in ast.walk(tree):
            if isinstance(node, FUNCTIONS) and self.fails(node.body[-1]) and not any(map(may_leave, node.body)):
                self.failing.add(node.name)
        # For each check, whether it counts even where the implementation calls it, as in a callback.
        self.points: dict[ast.stmt | None, bool] = {}
        self.find(tree.body, None)
        for node in list(ast.walk(tree)):
            for block in blocks(node):
                block[:] = [new for old in block for new in self.with_probe(old)]

    def fails(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Raise):
            error = ast.dump(node)
            return "AssertionError" in error or self.is_tests and "SkipTest" not in error
        if isinstance(node, ast.Assert):
            return is_constant(node.test) and not always_holds(node.test)
        return isinstance(node, ast.Expr) and name_in(getattr(node.value, "func", None)) in self.failing

    def swallows(self, node: ast.stmt) -> bool:
        """Whether a failed assertion in the statement's body would go unheeded."""
        for handler in getattr(node, "handlers", []):
            if catches_assertions(handler.type):
                return not any(map(self.fails, ast.walk(handler)))
        managers = [item.context_expr for item in getattr(node, "items", [])]
        return any(name_in(getattr(m, "func", None)) == "suppress" and catches_assertions(m) for m in managers)

    def find(self, block: list[ast.stmt], enclosing: ast.stmt | None) -> None:
        for i, node in enumerate(block):
            if self.fails(node):
                is_stub = isinstance(node, ast.Raise) and "AssertionError" not in ast.dump(node)
                exits: list[ast.stmt | None] = [earlier for earlier in block[:i] if may_leave(earlier)]
                for guard in filter(decides, exits or [enclosing]):
                    self.points[guard] = self.is_tests and not is_stub
            elif isinstance(node, ast.Assert) and not always_holds(node.test):
                self.points[node] = self.is_tests
            is_elif = isinstance(node, ast.If) and isinstance(enclosing, ast.If) and node.col_offset == enclosing.col_offset
            for inner in blocks(node):
                if inner is getattr(node, "body", None) and self.swallows(node):
                    self.muted.update(range(inner[0].lineno, last_line(inner[-1]) + 1))
                else:
                    self.find(inner, enclosing if is_elif or isinstance(node, (ast.With, ast.AsyncWith)) else node)

    def with_probe(self, node: ast.stmt) -> list[ast.stmt]:
        if node not in self.points:
            return [node]
        probe = ast.parse(f"{PROBE}({self.points[node]})").body[0]
        for part in ast.walk(probe):
            ast.copy_location(part, node)
        return [probe, node]


def hidden_tests(scope: ast.Module | ast.ClassDef, prefix: str = "") -> set[str]:
    """Return the names that are defined twice, so that the first definition never runs."""
    definitions = [node for node in scope.body if isinstance(node, (*FUNCTIONS, ast.ClassDef))]
    names = [prefix + node.name for node in definitions]
    inner = [hidden_tests(node, f"{prefix}{node.name}::") for node in definitions if isinstance(node, ast.ClassDef)]
    return {name for name in names if names.count(name) > 1}.union(*inner)
