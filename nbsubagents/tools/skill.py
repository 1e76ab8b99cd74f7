"""The Skill tool."""

import asyncio
from collections.abc import Mapping

from nbsubagents.definitions.skills import Skill
from nbsubagents.files.documents import file_digest
from nbsubagents.files.scope import Scope
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Effects, FileRead
from nbsubagents.schema.errors import ToolError, unknown
from nbsubagents.schema.text import digest, one_line
from nbsubagents.tools.base import Offer, Outcome, Tool, ToolInput


class SkillInput(ToolInput):
    skill: str
    args: str = ""


class SkillTool(Tool[SkillInput]):
    name = "Skill"
    input_type = SkillInput

    def __init__(self, skills: Mapping[str, Skill], scope: Scope) -> None:
        self._skills = skills
        self._scope = scope

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        spec = super().describe(offer)
        lines = [f"- {s.name}: {one_line(s.description, 300)}" for s in offer.skills.values()]
        return {**spec, "description": "\n".join([spec["description"], *lines])}

    async def run(self, args: SkillInput) -> Outcome:
        skill = self._skills.get(args.skill.removeprefix("/"))
        if skill is None:
            raise ToolError(unknown("skill", args.skill, self._skills))
        return await asyncio.to_thread(self._load, skill, args.args)

    def _load(self, skill: Skill, args: str) -> Outcome:
        path = skill.folder / "SKILL.md"
        reads = []
        if self._scope.contains(path):
            reads.append(FileRead(path=self._scope.key(path), digest=file_digest(path)))
        looks = [FileRead(path=skill.name, aspect="skill", digest=skill_digest(skill))]
        return Outcome(skill.render(args), effects=Effects(reads=reads, looks=looks))


def skill_digest(skill: Skill) -> str:
    """The same wherever the skill lies: in the project, in the user's folder or in a plugin."""
    return digest([skill.body, skill.arguments])
