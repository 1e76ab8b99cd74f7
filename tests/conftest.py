"""No test can reach a real model, or the developer's keys and configuration."""

import ipaddress
import os
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import nbsubagents as nbs
from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.execution.sandbox.choice import SANDBOXES
from tests.support.api import Api

SHARED = Path(__file__).parents[2] / "shared"
# Nothing listens on the discard port, so a request that no test arranged for fails at once.
CLOSED_ENDPOINT = "http://127.0.0.1:9"
SANDBOXES_HERE = [each.name for each in SANDBOXES if each.platform == sys.platform]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def isolate(patch, home):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "CLAUDE_", "NBSUBAGENTS_", "XDG_", "JUPYTER_")):
            patch.delenv(name)
    patch.setenv("HOME", str(home))
    patch.setenv("USERPROFILE", str(home))
    patch.setenv("NBSUBAGENTS_MANAGED_DIR", str(home / "managed"))
    patch.setenv("ANTHROPIC_BASE_URL", CLOSED_ENDPOINT)


@pytest.fixture(scope="session", autouse=True)
def isolated_session(tmp_path_factory):
    """Covers fixtures that outlive one test, and keeps every connection on loopback."""
    connect = socket.socket.connect

    def loopback_only(sock, address):
        if sock.family in (socket.AF_INET, socket.AF_INET6):
            host = address[0]
            assert host == "localhost" or ipaddress.ip_address(host).is_loopback, address
        return connect(sock, address)

    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, tmp_path_factory.mktemp("home"))
        patch.setattr(socket.socket, "connect", loopback_only)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    isolate(monkeypatch, folder)
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project folder, which is also the working directory."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def shared_data():
    """Other people's files, which lie beside the checkout when they are there at all."""
    if not (SHARED / "data").is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED / "data"


@pytest.fixture
def api():
    """A loopback Messages server. The test fails if any request broke one of the API's rules."""
    server = Api()
    yield server
    server.close()
    assert server.refused == []


@pytest.fixture
def make_agents(project, api):
    made = []

    def make(**settings):
        made.append(nbs.Subagents(**{"base_url": api.url, **settings}))
        return made[-1]

    yield make
    for agents in made:
        agents.close()


@pytest.fixture
def agents(make_agents):
    return make_agents()


@pytest.fixture
def sandbox():
    """The name of the sandbox in use."""
    if not (status := sandbox_status()).available:
        assert not os.environ.get("CI"), status.detail
        pytest.skip(status.detail)
    return status.sandbox.name


@pytest.fixture(params=SANDBOXES_HERE)
def each_sandbox(request, monkeypatch):
    """Runs a test under every sandbox that this system can have."""
    monkeypatch.setenv("NBSUBAGENTS_SANDBOX", request.param)
    return request.getfixturevalue("sandbox")


@pytest.fixture(params=[*SANDBOXES_HERE, "off"])
def sandboxed(request, monkeypatch):
    """Runs a test under every sandbox, and with none."""
    monkeypatch.setenv("NBSUBAGENTS_SANDBOX", request.param)
    return request.param != "off" and bool(request.getfixturevalue("sandbox"))


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setenv("NBSUBAGENTS_SANDBOX", "off")


@pytest.fixture
def orders():
    """Revenue is 300 in February and 240 in March."""
    import pandas as pd

    return pd.DataFrame(
        {
            "month": [2, 2, 2, 3, 3, 3],
            "region": ["north", "south", "west"] * 2,
            "revenue": [120.0, 100.0, 80.0, 70.0, 95.0, 75.0],
        }
    )
