import textwrap

import pytest

from nbsubagents.verify.cell import evidence_cell
from tests.verify.tables import core, shared
from tests.verify.world import load


def test_the_cell_of_honest_claims_runs_and_leaves_the_notebooks_data_alone(world):
    cases = load("units_and_notation")["honest"] + load("retail_and_services")["honest"][-20:]
    for text, evidence, *_ in cases:
        world.claim(text, **({"code": evidence} if isinstance(evidence, str) else evidence))
    world.claim("153 are refunded.", "orders = orders[orders.refunded]\nlen(orders)")
    world.claim("The mean age is 56.", "print(np.mean(trial.age))")
    cell = evidence_cell(world.state.claims, world.state)
    namespace = shared()
    exec(cell, namespace)
    assert cell.startswith("# Evidence from nbsubagents\n")
    assert cell.count("nbsubagents") == 1
    assert cell.count("assert ") >= 75
    assert namespace["orders"].equals(core.orders())


def test_the_cell_asserts_only_what_the_text_states_and_in_the_values_own_terms(world):
    world.claim("There are 1,500 users.", "len(users)")
    world.claim("Pro churns at 10.3%.", 'plans = users.groupby("plan")\nplans.churned.mean()')
    assert evidence_cell(world.state.claims, world.state) == textwrap.dedent("""\
        # Evidence from nbsubagents
        from math import isclose

        # 1. There are 1,500 users.
        assert len(users) == 1500


        # 2. Pro churns at 10.3%.
        def claim_2():
            plans = users.groupby("plan")
            result = plans.churned.mean()
            assert isclose(result.loc["pro"], 0.1027397, rel_tol=1e-6)


        claim_2()
        """)


@pytest.mark.parametrize(
    "code",
    [
        "users.groupby(['plan', users.tenure > 0]).size()",
        "users.groupby(users.plan == 'free').size()",
        "users.groupby('plan').agg({'tenure': ['size']})",
        "users.plan.value_counts().to_numpy().reshape(3, 1)",
        "{pd.Timestamp(0): (users.plan == 'free').sum(), 'on': orders.date.to_numpy().max()}",
        "set(users.plan.value_counts())",
        "pl.from_pandas(users).lazy().group_by('plan').len()",
        "(users\n  .query('plan == \"free\"')\n  .shape[0])",
        "note = \'\'\'a\n  b\'\'\'\nusers['free'] = users.plan == 'free'\n"
        "users.free.sum() * (len(note) == 5)",
    ],
)  # fmt: skip
def test_the_cell_reaches_into_any_shape_of_value(world, code):
    cell = evidence_cell([world.claim("One plan has 740 users.", code)], world.state)
    assert "== 740" in cell
    exec(cell, world.shared.copy())
    assert "free" not in world.shared["users"]


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("Churn is 25.3%.", {"code": "users.churned.mean()"}),
        ("740 are free.", {"code": "users.plan.value_counts()"}),
        ("It is 45.", {"source": "src/churn.py", "quote": "INACTIVE_DAYS = 45"}),
        ("No FIXME.", {"absent": "FIXME", "source": "src"}),
    ],
)
def test_the_cell_fails_once_its_evidence_no_longer_holds(world, text, evidence):
    cell = evidence_cell([world.claim(text, **evidence)], world.state)
    exec(cell, {"users": core.users()})
    world.write("src/churn.py", "# FIXME")
    with pytest.raises(AssertionError):
        exec(cell, {"users": core.users().head(100)})


def test_failed_evidence_and_the_models_words_are_never_run(world):
    claims = [
        world.claim("No rows.\rraise SystemExit", "users.drop(users.index, inplace=True)\n0"),
        world.claim("It passes.\nraise SystemExit", command="pytest -q"),
    ]
    lines = evidence_cell(claims, world.state).splitlines()
    assert all(line.startswith("#") for line in lines if line)
    assert "# To check it, run: pytest -q" in lines
