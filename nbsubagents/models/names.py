"""Model aliases and ids. Resolving one needs no network, so a replay can do it too."""

import difflib
import os
import re

from nbsubagents.schema.errors import InputError, unknown

DEFAULT_WEIGHTS = "ggml-org/gpt-oss-20b-GGUF"  # for the model "local"
NEWEST = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}
_WORDS = [*NEWEST, "human", "local"]
_RETIRED = re.compile(
    r"claude-(instant|[23]\b|(sonnet|opus)-4(-[01])?(-\d{8})?$|sonnet-4-5(-\d{8})?$)"
)
_VERSION = r"\d(?:[-._]\d(?!\d))?"
_SPELLING = re.compile(
    rf"claude[-_](?:(?P<before>{_VERSION})[-_])?(?P<line>haiku|sonnet|opus|fable|mythos)"
    rf"(?(before)|[-_](?P<after>{_VERSION}))"
)


def family(model: str) -> str | None:
    if "mythos" in model:
        return "fable"
    return next((line for line in NEWEST if line in model), None)


def is_claude(model: str) -> bool:
    return "claude" in model.lower()


def anthropic_id(model: str) -> str | None:
    """Anthropic's own id for a Claude model, however a cloud or a gateway spells it."""
    if not (found := _SPELLING.search(model.lower())):
        return None
    version = re.sub(r"[._]", "-", found["before"] or found["after"])
    if version.startswith("3"):
        return f"claude-{version}-{found['line']}"
    return f"claude-{found['line']}-{'4-0' if version == '4' else version}"


def expand(name: str) -> str:
    """The id that an alias stands for. Any other name stands for itself."""
    # Claude Code's "[1m]" asks for the long context, which current models have anyway.
    name = name.strip().removesuffix("[1m]")
    if (alias := name.lower()) in NEWEST:
        return os.environ.get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL") or NEWEST[alias]
    return name


def resolve(name: str, *, own_endpoint: bool) -> str:
    """The id to send. Behind the user's own endpoint, any name but a likely typo passes."""
    alias = name.strip().removesuffix("[1m]").lower()
    name = expand(name)
    if alias in NEWEST:
        return name
    if _RETIRED.match(alias):
        fix = family(alias) or "sonnet"
        raise InputError(
            f"The model {name!r} is retired. Use {fix!r}, which is {NEWEST[fix]}: "
            f"pass --model {fix}, or write `model: {fix}` in the agent file."
        )
    looks_like_typo = bool(difflib.get_close_matches(alias, [*_WORDS, "inherit"], cutoff=0.7))
    if name and (alias.startswith("claude-") or (own_endpoint and not looks_like_typo)):
        return name
    raise InputError(unknown("model", name, _WORDS))
