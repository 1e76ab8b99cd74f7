"""The Agent, SendMessage and TaskStop tools. The runtime hands them a `Team` to act through."""

from typing import Literal, Protocol

from pydantic import Field

from nbsubagents.schema.access import Access
from nbsubagents.schema.base import Json
from nbsubagents.schema.brief import Effort
from nbsubagents.schema.text import one_line
from nbsubagents.tools.base import Offer, Outcome, Tool, ToolInput

# The list of types is paid for on every turn, so with many types each gets fewer words.
_TYPES_CHARS = 40_000


class AgentInput(ToolInput):
    description: str = Field(description="A label of three to five words")
    prompt: str = Field(description="The brief")
    subagent_type: str = "general-purpose"
    name: str | None = Field(None, pattern=r"^[\w.-]{1,64}$", description="To address it by later")
    run_in_background: bool | None = None
    model: Literal["haiku", "sonnet", "opus", "fable"] | None = None
    effort: Effort | None = None
    isolation: Literal["worktree", "remote"] | None = Field(
        None,
        description="worktree: it edits a copy of the repository, for the user to merge. "
        "remote: its Python runs on the user's cluster, if there is one",
    )


class SendMessageInput(ToolInput):
    to: str
    message: str = Field(min_length=1)


class TaskStopInput(ToolInput):
    task_id: str = Field(description="The agent's name or id")


class Team(Protocol):
    def type_name(self, given: str) -> str:
        """The name of the type that `given` stands for."""

    async def delegate(self, task: AgentInput) -> Outcome: ...

    async def send(self, to: str, message: str) -> Outcome: ...

    async def stop(self, handle: str) -> Outcome: ...


class AgentTool(Tool[AgentInput]):
    name = "Agent"
    input_type = AgentInput

    def __init__(self, team: Team) -> None:
        self._team = team

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        spec = super().describe(offer)
        width = max(80, _TYPES_CHARS // max(1, len(offer.agent_types)))
        lines = [f"- {name}: {one_line(text, width)}" for name, text in offer.agent_types.items()]
        return {**spec, "description": "\n".join([spec["description"], *lines])}

    def access(self, args: AgentInput) -> Access:
        return Access(self.name, "delegate", agent_type=self._team.type_name(args.subagent_type))

    async def run(self, args: AgentInput) -> Outcome:
        return await self._team.delegate(args)


class SendMessage(Tool[SendMessageInput]):
    name = "SendMessage"
    input_type = SendMessageInput

    def __init__(self, team: Team) -> None:
        self._team = team

    async def run(self, args: SendMessageInput) -> Outcome:
        return await self._team.send(args.to, args.message)


class TaskStop(Tool[TaskStopInput]):
    name = "TaskStop"
    input_type = TaskStopInput

    def __init__(self, team: Team) -> None:
        self._team = team

    async def run(self, args: TaskStopInput) -> Outcome:
        return await self._team.stop(args.task_id)
