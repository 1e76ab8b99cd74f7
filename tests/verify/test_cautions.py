import re

import pandas as pd
import pytest

from nbsubagents.schema.recipe import Proof, Recipe, Step
from nbsubagents.verify.cautions import wording_cautions
from tests.verify.measure_cautions import bound, cautioned

BINDING = re.compile(r"\[([^]]+)]`=([^`]+)`")
STEPS = ["rev = sales.groupby('region').revenue.sum()", "change = rev['South'] / rev['East'] - 1"]


def sentence(message):
    sales = pd.DataFrame({"region": ["North", "South", "East"], "revenue": [120, 176, 200]})
    names = {"sales": sales}
    exec("\n".join(STEPS), names)
    return bound(BINDING.sub(r"\1", message), BINDING.findall(message), STEPS, names)


@pytest.mark.parametrize(
    ("message", "true", "false", "why"),
    [
        ("{} took [176]`=rev['South']`.", "South", "North", "for 'South', not for 'North'"),
        ("| {} | [176]`=rev['South']` |", "South", "North", "for 'South', not for 'North'"),
        ("Sales {} [12%]`=change`.", "fell", "rose", "worded as a rise, but its value is -0.12"),
        ("North is {} at [120]`=rev['North']`.", "lowest", "highest", "does not fit 'North'"),
        ("[East]`=rev.idxmax()` is the {} region.", "largest", "smallest", "the other end"),
        ("At [120]`=rev['North']`, North sells {} than East.", "less", "more", "is not above"),
        ("It {} from [120]`=rev.min()` to [200]`=rev.max()`.", "rose", "fell", "as lower than"),
    ],
)
def test_words_that_go_against_a_bound_value_get_one_caution(message, true, false, why):
    assert wording_cautions(*sentence(message.format(true))) == []
    (caution,) = wording_cautions(*sentence(message.format(false)))
    assert why in caution


@pytest.mark.parametrize(
    "message",
    ["Der Umsatz von North ist [176]`=rev['South']`.", "North 的收入是 [176]`=rev['South']`。"],
)
def test_other_languages_get_no_caution(message):
    assert wording_cautions(*sentence(message)) == []


@pytest.mark.parametrize(
    "message",
    [
        "The correlation becomes [0.52]`=fit['r']` (p = [0.01]`=fit['p']`).",
        "It is [0.15]`=other['r']` (p = [0.32]`=other['p']`) "
        "and [0.52]`=fit['r']` (n = [47]`=fit['n']`).",
        "Homicides account for [36]`=kinds['Homicide']` deaths.",
        "Besides the homicides, [8]`=kinds['Death']` are labelled only as a death.",
        "Within a year, 10% less weight goes with [10%]`=0.9**slope-1` more mpg.",
    ],
)
def test_a_word_or_number_that_only_looks_like_a_rival_gets_no_caution(message):
    names = {"people": pd.DataFrame({"kind": ["Homicide"] * 36 + ["Death"] * 8})}
    steps = [
        "def test(n, *found):\n    r, p = found\n    return {'n': n, 'r': r, 'p': p}",
        "fit, other = test(47, 0.52, 0.01), test(48, 0.15, 0.32)",
        "kinds, slope = people.kind.value_counts(), -0.91",
    ]
    exec("\n".join(steps), names)
    claim, proof = bound(BINDING.sub(r"\1", message), BINDING.findall(message), steps, names)
    proof = proof.model_copy(update={"labels": [*proof.labels, *names["fit"]]})
    assert wording_cautions(claim, proof) == []


def test_a_proof_that_cannot_be_read_gives_no_caution_and_no_error():
    claim, proof = sentence("North took [176]`=rev['South']`.")
    broken = proof.model_copy(update={"recipe": Recipe(steps=[Step(code="%time (")] * 2)})
    assert wording_cautions(claim, broken) == wording_cautions(claim, Proof()) == []


def test_honest_sentences_seldom_get_a_caution():
    found = cautioned(["blind_product", "blind_studies"], "honest")  # the module runs them all
    assert len(found) >= 200
    assert sum(bool(cautions) for _, cautions in found) <= len(found) / 100
