"""A typed result that was given as an expression. Each field that holds numbers is a claim."""

import ast
from dataclasses import dataclass
from functools import cached_property

from nbsubagents.execution.child.recipe.whole import WHOLE
from nbsubagents.schema.base import Json
from nbsubagents.schema.recipe import Proof
from nbsubagents.schema.report import Claim, Verdict
from nbsubagents.schema.text import one_line
from nbsubagents.verify.bound import Draft

IN_THE_RESULT = "the typed result"
_MOST_FIELDS = 50


@dataclass(frozen=True)
class ResultFields:
    expression: str
    value: object  # without its judgements
    access: Json  # how code reaches each field of the expression's value, such as `["total"]`

    @cached_property
    def _fields(self) -> dict[str | None, tuple[str, object]]:
        """The expression and value of each field that has numbers. None is the whole result."""
        value = self.value
        if not (isinstance(value, dict) and value.keys() <= self.access.keys()):
            return {None: (self.expression, value)} if _has_numbers(value) else {}
        keys = [key for key in value if _has_numbers(value[key])]
        if len(keys) > _MOST_FIELDS:
            return {None: (self.expression, value)}
        return {key: (self._expression_for(key), value[key]) for key in keys}

    def _expression_for(self, key: str) -> str:
        match node := ast.parse(self.expression, mode="eval").body:
            case ast.Dict(keys, values):
                for written, part in reversed(list(zip(keys, values, strict=True))):
                    if isinstance(written, ast.Constant) and written.value == key:
                        return ast.unparse(part)
        whole = self.expression if isinstance(node, ast.Name) else f"({self.expression})"
        return whole + str(self.access[key])

    @property
    def expressions(self) -> list[str]:
        """A figure shows only the top of a long table, so such a field is also compared whole."""
        fields = self._fields.values()
        wholes = [f"{WHOLE}({expression})" for expression, value in fields if _is_long(value)]
        return [expression for expression, _ in fields] + wholes

    def judge(self, proof: Proof | None, refusal: str) -> tuple[list[Claim], object]:
        """A claim for each computed field, and the rest of the value, which was typed in."""
        claims, rest = [], self.value
        for key, (expression, value) in self._fields.items():
            computed = proof.values[expression] if proof else None
            if computed is None or computed.fault != "typed":
                claims.append(_claim(key, expression, value, proof, refusal))
                rest = {**rest, key: None} if key is not None and isinstance(rest, dict) else None
        return claims, rest


def _claim(
    key: str | None, expression: str, value: object, proof: Proof | None, refusal: str
) -> Claim:
    is_number = isinstance(value, int | float)
    figure = f"[{value:.12g}]" if is_number else ""
    # Under a short name, since an expression of any length and spelling may be handed in.
    named = proof and proof.model_copy(update={"values": {"field": proof.values[expression]}})
    [claim] = Draft(f"{figure}`=field`").judge(named, refusal=refusal).claims
    name = "The result" if key is None else f"The result's {one_line(key, 60)}"
    found: Json = {"text": f"{name} is {claim.text if is_number else claim.value or 'a table'}."}
    whole = proof.values.get(f"{WHOLE}({expression})") if proof else None
    if whole and whole.fault in ("unstable", "error") and claim.verdict is Verdict.REPRODUCED:
        found |= {"verdict": Verdict.UNSUPPORTED, "detail": "It changes from run to run."}
    found["figures"] = [claim.figures[0].model_copy(update={"expression": expression})]
    found["evidence"] = claim.evidence.model_copy(update={"source": IN_THE_RESULT})
    return claim.model_copy(update=found).taken_over()


def _has_numbers(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_long(value: object) -> bool:
    return len(str(value)) > 150
