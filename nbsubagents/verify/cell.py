"""A report's evidence as a cell of plain code, which needs nothing from this package."""

import ast
import contextlib
import re
import textwrap
from collections.abc import Sequence

from nbsubagents.execution.child.claims.access import RESULT, literal
from nbsubagents.execution.child.claims.code import ALIASES, free_names, parse
from nbsubagents.journal.state import RunState
from nbsubagents.schema.report import Claim, Verdict
from nbsubagents.schema.text import one_line
from nbsubagents.verify.recipe_cell import checks_of, function_around, output_folder_for
from nbsubagents.verify.verdicts import Scalar

HEADER = "# Evidence from nbsubagents"
WIDTH = 88

_READ = '.read_text("utf-8", "replace")'
_IMPORTS = {
    "re": "import re",
    "deepcopy": "from copy import deepcopy",
    "isclose": "from math import isclose",
    "Path": "from pathlib import Path",
    **{alias: f"import {module} as {alias}" for alias, module in sorted(ALIASES.items())},
}


def evidence_cell(claims: Sequence[Claim], run: RunState) -> str:
    """Asserts for the reproduced claims. The others are named in comments, and never run."""
    held = [claim for claim in claims if claim.figures and claim.verdict is Verdict.REPRODUCED]
    blocks = [
        f"{_heading(claim)}\n{_check(claim, run)}".rstrip() for claim in claims if claim not in held
    ]
    shared = run.copied_variables
    for number, recipe_id in enumerate(dict.fromkeys(claim.evidence.recipe for claim in held), 1):
        own = [claim for claim in held if claim.evidence.recipe == recipe_id]
        checks = [
            "\n".join([_heading(claim), *(line for f in claim.figures for line in checks_of(f))])
            for claim in own
        ]
        name = "check_figures" + f"_{number}" * (number > 1)
        blocks.append(function_around(name, run.recipe_of(own[0]), checks, shared))
    body = "\n\n\n".join(blocks) or "# The report has no claims."
    names = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    imports = [line for name, line in _IMPORTS.items() if name in names]
    return "\n".join([HEADER, *imports, *output_folder_for(body), "", body]) + "\n"


def _comment(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in one_line(text, 600))
    return textwrap.fill(printable, WIDTH, initial_indent="# ", subsequent_indent="# ")


def _heading(claim: Claim) -> str:
    return _comment(f"{claim.number}. {claim.text}")


def _check(claim: Claim, run: RunState) -> str:
    evidence = claim.evidence
    if claim.verdict is not Verdict.REPRODUCED:
        return _comment(f"Not asserted, since it is {claim.verdict}. {claim.detail}")
    if evidence.code is not None:
        queries = [query.code for query in run.queries_named_in(evidence.code)]
        code = "\n".join([*queries, evidence.code])
        return _computation(f"claim_{abs(claim.number)}", code, _stated(claim))
    if evidence.command is not None:
        return _comment(f"To check it, run: {evidence.command}")
    observed = claim.observed if isinstance(claim.observed, dict) else {}
    if evidence.absent is not None:
        return _absence(evidence.absent, observed.get("files"), claim.value)
    if "path" not in observed:
        return _comment(f"At {evidence.source}: {evidence.quote}")
    return (
        f'assert {literal(str(observed.get("words")))} in " ".join(\n'
        f"    Path({literal(str(observed['path']))}){_READ}.split()\n)"
    )


def _stated(claim: Claim) -> list[tuple[str, Scalar]]:
    if not claim.stated and isinstance(claim.observed, int | float):
        return [(RESULT, claim.observed)]
    return claim.stated


def _absence(pattern: str, files: object, searched: str) -> str:
    try:
        re.compile(pattern)
    except re.error:
        files = None  # Grep knows some syntax that `re` does not
    if not isinstance(files, list):
        return _comment(f"To check it, search for: {pattern} ({searched})")
    names = ", ".join(map(literal, files))
    if len(names) > WIDTH - 20:
        names = "".join(f"\n        {literal(name)}," for name in files) + "\n    "
    return (
        f"assert not any(\n"
        f"    re.search({literal(pattern)}, line)\n"
        f"    for name in [{names}]\n"
        f"    for line in Path(name){_READ}.splitlines()\n)"
    )


def _computation(name: str, code: str, stated: list[tuple[str, Scalar]]) -> str:
    """Steps go in a function, so that they rebind and add to nothing in the notebook."""
    code, tree = code.strip("\n"), parse(code)
    *steps, last = [step for step in tree.body if ast.unparse(step) not in _IMPORTS.values()]
    assert isinstance(last, ast.Expr)
    value = _as_written(last.value, code)
    if not steps and len(stated) == 1 and ":=" not in value:
        binds_tightly = isinstance(last.value, ast.Call | ast.Attribute | ast.Subscript | ast.Name)
        is_argument = stated[0][0] == RESULT and isinstance(stated[0][1], float)
        inline = _assertion(*stated[0], value if binds_tightly or is_argument else f"({value})")
        if len(inline) <= WIDTH + 12:
            return inline
    stars = [s for s in steps if isinstance(s, ast.ImportFrom) and s.names[0].name == "*"]
    lines = [_as_written(step, code) for step in steps if step not in stars]
    result = value if isinstance(last.value, ast.Name) else "result"
    lines += [f"result = {value}"] * (result != value)
    lines += [_assertion(*scalar, result) for scalar in stated] or [f"print({result})"]
    body = textwrap.indent("\n".join(lines), "    ")
    definition = f"def {name}({_defaults(tree)}):\n{body}\n\n\n{name}()"
    return "\n".join([*map(ast.unparse, stars), definition])


def _as_written(node: ast.stmt | ast.expr, code: str) -> str:
    """The agent's own layout, where indenting it cannot change what it means."""
    written = ast.get_source_segment(code, node) or ""
    for form in (written, f"({written})"):
        with contextlib.suppress(SyntaxError):
            block = ast.parse("if 1:\n" + textwrap.indent(form, "    ")).body[0]
            if isinstance(block, ast.If) and ast.unparse(block.body[0]) == ast.unparse(node):
                return form
    return ast.unparse(node)  # which puts each string on one line


def _defaults(tree: ast.Module) -> str:
    """Parameters for the notebook's variables that the code rebinds, or adds a column to."""
    assigned = [t for node in tree.body if isinstance(node, ast.Assign) for t in node.targets]
    rebound = {target.id for target in assigned if isinstance(target, ast.Name)}
    extended = {_root(target) for target in assigned if not isinstance(target, ast.Name)}
    imported = {n.asname or n.name for n in ast.walk(tree) if isinstance(n, ast.alias)}
    outside = free_names(tree) - imported - _bound_in_blocks(tree)
    return ", ".join(
        f"{name}=deepcopy({name})" if name in extended else f"{name}={name}"
        for name in sorted((rebound | extended) & outside)
    )


def _root(target: ast.expr) -> str:
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    return target.id if isinstance(target, ast.Name) else ""


def _bound_in_blocks(tree: ast.Module) -> set[str]:
    blocks = [statement for statement in tree.body if not isinstance(statement, ast.Assign)]
    names = [node for block in blocks for node in ast.walk(block) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _assertion(access: str, expected: Scalar, value: str) -> str:
    found = access.replace(RESULT, value)
    if isinstance(expected, bool):
        return f"assert {found}" if expected else f"assert not {found}"
    if isinstance(expected, float):
        rounded = float(f"{expected:.7g}") if abs(expected) < 1e5 else round(expected, 2)
        return f"assert isclose({found}, {rounded!r}, rel_tol=1e-6)"
    return f"assert {found} == {literal(expected)}"
