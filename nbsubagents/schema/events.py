"""The journal's records. docs/stored-format.md describes them; a change here is a format change."""

import time
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from nbsubagents.schema.base import Json, Record
from nbsubagents.schema.effects import Effects, FileRead, Search
from nbsubagents.schema.fixing import FailedCell
from nbsubagents.schema.recipe import Recipe
from nbsubagents.schema.report import Claim, Findings, Replication, Review, Status
from nbsubagents.schema.usage import Usage

FORMAT = 2

# These name files, and a journal may come from someone else.
RunId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}$")]
Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
# How much of the history the model no longer sees; see journal/trimming.py.
Trim = Literal["thinking", "older_images", "images", "older_results", "calls", "turns"]


class SharedVariable(Record):
    name: str
    digest: Digest
    # For a database: whether its digest is of all its data, or only tells it from others.
    database: Literal["tracked", "untracked"] | None = None


class StoredValue(Record):
    """A variable that left a worker or a user's tool, in a form that is safe to load."""

    format: str
    blob: Digest


class Limits(Record):
    max_turns: int
    max_words: int | None = None
    timeout: float | None = None
    budget: float | None = None
    token_budget: int | None = None


class ToolLimits(Record):
    """What patterns such as `Bash(git *)` and `Agent(Explore)` left of an agent's tools."""

    agent_types: list[str] | None = None
    commands: tuple[tuple[str, ...], ...] = ()  # a command must match one pattern of each list
    mcp_allowed: tuple[tuple[str, ...], ...] = ()  # likewise
    mcp_denied: tuple[str, ...] = ()


class Allowances(Record):
    """What a launch's permissions were, as digests. A replay compares those that bore on it."""

    rules: str  # every rule, and the mode
    deny_rules: list[str] = []
    path_rules: list[str] = []  # the deny and ask rules that hide files from code
    withheld: str  # the tools that rules and `max_depth` took away
    folders: list[list[str]] = []  # each additional folder, in each way that it can be named
    in_force: int = 0  # how many hooks and folders were trusted and usable


class Worktree(Record):
    path: str  # relative to the root
    branch: str
    base: str  # the commit that it started from


class BaseEvent(Record):
    at: float = Field(default_factory=time.time)


class Started(BaseEvent):
    type: Literal["started"] = "started"
    format: int = FORMAT
    id: RunId
    parent: RunId | None = None
    depth: int = Field(default=1, ge=1, le=100)  # 1 for a run that the user launched
    owner: RunId  # the process that runs it
    name: str | None = None
    description: str
    brief: str
    agent: str
    color: str | None = None
    model: str
    model_key: str | None = None  # its name in the `endpoints` setting, or "local"
    model_reason: str
    driver: Literal["api", "scripted", "human"] = "api"
    effort: str | None = None
    tool_names: list[str] = []
    tool_limits: ToolLimits = Field(default_factory=ToolLimits)
    narrowed: list[str] | str | None = None  # the user's --tools, which binds the whole tree
    permission_mode: str = "default"
    guarded: bool = False  # it ran under hooks of its definition, so it may not resume without them
    shared: list[SharedVariable] = []
    reports: list[str] | None = None  # the names under which earlier runs were shared with it
    limits: Limits
    returns: Json | None = None  # the JSON schema of the typed result
    make: list[str] = []  # the variables that it must leave
    fixes: FailedCell | None = None  # the cell that `%fix` gave it to mend
    isolation: str | None = None
    item: str | None = None  # its key in a batch
    item_text: str | None = None  # the item in a few words, where its key is only a number
    rows: list[str] = []  # a digest of each row, if it gives a value for each row of a chunk
    identity: dict[str, str] = {}  # the hashed parts that decide whether it can be replayed
    allowances: Allowances | None = None  # of a run that the user launched
    notebook: str | None = None  # the notebook or script that launched it, relative to the root


class Prompted(BaseEvent):
    """The system prompt and tools, frozen for the whole history."""

    type: Literal["prompted"] = "prompted"
    system: list[Json]
    tools: list[Json]
    inherited: list[Json] = []  # a fork's earlier messages
    worktree: Worktree | None = None


class Resumed(BaseEvent):
    type: Literal["resumed"] = "resumed"
    owner: RunId


class Told(BaseEvent):
    """A message to the agent."""

    type: Literal["told"] = "told"
    origin: Literal["brief", "user", "parent", "child", "checker", "hook", "runtime"]
    content: list[Json]
    text: str = ""  # for "user" and "parent": the words as given
    # For "user": what was shared with the message, and a digest for the cell that asked it.
    shared: list[SharedVariable] | None = None
    reports: dict[str, Digest] | None = None
    cell: Digest | None = None


class Replied(BaseEvent):
    type: Literal["replied"] = "replied"
    content: list[Json]  # empty when the reply was paid for but not kept
    stop_reason: str
    usage: Usage
    context_tokens: int | None = None  # given when `usage` is a sum over the API's own rounds


class Compacted(BaseEvent):
    """The context was nearly full, so a fresh history begins here."""

    type: Literal["compacted"] = "compacted"
    hand_over: str = ""  # empty if there was too little to hand over
    tokens: int  # about how long the next request would have been
    is_cut: bool = False  # whether results that were still unread had to be cut to fit
    messages: list[Json]  # the fresh history

    @property
    def summary(self) -> str:
        steps = ["it went on from a hand-over"] if self.hand_over else []
        steps += ["its latest results were cut to fit"] if self.is_cut else []
        return f"at about {self.tokens:,} tokens, {', and '.join(steps)}."


class ToolStarted(BaseEvent):
    type: Literal["tool_started"] = "tool_started"
    call: str


class ToolFinished(BaseEvent):
    type: Literal["tool_finished"] = "tool_finished"
    call: str
    content: list[Json]  # text and image blocks, as the model got them
    outcome: Literal["ok", "error", "denied"] = "ok"
    effects: Effects | None = None
    recorded: dict[str, StoredValue] = {}  # a user tool's or a query's result, by its name


class Claimed(BaseEvent):
    type: Literal["claimed"] = "claimed"
    claim: Claim
    replaces: int | None = None


class Resulted(BaseEvent):
    type: Literal["resulted"] = "resulted"
    value: object = None
    expression: str | None = None  # if the agent had Python give the value
    row_errors: dict[str, str] = {}  # in a chunk, why each of these rows has no value


class Proved(BaseEvent):
    """A recipe was run in a fresh worker, to check the figures of a report."""

    type: Literal["proved"] = "proved"
    recipe: Recipe
    effects: Effects


class Appraised(BaseEvent):
    """After the run had ended, a second agent looked at its report."""

    type: Literal["appraised"] = "appraised"
    review: Review | None = None
    replication: Replication | None = None


class Spawned(BaseEvent):
    type: Literal["spawned"] = "spawned"
    child: RunId


class Noted(BaseEvent):
    """Something the user should know, such as a withheld tool. The model does not see it."""

    type: Literal["noted"] = "noted"
    text: str
    level: Literal["hint", "info", "warning"] = "warning"
    trim: Trim | None = None  # what is left out of the history up to here, from now on
    without: list[str] | None = None  # what its launch had and it now lacks, which bars a replay


class Finished(BaseEvent):
    type: Literal["finished"] = "finished"
    status: Status
    error: str | None = None
    limit: str | None = None  # for "limited": which one, such as "budget"
    findings: Findings = Field(default_factory=Findings)
    variables: dict[str, StoredValue] = {}
    not_kept: dict[str, str] = {}  # variable to reason
    history: Recipe | None = None  # all the statements that its last worker ran
    # What must still hold for a replay, over the whole tree.
    files: list[FileRead] = []
    searches: list[Search] = []


Event = Annotated[
    Started
    | Prompted
    | Resumed
    | Told
    | Replied
    | Compacted
    | ToolStarted
    | ToolFinished
    | Claimed
    | Resulted
    | Proved
    | Appraised
    | Spawned
    | Noted
    | Finished,
    Field(discriminator="type"),
]
