"""A request for work, checked before anything is spent on it."""

import keyword
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field, ValidationError, field_validator

from nbsubagents.schema.base import Record
from nbsubagents.schema.errors import InputError, unknown
from nbsubagents.schema.fixing import FailedCell
from nbsubagents.schema.text import encodable, one_line

Effort = Literal["low", "medium", "high", "xhigh", "max"]
MAX_BRIEF_CHARS = 400_000

_Count = Annotated[int, Field(gt=0)]
_Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Options(TypedDict, total=False):
    """The keywords of `spawn`. docs/magics.md describes each beside its flag."""

    share: Mapping[str, object] | None
    name: str | None
    description: str | None
    model: object
    effort: Effort | None
    tools: Sequence[str] | str | None
    extra_tools: Sequence[Callable[..., object]] | None
    allow: Sequence[str] | str | None
    permission_mode: str | None
    isolation: Literal["worktree", "remote"] | None
    with_notebook: bool
    returns: object
    checks: Sequence[Callable[[Any], object]] | None
    make: Sequence[str] | str | None
    review: bool
    replicate: bool
    max_turns: int | None
    max_words: int | None
    timeout: float | None
    budget: float | None
    token_budget: int | None
    fresh: bool


class Brief(Record):
    """The shared variables travel apart from this, so that a finished run does not pin them."""

    text: str
    agent: Any = None
    name: str | None = Field(default=None, min_length=1, max_length=100)
    description: str | None = None
    model: Any = None
    effort: Effort | None = None
    tools: list[str] | str | None = None
    extra_tools: list[Callable[..., object]] = []
    allow: list[str] = []
    permission_mode: str | None = None
    isolation: Literal["worktree", "remote"] | None = None
    with_notebook: bool = False
    returns: Any = None
    checks: list[Callable[[Any], object]] = []
    make: list[str] = Field(default=[], max_length=20)
    review: bool = False
    replicate: bool = False
    max_turns: _Count | None = None
    max_words: _Count | None = None
    timeout: _Amount | None = None
    budget: _Amount | None = None
    token_budget: _Count | None = None
    fresh: bool = False
    fixes: FailedCell | None = None  # set by `%fix` alone

    @field_validator("allow", "checks", "extra_tools", "make", mode="before")
    @classmethod
    def _one_is_a_list(cls, given: object) -> object:
        return [given] if isinstance(given, str) or callable(given) else given

    @field_validator("make")
    @classmethod
    def _are_names(cls, given: list[str]) -> list[str]:
        names = [name.strip() for each in given for name in each.split(",")]
        if not all(name.isidentifier() and not keyword.iskeyword(name) for name in names):
            raise ValueError("each must be the name of a Python variable")
        return list(dict.fromkeys(names))

    @property
    def label(self) -> str:
        if self.description:
            return one_line(self.description, 80)
        words = self.text[:400].split()
        label = " ".join(words[:5])
        return one_line(label.rstrip(".,:;") + "…" if len(words) > 5 else label, 60)


def make_brief(text: object, agent: object, options: Mapping[str, object]) -> Brief:
    if not isinstance(text, str) or not text.strip():
        raise InputError("The brief is empty. Say what the agent should do, and what to return.")
    if len(text) > MAX_BRIEF_CHARS:
        raise InputError(
            f"The brief is over the limit of {MAX_BRIEF_CHARS:,} characters. "
            "Share long material as a variable or a file."
        )
    for option in options.keys() - Options.__annotations__.keys():
        raise InputError(unknown("option", option, Options.__annotations__))
    given = {key: value for key, value in options.items() if value is not None and key != "share"}
    try:
        return Brief.model_validate({"text": encodable(text), "agent": agent, **given})
    except ValidationError as error:
        problem = error.errors()[0]
        got = one_line(repr(problem["input"]), 60)
        raise InputError(f"{problem['loc'][0]}: {problem['msg']}; got {got}.") from None


def check_share(share: object) -> dict[str, object]:
    if share is None:
        return {}
    if not isinstance(share, Mapping):
        raise InputError('`share` maps names to values, as in share={"orders": orders}.')
    for name in share:
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise InputError(f"{name!r} cannot be the name of a shared variable in Python.")
    return dict(share)
