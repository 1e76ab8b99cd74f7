"""Lists of tools as people write them, turned into canonical names."""

import difflib
import re
from dataclasses import dataclass, field

from nbsubagents.definitions.parsing.keys import fold
from nbsubagents.definitions.rule_syntax import split_list, split_rule
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import one_line

TOOL_POOL = (
    *("Read", "Grep", "Glob", "Write", "Edit", "NotebookEdit", "Bash", "Python"),
    *("WebSearch", "WebFetch", "Agent", "SendMessage", "TaskStop", "Skill"),
)
ALWAYS_PRESENT = ("Claim", "Result")
SQL = "SQL"  # comes with Python whenever a database is shared, so no list needs to name it
MAX_LIST_CHARS = 30_000

_RETIRED = {"Task": "Agent", "LS": "Glob", "MultiEdit": "Edit", "NotebookRead": "Read"}
_CLAUDE_CODE_ONLY = (
    "Artifact AskUserQuestion BashOutput CronCreate CronDelete CronList EndConversation "
    "EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree KillBash KillShell ListAgents "
    "ListMcpResourcesTool LSP Monitor PowerShell PushNotification ReadMcpResourceTool "
    "RemoteTrigger ReportFindings ScheduleWakeup SendUserFile SlashCommand TaskCreate TaskGet "
    "TaskList TaskOutput TaskUpdate TodoRead TodoWrite ToolSearch WaitForMcpServers Workflow"
)
_CANONICAL = {
    **{fold(name): name for name in (*TOOL_POOL, *ALWAYS_PRESENT, SQL, *_CLAUDE_CODE_ONLY.split())},
    **{fold(old): new for old, new in _RETIRED.items()},
}

_EVERYTHING = r"(\*|all( available)?( tools)?|inherit(ed|s)?( all)?( tools)?)"
_EXCEPT = re.compile(rf"{_EVERYTHING},? \(?(?:except|but)(?: for)?:? (?P<names>.+?)\)?", re.I)
_NEGATION = re.compile(r"(^|\s)((no|not|never|except|excluding|without|don't)\b|[!-]\w)", re.I)


@dataclass
class ToolList:
    names: list[str] | None  # None: every tool
    denied: list[str] = field(default_factory=list)


def is_mcp(name: str) -> bool:
    return name.startswith("mcp__")


def is_known(name: str) -> bool:
    """Whether this is a tool here or in Claude Code."""
    return is_mcp(name) or fold(name) in _CANONICAL


def is_available(name: str) -> bool:
    return name in TOOL_POOL or name in (*ALWAYS_PRESENT, SQL) or is_mcp(name)


def nearest_tool(name: str) -> str | None:
    close = difflib.get_close_matches(fold(name)[:40], _CANONICAL, n=1, cutoff=0.7)
    return _CANONICAL[close[0]] if close else None


def read_allowed(value: object) -> ToolList:
    """The value of `tools`. Whatever is unclear grants nothing, or is an InputError."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        pairs = [pair for item in value for pair in item.items()]
        value = dict(pairs) if len(dict(pairs)) == len(pairs) else value
    if isinstance(value, dict) and all(isinstance(on, bool) for on in value.values()):
        granted = [_canonical(str(name)) for name, on in value.items() if on]
        denied = read_denied([name for name, on in value.items() if not on])
        return ToolList(granted if granted or not denied else None, denied)
    if isinstance(value, str) and (match := _EXCEPT.fullmatch(" ".join(value.split()))):
        return ToolList(None, read_denied(match["names"]))
    items = _items(value)
    for item in items:
        if _NEGATION.search(split_rule(item)[0]):
            raise InputError(f"{one_line(item, 40)!r} excludes a tool; use disallowedTools")
    if any(_means_everything(item) for item in items):
        return ToolList(None)
    return ToolList(list(dict.fromkeys(name for item in items for name in _granted(item))))


def read_denied(value: object) -> list[str]:
    """The value of `disallowedTools`. Whatever is unclear denies more, never less."""
    names = []
    for item in _items(value):
        words = [item] if is_known(item) and not is_mcp(item) else _split(item, " /|+&")
        words = [_canonical(word) for word in words if word not in ("and", "or")]
        if _means_everything(item):
            words = ["*"]
        elif len(words) > 1 and any(word.isalpha() and not is_known(word) for word in words):
            raise InputError(f"{one_line(item, 40)!r} is not a list of tool names")
        names += words
    return list(dict.fromkeys(names))


def _means_everything(item: str) -> bool:
    return bool(re.fullmatch(_EVERYTHING, item, re.IGNORECASE))


def _items(value: object) -> list[str]:
    parts = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(part, str | None) for part in parts):
        raise InputError("expected names, separated by commas or as a list")
    items = []
    # Joined first, because YAML cuts `[Agent(a, b)]` at the comma.
    for piece in _split(", ".join(str(part) for part in parts if part), ",;\n，、"):
        item = re.sub(r"^[-*•]\s+", "", piece).strip(" \t\xa0[]\"'`“”‘’").rstrip(".")
        if item and fold(item) not in ("none", "notools"):
            items.append(item)
    return items


def _split(text: str, separators: str) -> list[str]:
    if len(text) > MAX_LIST_CHARS:
        raise InputError(f"it is over {MAX_LIST_CHARS:,} characters long")
    return split_list(text, separators, balanced=True)


def _granted(item: str) -> list[str]:
    """Names separated by spaces, as opposed to a sentence that happens to contain "write"."""
    words = [word.strip("\"'") for word in _split(item, " \t") if word != "and"]
    known = sum(is_known(split_rule(word)[0]) for word in words)
    is_list = 2 * known > len(words) or known == len(words)
    return [_canonical(word) for word in words] if is_list else [_canonical(item)]


def _canonical(entry: str) -> str:
    name, pattern = split_rule(entry.strip("\"'"))
    if name[:5].lower() == "mcp__":
        name = "mcp__" + name[5:]
    name = _CANONICAL.get(fold(name), name)
    is_remark = name in ("Read", "Grep", "Glob") and " (" in entry
    return name if pattern in (None, "*", "**") or is_remark else f"{name}({pattern})"
