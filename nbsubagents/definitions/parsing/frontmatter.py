"""Splitting a Markdown file into keys and a body, when the keys are only roughly YAML.

Valid YAML is read as YAML. Otherwise the block is cut at its top-level keys and each is read alone,
so that prose in a description cannot swallow or spoil the `tools` line after it.
"""

import re
import textwrap
from dataclasses import dataclass
from itertools import pairwise

from nbsubagents.definitions.parsing.keys import KEYS, RESTRICTIONS, field_for, misspelt_restriction
from nbsubagents.definitions.parsing.safe_yaml import Entry, NotYaml, read_entries
from nbsubagents.schema.errors import InputError

MAX_LINES = 5_000

_FENCE = re.compile(r"-{3,}[ \t]*$")
_KEY = re.compile(r"""["'*]{0,2}([A-Za-z][\w -]{0,40}?)["'*]{0,2}[ \t]{0,8}[:：=](.*)""")
_PLAIN_KEY = re.compile(r"[a-z][\w-]*:(\s|$)")
_EXAMPLE_TAG = re.compile(r"<(/?)example\b[^<>]{0,80}>", re.IGNORECASE)
_COMMENT = re.compile(r"(^|[ \t])#([ \t].*|$)", re.MULTILINE)
_ANCHOR = re.compile(r"(?<![^\s\[{,:])&([\w-]+)")
_ALIAS = re.compile(r"\*([\w-]+)")
_SPEAKERS = {"user", "assistant", "human", "context", "commentary", "example"}
_PROSE = ("description", "initial_prompt")


class Unparsed(str):
    """A value that is not YAML, as it was typed."""


@dataclass(frozen=True)
class Document:
    entries: list[Entry] | None  # None: the file has no front matter
    body: str


def parse_document(text: str, source: str) -> Document:
    lines = re.split(r"\r\n?|\n", text.lstrip("\ufeff"))
    start = next((n for n, line in enumerate(lines) if line.strip()), 0)
    if not _FENCE.match(lines[start].lstrip()):
        return Document(None, "\n".join(lines).strip())
    if lines[start][0].isspace():  # Indented as a whole, as in a Python string.
        lines = textwrap.dedent("\n".join(lines)).split("\n")
    rest, first_line = lines[start + 1 :], start + 2
    end = _closing_fence(rest[:MAX_LINES])
    if end is None:
        raise InputError(
            f"{source}, line {start + 1}: no `---` line closes the front matter "
            f"within {MAX_LINES:,} lines."
        )
    entries = _read_block(rest[:end], first_line, source)
    body = rest[end + 1 :]
    _refuse_stranded_restriction(body, first_line + end + 1, source)
    return Document(entries, "\n".join(body).strip())


def _field_on(line: str) -> str | None:
    match = _KEY.match(line)
    return field_for(match[1]) if match else None


def _example_lines(lines: list[str]) -> set[int]:
    """The lines that begin between an <example> and its </example>."""
    tags = [(n, tag[1]) for n, line in enumerate(lines) for tag in _EXAMPLE_TAG.finditer(line)]
    return {
        number
        for (start, first), (end, second) in pairwise(tags)
        if (first, second) == ("", "/")
        for number in range(start + 1, end + 1)
    }


def _closing_fence(lines: list[str]) -> int | None:
    """The first `---`, unless it is a rule within the description and more keys follow."""
    fences = [n for n, line in enumerate(lines) if _FENCE.match(line)]
    quoted = _example_lines(lines)
    fences = [n for n in fences if n not in quoted] or fences
    if not fences:
        return None
    end = fences[0]
    keys = [n for n in range(end) if n not in quoted and _field_on(lines[n])]
    if not keys or _field_on(lines[keys[-1]]) != "description":
        return end
    for previous, fence in pairwise(fences):
        part = [lines[n] for n in range(previous + 1, fence) if n not in quoted]
        fields = {_field_on(line) for line in part if _PLAIN_KEY.match(line)} - {None}
        # Headings, code and a second description belong to a prompt that shows a sample file.
        if "description" in fields or any(line.startswith(("```", "#")) for line in part):
            break
        last = next((line for line in reversed(part) if line.strip()), "")
        if fields and (_PLAIN_KEY.match(last) or last.startswith((" ", "- "))):
            return fence
    return end


def _refuse_stranded_restriction(body: list[str], first_line: int, source: str) -> None:
    for number, line in enumerate(body, first_line):
        field = _field_on(line) if _PLAIN_KEY.match(line) else None
        if field in RESTRICTIONS:
            raise InputError(
                f"{source}, line {number}: `{KEYS[field]}` stands below the closing `---`, "
                "where it would restrict nothing. Move it up."
            )
        if not field and line.strip() and not _FENCE.match(line):
            return


def _read_block(lines: list[str], first_line: int, source: str) -> list[Entry]:
    try:
        entries = read_entries("\n".join(lines) + "\n", first_line, source)
        if not _cuts_description(entries, lines, first_line):
            return entries
    except NotYaml:
        pass
    _refuse_aliases(lines, first_line, source)
    lines = textwrap.dedent("\n".join(lines)).split("\n")
    lines, examples = _lift_stray_examples(lines)
    starts = _key_lines(lines)
    entries = [
        _read_entry(lines[start:end], first_line + start, source)
        for start, end in pairwise([*starts, len(lines)])
    ]
    entries += _buried_restrictions(lines, entries, first_line, source)
    return [
        entry._replace(value=f"{entry.value}\n{examples}")
        if examples and entry.key == "description"
        else entry
        for entry in entries
    ]


def _refuse_aliases(lines: list[str], first_line: int, source: str) -> None:
    """Read key by key, `disallowedTools: *writers` would lose what it stands for."""
    anchors = set(_ANCHOR.findall("\n".join(lines)))
    for number, line in enumerate(lines if anchors else (), first_line):
        if anchors.intersection(_ALIAS.findall(line)):
            raise InputError(
                f"{source}, line {number}: a YAML alias works only if all of the front matter is "
                "valid YAML. Put the description in quotes, or write the value out."
            )


def _lift_stray_examples(lines: list[str]) -> tuple[list[str], str]:
    """Take out <example> blocks that follow `tools` or `model`; they belong to the description."""
    quoted = _example_lines(lines)
    kept, lifted, field, is_stray = [], [], None, False
    for number, line in enumerate(lines):
        if number not in quoted:
            field = _field_on(line) if _PLAIN_KEY.match(line) else field
            is_stray = field not in (None, *_PROSE) and bool(_EXAMPLE_TAG.match(line))
        kept.append("" if is_stray else line)
        lifted += [line.strip()] if is_stray else []
    return kept, "\n".join(lifted)


def _cuts_description(entries: list[Entry], lines: list[str], first_line: int) -> bool:
    """Whether valid YAML would still lose prose: to a ` #12`, or to a `user:` line as a key."""
    for entry, after in zip(entries, [*entries[1:], None], strict=False):
        if entry.key == "description" and entry.line:
            typed = lines[entry.line - first_line].partition(":")[2].strip()
            return not typed.startswith(("'", '"')) and bool(
                not isinstance(entry.value, str | None)
                or re.search(r"\s#\S", typed)
                or (after and _is_prose_label(after.key))
            )
    return False


def _is_prose_label(key: str) -> bool:
    return not field_for(key) and (key in _SPEAKERS or not re.fullmatch(r"[a-z][\w-]*", key))


def _key_lines(lines: list[str]) -> list[int]:
    """The lines that start a key, as opposed to those that continue the one before."""
    quoted = _example_lines(lines)
    exact = {_field_on(line) for line in lines if _PLAIN_KEY.match(line)}
    starts, in_prose, ran_on = [], False, False
    for number, line in enumerate(lines):
        match = None if in_prose and number in quoted else _KEY.match(line)
        field = field_for(match[1]) if match else None
        if not match:
            is_key = False
        elif field:
            # "Tools: a browser" in running prose is no second `tools` key.
            is_key = not (ran_on and line[0].isupper() and field in exact)
        elif misspelt_restriction(match[1]) and not (ran_on and line[0].isupper()):
            is_key = True
        elif in_prose:
            following = next(filter(str.strip, lines[number + 1 : number + 4]), "")
            is_key = not _reads_as_prose(line) and not _reads_as_prose(following)
        else:
            is_key = match[2][:1] in ("", " ", "\t")
        if is_key:
            starts.append(number)
            in_prose, ran_on = field in _PROSE, False
        elif in_prose and line[:1].strip():
            ran_on = True
    return starts


def _reads_as_prose(line: str) -> bool:
    """Whether this could be neither a key, nor a part of a key's value, nor a comment."""
    if line[:1] in " \t-#]}":
        return False
    return not _field_on(line) and _is_prose_label(line.partition(": ")[0].removesuffix(":"))


def _read_entry(lines: list[str], line: int, source: str) -> Entry:
    match = _KEY.match(lines[0])
    assert match
    key, first = match[1], match[2].strip()
    is_prose = field_for(key) in _PROSE
    if not is_prose or first[:1] in ("'", '"', "|", ">"):
        try:
            text = "\n".join([f"key: {first}", *lines[1:], ""])
            if len(read := read_entries(text, line, source)) == 1:
                return Entry(key, read[0].value, line)
        except NotYaml:
            pass
    if is_prose:
        return Entry(key, _prose(first, lines[1:]), line)
    return Entry(key, Unparsed(_COMMENT.sub("", "\n".join([first, *lines[1:]])).strip()), line)


def _prose(first: str, rest: list[str]) -> str:
    while rest and (not rest[-1].strip() or rest[-1].startswith("# ")):
        rest = rest[:-1]  # A comment on the next key.
    if re.fullmatch(r"[|>][+-]?", first):
        first = ""
    text = "\n".join([first, *(line.strip() for line in rest)]).strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _buried_restrictions(
    lines: list[str], entries: list[Entry], first_line: int, source: str
) -> list[Entry]:
    """Restrictions that a stray indent or tag made part of another value. They still apply."""
    present = {field_for(entry.key) for entry in entries}
    starts = {entry.line: entry for entry in entries}
    found, within = [], None
    for index, line in enumerate(lines):
        within = starts.get(first_line + index, within)
        typed = line.lstrip(" \t\xa0-")
        field = _field_on(typed) if typed[:1].islower() else None
        is_text = within is None or isinstance(within.value, str)
        if is_text and field in RESTRICTIONS and field not in present:
            present.add(field)
            below = _nested_lines(lines[index + 1 :], len(line) - len(typed))
            found.append(_read_entry([typed, *below], first_line + index, source))
    return found


def _nested_lines(lines: list[str], indent: int) -> list[str]:
    for count, line in enumerate(lines):
        if line[: indent + 1].strip() and not line.lstrip().startswith("- "):
            return lines[:count]
    return lines
