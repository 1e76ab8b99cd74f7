"""Against a real llama-server and a real model; tests/support/small_model.py says how to get one.

The model's words are its own, so these tests hold what must be true whatever it says.
"""

import os
import shutil
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path
from typing import Literal

import psutil
import pytest

import nbsubagents as nbs
from nbsubagents.models.local.model import LocalModel
from nbsubagents.runtime.agent import model_call as caller
from tests.models import hub as hubs
from tests.models.waiting import is_alive, until
from tests.support.api import call, last_message
from tests.support.kernel import Kernel

pytestmark = pytest.mark.llama

FIRST_EXAMPLE = """%%agent analyst --share orders --name audit
Find why March revenue fell, for Monday's forecast. Refunds are already netted out.
Return at most three causes, each with a number.
"""
# The model rambles, at a few words a second.
SHORT_REPLIES = "import nbsubagents.models.local.model as local; local.LocalModel.max_tokens = 24"
CLERK = nbs.AgentDefinition(
    name="clerk", description="Answers.", prompt="Be brief.", tools=[], model="local", max_turns=1
)


@pytest.fixture(scope="module")
def weights():
    path = Path(os.environ.get("SMALL_MODEL", ""))
    if not (shutil.which("llama-server") and path.is_file()):
        lacking = "needs llama-server on the PATH, and a GGUF file in SMALL_MODEL"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(lacking)
    return path.resolve()


@pytest.fixture(autouse=True)
def hub(weights, monkeypatch, home):
    """Also gives every server of these tests its settings, and no hub but this one."""
    with closing(hubs.Hub(weights)) as server:
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setenv("MODEL_ENDPOINT", server.url)
        monkeypatch.setenv("LLAMA_CACHE", str(home / "models"))
        monkeypatch.setenv("LLAMA_ARG_CTX_SIZE", "4096")
        monkeypatch.setenv("LLAMA_ARG_TOP_K", "1")
        monkeypatch.setenv("LLAMA_ARG_THREADS", "1")  # more are far slower on a busy machine
        for half in "KV":  # conda-forge's build converts 16-bit floats slowly
            monkeypatch.setenv(f"LLAMA_ARG_CACHE_TYPE_{half}", "f32")
        monkeypatch.setattr(LocalModel, "max_tokens", 8)
        yield server


def servers(pid=None):
    found = psutil.Process(pid).children(recursive=True)
    return [process for process in found if is_alive(process) and process.name() == "llama-server"]


def notebook(project, weights, orders):
    kernel = Kernel(project)
    kernel.ok("%load_ext nbsubagents")
    kernel.ok("%config Subagents.model = 'local'\n%config Subagents.max_turns = 2")
    kernel.ok(f"%config Subagents.local_model = {str(weights)!r}\n{SHORT_REPLIES}")
    kernel.ok(f"import os, pandas as pd; orders = pd.DataFrame({orders.to_dict('list')})")
    return closing(kernel)


@pytest.mark.timeout(240)
def test_the_first_example_ends_truthfully_and_its_server_dies_with_the_kernel(
    project, weights, orders
):
    with notebook(project, weights, orders) as kernel:
        cell = kernel.run(FIRST_EXAMPLE)
        status, error, ok = kernel.value("[audit.status, audit.error, audit.report.ok]")
        events = kernel.value("audit.events")
        replies = [event for event in events if event["type"] == "replied"]
        verdicts = kernel.value("[claim.verdict for claim in audit.report.claims]")

        assert "Traceback" not in cell.error + cell.text
        assert status in ("done", "limited"), error
        if status == "done":
            assert replies[-1]["stop_reason"] == "end_turn"
        else:
            assert "PARTIAL" in cell.text
            assert len(replies) == 2 or "context" in error
        assert not ok or set(verdicts) == {"reproduced"}
        assert f"· {status}" in cell.text
        assert f"local:{weights.name}" in cell.text
        assert "tried again" not in cell.text
        assert all(reply["usage"]["output_tokens"] for reply in replies)
        assert kernel.value("[audit.usage.input_tokens > 1000, audit.usage.cost]") == [True, 0]

        [server] = servers(pid := kernel.value("os.getpid()"))
        psutil.Process(pid).kill()
        until(lambda: not is_alive(server))

    with notebook(project, weights, orders) as kernel:
        kernel.run(FIRST_EXAMPLE)
        assert kernel.value("[audit.replayed, audit.status]") == [True, status]
        assert servers(kernel.value("os.getpid()")) == []


def test_a_hosted_agent_hands_work_to_a_hub_model_that_outlives_a_kill(
    make_agents, api, hub, monkeypatch
):
    agents = make_agents(local_model=hubs.NAME)
    agents.define(CLERK)
    task = {"description": "Ask", "prompt": "Name a fruit.", "subagent_type": "clerk"}
    api.on("go", [call("Agent", **task, run_in_background=False)], "Done.")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-made-up-for-this-test")
    run = agents.spawn("go")
    [child] = until(lambda: run.children)

    def card():
        return child._repr_mimebundle_()["text/plain"]

    until(lambda: f"downloading {hubs.NAME}: 72 MB so far" in card())
    hub.let_go.set()
    until(lambda: "reading the prompt" in card())
    [first] = servers()
    assert "sk-ant" not in str(first.environ())
    [socket] = [each for each in first.net_connections() if each.status == psutil.CONN_LISTEN]
    assert socket.laddr.ip == "127.0.0.1"
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"http://127.0.0.1:{socket.laddr.port}/v1/messages", b"{}")
    first.kill()
    run.wait()

    assert "llama-server was ended by SIGKILL" in card()
    assert child.usage.output_tokens > 0
    assert child.usage.cost == 0 < run.usage.cost
    assert api.asked("Name a fruit.") == []
    assert child.report.text in last_message(api.requests[1])
    [second] = servers()
    agents.close()
    assert not is_alive(second)


def test_a_call_that_the_server_parsed_is_run_and_its_result_sent_back(
    make_agents, weights, monkeypatch
):
    asked, usual = [], caller.request_body

    def stock(fruit: Literal["plum", "pear"]) -> int:
        """Units of a fruit in stock."""
        asked.append(fruit)
        return 17

    def coached(*parts):
        """This model finishes a call only with one tool, a short prompt and an example to copy."""
        body = usual(*parts)
        example = [
            {"role": "user", "content": "How many pears are in stock?"},
            {"role": "assistant", "content": [{**call("stock", fruit="pear"), "id": "example"}]},
            {"role": "user", "content": "How many plums are in stock?"},
        ]
        return body | {
            "system": "Use the tool.",
            "tools": [tool for tool in body["tools"] if tool["name"] == "stock"],
            "messages": [*example, *body["messages"][1:]],
            "max_tokens": 40,
        }

    monkeypatch.setattr(caller, "request_body", coached)
    agents = make_agents(local_model=weights)
    run = agents.spawn("How many plums are in stock?", CLERK, extra_tools=[stock], max_turns=2)
    until(lambda: run.status in ("done", "limited", "failed"))
    replies = [event for event in run.events if event["type"] == "replied"]
    assert replies[0]["stop_reason"] == "tool_use", replies
    assert asked[0] in ("plum", "pear")
    assert replies[1]["usage"]["output_tokens"] > 0


def test_stopping_a_run_ends_its_download(make_agents):
    run = make_agents(local_model=hubs.NAME).spawn("Name a fruit.", CLERK)
    [server] = until(servers)
    run.stop()
    until(lambda: run.status == "stopped" and not is_alive(server))


def test_what_the_server_cannot_do_is_one_clear_line(make_agents, project, weights, monkeypatch):
    def failure(model):
        with pytest.raises(nbs.RunError) as raised:
            make_agents(local_model=model).spawn("Name a fruit.", CLERK).wait()
        assert "\n" not in raised.value.run.error
        return raised.value.run.error

    (project / "cut.gguf").write_bytes(weights.read_bytes()[:5_000_000])
    assert "could not load cut.gguf: " in (said := failure("cut.gguf"))
    assert "corrupted or incomplete" in said
    assert "could not fetch or load shop/absent: " in (said := failure("shop/absent"))
    assert "404" in said
    assert servers() == []
    monkeypatch.setenv("LLAMA_ARG_CTX_SIZE", "256")
    assert "LLAMA_ARG_CTX_SIZE sets the size" in failure(weights)
