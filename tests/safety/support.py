"""Scripted agents that try what they should not, and a scripted user."""

import subprocess

from nbsubagents import AgentDefinition
from nbsubagents.runtime.base.user.frontend import Frontend
from nbsubagents.runtime.spec.project import Project
from tests.support.api import call
from tests.support.files import make


class User(Frontend):
    def __init__(self):
        self.answers, self.questions = None, []

    def can_ask(self):
        return self.answers is not None

    def ask(self, question, deadline):
        self.questions.append(question)
        answer = self.answers.pop(0)
        question.answer(answer() if callable(answer) else answer)


def kind(tools=None, name="tester", **fields):
    return AgentDefinition(name=name, description="Tests the guards", tools=tools, **fields)


def write(path, content="new\n"):
    return call("Write", file_path=str(path), content=content)


def read(path):
    return call("Read", file_path=str(path))


def bash(command, **given):
    return call("Bash", command=command, **given)


def python(code):
    return call("Python", code=code)


def delegate(prompt, type_="general-purpose", **given):
    given = {"description": "A part", "run_in_background": False, **given}
    return call("Agent", prompt=prompt, subagent_type=type_, **given)


def results(run):
    """In the order that the calls were made."""
    finished = {event["call"]: event for event in run.events if event["type"] == "tool_finished"}
    replies = [event["content"] for event in run.events if event["type"] == "replied"]
    return [finished[b["id"]] for blocks in replies for b in blocks if b["type"] == "tool_use"]


def outcomes(run):
    return [result["outcome"] for result in results(run)]


def outputs(run):
    return ["".join(b.get("text", "") for b in result["content"]) for result in results(run)]


def notes(run):
    return "\n".join(event["text"] for event in run.events if event["type"] == "noted")


def offered(request):
    return [tool["name"] for tool in request["tools"]]


def hook(command, matcher="", event="PreToolUse", **options):
    handler = {"type": "command", "command": command, **options}
    return {event: [{"matcher": matcher, "hooks": [handler]}]}


def trust(agents):
    """What `%agents trust` does."""
    Project(agents.runs.resources).trust.grant()


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder, files):
    make(folder, files)
    git(folder, "init")
    git(folder, "add", *files)
    git(folder, "commit", "-m", "Save")
