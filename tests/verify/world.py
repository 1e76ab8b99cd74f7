"""A project, a journal and shared tables to check claims against."""

import asyncio
import functools
import json
import pickle
from pathlib import Path

import yaml

from nbsubagents.execution.checker import Checkers
from nbsubagents.execution.child.claims.observe import observe
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.sandbox import Place, sandbox_status
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.files.scope import Scope
from nbsubagents.journal.state import RunState
from nbsubagents.schema import events as ev
from nbsubagents.schema.effects import Command, Effects, FileRead
from nbsubagents.schema.report import Evidence
from nbsubagents.schema.usage import Usage
from nbsubagents.verify.audit import audit
from nbsubagents.verify.checker import ClaimChecker
from tests.verify import tables

CLAIMS = Path(__file__).with_name("claims")


def load(name):
    return yaml.load((CLAIMS / f"{name}.yaml").read_text(encoding="utf-8"), yaml.CSafeLoader)


@functools.cache
def _frozen_tables():
    return pickle.dumps(tables.shared())


class World:
    """Code runs in this process, for speed, unless `isolated` or it reads a file."""

    def __init__(self, root, *, isolated=False, may_read=lambda _: True):
        self.root, self.isolated, self.brief = root, isolated, ""
        self.scope = Scope(root, root, may_read=may_read)
        self.shared = pickle.loads(_frozen_tables())
        self.state = new_state()
        self.checker = ClaimChecker(self.state, self.scope, self._run_code, lambda: self.brief)
        self._runner, self._snapshots, self._checkers = asyncio.Runner(), Snapshots(), Checkers()
        self._place = Place(self.scope, sandbox_status().available)
        self._paths = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._runner.run(self._checkers.close())
        self._runner.close()
        self._place.close()
        self._snapshots.close()

    def furnish(self):
        project = load("project")
        for name, text in project["files"].items():
            self.write(name, text)
        cells = [
            {"cell_type": "code", "id": f"c{n}", "metadata": {}, "source": source, "outputs": []}
            for n, source in enumerate(project["notebook"])
        ]
        self.write(
            "analysis.ipynb", json.dumps({"nbformat": 4, "nbformat_minor": 5, "cells": cells})
        )
        for url, page in project["pages"].items():
            source = {"source": {"type": "text", "data": page}}
            result = {"type": "web_fetch_result", "url": url, "content": source}
            self._reply({"type": "web_fetch_tool_result", "content": result})
        for step in project["history"]:
            if isinstance(step, str):
                self.call("Edit", Effects(changes=[FileRead(path=step, digest="0")]))
            else:
                self.ran(*step)
        return self

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def ran(self, command, status=0, output="", **effects):
        done = Command(command=command, exit_status=status)
        self.call("Bash", Effects(command=done, **effects), output)

    def call(self, tool, effects, output=""):
        call = f"call{len(self.state.calls)}"
        self._reply({"type": "tool_use", "id": call, "name": tool, "input": {}})
        content = [{"type": "text", "text": output}]
        at = len(self.state.calls)
        self.state.apply(ev.ToolFinished(call=call, content=content, effects=effects, at=at))

    def _reply(self, block):
        self.state.apply(ev.Replied(content=[block], stop_reason="tool_use", usage=Usage()))

    def check(self, text, code=None, **evidence):
        return self._runner.run(self.checker.check(text, Evidence(code=code, **evidence)))

    def claim(self, text, code=None, **evidence):
        """Checks a claim and puts it on the record, as the Claim tool does."""
        checked = self.check(text, code, **evidence)
        claim = checked.claim.model_copy(update={"number": self.state.claims_made + 1})
        self.call("Claim", checked.effects)
        self.state.apply(ev.Claimed(claim=claim))
        return claim

    def recheck(self, claim):
        return self._runner.run(self.checker.recheck(claim))

    def audit(self, text, value=None, **options):
        return audit(text, value, self.state, self.scope, self.brief, **options)

    async def _run_code(self, code):
        used = {name: value for name, value in self.shared.items() if name in code}
        if not (self.isolated or ".csv" in code):
            frozen = pickle.dumps(used)
            return json.loads(json.dumps(observe(code, lambda: pickle.loads(frozen))))
        for name in used.keys() - self._paths.keys():
            digest = fingerprint(name, used[name]).digest
            self._paths[name] = self._snapshots.hold(name, used[name], digest)
        paths = {name: self._paths[name] for name in used}
        return await self._checkers.observe(code, self._place, paths, {}, 60)


def new_state():
    limits = ev.Limits(max_turns=1)
    names = dict.fromkeys(["description", "brief", "agent", "model", "model_reason"], "test")
    return RunState(ev.Started(id="0" * 12, owner="0" * 12, limits=limits, **names))
