"""Dollars for tokens, from the user's `prices` setting or the published table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from math import inf
from typing import Any

from nbsubagents.models.names import anthropic_id, family
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.usage import Usage

# Dollars per million tokens, by the prompt length from which each applies, shortest first.
Tiers = list[tuple[int, float]]

_TABLE_FIELDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
}
_TIMES_INPUT = {"cache_read": 0.1, "cache_write": 1.25, "cache_write_1h": 2.0}
_WEB_SEARCH_DOLLARS = 0.01


@dataclass(frozen=True)
class Price:
    rates: dict[str, Tiers] = field(default_factory=dict)  # empty when unknown
    estimated: bool = False
    context_window: int | None = None

    def cost(self, prompt_tokens: int, **tokens: int) -> float | None:
        if not self.rates:
            return None
        return sum(n * self._rate(kind, prompt_tokens) for kind, n in tokens.items() if n) / 1e6

    def _rate(self, kind: str, prompt_tokens: int) -> float:
        if kind not in self.rates:
            return self._rate("input", prompt_tokens) * _TIMES_INPUT[kind]
        return next(rate for start, rate in reversed(self.rates[kind]) if prompt_tokens > start)

    def usage(self, counts: Json, prompt_tokens: int | None = None) -> Usage:
        """Price the API's `usage` object, in which any count may be missing or null.

        Where the counts are a sum over several prompts, `prompt_tokens` chooses the rate.
        """
        fresh = counts.get("input_tokens") or 0
        output = counts.get("output_tokens") or 0
        read = counts.get("cache_read_input_tokens") or 0
        written = counts.get("cache_creation_input_tokens") or 0
        for_an_hour = (counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        searches = (counts.get("server_tool_use") or {}).get("web_search_requests") or 0
        cost = self.cost(
            prompt_tokens or fresh + read + written,
            input=fresh,
            output=output,
            cache_read=read,
            cache_write=written - for_an_hour,
            cache_write_1h=for_an_hour,
        )
        return Usage(
            input_tokens=fresh,
            output_tokens=output,
            cache_read_tokens=read,
            cache_write_tokens=written,
            cost=None if cost is None else cost + searches * _WEB_SEARCH_DOLLARS,
            estimated=self.estimated,
        )


def own_price(model: str, rates: object) -> Price:
    """One entry of the `prices` setting."""
    if not (
        isinstance(rates, Mapping)
        and {"input", "output"} <= set(rates) <= set(_TABLE_FIELDS)
        and all(isinstance(rate, int | float) and 0 <= rate < inf for rate in rates.values())
    ):
        raise InputError(
            f"prices[{model!r}] must give dollars per million tokens, such as "
            "{'input': 2, 'output': 10}; 'cache_read' and 'cache_write' are optional."
        )
    return Price({kind: [(-1, float(rate))] for kind, rate in rates.items()})


@cache
def published_price(model: str) -> Price:
    """Slow the first time. A model that the table lacks takes the price of its family's newest."""
    from genai_prices import data_snapshot

    table = next(p for p in data_snapshot.get_snapshot().providers if p.id == "anthropic")
    own_id = anthropic_id(model)
    listed = table.find_model(model) if model.replace("-", "").isalnum() else None
    if listed:
        return _from_table(listed, estimated=False)
    if listed := table.find_model(own_id or model):  # a reseller may charge more
        return _from_table(listed, estimated=True)
    line = family(model) if "claude" in model else None
    relatives = [entry for entry in table.models if entry.id.startswith(f"claude-{line}-")]
    if not relatives:
        return Price()
    newest = max(relatives, key=lambda e: [int(n) for n in e.id.split("-") if n.isdigit()])
    return _from_table(newest, estimated=True)


def _from_table(entry: Any, *, estimated: bool) -> Price:
    prices = entry.get_prices(datetime.now(UTC))
    rates: dict[str, Tiers] = {}
    for kind, attribute in _TABLE_FIELDS.items():
        if (price := getattr(prices, attribute, None)) is not None:
            dearer = [(tier.start, float(tier.price)) for tier in getattr(price, "tiers", [])]
            rates[kind] = [(-1, float(getattr(price, "base", price))), *dearer]
    return Price(rates, estimated, entry.context_window)
