import asyncio

import pytest

from nbsubagents.files.documents import file_digest
from nbsubagents.schema import events as ev
from nbsubagents.schema.effects import FileRead
from nbsubagents.schema.report import Evidence
from nbsubagents.verify.checker import ClaimChecker
from tests.verify.world import World

WINDOW = {"source": "src/churn.py:4", "quote": "INACTIVE_DAYS = 45"}


def test_advice_to_the_agent_is_not_in_the_detail(world):
    checked = world.check("There are 1,400 users.", "len(users)")
    assert checked.claim.detail == "The code gives 1500, not 1,400."
    assert checked.advice.startswith("State the value")


def test_twice_is_a_figure_only_as_a_ratio(world):
    unchecked = world.audit("It is defined twice. It takes twice as long.").unchecked
    assert [item.span for item in unchecked] == [(30, 35)]


def test_code_is_no_evidence_for_an_agent_without_python(world):
    checker = ClaimChecker(world.state, world.scope, None, str)
    claim = asyncio.run(checker.check("1,500 users.", Evidence(code="len(users)"))).claim
    assert claim.verdict == "unsupported"
    assert "may run Python" in claim.detail


@pytest.mark.parametrize(
    "name", ["../beside.txt", ".nbsubagents/run.txt", "denied.txt", "link.txt"]
)
def test_what_the_agent_may_not_read_is_never_evidence(project, name):
    with World(project, may_read=lambda path: path.name != "denied.txt") as world:
        world.write("../beside.txt" if name == "link.txt" else name, "the word is swordfish")
        (project / "link.txt").symlink_to(project.parent / "beside.txt")
        checks = [
            world.check("It says so.", source=f"{name}:1", quote="the word is"),
            world.check("It does not say so.", source=name, absent="sword"),
        ]
    assert [checked.claim.verdict for checked in checks] == ["unsupported"] * 2
    assert not any("swordfish" in str(checked) or checked.effects.reads for checked in checks)


def test_what_held_and_no_longer_does_is_stale_and_the_rest_keeps_its_verdict(world):
    claims = [
        world.claim("There are 1,500 users.", "len(users)"),
        world.claim("There are 3 plans.", "users.plan.nunique()"),
        world.claim("There are 7 users.", "len(users)"),
        world.claim("The window is 45 days.", **WINDOW),
        world.claim("There is no FIXME.", absent="FIXME"),
        world.claim("The tests pass.", command="pytest -q"),
    ]
    read = FileRead(path="src/churn.py", digest=file_digest(world.root / "src/churn.py"))
    world.state.apply(ev.Finished(status="done", files=[read]))
    assert [world.recheck(claim) for claim in claims] == claims

    world.shared["users"] = world.shared["users"].head(900)
    world.write("src/churn.py", "# FIXME")
    again = [world.recheck(claim) for claim in claims]
    assert [c.verdict for c in again] == ["stale", "reproduced", "contradicted", *["stale"] * 3]
    assert [claim.number for claim in again] == [1, 2, 3, 4, 5, 6]
    assert [claim.detail for claim in (again[0], again[3])] == [
        "The code gave 1500, and now gives 900.",
        "This held when it was checked, but no longer does. Those words are not in src/churn.py.",
    ]
