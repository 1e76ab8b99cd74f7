"""How figures, statuses and verdicts are put in words. Each has a sign, so none needs colour."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from nbsubagents.journal.state import RunState
from nbsubagents.schema.events import Started
from nbsubagents.schema.report import Status, Verdict
from nbsubagents.schema.text import one_line
from nbsubagents.schema.usage import Usage

# `reproduced` is "=" and not a tick, which would read as "correct".
SIGNS: dict[str, str] = {
    Verdict.REPRODUCED: "=",
    Verdict.CONTRADICTED: "≠",
    Verdict.UNSUPPORTED: "?",
    Verdict.STALE: "↻",
    Status.QUEUED: "○",
    Status.RUNNING: "▸",
    Status.WAITING: "◆",
    Status.DONE: "●",
    Status.LIMITED: "◐",
    Status.STOPPED: "■",
    Status.FAILED: "✕",
    Status.INTERRUPTED: "⊘",
    "partial": "◐",  # a batch whose items ended in different ways
}
COLORS = ("red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan")


def color(run: RunState) -> str:
    name = (run.started.color or "").lower()
    return name if name in COLORS else "grey"


def duration(seconds: float) -> str:
    whole = int(seconds) if math.isfinite(seconds) and seconds > 0 else 0
    if whole < 60:
        return f"{whole} s" if whole else "<1 s"
    if whole < 3600:
        return f"{whole // 60} min {whole % 60} s"
    return f"{whole // 3600} h {whole // 60 % 60} min"


def tokens(count: int) -> str:
    if count < 1000:
        return str(count)
    tenths, unit = (
        ((count + 50) // 100, "k") if count < 999_950 else ((count + 50_000) // 10**5, "M")
    )
    return f"{tenths // 10}.{tenths % 10}{unit}"


def cost(usage: Usage, *, short: bool = False) -> str:
    if usage.cost is None:
        return "unknown" if short else "cost unknown"
    if 0 < usage.cost < 0.001:
        amount = "<$0.001"
    else:
        amount = f"${usage.cost:,.{3 if 0 < usage.cost < 0.1 else 2}f}"
    if not usage.estimated:
        return amount
    return f"~{amount}" if short else f"{amount} (estimated)"


def date(timestamp: float) -> str:
    try:
        moment = datetime.fromtimestamp(timestamp)
    except (OverflowError, OSError, ValueError):
        return "an unknown date"
    return f"{moment.day} {moment:%b %Y, %H:%M}"


def tally(words: Iterable[str]) -> list[tuple[str, int]]:
    """How often each status or verdict occurs, in a fixed order."""
    counts = Counter(words)
    return [(word, counts[word]) for word in SIGNS if counts[word]]


def spent(runs: Iterable[RunState]) -> Usage:
    """What these runs and their children consumed, leaving out what came from the store."""
    replies = (reply for run in runs for node in run.tree() for reply in node.paid)
    return sum((reply.usage for reply in replies), Usage())


def origins(runs: Sequence[RunState]) -> list[str]:
    """What sets these runs apart from a fresh answer by a real model.

    One scripted run is enough to mark them all, but they are replayed only if each of them is.
    """
    drivers = {run.started.driver for run in runs}
    replayed = ["replayed"] if runs and all(run.replayed for run in runs) else []
    return [word for word in ("scripted", "human") if word in drivers] + replayed


def replays(runs: Sequence[RunState]) -> str:
    """How many of these runs were replayed, if some were and some were not."""
    count = sum(run.replayed for run in runs)
    return f"{count:,} replayed, {len(runs) - count:,} fresh" if 0 < count < len(runs) else ""


def row_label(started: Started) -> str:
    """What a run is called among others. An item goes by its key, as its batch stands above it."""
    if started.item is None:
        return one_line(started.name or started.description, 80)
    return one_line(": ".join(filter(None, [started.item, started.item_text])), 80)


def activity(run: RunState) -> str:
    """What a live run is doing now."""
    if questions := list(run.live.questions):
        return questions[0].title
    busy = [call.summary for call in list(run.calls.values()) if call.started and not call.result]
    idle = "waiting for its turn" if run.live.queued else "working"
    return ", ".join(busy[:3]) or run.live.activity or idle
