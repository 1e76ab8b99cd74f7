"""A report's findings: its bound claims, and the figures and citations that nothing backs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nbsubagents.files.scope import Scope
from nbsubagents.journal.state import RunState
from nbsubagents.schema.recipe import Proof
from nbsubagents.schema.report import Claim, Figure, Findings, Unchecked, Verdict
from nbsubagents.verify.audit import MAX_UNCHECKED, audit, citations, questions
from nbsubagents.verify.backing import FROM_BRIEF
from nbsubagents.verify.bound import Judged, repeats, states_number, unbound
from nbsubagents.verify.cautions import wording_cautions


@dataclass(frozen=True)
class Submission:
    """What an agent handed in, after its bindings were judged."""

    judged: Judged
    proof: Proof | None = None
    value: object = None  # the parts of the typed result that still need backing
    result_claims: list[Claim] = field(default_factory=list)  # for its other parts


def findings_for(handed_in: Submission, state: RunState, scope: Scope, given: str) -> Findings:
    """`given` is all that the agent was told by the user or its parent."""
    judged, proof, text = handed_in.judged, handed_in.proof, handed_in.judged.text
    claims = [*with_cautions(judged.claims, proof), *handed_in.result_claims]
    known = [claim for claim in _known_elsewhere(state) if claim not in handed_in.result_claims]
    if not (claims or known or judged.malformed):
        found = audit(text, handed_in.value, state, scope, given)
        unchecked, from_brief = found.unchecked, found.from_brief
    else:
        own = [figure for claim in (*claims, *state.made_claims) for figure in claim.figures]
        loose = unbound(judged, proof, own)[: 2 * MAX_UNCHECKED]
        loose += _loose_in_value(handed_in, own, state, scope)
        quoted = "\n".join(c.text for c in state.made_claims if _holds(c) and not c.figures)
        loose = [item for item in loose if not repeats(item, quoted)]
        repeated, loose = _repeated(known, loose, judged)
        claims += repeated
        briefed = [item for item in loose if repeats(item, given)]
        from_brief = [item.model_copy(update={"reason": FROM_BRIEF}) for item in briefed]
        unchecked = [item for item in loose if item not in briefed]
        unchecked += [*judged.malformed, *citations(text, state, scope)]
        unchecked.sort(key=lambda item: item.span or (len(text), 0))
    numbered = enumerate(claims, state.claims_made + 1)
    return Findings(
        text=text,
        claims=[claim.model_copy(update={"number": number}) for number, claim in numbered],
        unchecked=unchecked[:MAX_UNCHECKED],
        from_brief=from_brief[:MAX_UNCHECKED],
        questions=questions(text),
    )


def with_cautions(claims: Sequence[Claim], proof: Proof | None) -> list[Claim]:
    """The claims, with cautions for words that seem to disagree with their figures."""
    return [
        claim.model_copy(update={"cautions": claim.cautions + wording_cautions(claim, proof)})
        if proof and _holds(claim)
        else claim
        for claim in claims
    ]


def _holds(claim: Claim) -> bool:
    return claim.verdict is Verdict.REPRODUCED


def _known_elsewhere(state: RunState) -> list[Claim]:
    """The bound claims that held in this run's earlier reports and in those of its children."""
    reports = [*reversed(state.earlier_findings), *(child.findings for child in state.children)]
    return [claim.taken_over() for report in reports for claim in report.claims if _holds(claim)]


def _loose_in_value(
    handed_in: Submission, figures: list[Figure], state: RunState, scope: Scope
) -> list[Unchecked]:
    found = audit(
        "", handed_in.value, state, scope, "", backed_numbers=lambda n: states_number(n, figures)
    )
    return [item for item in found.unchecked if _is_loose(item, handed_in.proof, figures, ".")]


def _repeated(
    known: list[Claim], loose: list[Unchecked], judged: Judged
) -> tuple[list[Claim], list[Unchecked]]:
    """The known claims whose figures the report repeats, and the figures that are still loose."""
    every = [figure for claim in known for figure in claim.figures]
    rest = [item for item in loose if not every or _is_loose(item, None, every, judged.decimal)]
    wanted, repeated = [item for item in loose if item not in rest], []
    for claim in known:
        left = [item for item in wanted if _is_loose(item, None, claim.figures, judged.decimal)]
        if len(left) < len(wanted):
            repeated.append(claim)
        wanted = left
    return repeated, rest


def _is_loose(item: Unchecked, proof: Proof | None, figures: list[Figure], decimal: str) -> bool:
    alone = Judged(f"= {item.text}", [], [], {}, "," if item.span and decimal == "," else ".")
    return not unbound(alone, None) or bool(unbound(alone, proof, figures))


def no_longer_backed(claims: list[Claim], state: RunState) -> list[Unchecked]:
    """A report's unchecked figures, with those whose backing has gone stale in `claims`."""
    findings, stale = state.findings, [c for c in claims if c.verdict is Verdict.STALE]
    if not stale:
        return findings.unchecked
    bound = [Unchecked(text="", reason="", span=f.span) for c in claims for f in c.figures]
    unbound_ones = unbound(Judged(findings.text, [], bound, {}), None)
    was_stated, still_stated = _stated(claims, Verdict.STALE), _stated(claims, Verdict.REPRODUCED)
    lost = [i for i in unbound_ones if repeats(i, was_stated) and not repeats(i, still_stated)]
    figures = [f for c in stale for f in c.figures if f.verdict is Verdict.STALE and f.span]
    lost += [Unchecked(text=f.text, reason="", span=f.span) for f in figures if "\n" not in f.text]
    known = {item.span for item in findings.unchecked}
    reason = {"reason": "what backed it is stale"}
    return findings.unchecked + [i.model_copy(update=reason) for i in lost if i.span not in known]


def _stated(claims: list[Claim], verdict: Verdict) -> str:
    """The text of the bound figures, and of the other claims, that have this verdict."""
    parts: list[Claim | Figure] = [claim for claim in claims if not claim.figures]
    parts += [figure for claim in claims for figure in claim.figures]
    return "\n".join(part.text for part in parts if part.verdict is verdict)
