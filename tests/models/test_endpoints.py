"""Where requests go, and with whose credentials. Every server here is ours, and scripted."""

import os
from contextlib import closing

import anthropic
import pytest
from traitlets.config import Config

import nbsubagents as nbs
from nbsubagents.models.base import ModelError
from nbsubagents.models.prices import Price
from nbsubagents.models.stream import Accumulator
from nbsubagents.runtime.agent import model_call as caller
from tests.models.cloud import Cloud
from tests.support.api import Api, Turn, call, last_message, text

SECRET = "made-up-secret-of-this-test"


@pytest.fixture
def other():
    with closing(Api()) as server:
        yield server
    assert server.refused == []


def delegate(**task):
    return [call("Agent", description="Ask", prompt="child", run_in_background=False, **task)]


def models(server):
    return [request["model"] for request in server.requests]


def test_one_tree_uses_two_servers_and_each_gets_only_its_key(make_agents, api, other, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", SECRET)
    agents = make_agents(endpoints={"haiku": {"base_url": f"{other.url}/v1/", "model": "qwen"}})
    api.on("go", delegate(model="haiku"), "Done.")
    run = agents.spawn("go")
    run.wait()
    assert (models(api), models(other)) == (["claude-sonnet-5-6"] * 2, ["qwen"])
    assert api.headers[0]["authorization"] == f"Bearer {SECRET}"
    assert SECRET not in str(other.headers[0])
    assert run.usage.cost is None


@pytest.mark.parametrize("listed", ["sonnet", "claude-sonnet-5-6"])
def test_an_agent_cannot_move_private_work_to_a_hosted_model(make_agents, api, other, listed):
    agents = make_agents(endpoints={listed: {"base_url": other.url, "model": "qwen"}})
    other.on("go", delegate(model="opus"), "Done.")
    run = agents.spawn("go")
    run.wait()
    assert (models(api), models(other)) == ([], ["qwen"] * 3)
    assert "not 'opus'" in run.children[0]._repr_mimebundle_()["text/plain"]
    resumed = make_agents(endpoints=agents.endpoints).runs[run.id]
    resumed.tell("More.")
    resumed.wait()
    assert models(api) == []


def test_explore_stays_on_a_private_fable(make_agents, api, other):
    make_agents(model="fable", endpoints={"fable": other.url}).spawn("go", "Explore").wait()
    assert (models(api), models(other)) == ([], ["claude-fable-5-2"])


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(agents, api, other, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HTTP_PROXY", other.url)
    agents.spawn("go").wait()
    assert (len(api.requests), len(other.requests)) == (1, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"endpoints": {"sonnet": "localhost:11434"}}, "starts with http"),
        ({"base_url": "http://[::1"}, "starts with http"),
        ({"base_url": "http://127.0.0.1:port"}, "starts with http"),
        ({"endpoints": {"sonnet": {"url": "http://127.0.0.1:9"}}}, "unknown key 'url'"),
        ({"endpoints": {"sonnet": {"base_url": "http://127.0.0.1:9", "model": 3}}}, "strings"),
        ({"endpoints": {"sonnet": 3}}, "async client"),
        ({"client": lambda: anthropic.Anthropic(api_key="none")}, "async client"),
        ({"prices": {"sonnet": {"input": 2}}}, "dollars per million"),
        ({"prices": {"sonnet": {"input": 2, "output": float("inf")}}}, "dollars per million"),
    ],
)
def test_a_bad_setting_is_one_line(make_agents, api, settings, message):
    settings = {name: value() if callable(value) else value for name, value in settings.items()}
    with pytest.raises(nbs.InputError, match=message):
        make_agents(**settings).spawn("go")
    assert api.requests == []


def test_config_takes_a_client_as_it_is(agents, other):
    client = anthropic.AsyncAnthropic(base_url=other.url, api_key=SECRET)
    for setting in ({"client": client}, {"endpoints": {"opus": client}}, {"model": "haiku"}):
        agents.update_config(Config(Subagents=setting))
    agents.spawn("go").wait()
    assert agents.client is agents.endpoints["opus"] is client
    assert models(other) == ["claude-haiku-5-5"]


# Each is given its credentials and its address, so that it looks for neither.
CLOUDS = {
    "bedrock": (
        lambda url: anthropic.AsyncAnthropicBedrock(
            aws_access_key="AKIATEST", aws_secret_key=SECRET, aws_region="eu-west-1", base_url=url
        ),
        "eu.anthropic.claude-sonnet-5-5",
        "/model/eu.anthropic.claude-sonnet-5-5/invoke-with-response-stream",
        ("authorization", "AWS4-HMAC-SHA256 Credential=AKIATEST/"),
    ),
    "vertex": (
        lambda url: anthropic.AsyncAnthropicVertex(
            access_token=SECRET, project_id="shop", region="eu", base_url=url
        ),
        "claude-sonnet-5-5",
        "/projects/shop/locations/eu/publishers/anthropic/models/claude-sonnet-5-5:streamRawPredict",
        ("authorization", f"Bearer {SECRET}"),
    ),
    "foundry": (
        lambda url: anthropic.AsyncAnthropicFoundry(api_key=SECRET, base_url=f"{url}/anthropic"),
        "claude-sonnet-5-5",
        "/anthropic/v1/messages",
        ("api-key", SECRET),
    ),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_a_cloud_client_carries_a_whole_run(make_agents, api, project, monkeypatch, name):
    make_client, model, path, (header, credential) = CLOUDS[name]
    for variable in [
        n for n in os.environ if n.startswith(("AWS_", "GOOGLE_", "CLOUD_", "AZURE_"))
    ]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key-for-another-service")
    monkeypatch.setenv("ANTHROPIC_DEFAULT_SONNET_MODEL", model)
    monkeypatch.setattr(caller, "FIRST_WAIT", 0.001)
    (project / "notes.txt").write_text(f"plum {SECRET}")
    report = Turn([text("It says plum.")], faults=["overloaded"])
    api.on("go", [call("Read", file_path="notes.txt")], report)
    with closing(Cloud(api)) as cloud:
        run = make_agents(base_url=None, client=make_client(cloud.url)).spawn("go", effort="low")
        assert run.wait().text == "It says plum."
    assert cloud.paths == [path] * 3
    assert cloud.headers[0][header].startswith(credential)
    assert "another-service" not in str(cloud.headers[0])
    assert "plum" in last_message(api.requests[1])
    assert api.requests[0]["output_config"] == {"effort": "low"}
    assert run.usage.cost > 0
    assert SECRET not in "".join(file.read_text() for file in project.rglob("*.jsonl"))


def test_a_client_that_cannot_sign_in_fails_in_one_line(make_agents, api):
    def no_token():
        raise RuntimeError("Your sign-in has expired.")

    client = anthropic.AsyncAnthropicFoundry(azure_ad_token_provider=no_token, base_url=api.url)
    with pytest.raises(nbs.RunError) as raised:
        make_agents(client=client).spawn("go").wait()
    assert raised.value.run.error == (
        "AsyncAnthropicFoundry could not make the request: Your sign-in has expired."
    )


class Deaf:
    def began(self, activity):
        pass

    wrote = began


def test_blocks_may_open_without_their_fields_as_llama_servers_do():
    folded = Accumulator(Deaf())
    for index, block in enumerate([{"type": "text"}, {"type": "tool_use", "name": "Glob"}]):
        folded.add({"type": "content_block_start", "index": index, "content_block": block})
    folded.add({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}})
    folded.add({"type": "message_stop"})
    assert folded.reply(Price()).content == [
        {"type": "text", "text": ""},
        {"type": "tool_use", "id": "", "name": "Glob", "input": {}},
    ]
    delta = {"type": "text_delta", "text": "for a block that never opened"}
    with pytest.raises(ModelError, match="what the Messages API would not"):
        folded.add({"type": "content_block_delta", "index": 7, "delta": delta})
