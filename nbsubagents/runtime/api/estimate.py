"""What a batch is likely to cost, judged from its first request."""

import json
from dataclasses import dataclass

from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.runtime.spec.rows import Chunk
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import estimate_tokens, plural

# About what a capable model took for one question on a table: see docs/verification.md.
_TURNS = 3
_WRITTEN_A_TURN = 200
_RESULTS_A_TURN = 500
_CALL_TOKENS = 20  # of a tool call with nothing in it
_FREE_TEXT = "a phrase of a few words, as a guess"
_DEEPEST = 5


@dataclass(frozen=True)
class Estimate:
    """The likely size of a whole batch, with no discount for caching or for runs that replay."""

    runs: int
    input_tokens: int
    output_tokens: int
    cost: float | None  # in dollars; None if the model's price is unknown
    basis: str

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __str__(self) -> str:
        price = "at an unknown price" if self.cost is None else f"and ${self.cost:,.2f}"
        return (
            f"The batch is {plural(self.runs, 'run')}: roughly {self.tokens:,} tokens {price}, "
            f"if none replays. {self.basis}"
        )


def for_items(spec: AgentSpec, first_request: int, runs: int) -> Estimate:
    turns = min(_TURNS, spec.limits.max_turns)
    read = sum(first_request + turn * (_WRITTEN_A_TURN + _RESULTS_A_TURN) for turn in range(turns))
    basis = f"That supposes {plural(turns, 'short turn')} for each, and hard work takes far more."
    return _priced(spec, runs, read * runs, turns * _WRITTEN_A_TURN * runs, basis)


def for_chunks(spec: AgentSpec, first_request: int, chunks: list[Chunk]) -> Estimate:
    sizes = [estimate_tokens(chunk.numbered()) for chunk in chunks]
    read = sum(sizes) + len(chunks) * (first_request - sizes[0])
    schema = spec.result_type.schema if spec.result_type else {}
    example = _example(schema.get("additionalProperties"), schema, _DEEPEST)
    each = estimate_tokens(json.dumps({"10": example}))
    written = sum(_CALL_TOKENS + each * len(chunk.rows) for chunk in chunks)
    basis = "That supposes one turn for each chunk, and no tokens spent on thinking."
    return _priced(spec, len(chunks), read, written, basis)


def _priced(spec: AgentSpec, runs: int, read: int, written: int, basis: str) -> Estimate:
    each = spec.choice.model.list_price(read // runs, written // runs)
    return Estimate(runs, read, written, None if each is None else each * runs, basis)


def _example(schema: object, root: Json, depth: int) -> object:
    """A value of about the size that the schema calls for."""
    if not isinstance(schema, dict) or not depth:
        return _FREE_TEXT
    if referred := root.get("$defs", {}).get(str(schema.get("$ref")).rpartition("/")[2]):
        return _example(referred, root, depth - 1)
    if "enum" in schema:
        return max(schema["enum"], key=lambda choice: len(str(choice)))
    if "anyOf" in schema:
        return _example(schema["anyOf"][0], root, depth - 1)
    if "properties" in schema:
        return {k: _example(v, root, depth - 1) for k, v in schema["properties"].items()}
    if schema.get("type") == "array":
        return [_example(schema.get("items"), root, depth - 1)] * 3
    return 0.25 if schema.get("type") in ("number", "integer", "boolean") else _FREE_TEXT
