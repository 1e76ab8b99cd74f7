"""The first request of a run, part by part, before anything is sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nbsubagents.views.card import Notice
from nbsubagents.views.render import Bundle, bundle


@dataclass(frozen=True)
class PreviewPart:
    title: str
    text: str
    tokens: int
    pictures: Sequence[Mapping[str, str]] = ()  # each has a `media_type`, and `data` in base64


def preview_bundle(
    title: str,
    parts: Sequence[PreviewPart],
    not_sent: Sequence[str],
    hints: Sequence[str],
    warnings: Sequence[str],
    estimate: str = "",
) -> Bundle:
    return bundle(
        "preview",
        title=title,
        parts=parts,
        total=sum(part.tokens for part in parts),
        estimate=estimate,
        not_sent=not_sent,
        notices=[Notice("warning", text) for text in warnings]
        + [Notice("hint", text) for text in hints],
    )
