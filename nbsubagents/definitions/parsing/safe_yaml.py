"""YAML from strangers, read as plain JSON data within fixed bounds."""

import re
from typing import Any, NamedTuple

import yaml

from nbsubagents.schema.errors import InputError

MAX_DEPTH = 32
MAX_VALUES = 10_000
MAX_EXPANDED_CHARS = 2_000_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"


class Entry(NamedTuple):
    """One top-level key. A scalar stays as it was typed, so that `name: no` is not False."""

    key: str
    value: Any
    line: int | None = None


class NotYaml(Exception):
    """The text is not a YAML mapping, or a nested mapping repeats a key."""


def read_entries(text: str, first_line: int, source: str) -> list[Entry]:
    """The keys of a mapping in order, repeats included."""
    try:
        _check_size(text, first_line, source)
        root = yaml.compose(text, _Loader)
    except (yaml.YAMLError, UnicodeError):
        raise NotYaml from None
    if root is None:
        return []
    if not isinstance(root, yaml.MappingNode):
        raise NotYaml
    return [
        Entry(key.value, _as_typed(value), first_line + key.start_mark.line)
        for key, value in _pairs(root)
    ]


def _check_size(text: str, first_line: int, source: str) -> None:
    """Add up what aliases would expand to from the event stream, before anything is built."""
    values = chars = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, chars))
            anchored[event.anchor] = (MAX_VALUES, 0)  # An alias to itself has no end.
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, chars_before = opened.pop()
            anchored[anchor] = (values - values_before, chars - chars_before)
        elif isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            if isinstance(event, yaml.ScalarEvent):
                anchored[event.anchor] = (1, len(event.value))
            more_values, more_chars = anchored.get(event.anchor, (0, 0))
            values, chars = values + more_values, chars + more_chars
        if len(opened) > MAX_DEPTH or values > MAX_VALUES or chars > MAX_EXPANDED_CHARS:
            line = first_line + (event.start_mark.line if event.start_mark else 0)
            raise InputError(
                f"{source}, line {line}: the front matter is too "
                f"large once its YAML aliases are expanded (the limits are {MAX_VALUES:,} values "
                f"and {MAX_DEPTH} levels)."
            )


def _pairs(node: yaml.MappingNode) -> list[tuple[yaml.ScalarNode, yaml.Node]]:
    own, merged = [], []
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise NotYaml
        if key.tag == _TAG + "merge" and isinstance(value, yaml.MappingNode):
            merged += _pairs(value)
        else:
            own.append((key, value))
    names = {key.value for key, _ in own}
    return own + [pair for pair in merged if pair[0].value not in names]


def _as_typed(node: yaml.Node) -> Any:
    is_text = isinstance(node, yaml.ScalarNode) and node.tag.startswith(_TAG)
    return node.value if is_text and node.tag != _TAG + "null" else _plain(node, 0)


def _plain(node: yaml.Node, depth: int) -> Any:
    # In `- !Bash`, YAML sees a tag on an empty value; the author meant something else.
    if depth > MAX_DEPTH or not node.tag.startswith(_TAG):
        raise NotYaml
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth + 1) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        pairs = _pairs(node)
        mapping = {key.value: _plain(value, depth + 1) for key, value in pairs}
        if len(mapping) < len(pairs):  # The lost one could be a guard hook.
            raise NotYaml
        return mapping
    kind = node.tag.removeprefix(_TAG)
    if kind in ("int", "float") and re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.\d+)?", node.value):
        return float(node.value) if "." in node.value else int(node.value)
    if kind == "bool" and node.value.lower() in ("true", "false"):
        return node.value.lower() == "true"
    return None if kind == "null" else node.value
