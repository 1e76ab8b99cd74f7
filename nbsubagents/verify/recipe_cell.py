"""Bound figures as plain code: their recipe once, and then an assert for each figure."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterator

from nbsubagents.execution.child.claims.access import literal
from nbsubagents.schema.recipe import Recipe
from nbsubagents.schema.report import Figure


def function_around(name: str, recipe: Recipe, checks: list[str], shared: Collection[str]) -> str:
    """The recipe and its checks in a function that works on copies of the shared variables."""
    tree = ast.parse(recipe.code())
    stars = [s for s in tree.body if isinstance(s, ast.ImportFrom) and _must_be_on_top(s)]
    steps = [
        step.as_written if step.query else _in_a_function(recipe.code([place]))
        for place, step in enumerate(recipe.steps)
    ]
    body = "\n\n".join(filter(None, ["\n".join(filter(None, steps)), *checks]))
    words = set(re.findall(r"\w+", body))
    copies = ", ".join(f"{each}=deepcopy({each})" for each in shared if each in words)
    definition = f"def {name}({copies}):\n{textwrap.indent(body, '    ')}\n\n\n{name}()"
    return "\n".join([*map(ast.unparse, stars), definition])


def _must_be_on_top(statement: ast.ImportFrom) -> bool:
    return statement.names[0].name == "*" or statement.module == "__future__"


def _in_a_function(step: str) -> str:
    """The step as it was written, unless indenting it or its place would change what it means."""
    tree = ast.parse(step)
    if any(isinstance(s, ast.ImportFrom) and _must_be_on_top(s) for s in tree.body):
        return ""
    indented = ast.parse(f"if 1:\n{textwrap.indent(step, '    ')}\n    pass").body[0]
    assert isinstance(indented, ast.If)
    is_same = ast.dump(ast.Module(indented.body[:-1], [])) == ast.dump(tree)
    written = step if is_same else ast.unparse(tree)
    return re.sub(r"(?m)^(\s+)global ", r"\1nonlocal ", written)


def output_folder_for(code: str) -> list[str]:
    """The lines that this code needs first, outside a worker, if it writes under $OUTPUT_DIR."""
    setup = ["import os, tempfile", 'os.environ.setdefault("OUTPUT_DIR", tempfile.mkdtemp())']
    return setup if "OUTPUT_DIR" in code else []


def display_line(chart: Figure) -> str:
    """A notebook shows a figure, but not its axes."""
    expression = chart.expression.strip()
    return f'display(getattr({expression}, "figure", {expression}))'


def checks_of(figure: Figure) -> Iterator[str]:
    """Asserts that the expression still gives its value. What has no literal is printed."""
    node = ast.parse(figure.expression.strip(), mode="eval").body
    plain = ast.unparse(node)
    is_tight = isinstance(node, ast.Call | ast.Attribute | ast.Subscript | ast.Name)
    operand = plain if is_tight else f"({plain})"
    match figure.kind, figure.value:
        case "truth", value:
            yield f"assert {plain}" if value else f"assert not {operand}"
        case "number", int(value):
            yield f"assert {operand} == {value}"
        case "number", float(value):
            yield f"assert isclose({plain}, {float(f'{value:.9g}')!r}, rel_tol=1e-6)"
        case "text", str(value):
            yield f"assert str({plain}) == {literal(value)}"
        case "chart", _:
            yield display_line(figure)
        case _:
            yield f"print({plain})"
