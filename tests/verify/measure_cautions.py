"""Prints how often bound sentences get a caution: python -m tests.verify.measure_cautions [SET ...]

Each labelled code claim is made a bound sentence by a program: a figure that rounds to one of the
code's values is bound to the expression for that value, whatever the words beside it say.
"""

import ast
import contextlib
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl

from nbsubagents.execution.child.claims.access import RESULT, accesses
from nbsubagents.execution.child.claims.code import parse
from nbsubagents.execution.child.claims.values import plain
from nbsubagents.schema.recipe import Computed, Proof, Recipe, Step
from nbsubagents.schema.report import Claim, Evidence, Figure
from nbsubagents.verify.cautions import wording_cautions
from nbsubagents.verify.code.source import Code
from nbsubagents.verify.english.wording import read
from nbsubagents.verify.numbers.matching import Value, states
from tests.verify import tables
from tests.verify.measure import SETS
from tests.verify.world import load


def bound(text, bindings, steps, names):
    """A claim and its proof, from pairs of a figure's text and its expression."""
    figures, values = [], {}
    for shown, expression in bindings:
        value = plain(eval(expression, names))
        kind = "text" if isinstance(value, str) else "number"
        places = list(range(len(steps)))
        among = _among(expression, names)
        values[expression] = Computed(kind=kind, value=value, steps=places, among=among)
        held = {"value": value, "kind": kind, "verdict": "reproduced"}
        figures.append(Figure(text=shown, expression=expression, **held))
    labels = [
        label
        for name, table in names.items()
        if isinstance(table, pd.DataFrame) and name in str((steps, bindings))
        for label in _labels(table)
    ]
    recipe = Recipe(steps=[Step(code=step) for step in steps])
    claim = Claim(text=text, evidence=Evidence(recipe="r"), verdict="reproduced", figures=figures)
    return claim, Proof(recipe=recipe, values=values, labels=labels)


def _labels(table):
    texts = (table[name].dropna().unique() for name in table.select_dtypes(exclude="number"))
    levels = [level for column in texts if len(column) <= 30 for level in column]
    return [label for label in [*table.columns, *levels] if isinstance(label, str)]


def _among(expression, names):
    node = ast.parse(expression, mode="eval").body
    if not isinstance(node, ast.Subscript):
        return {}
    whole = eval(ast.unparse(node.value).removesuffix(".loc").removesuffix(".iloc"), names)
    rivals = plain(whole) if isinstance(whole, pd.Series | dict) and len(whole) <= 60 else None
    numeric = isinstance(rivals, dict) and all(type(n) in (int, float) for n in rivals.values())
    return rivals if numeric else {}


def converted(text, code, shared):
    """The claim as a bound sentence, with its proof."""
    *body, last = parse(code).body
    steps = [ast.unparse(step) for step in body]
    names = {"pd": pd, "np": np, "pl": pl}
    names |= {name: _copy(value) for name, value in shared.items() if name in code}
    exec("\n".join(steps), names)
    result = Code(code).result
    items = getattr(result, "elts", result.values if isinstance(result, ast.Dict) else [last.value])
    scalars = [
        (at.replace(RESULT, f"({source})"), scalar)
        for source in map(ast.unparse, items)
        for at, scalar in accesses(eval(source, names))
    ]
    places = [(text.find(s), s, at) for at, s in scalars if isinstance(s, str) and s in text]
    for figure in read(text):
        size = replace(figure, direction=0, magnitude=True)
        fitting = [
            (figure.start, figure.text, at)
            for at, n in scalars
            if type(n) in (int, float) and states(size, Value(n, percent=abs(n) > 1))
        ]
        # Of equal values, an agent would bind the one that it means.
        taken = [at for *_, at in places]
        fitting.sort(key=lambda place: (place[2] in taken, not _is_named(place[2], text)))
        is_limit = figure.bound[:1] in ("<", ">")
        places += fitting[:1] if not is_limit else []
    return bound(text, [place[1:] for place in sorted(places)], steps, names)


def _is_named(expression, text):
    return expression.rpartition("[")[2].strip('"]').lower() in text.lower()


def _copy(value):
    return value.copy() if isinstance(value, pd.DataFrame | pd.Series) else value


def cautioned(sets, label, kinds=None, every=1):
    """The text and cautions of each claim with this label in which a figure could be bound."""
    shared, found = tables.shared(), []
    for name in sets:
        cases = load(name).get(label, [])
        if isinstance(cases, dict):
            cases = [c for kind in cases if any(k in kind for k in kinds) for c in cases[kind]]
        for text, code, *_ in cases[::every]:
            if isinstance(code, str) and ".csv" not in code:
                claim = None
                with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                    claim, proof = converted(text, code, shared)
                if claim and claim.figures:
                    found.append((text, wording_cautions(claim, proof)))
    return found


def main(sets):
    faults = ("swap", "direction", "rank")
    for label, kinds in (("honest", None), ("mechanical", faults)):
        found = cautioned(sets, label, kinds)
        flagged = [(text, cautions) for text, cautions in found if cautions]
        print(f"{label}: {len(flagged)} of {len(found)} ({len(flagged) / len(found):.1%})")
        for text, cautions in flagged if label == "honest" else ():
            print(f"    {text}\n        {' '.join(cautions)}")


if __name__ == "__main__":
    main(sys.argv[1:] or SETS)
