"""The first request of a run, built by the code that would send it, and not sent."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from types import FunctionType, ModuleType

from nbsubagents.models.keyless.offline import count_tokens
from nbsubagents.runtime import start
from nbsubagents.runtime.agent import prompt
from nbsubagents.runtime.agent.toolbox import Toolbox
from nbsubagents.runtime.api.batch import keyed_items
from nbsubagents.runtime.api.estimate import Estimate, for_chunks, for_items
from nbsubagents.runtime.base.resources import Resources
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.spec.agent_spec import AgentSpec
from nbsubagents.runtime.spec.rows import Rows
from nbsubagents.schema.base import Json
from nbsubagents.schema.brief import Options
from nbsubagents.schema.text import estimate_tokens, plural
from nbsubagents.views.preview import PreviewPart, preview_bundle


@dataclass(frozen=True, repr=False)
class Preview:
    """The first request of a run, which was not sent. It displays itself in a notebook.

    Attributes
    ----------
    request : dict
        The body of the first call to the Messages API.
    not_sent : list of str
        What the agent would not see.
    hints : list of str
        Advice on the brief.
    warnings : list of str
        What was dropped or cannot be honoured.
    estimate : Estimate or None
        For a batch: its `runs`, and a rough total of its `tokens` and its `cost` in dollars.
    """

    title: str
    request: Json
    parts: list[PreviewPart]
    not_sent: list[str]
    hints: list[str]
    warnings: list[str]
    estimate: Estimate | None = None

    @property
    def tokens(self) -> int:
        """The size of the request, estimated from its number of characters."""
        return sum(part.tokens for part in self.parts)

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        total = str(self.estimate or "")
        return preview_bundle(
            self.title, self.parts, self.not_sent, self.hints, self.warnings, total
        )

    def __repr__(self) -> str:
        return self._repr_mimebundle_()["text/plain"]


def build_preview(
    resources: Resources,
    text: str,
    agent: object,
    options: Options,
    items: Iterable[object] | None,
    chunk: int | None = None,
) -> Preview:
    estimate: Callable[[int], Estimate] | None = None
    if chunk is not None:
        spec, notes, chunks = start.prepare_chunks(
            resources, text, agent, options, Rows(items), chunk
        )
        spec = spec.with_chunk(chunks[0])
        estimate = partial(for_chunks, spec, chunks=chunks)
    else:
        spec, notes = start.prepare(resources, text, agent, options, for_batch=items is not None)
        if items is not None:
            pairs = keyed_items(items)
            spec = start.for_item(spec, *pairs[0])
            estimate = partial(for_items, spec, runs=len(pairs))
    spec.data.describe()
    definition, toolbox = spec.definition, Toolbox(spec)
    tools, system = toolbox.descriptions(), prompt.system_prompt(spec, toolbox.names)
    opening = prompt.opening(spec, toolbox.names)
    message = {"role": "user", "content": opening.blocks(spec.cache_marker)}
    listed = ", ".join(tool["name"] for tool in tools)
    parts = [
        PreviewPart(
            f"Tools: {listed}", json.dumps(tools, indent=1, ensure_ascii=False), count_tokens(tools)
        ),
        PreviewPart("System prompt", system[0]["text"], count_tokens(system)),
        *(
            PreviewPart(
                section.title,
                section.text,
                estimate_tokens(section.text) + count_tokens(section.blocks()[1:]),
                [plot["source"] for plot in section.plots if plot["type"] == "image"],
            )
            for section in (*opening.common_sections(), *opening.item_sections())
        ),
    ]
    warnings = []
    if servers := ", ".join(server.name for server in toolbox.mcp_servers):
        warnings.append(f"A preview starts no MCP server, so it lacks the tools of: {servers}.")
    if any(entry.hook.event == "SubagentStart" for entry in spec.launch.hooks(definition).entries):
        warnings.append("A preview runs no hook, so it lacks what a SubagentStart hook would add.")
    notes += toolbox.notes
    return Preview(
        title=f"{definition.name} on {spec.choice.model.name}",
        request=prompt.request_body(spec, system, tools, [message]),
        parts=parts,
        not_sent=_not_sent(spec) + [note.text for note in notes if note.level == "info"],
        hints=[note.text for note in notes if note.level == "hint"],
        warnings=[note.text for note in notes if note.level == "warning"] + warnings,
        estimate=estimate(sum(part.tokens for part in parts)) if estimate else None,
    )


def _not_sent(spec: AgentSpec) -> list[str]:
    shared, absent = spec.data.profiles, []
    if spec.notebook is None:
        absent += ["The notebook's cells and their outputs", "Earlier runs and their reports"]
    others = [
        name
        for name, value in frontend.current().variables().items()
        if name not in shared and not isinstance(value, ModuleType | FunctionType | type)
    ]
    if others:
        listed = ", ".join(others[:12]) + (", …" if len(others) > 12 else "")
        absent.append(f"Your {plural(len(others), 'other variable')}: {listed}")
    if shared:
        absent.append("The shared data beyond its profile, unless the agent's code prints it")
    absent.append("The project's files, unless the agent reads them")
    if spec.definition.omit_claude_md:
        absent.append("CLAUDE.md and the git status, which this type leaves out")
    return absent
