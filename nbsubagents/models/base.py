"""What the loop asks of any model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, Protocol

from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import SubagentsError
from nbsubagents.schema.question import Question
from nbsubagents.schema.usage import Usage


@dataclass(frozen=True)
class Request:
    body: Json  # the Messages API's parameters
    # For models that are not behind an endpoint: who is asking, and how far the run has come.
    agent: str
    brief: str
    item: str | None
    turn: int
    prompted_by: str  # the origin of the latest message, or "tools"


@dataclass
class Reply:
    content: list[Json]
    stop_reason: str
    usage: Usage
    detail: str = ""  # why the model refused
    unreadable_calls: set[str] = field(default_factory=set)  # ids of calls with broken input

    @property
    def call_ids(self) -> list[str]:
        return [block["id"] for block in self.content if block["type"] == "tool_use"]


class Listener(Protocol):
    def began(self, activity: str) -> None:
        """The reply, or a new part of it, has started to arrive."""

    def wrote(self, text: str) -> None: ...

    def broke_off(self, usage: Usage) -> None:
        """The reply was cancelled after this much had been billed."""

    async def ask(self, question: Question) -> str: ...


class ModelError(SubagentsError):
    """A call gave no whole reply. `usage` is what it cost all the same."""

    def __init__(
        self,
        message: str,
        kind: Literal["fatal", "busy", "unreachable", "context_full"] = "fatal",
        *,
        retry_after: float = 0,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.usage = Usage()


class Model(ABC):
    name: str
    driver: Literal["api", "scripted", "human"]
    context_window: int | None = None
    max_tokens = 32_000
    runs_web_tools = False

    @property
    def identity(self) -> str:
        """What must be the same for a stored run to stand in for this model's work."""
        return self.name

    def check(self, agent: str, brief: str) -> None:  # noqa: B027
        """Raise `InputError` now if this model could not answer at all."""

    async def prepare(self, listener: Listener) -> None:  # noqa: B027
        """Do slow set-up, ahead of the first call."""

    def worst_cost(self, prompt_tokens: int) -> float | None:
        """The most that one call can cost; None if the price is unknown."""
        return 0.0

    @abstractmethod
    async def reply(self, request: Request, listener: Listener) -> Reply:
        """Make one attempt. The caller retries."""
