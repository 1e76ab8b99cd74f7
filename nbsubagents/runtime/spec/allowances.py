"""What a launch lets its agents see and do, in the form in which a replay compares it."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.tool_names import TOOL_POOL
from nbsubagents.definitions.toolset import Toolset, parse_toolset
from nbsubagents.guards.hook_config import Hook, agent_hooks, settings_hooks
from nbsubagents.guards.rules import Rule
from nbsubagents.guards.shell.scripts import MISSING, script_digests
from nbsubagents.runtime.spec.launch import Launch
from nbsubagents.runtime.spec.project import Project
from nbsubagents.schema import events as ev
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import digest


def allowances(launch: Launch, definition: AgentDefinition, toolset: Toolset) -> ev.Allowances:
    book, tools = launch.rules, _reachable_tools(launch, toolset)
    switches = [bool(book.never_asks), bool(book.asks_in_sandbox), sorted(book.barred)]
    rules = [sorted(rule.text for rule in kind) for kind in (book.allow, book.ask, book.deny)]
    withheld = [name for name in tools if launch.policy.hides(name)]
    if "Agent" in tools:
        withheld += [f"depth {launch.max_depth}", *(r.text for r in book.deny if r.tool == "Agent")]
    if _may_use_servers(definition, toolset):
        withheld += [rule.text for rule in book.deny if rule.tool.startswith("mcp__")]
    folders = configured_folders(launch)
    hooks_in_force = 0
    with suppress(InputError):  # guards that are not trusted stop new work, but not a replay
        loaded = [entry.hook for entry in launch.hooks(definition).entries]
        usable = [hook for hook in loaded if not hook.obstacle]
        hooks_in_force = len(_bearing_on_it(usable, launch, definition, toolset))
    return ev.Allowances(
        rules=digest([rules, switches, launch.policy.mode]),
        deny_rules=list(map(rule_digest, book.deny)),
        path_rules=[rule_digest(rule) for rule in (*book.deny, *book.ask) if rule.path_pattern],
        withheld=digest(sorted(withheld)),
        folders=[_spellings(folder, launch) for folder in folders],
        in_force=hooks_in_force + len(set(launch.scope.additional_dirs)),
    )


def rule_digest(rule: Rule) -> str:
    return digest(rule.text)


def configured_folders(launch: Launch) -> list[Path]:
    """The additional folders, with those that wait for trust, as they do after a project moves."""
    project = launch.project
    in_files = [
        (project.root / os.path.expanduser(text)).resolve()
        for file in project.settings_files
        for text in file.permission_list("additionalDirectories")
    ]
    return list(dict.fromkeys([*launch.settings.additional_dirs, *in_files]))


def _spellings(folder: Path, launch: Launch) -> list[str]:
    """A folder is the same if it stayed where it was, or moved with the project or the home."""
    home = Path.home().resolve()
    ways = [folder.as_posix(), launch.scope.key(folder)]
    if folder.is_relative_to(home):
        ways.append(f"~/{folder.relative_to(home).as_posix()}")
    return list(map(digest, ways))


def narrowing(tools: list[str] | str | None) -> list[object] | None:
    """What `tools` lets through, however it is spelled. No `tools` differs from an empty one."""
    if tools is None:
        return None
    toolset = parse_toolset(tools)
    limits = ev.ToolLimits.model_validate(toolset, from_attributes=True)
    return [sorted(toolset.names), limits.model_dump()]


def hooks(launch: Launch, definition: AgentDefinition, toolset: Toolset) -> list[object]:
    """The hooks that could run for this agent, as written, and whether or not they are trusted."""
    files = launch.project.settings_files
    listed = [hook for file in files for hook in settings_hooks(file).hooks]
    own = agent_hooks(definition).hooks
    found = _as_written(
        [*_bearing_on_it(listed, launch, definition, toolset), *own], launch.project.root
    )
    switched_off = [file.scope for file in files if file.data.get("disableAllHooks") is True]
    return [found, switched_off] if found else []


def _bearing_on_it(
    listed: list[Hook], launch: Launch, definition: AgentDefinition, toolset: Toolset
) -> list[Hook]:
    tools = _reachable_tools(launch, toolset)
    names = [*tools, "Claim", "Result", definition.name]
    return [
        hook
        for hook in listed
        if any(map(hook.matches, names))
        or ("Agent" in tools and hook.event.startswith("Subagent"))
        or ("__" in hook.matcher and _may_use_servers(definition, toolset))
    ]


def own_hooks_digest(definition: AgentDefinition, project: Project) -> str:
    return digest(_as_written(agent_hooks(definition).hooks, project.root))


def _as_written(listed: list[Hook], root: Path) -> list[object]:
    return [[hook.event, hook.written, _scripts(hook.command, root)] for hook in listed]


def mcp_servers(project: Project, definition: AgentDefinition, toolset: Toolset) -> list[object]:
    """Each server's configuration and scripts, which stand for the tools that it would describe."""
    if not _may_use_servers(definition, toolset):
        return []
    servers = {}
    with suppress(InputError):  # a list that cannot be read fails the run when it starts
        servers = {name: each.written or each.config for name, each in project.mcp_servers.items()}
    for entry in definition.mcp_servers:
        servers |= entry if isinstance(entry, dict) else {}
    return [
        [name, config, _scripts(_command_of(config), project.root)]
        for name, config in sorted(servers.items())
        if toolset.may_use_server(name)
    ]


def _command_of(config: object) -> str:
    given = config if isinstance(config, dict) else {}
    arguments = given.get("args")
    words = [given.get("command", ""), *(arguments if isinstance(arguments, list) else [])]
    return shlex.join(map(str, words))


def _scripts(command: str, root: Path) -> list[str]:
    """The contents of the scripts that a command names, wherever they lie, but not of programs."""
    anywhere = script_digests(command, Path(root.anchor), root)
    found = {
        content
        for name, content in anywhere.items()
        if Path(name).suffix[1:].isalpha() or ".claude" in Path(name).parts
    }
    found.update(script_digests(command, root, root).values())
    return sorted(each for each in found if each != MISSING and not each.startswith("link to"))


def _may_use_servers(definition: AgentDefinition, toolset: Toolset) -> bool:
    return bool(definition.mcp_servers) or all(toolset.mcp_allowed)


def _reachable_tools(launch: Launch, toolset: Toolset) -> list[str]:
    """The tools of an agent, and of any child that it may launch."""
    own = [function.__name__ for function in launch.brief.extra_tools]
    return [*(TOOL_POOL if "Agent" in toolset.names else toolset.names), *own]
