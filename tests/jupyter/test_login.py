"""`%agents login` in a real kernel, beside a stand-in for Colab's secrets."""

import pytest

from tests.support.api import Api
from tests.support.kernel import Kernel

pytestmark = pytest.mark.kernel

STAND_IN = """
import sys, types
userdata = types.ModuleType("google.colab.userdata")
for name in ("SecretNotFoundError", "NotebookAccessError", "TimeoutException"):
    setattr(userdata, name, type(name, (Exception,), {}))

def get(name):
    if isinstance(secrets[name], str):
        return secrets[name]
    raise secrets[name](name)

userdata.get = get
sys.modules.update({"google.colab": types.ModuleType("colab"), userdata.__name__: userdata})
"""


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    server, kernel = Api(), Kernel(tmp_path_factory.mktemp("project"))
    kernel.ok(f"%load_ext nbsubagents\n%config Subagents.base_url = {server.url!r}\n{STAND_IN}")
    yield kernel, server
    kernel.close()
    server.close()


def key_in_use(kernel, server):
    kernel.ok("%agent --fresh Hello.")
    return server.headers[-1]["authorization"].removeprefix("Bearer ")


@pytest.mark.parametrize("answers", [[], None], ids=["interactive", "headless"])
def test_the_secret_is_used_with_no_prompt_and_never_shown(colab, answers):
    kernel, server = colab
    key = f"a-made-up-secret-{answers is None}"
    kernel.ok(f"secrets = {{'ANTHROPIC_API_KEY': ' {key}\\n'}}")
    login = kernel.ok("%agents login", answers=answers)
    assert login.prompts == []
    assert "Colab's secret" in login.text
    assert key not in login.text + kernel.ok("%env").text
    assert key_in_use(kernel, server) == key


@pytest.mark.parametrize(
    ("secret", "reason"),
    [
        ("userdata.SecretNotFoundError", "no secret named ANTHROPIC_API_KEY"),
        ("userdata.NotebookAccessError", "Turn on its notebook access"),
        ("userdata.TimeoutException", "could not be read"),
        ("''", "is empty"),
        ("'“a-made-up-key”'", "characters that no key has"),
    ],
)
def test_without_a_usable_secret_it_says_why_and_asks(colab, secret, reason):
    kernel, server = colab
    typed = f"a-made-up-typed-key-{reason.replace(' ', '-')}"
    kernel.ok(f"secrets = {{'ANTHROPIC_API_KEY': {secret}}}")
    headless = kernel.run("%agents login")
    assert reason in headless.text
    assert "Nobody can be asked" in headless.error
    assert reason in kernel.ok("%agents login", answers=[typed]).text
    assert key_in_use(kernel, server) == typed
