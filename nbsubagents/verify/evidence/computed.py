"""Code as evidence. Turns what the fresh worker observed into a verdict."""

import ast
from dataclasses import replace
from functools import partial
from pathlib import Path

from nbsubagents.execution.child.claims.code import without_abs
from nbsubagents.execution.child.claims.values import leaves
from nbsubagents.files.documents import file_digest
from nbsubagents.files.scope import Scope
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects, FileRead
from nbsubagents.schema.report import Verdict
from nbsubagents.schema.text import encodable, one_line
from nbsubagents.verify.code.setting import Setting
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.code.statement import Statement
from nbsubagents.verify.evidence.judging import judge
from nbsubagents.verify.evidence.sources import is_admissible
from nbsubagents.verify.numbers import dates
from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.verdicts import Assessment, Scalar, contradicted, shown, unsupported


def judge_code(text: str, code: str, seen: Json, scope: Scope, given: list[Quantity]) -> Assessment:
    opened = [Path(path) for path in seen.get("opened", [])]
    allowed = [path for path in opened if is_admissible(path, scope)]
    listed = [Path(path) for path in seen.get("listed", [])]
    allowed += [path for path in listed if is_admissible(path, scope)]
    # No lines: the code read these, and the model was shown nothing of them.
    reads = [FileRead(path=scope.key(p), digest=file_digest(p), lines=(0, 0)) for p in allowed]
    value = "" if "error" in seen else one_line(shown(seen["value"]), 2000)
    base = Assessment(
        Verdict.UNSUPPORTED, value=value, effects=seen.get("effects", Effects(reads=reads))
    )
    if barred := [path for path in opened if path not in allowed]:
        detail = f"The code reads {scope.show(barred[0])}, which cannot be evidence."
        return replace(base, value="", detail=detail)
    if reason := _proves_nothing(seen, bool(opened)):
        return replace(base, detail=reason)

    found = dict(leaves(seen["value"]))
    typed = {path: found[path] for path in map(tuple, seen.get("typed", []))}
    # A typed-in name beside a computed number is only its label.
    numbers = {path: leaf for path, leaf in typed.items() if not isinstance(leaf, str)}
    source = Code(code)
    members = {name for group in seen.get("peers", []) for name in group}
    for name in [leaf for leaf in typed.values() if isinstance(leaf, str)]:
        if (name in members or dates.parse(name)) and source.only_returns(name):
            return replace(base, detail=f"{name!r} is typed into the result.\nCompute it.")
    observed = _without(seen["value"], set(numbers))
    setting = Setting(**seen.get("setting", {}))
    state = partial(Statement, text, given=given, typed=[*numbers.values()], setting=setting)
    statement = state(source, observed)
    judged = judge(statement, seen.get("peers", []), one_line(value, 400))
    directed = [figure for figure, _ in statement.matched if figure.direction]
    if judged.verdict is Verdict.REPRODUCED and directed and "signed" in seen:
        bare = Code(ast.unparse(without_abs(source.tree)))
        signed = state(bare, _without(seen["signed"], set(numbers)))
        if wrong := [figure for figure in signed.loose if figure in directed]:
            judged = _against_sign(wrong[0], signed, one_line(shown(seen["signed"]), 400))
    stated = _stated(seen["scalars"], statement)
    return replace(judged, value=value, effects=base.effects, observed=observed, stated=stated)


def _against_sign(figure: Quantity, signed: Statement, shown: str) -> Assessment:
    """The verdict is sure only if the code shows which way round it subtracts."""
    detail = (
        f"Without `abs`, the code gives {shown}, whose sign disagrees with {figure.text} as worded."
        "\nCorrect the direction, or return the change as new minus old."
    )
    is_sure = any(value.is_change or value.backdated for value in signed.unstated())
    return contradicted(detail) if is_sure else unsupported(detail)


def _stated(scalars: list[tuple[str, Scalar]], statement: Statement) -> list[tuple[str, Scalar]]:
    """The scalars that the text speaks of, so that an evidence cell asserts only those."""
    numbers = {value.number for _, found in statement.matched for value in found if not value.date}
    scalars = [(encodable(at), encodable(n) if isinstance(n, str) else n) for at, n in scalars]
    stated = [
        (at, scalar)
        for at, scalar in scalars
        if scalar in numbers or (isinstance(scalar, str | bool) and len(scalars) <= 6)
    ]
    return stated or scalars


def _proves_nothing(seen: Json, read_files: bool) -> str | None:
    if "error" in seen:
        hint = ""
        if seen["error"].startswith("NameError"):
            hint = " It runs alone on the shared data, so it must import or compute all it uses."
        return f"The code failed: {one_line(seen['error'], 500).rstrip('.')}.{hint}"
    if seen["altered"]:
        return (
            f"The code alters {', '.join(seen['altered'])} in place.\nWork on a copy, and say in "
            "the text what was changed or left out."
        )
    if not (seen["reads"] or read_files):
        return "The code reads no shared variable, project file or recorded tool result."
    found = leaves(seen["value"])
    if found and all(leaf is None for _, leaf in found):
        return "The code's last value is None or NaN.\nEnd it with the value that the text states."
    if found and len(seen.get("typed", [])) == len(found):
        return (
            "The result is typed into the code: it follows a constant, not the data.\nCompute it."
        )
    return None


def _without(value: object, paths: set[tuple[object, ...]], at: tuple[object, ...] = ()) -> object:
    if isinstance(value, dict):
        return {key: _without(item, paths, (*at, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, paths, (*at, index)) for index, item in enumerate(value)]
    return None if at in paths else value
