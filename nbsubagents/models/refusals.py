"""Why an endpoint refused a request. Servers share no error codes, so their words are read."""

import re

from nbsubagents.models.base import Fault

_CONTEXT_FULL = re.compile(
    r"(prompt|input) is too long|exceed_context_size|context[ _]?(window|length|limit)"
    r"|maximum model length|max_model_len",
    re.IGNORECASE,
)
_CONTENT = re.compile(
    r"\bthinking\b|signature.*block|image|multimodal|too large|too_large|payload size",
    re.IGNORECASE,
)
_REPLY_LENGTH = re.compile(
    r"max_(completion_|output_|new_)?tokens|maximum (context length|tokens)", re.IGNORECASE
)
_WINDOW = re.compile(
    r"(?:maximum (?:context|model) length (?:is|of)|max_model_len=(?:max_total_tokens=)?"
    r"|context limit: \d+ \+ \d+ >|tokens >|available context size \()\s*(\d+)"
)
_LONGEST_REPLY = re.compile(
    r"max_tokens: \d+ > (\d+)|at most (\d+) completion|model limit of (\d+)"
)
# A server without web tools takes one for an ordinary tool that lacks its schema.
_WEB_TOOL = re.compile(r"web_search|web_fetch|input_schema.*required|missing.*input_schema", re.I)


def kind_of(status: int | None, said: str) -> Fault | None:
    """The kind of refusal, or None if the request's content is not at fault.

    `status` is None for an error inside a stream. Some gateways answer 500 for a full context.
    """
    if status in (None, 400, 413, 422, 500) and _CONTEXT_FULL.search(said):
        return "context_full"
    if status == 413 or (status in (400, 422) and _CONTENT.search(said)):
        return "content_refused"
    return "refused" if status in (400, 422) else None


def may_blame_reply_length(said: str) -> bool:
    return bool(_REPLY_LENGTH.search(said))


def blames_web_tool(said: str) -> bool:
    return bool(_WEB_TOOL.search(said))


def stated_window(said: str) -> int | None:
    return int(found[1]) if (found := _WINDOW.search(said)) else None


def stated_longest_reply(said: str) -> int | None:
    found = _LONGEST_REPLY.search(said)
    return int(next(filter(None, found.groups()))) if found else None
