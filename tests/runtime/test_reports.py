"""Claims, typed results, checks and review, as a run meets them."""

import dataclasses

import pytest
from pydantic import BaseModel

import nbsubagents as nbs
from nbsubagents.runtime.base.user import frontend
from nbsubagents.schema.recipe import Computed, Proof
from nbsubagents.verify.bound import Draft
from tests.support.api import call, last_message, text
from tests.support.cards import card

MARCH = "orders[orders.month == 3].revenue.sum()"
TRUE_CLAIM = call("Claim", text="March revenue was 240.", code=MARCH)


@pytest.fixture
def spawn(agents, api, orders):
    def launch(*turns, agent="analyst", **options):
        api.on("Explain", *turns)
        return agents.spawn("Explain.", agent, share={"orders": orders}, allow="Python", **options)

    return launch


def test_a_wrong_claim_is_heard_at_once_and_can_be_replaced(spawn, api):
    report = spawn(
        [call("Claim", text="March revenue was 250.", code=MARCH)],
        [call("Claim", text="March revenue was 240.", code=MARCH, replaces=1)],
        "March revenue was 240.",
    ).wait()
    assert "Claim 1: contradicted" in last_message(api.requests[1])
    assert [(claim.number, claim.verdict) for claim in report.claims] == [(2, "reproduced")]
    assert report.ok


def test_state_that_the_agent_built_cannot_help_a_claim(spawn):
    report = spawn(
        [
            call("Python", code="orders['revenue'] = 1; total = 999"),
            call("Claim", text="March revenue was 3.", code=MARCH),
            call("Claim", text="The total is 999.", code="total"),
        ],
        "See the claims.",
    ).wait()
    assert [claim.verdict for claim in report.claims] == ["contradicted", "unsupported"]
    assert not report.ok


def test_evidence_reaches_no_further_than_the_agents_tools(spawn):
    (claim,) = spawn([TRUE_CLAIM], "Done.", agent="Explore").wait().claims
    assert claim.verdict == "unsupported"
    assert "needs the Python tool" in claim.detail


def test_an_unbacked_figure_goes_back_once_and_is_then_marked(spawn, api):
    report = spawn("Revenue fell 37%.\n\n[Needs user decision] Count gift cards?").wait()
    assert len(api.requests) == 2
    assert "37%" in last_message(api.requests[1])
    assert report.unchecked == ["37%"]
    assert report.questions == ["Count gift cards?"]
    assert "no tool" in report._repr_mimebundle_()["text/plain"]


def test_a_command_claim_goes_stale_when_a_file_is_edited_after_it(agents, api, project):
    (project / "check.py").write_text("print('fine')")
    api.on(
        "go",
        [call("Bash", command="python check.py")],
        [call("Claim", text="The check passes.", command="python check.py")],
        [call("Write", file_path="a.py", content="broken")],
        "The check passes.",
    )
    report = agents.spawn("go", allow=["Bash", "Edit"]).wait()
    assert "Claim 1 is stale" in last_message(api.requests[-1])
    assert [claim.verdict for claim in report.claims] == ["stale"]
    assert report.actions.commands[0].exit_status == 0
    assert report.actions.files_changed == ["a.py"]


class Month(BaseModel):
    name: str
    revenue: float


@dataclasses.dataclass
class Year:
    months: list[Month]


@pytest.mark.parametrize(
    ("returns", "given", "value"),
    [
        (float, 240, 240.0),
        (Month, '{"name": "March", "revenue": 240}', Month(name="March", revenue=240)),
        (Year, {"months": [{"name": "M", "revenue": 240}]}, Year([Month(name="M", revenue=240)])),
        (int | None, None, None),
    ],
)
def test_a_typed_result_becomes_the_value_and_is_replayed(spawn, returns, given, value):
    turns = [TRUE_CLAIM, call("Result", value=given)], "Done."
    report = spawn(*turns, returns=returns).wait()
    assert report.value == value
    assert report.ok
    again = spawn(*turns, returns=returns)
    assert again.replayed
    assert again.report.value == value


def test_numbers_in_a_typed_result_are_checked(spawn):
    report = spawn([call("Result", value=[17.5])], "Done.", returns=list[float]).wait()
    assert report.unchecked == ["17.5"]


@pytest.mark.parametrize("turn", ["I would rather not.", [call("Result", value="many")]])
def test_a_missing_or_invalid_result_goes_back_twice_and_is_an_error(spawn, api, turn):
    run = spawn(turn, returns=int)
    with pytest.raises(nbs.RunError, match="Result tool"):
        run.wait()
    assert len(api.requests) == 3
    with pytest.raises(nbs.RunError, match="no valid result"):
        run.report.value  # noqa: B018


def test_a_failed_check_sends_the_agent_back_to_work(spawn, api):
    def names_the_north(report):
        assert "north" in report.text, "Say which region."

    report = spawn("It fell.", "It fell in the north.", checks=[names_the_north]).wait()
    assert "Say which region." in last_message(api.requests[1])
    assert (report.text, report.failures) == ("It fell in the north.", [])


def test_failures_go_back_twice_and_then_show(spawn, api, orders):
    checks = [lambda report: orders.revenue.sum() < 0, lambda report: None]
    report = spawn("It fell a very long way.", checks=checks, max_words=3).wait()
    assert len(api.requests) == 3
    assert report.failures == [
        "The user's check <lambda> failed: it returned False.",
        "The report has 6 words, and the limit is 3.",
    ]


def test_verify_tells_stale_from_contradicted_with_no_model_call(spawn, api, orders):
    wrong = call("Claim", text="There are 9 orders.", code="len(orders)")
    report = spawn([TRUE_CLAIM, wrong], "March revenue was 240.").wait()
    assert [claim.verdict for claim in report.verify().claims] == ["reproduced", "contradicted"]
    before = orders.copy()
    orders.loc[3, "revenue"] = 0
    assert [claim.verdict for claim in report.verify().claims] == ["stale", "contradicted"]
    assert report.verify({"orders": before}).claims[0].verdict == "reproduced"
    assert report.claims[0].verdict == "reproduced"
    assert len(api.requests) == 2


def test_stored_claim_code_needs_permission_to_run(spawn, make_agents, orders, no_sandbox):
    spawn([TRUE_CLAIM], "Done.", name="audit").wait()
    stored = make_agents().runs["audit"].report
    with pytest.raises(nbs.InputError, match="--allow Python"):
        stored.verify({"orders": orders})
    assert stored.verify({"orders": orders}, allow="Python").ok


def test_the_evidence_cell_passes_until_the_data_changes(spawn, orders):
    code = spawn([TRUE_CLAIM], "Done.").wait().to_cell()
    exec(code, {"orders": orders})
    with pytest.raises(AssertionError):
        exec(code, {"orders": orders.assign(revenue=1)})


def test_the_reviewer_sees_the_evidence_but_not_the_reasoning(api, agents, orders):
    api.on("Explain", [text("My private musing."), TRUE_CLAIM], "March revenue was 240.")
    api.on("Review the method", "Claim 1 ignores refunds.")
    run = agents.spawn("Explain.", "analyst", share={"orders": orders}, allow="Python", review=True)
    report = run.wait()
    (request,) = api.asked("Review the method")
    assert MARCH in last_message(request)
    assert "musing" not in str(request)
    assert not {"Write", "Edit", "Bash"} & {tool["name"] for tool in request["tools"]}
    assert report.review.text == "Claim 1 ignores refunds."
    assert report.ok
    assert run.usage.input_tokens == 3000


def test_verify_says_what_it_really_checked(spawn, orders, monkeypatch):
    def rate() -> float:
        return 1.5

    worth = call("Claim", text="March is worth 360.", code=f"{MARCH} * rate_1")
    answer = "March is worth 360, from [240]`=" + MARCH + "`. Yes, 240."
    report = spawn([call("rate")], [worth], answer, extra_tools=[rate]).wait()
    assert report.ok
    monkeypatch.setattr(frontend.current(), "variables", lambda: {"orders": orders[:4]})
    shown = " ".join(card(report.verify()).split())
    assert "the object that was shared as `orders` (not the one that `orders` names now" in shown
    assert "Your tools were not called again: `rate_1`" in shown

    again = report.verify({"orders": orders[:4]})
    assert "the `orders` that you passed" in card(again)
    assert sorted(again.unchecked) == ["240", "360"]
    assert "worth 360[?], from 240[stale]. Yes, 240[?]." in card(again)


@pytest.mark.parametrize(
    ("sentence", "verdict"),
    [
        ("The change was [60]`=gap`.", "unsupported"),
        ("Der Umsatz stieg um [60]`=gap`.", "unsupported"),
        ("Der Umsatz sank um [60]`=-gap`.", "reproduced"),
        ("Revenue fell by [60]`=gap`.", "reproduced"),
        ("The change was [−60]`=gap`.", "reproduced"),
    ],
)
def test_a_figure_cannot_drop_its_minus_sign(sentence, verdict):
    values = {"gap": Computed(kind="number", value=-60), "-gap": Computed(kind="number", value=60)}
    [figure] = Draft(sentence).judge(Proof(values=values)).figures
    assert figure.verdict == verdict


def test_an_export_that_was_edited_is_not_replaced(spawn, project):
    (run := spawn("Fine.")).wait()
    path = run.to_notebook(run.to_notebook("run.ipynb"))
    path.write_text(path.read_text().replace("Fine.", "My own words."))
    with pytest.raises(nbs.InputError, match="edited"):
        run.to_notebook(path)
    assert "My own words." in path.read_text()
    with pytest.raises(nbs.InputError, match="to_html"):
        run.to_notebook("run.html")
