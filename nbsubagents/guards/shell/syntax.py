"""A shell command as the simple commands and redirections that it is made of."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_CHARS = 10_000

_COMMANDS = ("command", "declaration_command", "unset_command")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_LITERALS = ("word", "number", "variable_name", "=", "export", "declare", "local", "unset")
_JOINED = ("concatenation", "command_name", "variable_assignment")
_INERT = ("raw_string", "ansi_c_string", "comment")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_SUBSTITUTION = re.compile(r"`([^`]*)`|\$\((.*)\)|`|\$\(", re.DOTALL)
# Where the grammar and bash disagree: odd white space, and a backslash that starts a line or
# joins two halves of a word.
_MISREAD = re.compile(r"[\r\v\f\0]|(?<!\\)\n\\|\S\\\n\S")


@dataclass(frozen=True)
class Word:
    raw: str  # as typed
    text: str  # without quoting
    known: bool = True  # False if the shell fills in part of it
    is_glob: bool = False

    @property
    def literal(self) -> bool:
        return self.known and not self.is_glob


@dataclass
class Simple:
    """One simple command. It has no words if it only assigns or redirects."""

    words: list[Word] = field(default_factory=list)
    assignments: list[Word] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)
    stdin: str | None = None  # a here-document or here-string
    subshells: tuple[int, ...] = ()  # those around it, which bound the effect of a `cd`


@dataclass
class Parsed:
    commands: list[Simple] = field(default_factory=list)
    certain: bool = True  # False if bash may run something that is not among `commands`


def parse(source: str) -> Parsed:
    from tree_sitter import Parser

    if len(source) > MAX_CHARS:
        return Parsed(certain=False)
    repaired = (
        source.replace("\\\n", "").replace("\n\\", "\n \\") if _MISREAD.search(source) else ""
    )
    parsed = Parsed(certain=not repaired)
    for text in dict.fromkeys(filter(None, [source, repaired])):
        root = Parser(_bash()).parse(text.encode(errors="replace")).root_node
        parsed.certain &= not root.has_error
        _collect(root, parsed)
    return parsed


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _collect(root: "Node", parsed: Parsed) -> None:
    found: dict[int, Simple] = {}
    stack: list[tuple[Node, tuple[int, ...]]] = [(root, ())]
    while stack:
        node, subshells = stack.pop()
        if node.type in _COMMANDS:
            found[node.id] = _simple(node, subshells)
        elif node.type in _REDIRECTS:
            _redirect(node, found.setdefault(_owner(node).id, Simple(subshells=subshells)))
        elif _assigns(node):
            target = node.child_by_field_name("variable") or node
            found[node.id] = Simple(assignments=[_word(target)], subshells=subshells)
        elif node.type in _SUBSHELLS:
            subshells = (*subshells, node.id)
        _collect_missed(node, parsed)
        stack += [(child, subshells) for child in reversed(node.named_children)]
    parsed.commands += found.values()


def _collect_missed(node: "Node", parsed: Parsed) -> None:
    """Collect the substitutions that the grammar leaves as text.

    It does so in here-documents, in `${x:-…}` and in backticks.
    """
    if node.type == "command_substitution" and "\\`" in (text := _text(node)):
        hidden = [text[1:-1].replace("\\`", "`")]
    elif not node.children and node.type not in _INERT and not _is_quoted_document(node):
        matches = _SUBSTITUTION.finditer(_ESCAPE.sub("", _text(node)))
        hidden = [match[1] or match[2] or "" for match in matches]
    else:
        parsed.certain &= not _evaluates_text(node)
        return
    for source in hidden:
        parsed.certain = False
        if len(source) < len(_text(node)) and source.count("$(") < 20:
            parsed.commands += parse(source).commands


def _evaluates_text(node: "Node") -> bool:
    """Whether a node evaluates text as code.

    Arithmetic and `${x@P}` can assign, and can run substitutions that are quoted or in variables.
    """
    tokens = {child.type for child in node.children}
    if tokens & {"((", "$((", "$[", "@"}:
        return bool(re.search(r"\$\(|`|@P|[A-Z]\s*=(?!=)", _text(node)[2:]))
    return "[[" in tokens and bool(re.search(r"\[[^\s\]]*(\$\(|`)", _text(node)[2:]))


def _is_quoted_document(node: "Node") -> bool:
    siblings = node.parent.children if node.type == "heredoc_body" and node.parent else []
    return any(s.type == "heredoc_start" and re.search(r"['\"\\]", _text(s)) for s in siblings)


def _assigns(node: "Node") -> bool:
    """Whether a node sets a variable for later commands, as `PATH=.` and `for PATH in .` do."""
    in_command = node.parent is not None and node.parent.type in _COMMANDS
    return node.type == "for_statement" or (node.type == "variable_assignment" and not in_command)


def _simple(node: "Node", subshells: tuple[int, ...]) -> Simple:
    simple = Simple(subshells=subshells)
    for child in node.children:
        if child.type == "variable_assignment" and not simple.words:
            simple.assignments.append(_word(child))
        elif child.type not in _REDIRECTS:
            simple.words.append(_word(child))
    return simple


def _owner(redirect: "Node") -> "Node":
    """Find the command that a redirection belongs to. The grammar hangs it on a whole list."""
    node = redirect
    while node.type in _REDIRECTS and node.parent:
        node = node.parent
    while node.type in ("redirected_statement", "list", "pipeline", "negated_command"):
        node = node.named_children[0 if node.type == "redirected_statement" else -1]
    return node


def _redirect(node: "Node", simple: Simple) -> None:
    # The grammar also takes arguments that follow a redirection for a part of it.
    if node.type == "heredoc_redirect":
        simple.stdin = "".join(_text(c) for c in node.children if c.type == "heredoc_body")
        simple.words += map(_word, node.children_by_field_name("argument"))
        return
    words = [_word(child) for child in node.named_children if child.type != "file_descriptor"]
    operator = next((child.type for child in node.children if not child.is_named), "")
    if words and not operator.endswith("-"):
        target = words.pop(0)
        if operator == "<<<":
            simple.stdin = target.text
        elif not (operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.text)):
            (simple.outputs if ">" in operator else simple.inputs).append(target)
    simple.words += words


def _word(node: "Node") -> Word:
    raw = _text(node)
    if node.type in _JOINED:
        parts = [_word(child) for child in node.children]
        has_braces = any(part.raw == "{" for part in parts) and re.search(r",|\.\.", raw)
        known = all(part.known for part in parts) and not has_braces
        return Word(raw, "".join(p.text for p in parts), known, any(p.is_glob for p in parts))
    if node.type == "raw_string":
        return Word(raw, raw[1:-1])
    if node.type == "string":
        known = all(child.type == "string_content" for child in node.named_children)
        return Word(raw, re.sub(r'\\([$`"\\])', r"\1", raw[1:-1]), known)
    if node.type == "ansi_c_string":
        return Word(raw, raw[2:-1], known="\\" not in raw)
    is_glob = bool(re.search(r"[*?\[]", _ESCAPE.sub("", raw)))
    return Word(raw, _ESCAPE.sub(r"\1", raw), node.type in _LITERALS, is_glob)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
