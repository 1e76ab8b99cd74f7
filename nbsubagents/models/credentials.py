"""Whether there are credentials, told without importing the SDK, and their removal from data."""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import AnyStr

NO_CREDENTIALS = (
    "No credentials for the Anthropic API. Run `%agents login` to give a key for this kernel, "
    "set ANTHROPIC_API_KEY before starting Jupyter, set `Subagents.base_url` to a server of your "
    "own, or work without a key using `--model local`, `--model human` or `ScriptedModel`."
)
_SECRET_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_IDENTITY_TOKEN")
_VARIABLES = (*_SECRET_VARIABLES, "ANTHROPIC_PROFILE", "ANTHROPIC_IDENTITY_TOKEN_FILE")
_SHORTEST_SECRET = 12  # replacing a placeholder such as "none" would damage ordinary text
# Labels, tables and long values are cut short, so this much of a secret's beginning gives it away.
_TELLING_LENGTH = 20
_REMOVED = "[credential removed]"
_ENCODINGS = ("utf-8", "utf-32-le", "utf-32-be")  # NumPy stores text as UTF-32

# Kept out of os.environ, where `%env` and every child process would show it.
_login_key: str | None = None
_secrets: set[str] = set()


def log_in(key: str) -> None:
    global _login_key
    _login_key = key
    protect(key)


def login_key() -> str | None:
    return _login_key


def protect(secret: object) -> None:
    """Have `redact` remove this value from now on."""
    if isinstance(secret, str) and len(secret) >= _SHORTEST_SECRET:
        _secrets.update((secret, json.dumps(secret)[1:-1]))


def protect_environment() -> None:
    for variable in _SECRET_VARIABLES:
        protect(os.environ.get(variable))


def redact(text: str) -> str:
    return _replace(text, list(_secrets), 1, lambda _: _REMOVED)


def mask(data: bytes) -> bytes:
    """Like `redact`, but every byte keeps its place, so that a binary format stays readable."""
    for encoding in _ENCODINGS:
        secrets = [secret.encode(encoding, "replace") for secret in list(_secrets)]
        data = _replace(data, secrets, len("*".encode(encoding)), partial(_cover, encoding))
    return data


def _cover(encoding: str, size: int) -> bytes:
    return _REMOVED.ljust(size, "*").encode(encoding)[:size]


def _replace(
    data: AnyStr, secrets: list[AnyStr], width: int, cover: Callable[[int], AnyStr]
) -> AnyStr:
    """Cover each secret, and any telling part of its beginning. A character is `width` long."""
    for head in sorted({s[: _TELLING_LENGTH * width] for s in secrets}, key=len, reverse=True):
        tails = [secret[len(head) :] for secret in secrets if secret.startswith(head)]
        parts: list[AnyStr] = data.split(head)
        pieces = parts[:1]
        for piece in parts[1:]:
            alike = max(_length_in_common(tail, piece) for tail in tails)
            alike -= alike % width
            pieces += [cover(len(head) + alike), piece[alike:]]
        data = data[:0].join(pieces)
    return data


def _length_in_common(one: AnyStr, other: AnyStr) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def origin() -> str | None:
    """Where credentials would come from, or None if the SDK would find none."""
    if _login_key:
        return "%agents login"
    if variable := next((name for name in _VARIABLES if os.environ.get(name)), None):
        return variable
    return "a profile on disk" if (_profile_folder() / "configs").is_dir() else None


def _profile_folder() -> Path:
    if chosen := os.environ.get("ANTHROPIC_CONFIG_DIR"):
        return Path(chosen)
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA", ""), "Anthropic")
    return Path.home() / ".config" / "anthropic"
