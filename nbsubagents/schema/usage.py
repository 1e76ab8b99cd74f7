"""Tokens and dollars."""

from typing import Self

from nbsubagents.schema.base import Record


class Usage(Record):
    """What model calls consumed. Two of these can be added together.

    Attributes
    ----------
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens : int
        `input_tokens` leaves out those that were read from the cache or written to it.
    cost : float or None
        In dollars. It is None when a model's price is unknown.
    estimated : bool
        Whether a price was taken from another model of the same family, or from Anthropic's list
        for a reseller's id.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = 0.0
    estimated: bool = False

    @property
    def prompt_tokens(self) -> int:
        """All that the model read, whether it was cached or not."""
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def total_tokens(self) -> int:
        """All that the model read and wrote."""
        return self.prompt_tokens + self.output_tokens

    def __add__(self, other: Self) -> Self:
        return type(self)(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
            estimated=self.estimated or other.estimated,
        )
