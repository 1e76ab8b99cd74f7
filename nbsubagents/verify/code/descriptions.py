"""The words that say what a returned number is, from its labels and from the code behind it."""

import ast
import re
from collections.abc import Iterable, Iterator

from nbsubagents.verify.code.source import Code
from nbsubagents.verify.english.terms import words
from nbsubagents.verify.numbers import dates

_TRUTH = {"True": "", "Yes": "", "1": "", "False": "!", "No": "!", "0": "!"}
_GROUPED_BY = re.compile(r"group_?by\((?:\w+\.|\w*\['|')(\w+)(?:'\]?)?\)")
_SPLIT_AT = re.compile(r"group_?by\(\w+\W+(\w+)\W* ([<>])=? [\d.]+\)")


def describe(labels: Iterable[str], code: Code, alone: bool) -> frozenset[str]:
    """The stems of the words that describe a number.

    They come from its labels. If the number is the code's whole result, which `alone` says, they
    come from the names in the code too.
    """
    names = [*labels, *(_names(code) if alone else ())]
    found = set()
    for name in names:
        if name in _TRUTH and (column := _GROUPED_BY.search(code.source)):
            found |= {_TRUTH[name] + stem for stem, _ in words(column[1])}
        elif name in ("True", "False") and (split := _SPLIT_AT.search(code.source)):
            found.add("over" if (name == "True") == (split[2] == ">") else "under")
            found |= {_TRUTH[name] + stem for stem, _ in words(split[1])}
        found |= {stem for stem, _ in words(_spelled(name, code), is_name=True)}
    return frozenset(found)


def _names(code: Code) -> Iterator[str]:
    for node in (*ast.walk(code.written), *ast.walk(code.result)):
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) | ast.Constant(str(name)):
                yield name
            case ast.Subscript(ast.Attribute(attr="iloc"), at) if not code.mentions("sort|_counts"):
                yield {"0": "first", "-1": "last"}.get(ast.unparse(at), "")
            case ast.Subscript(ast.Attribute(attr="shape"), at):
                yield {"0": "rows", "1": "columns"}.get(ast.unparse(at), "")
            case ast.Subscript(_, ast.Constant(int(n))) if n > 1 or code.mentions("month"):
                yield str(n)
            case ast.Compare(_, [ast.Eq()], [ast.Constant(int(n))]):
                yield str(n)


def _spelled(name: str, code: Code) -> str:
    if date := dates.parse(name):
        return f"{date.year} {dates.MONTHS[(date.month or 1) - 1][:3]}"
    if re.fullmatch(r"[1-9]|1[0-2]", name) and code.mentions(r"month\b"):
        return dates.MONTHS[int(name) - 1][:3]
    if re.fullmatch(r"0\.\d\d?", name):
        return f"{float(name) * 100:g}"
    return {"F": "female", "M": "male"}.get(name, name)


def positions(code: Code, count: int) -> list[str]:
    """What each item of an unlabelled list is, where the code says: `for c in ['v1', 'v2']`."""
    if isinstance(code.result, ast.Attribute) and code.result.attr == "shape" and count == 2:
        return ["rows", "columns"]
    if code.mentions(r"confusion_matrix\(.*\)(?:\.ravel\(\)|\.tolist\(\))*$") and count == 4:
        return ["tn", "fp", "fn", "tp"]
    lists = [
        [str(item.value) for item in node.elts if isinstance(item, ast.Constant)]
        for node in ast.walk(code.result)
        if isinstance(node, ast.List | ast.Tuple) and node is not code.result
    ]
    fitting = [names for names in lists if len(names) == count]
    return fitting[0] if len(fitting) == 1 and not code.mentions("sort") else [""] * count
