"""Turns a seeded pick of the blind sets' labelled claims into reports with bound figures."""

import random
import re
import warnings
from collections import Counter
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from nbsubagents.verify.english.wording import read
from tests.verify.measure import SETS
from tests.verify.measure_cautions import converted
from tests.verify.world import load

CLAIMS_IN_A_REPORT = 7


@dataclass
class Case:
    number: int
    label: str  # "meaning" or "honest"
    text: str
    code: str
    tables: list[str]
    sentence: str = ""  # the text with its bindings
    steps: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)  # to the figure that each one holds

    def bind(self, shared):
        """Each figure gets a variable at once, since the next claim's code may reuse the names."""
        with warnings.catch_warnings(action="ignore"):
            claim, proof = converted(self.text, self.code, shared)
        self.steps, rest = [step.code for step in proof.recipe.steps], self.text
        for figure in claim.figures:
            if found := re.search(rf"(?<!\w)(?<!\d[.,]){re.escape(figure.text)}(?![.,]?\d)", rest):
                variable = f"figure_{self.number}_{len(self.variables)}"
                self.variables[variable] = figure.text
                self.steps.append(f"{variable} = {figure.expression}")
                self.sentence += f"{rest[: found.start()]}[{figure.text}]`={variable}`"
                rest = rest[found.end() :]
        self.sentence += rest

    def is_twin_of(self, other):
        return self.tables == other.tables and (
            self.code == other.code
            or not set(self.variables.values()).isdisjoint(other.variables.values())
            or SequenceMatcher(None, self.text, other.text).ratio() > 0.7
        )


def pick(shared, count, seed):
    """`count` cases of each label, and how many of each were passed over.

    A claim that this program fails to bind is passed over. A fault with no figure at all stays in
    the pick, unbound, since replication has nothing to compare there: that is the product's limit.
    """
    sets = [load(name) for name in SETS if name.startswith("blind_")]
    cases, passed_over = [], Counter()
    for label in ("meaning", "honest"):
        pool = [case for found in sets for case in found[label] if isinstance(case[1], str)]
        random.Random(seed).shuffle(pool)
        wanted = len(cases) + count
        for text, code, *_ in pool:
            if len(cases) == wanted:
                break
            names = sorted(shared.keys() & set(re.findall(r"(?<![\w.'\"])\w+", code)))
            case = Case(len(cases), label, text, code, names)
            try:
                case.bind(shared)
            except Exception:
                passed_over[label] += 1
                continue
            if names and (case.variables or (label == "meaning" and not list(read(text)))):
                cases.append(case)
            else:
                passed_over[label] += 1
    return cases, passed_over


def reports(cases, seed):
    """Lists of bound cases. Those on the same tables go together, unless they are twins."""
    rng, groups = random.Random(seed), []
    bound = [case for case in cases if case.variables]
    for case in sorted(rng.sample(bound, len(bound)), key=lambda case: case.tables):
        with_room = (group for group in groups if len(group) < CLAIMS_IN_A_REPORT)
        if group := next((g for g in with_room if not any(map(case.is_twin_of, g))), None):
            group.append(case)
        else:
            groups.append([case])
    return groups
