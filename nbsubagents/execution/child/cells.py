"""Run code as a notebook would, and word its errors without the machine's paths."""

import __future__

import ast
import linecache
import os
import re
import sys
import traceback
from collections.abc import Callable
from typing import Any

_CELL = "<call "
MAX_FRAMES = 8


def execute(
    code: str, number: int, namespace: dict[str, Any], begin: Callable[[], object] = lambda: None
) -> object:
    """The value of the last line, if that is an expression.

    `begin` is called before each top-level statement, and once more after the last.
    """
    name = f"{_CELL}{number}>"
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    tree = ast.parse(code, name)
    flags, programs, value = 0, [], None
    for statement in tree.body:  # all are compiled first, so that a syntax error runs nothing
        last = statement is tree.body[-1] and not code.rstrip().endswith(";")
        if last and isinstance(statement, ast.Expr):
            programs.append(compile(ast.Expression(statement.value), name, "eval", flags))
        else:
            programs.append(compile(ast.Module([statement], []), name, "exec", flags))
        flags |= programs[-1].co_flags & __future__.annotations.compiler_flag
    for program in programs:
        begin()
        value = eval(program, namespace)
    begin()
    return value


def explain(error: BaseException) -> str:
    """The agent's own frames and the error. A library's frames are long and say little."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(_CELL)]
    if len(frames) > MAX_FRAMES:
        del frames[MAX_FRAMES // 2 : -MAX_FRAMES // 2]
    lines = ["Traceback (most recent call last):\n"] if frames else []
    for frame in frames:
        lines.append(f"  {frame.filename}, line {frame.lineno}, in {frame.name}\n")
        lines.append(f"    {(frame.line or '')[:200]}\n")
    return "".join(lines) + without_paths("".join(traceback.format_exception_only(error)))


def summarise(error: BaseException) -> str:
    return without_paths(f"{type(error).__name__}: {error}")[:500]


def format_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> str:
    return without_paths(f"{category.__name__}: {message}\n")


def without_paths(text: str) -> str:
    """Files are named from the folder that they are imported from, or from the working one."""
    folders = {os.path.join(os.path.abspath(entry), "") for entry in (*sys.path, ".")} - {os.sep}
    pattern = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./])(?:{pattern})", "", text)
