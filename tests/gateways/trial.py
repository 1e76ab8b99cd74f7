"""The main job and the live check, through LiteLLM's proxy and Ollama. See docs/endpoints.md.

    SMALL_MODEL=small.gguf pytest -s tests/gateways/trial.py

It needs `litellm`, `llama-server` and `ollama` on the PATH. The file's name keeps it out of every
other run of pytest.
"""

import json
import os
import secrets
import subprocess
from contextlib import closing

import pytest
from sklearn.datasets import load_iris

from nbsubagents.jupyter.magics.listings import live_bundle
from nbsubagents.jupyter.magics.live_check import check_endpoint
from tests.gateways.servers import ChatCompletions, environment, free_port, serving
from tests.support.api import Api, call
from tests.support.doctor import BRIEF_WORDS, obedient_turns

pytestmark = pytest.mark.timeout(900)

WINDOW = 8192
BRIEF = "Find the mean petal length in `iris`, for a lab handout. Give one figure."
FINDING = "The mean petal length is 3.758 cm."
MEAN = "iris['petal length (cm)'].mean()"
# Ollama offers tools only to a model whose template has a place for them.
MODELFILE = '''FROM {weights}
PARAMETER num_ctx {window}
PARAMETER num_thread 1
TEMPLATE """{{{{ range $i, $m := .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}{{{{ if and (eq $i 0) $.Tools }}}}
You have these tools: {{{{ $.Tools }}}}{{{{ end }}}}{{{{ range .ToolCalls }}}}<tool_call>
{{"name": "{{{{ .Function.Name }}}}", "arguments": {{{{ .Function.Arguments }}}}}}
</tool_call>{{{{ end }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
'''


@pytest.fixture(scope="module")
def weights():
    return os.path.abspath(os.environ["SMALL_MODEL"])


@pytest.fixture(scope="module")
def script():
    with closing(Api()) as server:
        server.on(BRIEF_WORDS, *obedient_turns())
        analysis = [call("Python", code=MEAN), call("Python", code="len(iris)")]
        claim = [call("Claim", text=FINDING, code=MEAN)]
        server.on(BRIEF, analysis, claim, FINDING, "It is in centimetres.")
        yield server
    assert server.refused == []


@pytest.fixture(scope="module")
def litellm(tmp_path_factory, weights, script):
    port, llama_port, chat = free_port(), free_port(), ChatCompletions(script)
    llama = ["llama-server", "-m", weights, "--port", llama_port, "--jinja", "-c", WINDOW]
    with serving([*llama, "-t", 1, "-np", 1], llama_port, tmp_path_factory.mktemp("llama")) as url:
        backends = {
            "small": ("hosted_vllm/small", f"{url}/v1"),
            "scripted-chat": ("hosted_vllm/scripted", chat.url),
            "scripted-messages": ("anthropic/claude-sonnet-5-6", script.url),
        }
        models = [
            {"model_name": name, "litellm_params": {"model": model, "api_base": at, "api_key": "x"}}
            for name, (model, at) in backends.items()
        ]
        folder = tmp_path_factory.mktemp("litellm")
        (folder / "config.yaml").write_text(json.dumps({"model_list": models}))
        command = ["litellm", "--config", "config.yaml", "--host", "127.0.0.1", "--port", port]
        key = f"sk-{secrets.token_hex(32)}"
        with serving(command, port, folder, LITELLM_MASTER_KEY=key) as proxy:
            yield {"base_url": proxy, "api_key": key}
    chat.shutdown()


@pytest.fixture(scope="module")
def ollama(tmp_path_factory, weights):
    port, folder = free_port(), tmp_path_factory.mktemp("ollama")
    host = {"OLLAMA_HOST": f"127.0.0.1:{port}"}
    (folder / "Modelfile").write_text(MODELFILE.format(weights=weights, window=WINDOW))
    with serving(["ollama", "serve"], port, folder, **host) as url:
        create = ["ollama", "create", "small"]
        subprocess.run(
            create, cwd=folder, env=environment(folder, **host), check=True, capture_output=True
        )
        yield {"base_url": url}


def main_job(agents, **options):
    run = agents.spawn(BRIEF, "analyst", share={"iris": load_iris(as_frame=True).frame}, **options)
    for follow_up in (None, "In which unit is that?"):
        if follow_up:
            run.tell(follow_up)
        try:
            run.wait()
        except Exception as error:  # the small model may ramble until a limit stops it
            print(error)
        print(run, run.usage, repr(run.report.text[:200]), sep="\n  ")
        yield run


@pytest.mark.parametrize("model", ["scripted-chat", "scripted-messages"])
def test_scripted_tool_calls_cross_litellm(litellm, make_agents, sandbox, model):
    agents = make_agents(model=model, endpoints={model: litellm})
    stages = [(run.status, run.report.ok, run.report.text) for run in main_job(agents)]
    findings = check_endpoint(agents).findings
    print(*findings.items(), sep="\n")
    assert stages == [("done", True, FINDING), ("done", True, "It is in centimetres.")]
    assert {result for result, _ in findings.values()} == {"ok"}


@pytest.mark.parametrize("server", ["litellm", "ollama"])
def test_the_small_model_answers(request, make_agents, sandbox, server):
    """Its words are its own, so this holds only what must be true whatever it says."""
    endpoint = request.getfixturevalue(server) | {"context_window": WINDOW, "max_output_tokens": 40}
    agents = make_agents(model="small", endpoints={"small": endpoint})
    spent = [0]
    for run in main_job(agents, max_turns=2):
        assert run.status in ("done", "limited"), run.error
        assert run.usage.output_tokens > spent[-1]
        spent.append(run.usage.output_tokens)
    print(shown := live_bundle(agents)["text/plain"])
    assert "The endpoint gave no reply" not in shown
