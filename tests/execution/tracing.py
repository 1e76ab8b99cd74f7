"""Runs code under the row tracer as a recipe is run: one statement at a time."""

import ast
import contextlib

from nbsubagents.execution.child.recipe.rows import RowTracer


def run(code, variables, tracer=None):
    """The value of the code's last expression, and the keys of its statements."""
    namespace, value = dict(variables), None
    statements = ast.parse(code).body
    for key, node in enumerate(statements):
        with tracer.watching(key) if tracer else contextlib.nullcontext():
            if isinstance(node, ast.Expr):
                value = eval(compile(ast.Expression(node.value), "<step>", "eval"), namespace)
            else:
                exec(compile(ast.Module([node], []), "<step>", "exec"), namespace)
    return value, range(len(statements))


def trace(code, variables):
    """The code's value, its line of row counts and its cautions."""
    tracer = RowTracer(variables)
    value, keys = run(code, variables, tracer)
    return value, *tracer.explain(keys)
