"""What the loop asks of any model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, Protocol

from nbsubagents.models.endpoint import Endpoint
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.question import Question
from nbsubagents.schema.text import as_sentence
from nbsubagents.schema.usage import Usage

Fault = Literal[
    "fatal",
    "busy",
    "unreachable",
    "context_full",
    "content_refused",  # for its size, its images or its thinking
    "refused",  # for a reason that we do not recognise, which may lie in the history
]
REFUSALS = ("context_full", "content_refused", "refused")
_ROOM_TO_THINK = 64_000


@dataclass(frozen=True)
class Request:
    body: Json  # the Messages API's parameters
    # For models that are not behind an endpoint: who is asking, and how far the run has come.
    agent: str
    brief: str
    item: str | None
    turn: int
    prompted_by: str  # the origin of the latest message, or "tools"
    memo: Json = field(default_factory=dict)  # the model's own, kept for the run's next turn
    message: str | None = None  # the latest that the user or a parent has sent since the brief
    turns_since_message: int = 0


@dataclass
class Reply:
    content: list[Json]
    stop_reason: str
    usage: Usage
    detail: str = ""  # why the model refused
    unreadable_calls: set[str] = field(default_factory=set)  # ids of calls with broken input
    context_tokens: int | None = None  # the context's size, where `usage` overstates it
    warnings: list[str] = field(default_factory=list)  # for the card

    @property
    def call_ids(self) -> list[str]:
        return [block["id"] for block in self.content if block["type"] == "tool_use"]


class Listener(Protocol):
    def began(self, activity: str) -> None:
        """The reply, or a new part of it, has started to arrive."""

    def wrote(self, text: str) -> None: ...

    def broke_off(self, usage: Usage | None) -> None:
        """The call was given up after this much had been billed, or before any was reported."""

    async def ask(self, question: Question) -> str: ...


class ModelError(SubagentsError):
    """A call gave no whole reply. `usage` is what it cost all the same."""

    def __init__(
        self,
        message: str,
        kind: Fault = "fatal",
        *,
        retry_after: float = 0,
    ) -> None:
        # It may end in an endpoint's own words, and advice is often added after it.
        super().__init__(as_sentence(message))
        self.kind = kind
        self.retry_after = retry_after
        self.usage = Usage()


class Model(ABC):
    name: str
    driver: Literal["api", "scripted", "human"]
    endpoint: Endpoint | None = None  # None for a model that runs on this machine
    context_window: int | None = None
    max_tokens = 32_000
    max_output_tokens: int | None = None  # the user's choice, in place of `max_tokens`
    web_tools: tuple[str, ...] = ()  # the API's names for those that it can run
    allow: tuple[str, ...] = ()  # rules that hold for this model's runs, and for no other's

    @property
    def runs_web_tools(self) -> bool:
        """Whether the model's endpoint can search or fetch the web for it."""
        return bool(self.web_tools)

    def reply_limit(self, effort: str | None) -> int:
        """The `max_tokens` of a request. Thinking counts against it."""
        if self.max_output_tokens:
            return self.max_output_tokens
        usual = _ROOM_TO_THINK if effort in ("xhigh", "max") else self.max_tokens
        return min(usual, self.context_window // 3) if self.context_window else usual

    @property
    def usable_tokens(self) -> int | None:
        """The size at which a context counts as full, which leaves room for a last report."""
        return int(0.9 * self.context_window) if self.context_window else None

    @property
    def identity(self) -> str:
        """What must be the same for a stored run to stand in for this model's work."""
        return self.name

    def check(self, agent: str, brief: str) -> None:  # noqa: B027
        """Raise `InputError` now if this model could not answer at all."""

    def check_message(self, agent: str, brief: str, item: str | None, text: str) -> None:  # noqa: B027
        """Raise `InputError` now if this model could not answer a further message to that run."""

    async def prepare(self, listener: Listener) -> None:  # noqa: B027
        """Do any slow set-up, such as connecting, ahead of the first call."""

    def list_price(self, prompt_tokens: int, output_tokens: int) -> float | None:
        """What a call of this size costs with no cache; None if the price is unknown."""
        return 0.0

    def worst_cost(self, prompt_tokens: int, output_tokens: int) -> float | None:
        """The most that one call can cost; None if the price is unknown."""
        return 0.0

    @abstractmethod
    async def reply(self, request: Request, listener: Listener) -> Reply:
        """Make one attempt. The caller retries."""
