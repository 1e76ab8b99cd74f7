"""Guesses what a statement does to matplotlib's figures, which have a state of their own."""

import ast
import re

from nbsubagents.execution.recipe.effects import NameUse, called_name, holders

CURRENT, STYLE = "<current figure>", "<plot style>"

_STARTS = re.compile(
    r"subplots|figure|Figure|subplot_mosaic|(cat|rel|dis|lm|pair|joint)plot|(Facet|Pair)Grid"
)
_DRAWS = re.compile(r"plot\w*|hist|boxplot")
_STYLES = re.compile(r"\b(sns|seaborn)\.set\w*\(|\bstyle\.use\(|\b(plt|mpl)\.rc\(|\brcParams\b")
_ONLY_LOOKS = ("savefig", "display", "print", "show", "close")


def only_looks(tree: ast.Module) -> bool:
    """Whether the statement shows, saves or closes a figure, and so leaves it as it was."""
    match tree.body:
        case [ast.Expr(ast.Call() as call)]:
            return called_name(call) in _ONLY_LOOKS and not (
                called_name(call) in ("display", "print")
                and any(isinstance(node, ast.Call) for part in call.args for node in ast.walk(part))
            )
    return False


def add_drawing(code: str, tree: ast.Module, effects: NameUse) -> None:
    """Tie a figure, its axes and pyplot together as one object, which any use may change."""
    if not effects.reads or isinstance(tree.body[0], ast.FunctionDef | ast.ClassDef):
        return
    if _STYLES.search(code) and not hasattr(tree.body[0], "body"):
        effects.reads.add(STYLE)
        effects.changes.add(STYLE)
        return
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    by_pyplot = [call for call in calls if _uses_current_figure(call)]
    names = {called_name(call) for call in by_pyplot}
    if not by_pyplot or names == {"savefig"}:
        return
    effects.reads.add(STYLE)
    if names & {"show", "close"} or any(map(_STARTS.fullmatch, names)):
        effects.binds.add(CURRENT)
        effects.may_bind.add(CURRENT)
        effects.consumable.add(CURRENT)
    else:
        effects.reads.add(CURRENT)
        effects.changes.add(CURRENT)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and any(part in by_pyplot for part in ast.walk(node.value)):
            for name in holders(ast.Tuple(node.targets)) & effects.may_bind:
                effects.aliases.append((name, CURRENT))
                effects.consumable.add(name)


def _uses_current_figure(call: ast.Call) -> bool:
    if not isinstance(call.func, ast.Attribute) or any(word.arg == "ax" for word in call.keywords):
        return False
    owner = call.func.value
    if isinstance(owner, ast.Name) and owner.id in ("plt", "pyplot", "sns", "seaborn"):
        return not called_name(call).startswith(("load_", "color_", "get_cmap"))
    on_axes = any(re.match(r"ax", name) for name in holders(owner))
    by_pandas = _DRAWS.fullmatch(call.func.attr) or getattr(owner, "attr", "") == "plot"
    return bool(by_pandas) and not on_axes
