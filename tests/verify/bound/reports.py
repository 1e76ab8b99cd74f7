"""Small reports and proofs for the tests of bound figures."""

from datetime import timedelta

from nbsubagents.schema.recipe import Computed, Proof, Recipe, Step
from nbsubagents.verify.bound import Draft

KINDS = {bool: "truth", int: "number", float: "number", str: "text", list: "list", dict: "table"}


def computed(value):
    if isinstance(value, Computed):
        return value
    if isinstance(value, timedelta):
        return Computed(kind="duration", value=value.total_seconds())
    return Computed(kind=KINDS.get(type(value), "nothing"), value=value)


def day(iso):
    return Computed(kind="date", value=iso)


def table(columns, *rows, more_rows=0):
    return {"columns": columns, "rows": list(rows), "more_rows": more_rows, "more_columns": 0}


def proof(values, code=(), **rest):
    recipe = Recipe(steps=[Step(code=step) for step in code])
    return Proof(recipe=recipe, values={e: computed(v) for e, v in values.items()}, **rest)


def judged(message, **values):
    return Draft(message).judge(proof(values))


def verdict(text, value, expression="x", around="{}", **rest):
    draft = Draft(around.format(f"[{text}]`={expression}`"))
    [figure] = draft.judge(proof({expression: value}, **rest)).figures
    return figure.verdict
