"""The words that say what a returned number is: from its labels, and from the code behind it."""

import ast
import re
from collections.abc import Iterable, Iterator

from nbsubagents.verify.code import Code
from nbsubagents.verify.numbers import dates

_SYNONYMS = [
    "mean average averages avg",
    "min minimum lowest smallest cheapest shortest youngest earliest",
    "max maximum highest largest longest oldest latest peak",
    "std sd stdev deviation",
    "sum total",
    *(f"{cell} {cell}r" for cell in ("tp", "fp", "tn", "fn")),
    "first head",
    "last tail",
    "p pvalue pval",
    "distinct unique nunique",
    "without don't don’t doesn't doesn’t didn't didn’t others else rest",
    "female females women woman girls girl",
    "male males men man boys boy",
    "treatment treated",
    "control ctrl",
    "before pre baseline",
    "after post",
    "column columns cols width",
    "row rows height",
    "!churn retained stayed",
    "over above older",
    "under below younger",
]
_CANONICAL = {word: line.split()[0] for line in _SYNONYMS for word in line.split()}
_EMPTY = {"the", "and", "for", "per", "of", "in", "to", "is", "by", "at", "on", "as", "int", "len"}
_EMPTY |= {"float", "round", "loc", "iloc", "item", "value", "values", "df", "np", "pd", "pl"}
_WORD = re.compile(
    r"(?P<no>\b(?:non[-_ ]?|not[ _]|without[ _]|no[ _]))?"
    r"(?P<word>(?:true|false)[ _](?:pos|neg)\w*|(?P<rest>(?:those|ones|who \w+) not\b)"
    r"|\w+n['’]t|[a-z]+[\d²]*|\d+)"
)
_TRUTH = {"True": "", "Yes": "", "1": "", "False": "!", "No": "!", "0": "!"}
_GROUPED_BY = re.compile(r"group_?by\((?:\w+\.|\w*\['|')(\w+)(?:'\]?)?\)")
_SPLIT_AT = re.compile(r"group_?by\(\w+\W+(\w+)\W* ([<>])=? [\d.]+\)")

_EARLY = ("before", "old", "prev", "prior", "base", "start", "first", "shift", "initial")
_LATE = ("after", "post", "new", "curr", "end", "last", "final", "follow")


def words(text: str, *, is_name: bool = False) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each word's stem and place. That of "non-smokers" or "without overtime" starts with "!"."""
    for match in _WORD.finditer("".join(letter.lower()[0] for letter in text)):
        word = re.sub(r"([tf])\w+[ _]([pn])\w*", r"\1\2", match["word"]).replace("²", "2")
        word = "without" if match["rest"] else word
        # One letter is a word only as a statistic: "p = 0.3".
        is_symbol = is_name or text[match.end() :][:2].strip().startswith(("=", "<", ">"))
        if word not in _EMPTY and (len(word) > 1 or word.isdigit() or is_symbol):
            stem = _CANONICAL.get(word) or re.sub(r"(?<=\w{3})(?:ers?|ing|ed|e?s|e)$", "", word)
            yield "!" * bool(match["no"]) + stem, match.span()


def says(word: str, terms: Iterable[str]) -> bool:
    """Whether a word of the text is one of `terms`, which code often shortens."""
    if word == "without":
        return any(term.startswith("!") for term in terms)
    return any(
        word in (term, f"p{term}")
        or (len(term) > 2 and term[1:].isalpha() and word.startswith(term))
        for term in terms
    )


def describe(labels: Iterable[str], code: Code, alone: bool) -> frozenset[str]:
    """`alone`: the code's result is this one number, so its names describe the number too."""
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


def elapsed(one: Iterable[str], other: Iterable[str]) -> float | None:
    """How much later `other` is than `one`, if the words that differ place both in time."""
    ours, theirs = set(one), set(other)
    for scale in (_year, _month, _numbered, _stage):
        start, end = (
            [place for word in side if (place := scale(word)) is not None]
            for side in (ours - theirs, theirs - ours)
        )
        if len(set(start)) == len(set(end)) == 1 and start[0] != end[0]:
            # January may well follow December.
            return None if scale is _month and abs(end[0] - start[0]) > 6 else end[0] - start[0]
    return None


def _year(word: str) -> int | None:
    return int(word) if re.fullmatch(r"(?:19|20)\d\d", word) else None


def _month(word: str) -> int | None:
    return dates.month_number(word)


def _numbered(word: str) -> int | None:
    return int(word[1]) if re.fullmatch(r"[qhv][1-4]", word) else None


def _stage(word: str) -> int | None:
    if word == "pre" or word.startswith(_EARLY):
        return 0
    return 1 if word == "week" or word.startswith(_LATE) else None  # "baseline" and "week 8"
