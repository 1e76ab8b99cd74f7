"""Changing a file's text while keeping its line ends, byte order mark and other bytes."""

import codecs
import os
import re
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from nbsubagents.schema.errors import ToolError

_LINE_END = re.compile(r"\r\n|\r(?!\n)|(?<!\r)\n")
_UNDECODED = re.compile("[\udc80-\udcff]")


def edited(data: bytes, old: str, new: str, every: bool) -> bytes:
    text = data.decode(errors="surrogateescape")
    if _UNDECODED.search(text) and not (old + new).isascii():
        raise ToolError("The file is not UTF-8, so only ASCII text can be edited in it.")
    require_matches(occurrences(text, old), every)
    return replaced(text, old, new).encode(errors="surrogateescape")


def overwritten(data: bytes, content: str) -> bytes:
    """Encode `content` in the same manner as `data`, the file that it replaces."""
    text = data.decode(errors="surrogateescape")
    if "\ufffd" in content and _UNDECODED.search(text):
        raise ToolError("The file is not UTF-8, and this would lose characters. Use Edit.")
    if end := _LINE_END.search(text):
        content = _LINE_END.sub(end[0], content)
    if data.startswith(codecs.BOM_UTF8):
        return content.removeprefix("\ufeff").encode("utf-8-sig")
    return content.encode()


def occurrences(text: str, old: str) -> int:
    """Count the matches. Overlapping ones count too, since they make an edit just as ambiguous."""
    return len(re.findall(f"(?={_pattern(old)})", text))


def require_matches(count: int, every: bool) -> None:
    if count == 0:
        raise ToolError(
            "old_string was not found. Copy it exactly, with its white space and no line numbers."
        )
    if count > 1 and not every:
        raise ToolError(
            f"old_string occurs {count} times. Add the text around it, or set replace_all."
        )


def replaced(text: str, old: str, new: str) -> str:
    """Replace `old` with `new`, and keep the file's kind of line end.

    A line end in `old` matches any kind, and those in `new` follow the ones that they replace.
    """
    first, *rest = _LINE_END.split(new)

    def replacement(match: re.Match[str]) -> str:
        if not rest:
            return first
        nearby = _LINE_END.search(text, match.start()) or _LINE_END.search(text)
        ends = _LINE_END.findall(match[0]) or [nearby[0] if nearby else "\n"]
        return first + "".join(ends[min(i, len(ends) - 1)] + line for i, line in enumerate(rest))

    return re.sub(_pattern(old), replacement, text)


def _pattern(old: str) -> str:
    return f"(?:{_LINE_END.pattern})".join(map(re.escape, _LINE_END.split(old)))


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a reader or a crash never finds a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    existing = path.stat() if path.exists() else None
    mode = 0o600 if existing else 0o666
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if existing:
            with suppress(OSError, AttributeError):  # Not always ours to set; absent on Windows.
                os.chown(temporary, existing.st_uid, existing.st_gid)
            temporary.chmod(stat.S_IMODE(existing.st_mode))
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
