"""The first request of a run, built by the code that would send it, and not sent."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from types import FunctionType, ModuleType

from nbsubagents.journal.journal import Journal
from nbsubagents.models.offline import count_tokens
from nbsubagents.runtime.agent import prompt as first_request
from nbsubagents.runtime.base import frontend
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.spec.agent_spec import Assignment
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import estimate_tokens, plural
from nbsubagents.views.preview import Part, preview_bundle


@dataclass(frozen=True, repr=False)
class Preview:
    title: str
    request: Json  # the body of the first call to the Messages API
    parts: list[Part]
    not_sent: list[str]
    hints: list[str]
    warnings: list[str]

    @property
    def tokens(self) -> int:
        """An estimate from the number of characters."""
        return sum(part.tokens for part in self.parts)

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        return preview_bundle(self.title, self.parts, self.not_sent, self.hints, self.warnings)

    def __repr__(self) -> str:
        return self._repr_mimebundle_()["text/plain"]


def build_preview(assignment: Assignment) -> Preview:
    from nbsubagents.runtime.agent.agent import equip

    launch, definition = assignment.launch, assignment.definition
    job = Job(Journal(launch.project.store, assignment.started([], {})))
    kit = equip(job, assignment, None)
    names, tools = kit.toolbox.names, kit.toolbox.specs()
    sandboxed = kit.bench.place.sandboxed
    system = first_request.system_prompt(assignment, kit.station, names, sandboxed=sandboxed)
    opening = first_request.opening(assignment, names)
    message = {"role": "user", "content": opening.blocks(assignment.cache_marker)}
    listed = ", ".join(spec["name"] for spec in tools)
    parts = [
        Part(
            f"Tools: {listed}", json.dumps(tools, indent=1, ensure_ascii=False), count_tokens(tools)
        ),
        Part("System prompt", system[0]["text"], count_tokens(system)),
        *(
            Part(section.title, section.text, estimate_tokens(section.text))
            for section in (*opening.common_sections(), *opening.item_sections())
        ),
    ]
    warnings = first_request.warnings(assignment, kit.station)
    if servers := ", ".join(server.name for server in kit.toolbox.mcp_servers()):
        warnings.append(f"A preview starts no MCP server, so it lacks the tools of: {servers}.")
    if any(entry.hook.event == "SubagentStart" for entry in launch.hooks(definition).entries):
        warnings.append("A preview runs no hook, so it lacks what a SubagentStart hook would add.")
    notes = [*assignment.notes, *kit.toolbox.notes]
    return Preview(
        title=f"{definition.name} on {assignment.choice.model.name}",
        request=first_request.request_body(assignment, system, tools, [message]),
        parts=parts,
        not_sent=_not_sent(assignment) + [note.text for note in notes if note.level == "info"],
        hints=[note.text for note in notes if note.level == "hint"],
        warnings=warnings + [note.text for note in notes if note.level == "warning"],
    )


def _not_sent(assignment: Assignment) -> list[str]:
    shared, absent = assignment.held.profiles, []
    if assignment.notebook is None:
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
    if assignment.definition.omit_claude_md:
        absent.append("CLAUDE.md and the git status, which this type leaves out")
    return absent
