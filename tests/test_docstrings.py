"""`name?` teaches: every public name has a docstring, and its examples run."""

import doctest
import inspect
import re
from functools import cached_property

import pytest

import nbsubagents as nbs
from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.runtime.api.subagents import default
from nbsubagents.schema.brief import Options
from tests.safety.support import python
from tests.support.api import call


def public_docstrings():
    """Members count if this package wrote them, even in a base class."""
    for name in nbs.__all__:
        thing = getattr(nbs, name)
        yield name, thing.__doc__
        bases = reversed(thing.__mro__) if inspect.isclass(thing) else ()
        ours = [vars(base) for base in bases if base.__module__.startswith("nbsubagents")]
        for member, value in {k: v for members in ours for k, v in members.items()}.items():
            is_code = inspect.isfunction(value) or isinstance(
                value, property | cached_property | classmethod | staticmethod
            )
            if is_code and not member.startswith(("_", "model_")):
                yield f"{name}.{member}", value.__doc__


DOCSTRINGS = dict(public_docstrings())
# `nbs.spawn` and `Subagents.spawn` share a docstring, which runs once.
EXAMPLES = {text: name for name, text in DOCSTRINGS.items() if ">>>" in (text or "")}


def test_every_public_name_begins_with_a_sentence():
    lacking = [
        name
        for name, text in DOCSTRINGS.items()
        if not re.fullmatch(r"\S+( \S+){2,}\.", (text or "").partition("\n")[0])
    ]
    assert lacking == []


def test_spawn_explains_every_option():
    explained = re.findall(r"(?m)^(\w+) : .+\n    \S", inspect.getdoc(nbs.spawn))
    assert sorted(explained) == sorted(["brief", "agent", *Options.__annotations__])


@pytest.mark.parametrize("text", EXAMPLES, ids=EXAMPLES.values())
def test_the_examples_run(text, api, agents, orders, monkeypatch, capsys):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    if "totals" in text or "replicate()" in text:  # only these need a worker
        if not sandbox_status().available:
            pytest.skip("Its code would need approval.")
        work = python("totals = orders.groupby('month').revenue.sum()")
        api.on("month", [work], "The best month had [300]`=totals.max()`.")
    api.on("Audit this", [call("Result", value={"duplicates": 0, "grade": 5})], "Done.")
    run = agents.spawn("Which month sold most?", "analyst", share={"orders": orders})
    names = {"nbs": nbs, "agents": agents, "orders": orders, "run": run, "report": run.wait()}
    default.cache_clear()
    try:
        for example in doctest.DocTestParser().get_examples(text):
            exec(example.source, names)
            assert example.want in capsys.readouterr().out
        for each in [*agents.runs.values(), *default().runs.values()]:
            each.wait()
    finally:
        default().close()
        default.cache_clear()
