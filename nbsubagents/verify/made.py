"""The variables that an agent was asked to leave, and whether its recipe rebuilds them."""

from nbsubagents.execution.child.recipe.made import MADE
from nbsubagents.schema.recipe import Proof
from nbsubagents.schema.report import MadeVariable


def expression_for(name: str) -> str:
    return f"{MADE}({name})"


def judge_made(name: str, proof: Proof | None, refusal: str) -> MadeVariable:
    if proof is None:
        return MadeVariable(name=name, problem=refusal)
    computed = proof.values[expression_for(name)]
    problem = " ".join(computed.reason.split()) if computed.fault else ""
    if f"name {name!r} is not defined" in problem:
        problem = "There is no variable of that name."
    elif not (problem or computed.steps):
        problem = "It is still the shared variable, as it was given."
    summary = computed.value if isinstance(computed.value, list) else ["", None]
    single = None if problem or isinstance(summary[-1], list | dict) else summary[-1]
    return MadeVariable(
        name=name,
        type=str(summary[0]),
        value=single,
        problem=problem,
        recipe=proof.recipe.id,
        steps=computed.steps,
        changes=computed.changes,
        cautions=computed.cautions,
    )
