"""Prints how the recipe engine judges labelled code: python -m tests.execution.measure [SET ...]

The code of each claim in tests/verify/claims is read as a recipe whose last line is the expression.
"""

import ast
import asyncio
import json
import pickle
import sys
from collections import Counter
from functools import partial
from unittest import mock

from nbsubagents.execution.child import cells
from nbsubagents.execution.child.recipe.run import evaluate_live, rerun
from nbsubagents.execution.recipe import CodeHistory, prove
from nbsubagents.execution.worker import Execution
from tests.verify import tables
from tests.verify.measure import SETS
from tests.verify.world import load


class InProcess:
    """The engine with both of its workers in this process, which is far quicker."""

    def __init__(self, frozen):
        self.readers = {name: partial(pickle.loads, data) for name, data in frozen.items()}
        self.namespace = {name: read() for name, read in self.readers.items()}
        self.history, self.runs = CodeHistory(), 0

    def run(self, code):
        cells.execute(code, 1, self.namespace)
        self.history.add(code, Execution("", False, completed=len(ast.parse(code).body)))
        return self

    def prove(self, *expressions):
        with mock.patch("nbsubagents.execution.child.recipe.run.announce"):  # no kernel listens
            return asyncio.run(prove(expressions, self.history, self._live, self._fresh))

    async def _live(self, expressions, timeout):
        return {"values": evaluate_live(expressions, self.namespace, timeout)}

    async def _fresh(self, job, timeout):
        self.runs += 1
        return json.loads(json.dumps(rerun({**job, "seconds": timeout}, self.readers)))


def labelled(names):
    for sets in map(load, names):
        typed = [
            c for kind, cases in sets["mechanical"].items() if "constant" in kind for c in cases
        ]
        for label, cases in (("honest", sets["honest"]), ("typed", typed)):
            for _, code, *_ in cases:
                if isinstance(code, str) and "data/" not in code:
                    yield label, code


def judge(code, frozen):
    """The value of the code's last line, and how many fresh runs that took."""
    *steps, last = ast.parse(code).body
    match last:
        case ast.Expr(ast.Call(ast.Name("print"), arguments)):
            expression = ast.unparse(ast.Tuple(arguments))
        case ast.Assign([target]):
            steps, expression = [*steps, last], ast.unparse(target)
        case _:
            expression = ast.unparse(last)
    engine = InProcess({name: data for name, data in frozen.items() if name in code})
    engine.run("import numpy as np\nimport pandas as pd\nimport polars as pl")
    proof = engine.run("\n".join(map(ast.unparse, steps))).prove(expression)
    return proof.values[expression], engine.runs


def main(names):
    frozen = {name: pickle.dumps(value) for name, value in tables.shared().items()}
    counts = Counter()
    for label, code in labelled(names or SETS):
        computed, runs = judge(code, frozen)
        counts[label, computed.fault or "passed"] += 1
        counts[label, "in one run"] += runs == 1
        if computed.fault != (None if label == "honest" else "typed"):
            print(label, repr(code), computed.reason.partition("\n")[0], sep="\n    ")
    for (label, outcome), count in sorted(counts.items()):
        print(f"{label}, {outcome}: {count}")


if __name__ == "__main__":
    main(sys.argv[1:])
