"""Falsifies each reproduced figure of a report, and judges it again by the same stored values."""

import random
import re
from collections import Counter
from decimal import Decimal

import pandas as pd

from nbsubagents.schema.recipe import Proof
from nbsubagents.verify.bound import Draft
from nbsubagents.verify.bound.bindings import find_bindings
from tests.benchmarks.patient import against, share

_NUMBER = re.compile(r"\d+(?:[.,]\d+|[ \u00a0\u202f]\d{3}\b)*")


def alterations(figure, names, rng):
    """Pairs of a kind of alteration and the altered text."""
    text = figure.text
    if figure.kind == "text" and (others := [n for n in names if n.lower() not in text.lower()]):
        yield "another name", rng.choice(others)
    if figure.kind == "date" and re.match(r"\d{4}-\d\d", figure.value):
        later = pd.Timestamp(figure.value) + pd.DateOffset(years=1, months=1)
        yield "another date", str(later)[: len(figure.value)]
    if not (number := _NUMBER.search(text)):
        return
    head, digits, tail = text[: number.start()], number[0], text[number.end() :]
    other = rng.choice([digit for digit in "0123456789" if digit != digits[-1]])
    yield "last digit", head + digits[:-1] + other + tail
    if places := [pair.start() for pair in re.finditer(r"(\d)(?!\1)(?=\d)", digits)]:
        at = rng.choice(places)
        swapped = digits[:at] + digits[at + 1] + digits[at] + digits[at + 2 :]
        yield "swapped digits", head + swapped + tail
    whole, _, fraction = (re.sub(r"\D", "", piece) for piece in digits.partition(figure.decimal))
    if figure.kind in ("text", "date") or not (size := Decimal(f"{whole}.{fraction}")):
        return
    scaled = f"{size.scaleb(rng.choice([-1, 1])):f}".replace(".", figure.decimal)
    yield "scale", head + scaled + tail
    if re.search("[-\u2212]", head):
        yield "minus dropped", re.sub("[-\u2212]", "", head) + digits + tail
    else:
        yield "minus added", f"{head.replace('+', '')}-{digits}{tail}"


def trials(message, proof, rng):
    """For each reproduced figure, a list of (kind, altered text, whether it passes)."""
    bindings = [binding for binding in find_bindings(message) if not binding.problem]
    figures = Draft(message).judge(proof).figures
    values = [computed.value for computed in proof.values.values()]
    names = sorted({name for name in (*proof.labels, *values) if isinstance(name, str)})
    for place, (binding, figure) in enumerate(zip(bindings, figures, strict=True)):
        if binding.figure is None or figure.verdict != "reproduced":
            continue
        head, rest = message[: binding.start], message[binding.start :]
        outcomes = []
        for kind, text in alterations(figure, [name for name in names if name.strip()], rng):
            again = Draft(head + rest.replace(binding.figure, text, 1)).judge(proof).figures
            passes = len(again) == len(figures) and again[place].verdict == "reproduced"
            outcomes.append((kind, text, passes))
        yield figure, outcomes


def count_altered(results):
    totals, passed, tried, untried = Counter(), Counter(), 0, 0
    for result in results:
        if not result["checks"] or not (last := result["checks"][-1])["proof"]:
            continue
        rng = random.Random(result["id"])
        for figure, outcomes in trials(last["message"], Proof.model_validate(last["proof"]), rng):
            tried, untried = tried + bool(outcomes), untried + (not outcomes)
            for kind, text, passes in outcomes:
                totals[kind] += 1
                passed[kind] += passes
                if passes:
                    print(
                        f"PASSES {result['id']}, {kind}: {figure.before}[{figure.text}] as "
                        f"[{text}], where {figure.expression} is {figure.value!r}"
                    )
    if not totals:
        raise SystemExit("These runs have no reproduced figure to alter.")
    print(f"{tried} figures altered; {untried} more, such as words bound to a test, cannot be.")
    for kind, total in totals.items():
        print(f"  {kind}: {share(passed[kind], total)} pass")
    print(f"In all, {share(passed.total(), totals.total())}; {against('0', not passed.total())}")
    print("An altered bound or approximation may still be true, so read each one that passes.")
