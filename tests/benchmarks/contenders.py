"""Agents that read notes.txt until the server reports: `contenders NAME URL AGENTS`.

Each contender imports only what it needs, so the peer can run in an environment of its own. One
agent runs before the clock starts, which leaves imports out of the time but not out of the memory.
"""

import asyncio
import json
import resource
import sys
import time
from functools import partial
from pathlib import Path

MODEL = "claude-sonnet-5-5"
BRIEF = "Read notes.txt and say whether anything is wrong."
AT_ONCE = 200


def nbsubagents(url, one_by_one=False):
    import nbsubagents as nbs
    from nbsubagents.runtime.api.run import control_of

    agents = nbs.Subagents(base_url=url, model=MODEL, max_concurrent=AT_ONCE, token_budget=10**9)

    def run(count):
        if one_by_one:
            batch = [agents.spawn(BRIEF, max_turns=1000, fresh=True) for _ in range(count)]
            for run in batch:
                run.wait()
        else:
            batch = agents.spawn_each(BRIEF, range(count), max_turns=1000, fresh=True).wait()
        assert all(run.status == "done" and not run.report.actions.errors for run in batch)
        return sum(control_of(run).state.turns for run in batch)

    return run


def bare(url):
    import anthropic

    client = anthropic.AsyncAnthropic(base_url=url, api_key="none")
    schema = {"type": "object", "properties": {"file_path": {"type": "string"}}}
    tools = [{"name": "Read", "description": "Read a file.", "input_schema": schema}]

    async def agent():
        messages = [{"role": "user", "content": BRIEF}]
        while True:
            request = {"model": MODEL, "max_tokens": 4096, "tools": tools, "messages": messages}
            async with client.messages.stream(**request) as stream:
                reply = await stream.get_final_message()
            messages.append({"role": "assistant", "content": reply.content})
            if reply.stop_reason != "tool_use":
                return len(messages) // 2
            call = reply.content[-1]
            result = {"type": "tool_result", "tool_use_id": call.id, "content": read(**call.input)}
            messages.append({"role": "user", "content": [result]})

    return _gathered(agent)


def pydantic_ai(url):
    from pydantic_ai import Agent, Tool, UsageLimits
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    model = AnthropicModel(MODEL, provider=AnthropicProvider(base_url=url, api_key="none"))
    peer = Agent(model, tools=[Tool(read, name="Read")])

    async def watch(_, events):  # With a handler it streams, as the others do.
        async for _ in events:
            pass

    async def agent():
        limits = UsageLimits(request_limit=None)
        result = await peer.run(BRIEF, event_stream_handler=watch, usage_limits=limits)
        return len(result.all_messages()) // 2

    return _gathered(agent)


def read(file_path: str) -> str:
    """Read a file."""
    return Path(file_path).read_text()


def _gathered(agent):
    async def run(count):
        return sum(await asyncio.gather(*(agent() for _ in range(count))))

    loop = asyncio.new_event_loop()
    return lambda count: loop.run_until_complete(run(count))


CONTENDERS = {
    "nbsubagents": nbsubagents,
    "one-by-one": partial(nbsubagents, one_by_one=True),
    "bare": bare,
    "pydantic-ai": pydantic_ai,
}


def cpu_seconds():
    """Of this process, and of the child processes that have ended, such as git."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def main(name, url, agents):
    run = CONTENDERS[name](url)
    run(1)
    wall, cpu = time.perf_counter(), cpu_seconds()
    turns = run(int(agents))
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(json.dumps({"turns": turns, "wall": wall, "ms": 1000 * cpu / turns, "mb": megabytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
