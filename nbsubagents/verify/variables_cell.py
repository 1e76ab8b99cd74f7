"""A cell that rebuilds some of an agent's variables from the user's own."""

import ast
import re
import sys
import textwrap
from collections.abc import Mapping, Sequence

from nbsubagents.execution.recipe.history import history_of
from nbsubagents.execution.recipe.slicing import Slicer, recipe_for
from nbsubagents.journal.state import RunState
from nbsubagents.schema.errors import InputError, unknown
from nbsubagents.schema.recipe import Recipe
from nbsubagents.schema.text import one_line
from nbsubagents.verify.recipe_cell import output_folder_for

_WIDTH = 88


def variables_cell(run: RunState, names: Sequence[str], users: Mapping[str, object] | None) -> str:
    """The cell warns before it overwrites or alters one of the `users` variables.

    A card does not know them, so its cell names all that it assigns.
    """
    recipe, is_proved = _recipe(run, names)
    slicer = Slicer(recipe.steps)
    words = set(re.findall(r"\w+", recipe.code()))
    shared = [variable.name for variable in run.shared if variable.name in words]
    imported = _imported(recipe)
    if users is None:
        overwritten = [name for name in slicer.bound if name in shared]
        assigned = [name for name in slicer.bound if name not in (*shared, *imported)]
    else:
        taken = [name for name in slicer.bound if name in users]
        overwritten = [n for n in taken if n not in imported or users[n] is not imported[n]]
        assigned = []
    altered = [n for n in shared if n not in slicer.bound and any(n in c for c in slicer.changed)]
    recorded = [name for name in run.recorded_values if name in words]
    remarks = [
        f"It starts from your {_listed(shared)}." * bool(shared)
        + (
            " A fresh process ran it, and got the same."
            if is_proved
            else " It was cut from the agent's code, and has not been run on its own."
        ),
        f"It sets {_listed(assigned)}, over any such variable of yours." * bool(assigned),
        f"Warning: it overwrites your {_listed(overwritten)}." * bool(overwritten),
        f"Warning: it alters your {_listed(altered)} in place." * bool(altered),
        f"It needs {_listed(recorded)} from your tools: run.take gives that." * bool(recorded),
    ]
    comments = [textwrap.fill(text.strip(), _WIDTH - 2) for text in remarks if text]
    header = textwrap.indent("\n".join([first_line(run, names), *comments]), "# ")
    return "\n".join([header, *output_folder_for(recipe.code()), _laid_out(recipe), ""])


def _imported(recipe: Recipe) -> dict[str, object]:
    """What each import gives, as far as this process has loaded it. Nothing is imported here."""
    found: dict[str, object] = {}
    for node in ast.walk(ast.parse(recipe.code())):
        if isinstance(node, ast.Import):
            for alias in node.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                found[alias.asname or module] = sys.modules.get(module)
        elif isinstance(node, ast.ImportFrom):
            members = getattr(sys.modules.get(node.module or ""), "__dict__", {})
            found |= {alias.asname or alias.name: members.get(alias.name) for alias in node.names}
    return found


def first_line(run: RunState, names: Sequence[str]) -> str:
    label = "".join(filter(str.isprintable, one_line(run.label, 40)))
    return f"Rebuilds {_listed(names)}, as written by the agent of “{label}” ({run.id})."


def _listed(names: Sequence[str]) -> str:
    *others, last = [f"`{name}`" for name in names] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def _recipe(run: RunState, names: Sequence[str]) -> tuple[Recipe, bool]:
    """The steps behind these names, and whether a fresh run has proved them."""
    made = {each.name: each for each in run.findings.made if not each.problem}
    if made.keys() >= set(names):
        steps = run.recipes[made[names[0]].recipe].steps
        places = {place for name in names for place in made[name].steps}
        return Recipe(steps=[steps[place] for place in sorted(places)]), True
    everything = history_of(run.events)
    slicer = Slicer(everything.steps)
    for name in names:
        if name not in slicer.bound and not any(name in changed for changed in slicer.changed):
            raise InputError(unknown("variable of the agent's", name, slicer.bound))
    return recipe_for(names, everything), False


def _laid_out(recipe: Recipe) -> str:
    """Imports first, and blank lines around definitions."""
    imports: dict[str, None] = {}
    body = ""
    for place in range(len(recipe.steps)):
        code = recipe.code([place])
        statement = ast.parse(code).body[0]
        # An import after a change to `sys.path` has to stay where it is.
        if isinstance(statement, ast.Import | ast.ImportFrom) and "sys.path" not in body:
            imports[code] = None
        elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            body = f"{body.rstrip()}\n\n\n{code}\n\n\n"
        else:
            body += f"{code}\n"
    gap = "\n\n\n" if body.startswith("\n") else "\n\n"
    return gap.join(filter(None, ["\n".join(imports), body.strip()]))
