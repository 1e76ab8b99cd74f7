"""Small operations on text that several layers need."""

import json

import xxhash

CHARS_PER_TOKEN = 4


def digest(value: object) -> str:
    """A short content hash of bytes, or of anything JSON can hold."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return xxhash.xxh3_128_hexdigest(data)


def encodable(text: str) -> str:
    """Replace lone surrogates, which neither the API nor the journal can encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def estimate_tokens(text: str) -> int:
    return -(-len(text) // CHARS_PER_TOKEN)


def one_line(text: str, width: int) -> str:
    """`text` with its white space folded, cut to `width` characters."""
    folded = " ".join(text[: width * 20].split())
    return folded if len(folded) <= width else folded[: width - 1].rstrip() + "…"


def as_sentence(text: str) -> str:
    """`text` with a full stop if it lacks one, so that another sentence can follow it."""
    text = text.rstrip()
    return text if text.rstrip("\"'”’)").endswith((".", "!", "?", "…", "。")) else f"{text}."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def without_middle(text: str, limit: int) -> str:
    """Keep both ends of a long text: a traceback begins with the cell, and ends with the error."""
    if len(text) <= limit:
        return text
    gap = f"\n[{len(text) - limit:,} characters are left out here.]\n"
    return text[: limit // 2] + gap + text[-limit // 2 :]
