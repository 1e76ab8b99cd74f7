"""The keys of an agent's front matter, and the spellings that they turn up in."""

import difflib
import re
import unicodedata
from functools import lru_cache

# Each field of AgentDefinition, and its key in Claude Code's files.
KEYS = {
    "name": "name",
    "description": "description",
    "tools": "tools",
    "disallowed_tools": "disallowedTools",
    "model": "model",
    "permission_mode": "permissionMode",
    "max_turns": "maxTurns",
    "auto_compact_window": "autoCompactWindow",
    "skills": "skills",
    "mcp_servers": "mcpServers",
    "hooks": "hooks",
    "memory": "memory",
    "background": "background",
    "omit_claude_md": "omitClaudeMd",
    "effort": "effort",
    "isolation": "isolation",
    "color": "color",
    "initial_prompt": "initialPrompt",
    "experimental": "experimental",
}
# Losing one of these would let an agent do more than its author meant.
RESTRICTIONS = ("tools", "disallowed_tools", "permission_mode", "hooks", "isolation")

_DENIALS = "disallow disallowed denied deny blocked forbidden exclude excluded disabled"


def fold(word: str) -> str:
    """`word` without its case, width and separators."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", word)).casefold()


_FIELDS = {
    **{fold(field): field for field in KEYS},
    **dict.fromkeys(("allowedtools", "allowtools", "toolsallowed"), "tools"),
    **{f"{word}tools": "disallowed_tools" for word in _DENIALS.split()},
    "colour": "color",
}


def field_for(key: str) -> str | None:
    return _FIELDS.get(fold(key))


@lru_cache(maxsize=1024)
def misspelt_restriction(key: str) -> str | None:
    """The restricting key that an unknown `key` is within a typo of."""
    spellings = ("tools", "allowedtools", "disallowedtools", "permissionmode", "hooks")
    nearest = difflib.get_close_matches(fold(key), spellings, n=1, cutoff=0.87)
    swapped = [word for word in spellings if sorted(word) == sorted(fold(key))]
    return next((KEYS[_FIELDS[word]] for word in nearest + swapped), None)
