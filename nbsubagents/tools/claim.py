"""The Claim tool: state a finding, and hear at once whether its evidence holds."""

import re
from collections.abc import Collection

from pydantic import Field

from nbsubagents.files.scope import Scope
from nbsubagents.journal.journal import Journal
from nbsubagents.journal.state import RunState
from nbsubagents.schema.access import Access, Confinement
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.events import Claimed
from nbsubagents.schema.report import Claim, Evidence, Verdict
from nbsubagents.schema.text import one_line
from nbsubagents.tools.base import Offer, Outcome, Tool, ToolInput
from nbsubagents.verify.checker import ClaimChecker

_EVIDENCE_FIELDS = ("code", "source", "quote", "command", "absent")


class ClaimInput(ToolInput):
    text: str = Field("", max_length=2000)
    code: str | None = None
    source: str | None = None
    quote: str | None = None
    command: str | None = None
    absent: str | None = None
    replaces: int | None = None
    adopt: str | None = Field(
        None,
        description="In place of text and evidence: take over reproduced claims of one agent that "
        'you launched, as "name#1" or "name#1,3"',
    )

    @property
    def evidence(self) -> Evidence:
        """Some models fill every field, leaving blank the ones that they do not mean."""
        given = {field: getattr(self, field) for field in _EVIDENCE_FIELDS}
        return Evidence(**{field: text for field, text in given.items() if text and text.strip()})


class ClaimTool(Tool[ClaimInput]):
    name = "Claim"
    input_type = ClaimInput
    parallel = False

    def __init__(
        self,
        journal: Journal,
        checker: ClaimChecker,
        scope: Scope,
        tool_names: Collection[str],
        confinement: Confinement,
    ) -> None:
        self._journal = journal
        self._checker = checker
        self._scope = scope
        self._tool_names = tool_names
        self._confinement = confinement

    @classmethod
    def describe(cls, offer: Offer) -> Json:
        spec = super().describe(offer)
        properties = dict(spec["input_schema"]["properties"], text={"type": "string"})
        schema: Json = {"type": "object", "properties": properties}
        if "Agent" not in offer.tool_names:
            del properties["adopt"]
            schema["required"] = ["text"]
        if not offer.claims_take_code:  # it is still taken from a run that was once offered it
            spec["description"] = re.sub(r"- `code`.*\n", "", spec["description"])
            del properties["code"]
        if "Bash" not in offer.tool_names:
            spec["description"] = re.sub(r"- `command`.*\n", "", spec["description"])
            del properties["command"]
        return {**spec, "input_schema": schema}

    def parse(self, given: Json) -> ClaimInput:
        args = super().parse(given)
        if not args.adopt and not args.text.strip():
            raise ToolError("Give the finding as `text`.")
        standing = [claim.number for claim in self._journal.state.made_claims]
        if args.replaces and args.replaces not in standing:
            raise ToolError(f"There is no claim {args.replaces} to replace. Standing: {standing}.")
        evidence = args.evidence
        kinds = [evidence.code, evidence.quote, evidence.command, evidence.absent, args.adopt]
        if sum(map(bool, kinds)) > 1:
            raise ToolError("Give one kind of evidence: code, quote, command or absent.")
        return args

    def access(self, args: ClaimInput) -> Access:
        """Evidence needs the permission of the tool that it stands for."""
        evidence = args.evidence
        tool = self._tool_for(evidence)
        if tool is None or tool in ("Bash", "WebFetch") or tool not in self._tool_names:
            return Access(self.name, "internal")
        if tool == "Python":
            return Access(tool, "execute", confinement=self._confinement)
        path = self._scope.resolve(re.sub(r"[:#](cell\W?|L)?\d.*$", "", evidence.source or "."))
        return Access(tool, "read", path=path)

    def _tool_for(self, evidence: Evidence) -> str | None:
        if evidence.kind in ("quote", "absent") and re.match("https?://", evidence.source or ""):
            return "WebFetch"
        preferred = {
            "code": ["Python"],
            "command": ["Bash"],
            "quote": ["Read", "Grep"],
            "absent": ["Grep", "Read"],
        }.get(evidence.kind or "", [])
        return next((t for t in preferred if t in self._tool_names), next(iter(preferred), None))

    def preview(self, args: ClaimInput) -> tuple[str, str]:
        return (args.code, "python") if args.code else super().preview(args)

    def refused(self, args: ClaimInput, reason: str) -> str:
        if args.adopt:
            return reason
        return self._unsupported(args, f"Its evidence was not checked. {reason}")

    async def run(self, args: ClaimInput) -> Outcome:
        if args.adopt:
            claims = self._claims_to_adopt(args.adopt)
            return Outcome("\n".join(self._record(claim, args.replaces) for claim in claims))
        tool = self._tool_for(args.evidence)
        if tool and tool not in self._tool_names:
            detail = f"This kind of evidence needs the {tool} tool, which this agent does not have."
            return Outcome(self._unsupported(args, detail))
        checked = await self._checker.check(args.text, args.evidence)
        told = self._record(checked.claim, args.replaces, checked.advice)
        return Outcome(told, effects=checked.effects)

    def _unsupported(self, args: ClaimInput, detail: str) -> str:
        verdict = Verdict.UNSUPPORTED
        claim = Claim(text=args.text, evidence=args.evidence, verdict=verdict, detail=detail)
        return self._record(claim, args.replaces)

    def _record(self, claim: Claim, replaces: int | None, advice: str = "") -> str:
        journal = self._journal
        number = journal.state.claims_made + 1
        numbered = claim.model_copy(update={"number": number})
        journal.record(Claimed(claim=numbered, replaces=replaces or None))
        if claim.verdict is Verdict.REPRODUCED:
            return f"Claim {number}: reproduced. {one_line(claim.value, 300)}".strip()
        said = f"{claim.detail} {advice}".strip()
        return f"Claim {number}: {claim.verdict}. {said} To correct it, set replaces={number}."

    def _claims_to_adopt(self, reference: str) -> list[Claim]:
        handle, _, numbers = reference.partition("#")
        child = _find_child(self._journal.state, handle.strip())
        reproduced = {str(c.number): c for c in child.claims if c.verdict is Verdict.REPRODUCED}
        wanted = list(dict.fromkeys(re.findall(r"\d+", numbers)))
        if not wanted or not set(wanted) <= set(reproduced):
            raise ToolError(
                f'Only reproduced claims can be adopted, as in "{handle}#1". '
                f"That agent's are: {', '.join(reproduced) or 'none'}."
            )
        origin = f"Adopted from {child.label}."
        return [
            reproduced[n]
            .taken_over()
            .model_copy(update={"detail": f"{origin} {reproduced[n].detail}".strip()})
            for n in wanted
        ]


def _find_child(state: RunState, handle: str) -> RunState:
    for child in reversed(state.children):
        if handle in (child.id, child.started.name):
            return child
    raise ToolError(f"You launched no agent with the name or id {handle!r}.")
