"""What `--model local` and `isolation: remote` do before there is a server or a cluster."""

import sys

import pytest

import nbsubagents as nbs
from nbsubagents.models.local import model as local


@pytest.fixture
def trace(tmp_path, project, monkeypatch):
    """The only llama-server on the PATH is one that leaves its arguments here, and fails."""
    program = tmp_path / "llama-server"
    program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{tmp_path}/started"\nexit 3\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    (project / "my model.gguf").write_bytes(b"GGUF and weights")
    (project / "notes.gguf").write_text("not weights")
    return tmp_path / "started"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("absent.gguf", "absent.gguf cannot be used: no such file"),
        ("notes.gguf", "not a GGUF file"),
        ("--tools", "must be a GGUF file, or a hub model"),
        ("https://example.com/a.gguf", "must be a GGUF file"),
        (None, "must be a GGUF file"),
    ],
)
def test_a_bad_local_model_is_refused(make_agents, trace, setting, message):
    with pytest.raises(nbs.InputError, match=message):
        make_agents(local_model=setting).spawn("go", model="local")
    assert not trace.exists()


def test_a_missing_server_says_how_to_get_one(agents, project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    monkeypatch.setattr(sys, "executable", str(project / "python"))
    with pytest.raises(nbs.InputError, match=r"needs llama-server.*conda install"):
        agents.spawn("go", model="local")


def test_only_a_launch_starts_the_server(make_agents, trace, project):
    agents = make_agents(model="local", local_model="my model.gguf")
    request = agents.preview("go", allow="WebSearch").request
    assert request["model"] == "local:my model.gguf"
    assert "web_search" not in [tool["name"] for tool in request["tools"]]
    assert not trace.exists()
    with pytest.raises(nbs.RunError, match=r"could not load my model\.gguf: exited with status 3"):
        agents.spawn("go").wait()
    assert trace.read_text().splitlines()[-2:] == ["--model", str(project / "my model.gguf")]


def test_new_weights_under_an_old_name_are_another_model(tmp_path):
    identities = set()
    for weights in (b"GGUF one", b"GGUF two", b"GGUF one"):
        (tmp_path / "a.gguf").write_bytes(weights)
        identities.add(local.LocalModel(tmp_path / "a.gguf", lambda *_: None, None, None).identity)
    assert len(identities) == 2


def test_the_model_is_told_of_an_image_that_it_cannot_see():
    image = {"type": "image", "source": {}}
    message = {"role": "user", "content": [{"type": "tool_result", "content": [image]}]}
    [result] = local._without_images(message)["content"]
    assert "image was left out" in result["content"][0]["text"]
    assert message["content"][0]["content"] == [image]


@pytest.mark.parametrize(
    ("cluster", "message"),
    [(None, "needs a Dask cluster"), ("tcp://127.0.0.1:9", r"must be a distributed\.Client")],
)
def test_remote_needs_a_client(make_agents, api, cluster, message):
    with pytest.raises(nbs.InputError, match=message):
        make_agents(cluster=cluster).spawn("go", isolation="remote")
    assert api.requests == []
