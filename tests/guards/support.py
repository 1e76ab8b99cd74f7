"""Builds policies the way a launch does, from real settings files."""

import json

from nbsubagents.definitions.settings import load_settings
from nbsubagents.files.scope import Scope
from nbsubagents.guards.policy import Grants, launch_policy
from nbsubagents.guards.trust import Trust
from nbsubagents.schema.access import Access

SOURCES = ("managed", "project", "user")
MODES = ("plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions")


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def trust(root, definitions=()):
    return Trust(root, load_settings(root, SOURCES), definitions)


def launch(root, mode=None, *, allow=(), ask=(), deny=(), grants=None, cwd=None):
    return launch_policy(
        settings=load_settings(root, SOURCES),
        trust=trust(root),
        mode=mode,
        allow=allow,
        ask=ask,
        deny=deny,
        grants=Grants() if grants is None else grants,
        root=root,
        cwd=cwd or root,
    )


def agent(root, mode=None, *, can_write=True, memory=None, scope=None, **options):
    scope = scope or Scope(root, options.get("cwd", root))
    return launch(root, mode, **options).for_agent(None, scope, can_write=can_write, memory=memory)


def read(path, tool="Read"):
    return Access(tool, "read", path=path.resolve())


def write(path, tool="Write"):
    return Access(tool, "write", path=path.resolve())


def bash(command, confinement="unavailable", **given):
    given |= {"command": command}
    return Access("Bash", "execute", given, command=command, confinement=confinement)


def python(confinement):
    return Access("Python", "execute", {"code": "1"}, confinement=confinement)
