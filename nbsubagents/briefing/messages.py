"""What the runtime says to an agent after its brief: notices, feedback and others' reports."""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import yaml

from nbsubagents.journal.state import RunState
from nbsubagents.schema.report import Claim, Findings, Unchecked, Verdict

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).with_name("templates")
_OUR_TAGS = re.compile(
    r"<(?=\s*/?\s*(?:agent-report|report|original-brief|instructions|variable|notebook|git-status"
    r"|shared-report|rows|system[\w-]*)\b)",
    re.IGNORECASE,
)
MAX_REPORT_CHARS = 32_000


class Complaint(NamedTuple):
    """What is wrong with one part of a report."""

    part: int | None  # None for the typed result
    text: str  # the part as the agent wrote it
    items: list[Unchecked]


def inert(text: str) -> str:
    """Keep quoted text from closing, or posing as, one of the tags that frame it."""
    return _OUR_TAGS.sub(r"<\\", text)


@cache
def _environment() -> Environment:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.filters["inert"] = inert
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.md").render(values).strip()


@cache
def _notices() -> dict[str, str]:
    return dict(yaml.safe_load((_TEMPLATES / "notices.yaml").read_bytes()))


def notice(name: str) -> str:
    return _notices()[name]


def feedback(
    failures: list[str], complaints: list[Complaint], *, has_unchecked: bool, binds: bool
) -> str:
    """The message that sends a report back. `binds` says whether the agent can bind figures."""
    return render(
        "feedback",
        failures=failures,
        complaints=complaints[:40],
        has_unchecked=has_unchecked,
        binds=binds,
        example=next((complaint.part for complaint in complaints if complaint.part), None),
    )


def review_brief(state: RunState, findings: Findings, brief: str) -> str:
    recipes = state.recipes_of([*state.made_claims, *findings.claims])
    return render(
        "review",
        brief=brief,
        with_evidence=True,
        recipes=[recipe.code() for recipe in recipes],
        **findings_to_show(state, findings),
    )


def child_report(state: RunState) -> str:
    actions = state.actions
    return render(
        "child_report",
        handle=state.started.name or state.id,
        status=state.status,
        error=state.finished and state.finished.error,
        used_no_tool=state.used_no_tool,
        files_changed=actions.files_changed,
        in_worktree=state.started.isolation == "worktree",
        denied=len(actions.denied),
        with_evidence=False,
        recipes=[],
        **findings_to_show(state, state.findings),
    )


def findings_to_show(
    state: RunState, findings: Findings, claims: list[Claim] | None = None
) -> dict[str, object]:
    """The values for the template `findings`."""
    if len(findings.text) > MAX_REPORT_CHARS:
        cut = f"{findings.text[:MAX_REPORT_CHARS]}\n[Cut at {MAX_REPORT_CHARS:,} characters.]"
        findings = findings.model_copy(update={"text": cut})
    result = json.dumps(state.result.value, ensure_ascii=False) if state.result else None
    claims = [*state.made_claims, *findings.claims] if claims is None else claims
    bound = sum(f.verdict is Verdict.REPRODUCED for claim in claims for f in claim.figures)
    return {"findings": findings, "claims": claims, "bound": bound, "result": result}
