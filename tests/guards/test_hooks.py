import asyncio
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from nbsubagents.definitions.definition import AgentDefinition
from nbsubagents.definitions.settings import load_settings
from nbsubagents.guards.hooks.runner import HookResult, Hooks, load_hooks
from nbsubagents.schema.errors import InputError
from tests.guards.support import SOURCES, put, trust

# A child, and one that leaves the hook's session.
FAMILY = "sleep 60 & a=$!; setsid sleep 60 & echo $$ $a $! > pids.tmp; mv pids.tmp pids; wait"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs setsid")


def on(event, *commands, matcher=None, **options):
    handlers = [{"type": "command", "command": each, **options} for each in commands]
    return {event: [{"matcher": matcher, "hooks": handlers}]}


def define(hooks=None, **fields):
    return AgentDefinition(name="checker", description="d", hooks=hooks or {}, **fields)


def load(root, definition):
    return load_hooks(definition, load_settings(root, SOURCES), trust(root, [definition]))


def runner(root, definition, cwd=None):
    return Hooks(
        load(root, definition),
        agent_id="a1",
        agent_type="checker",
        session_id="s1",
        transcript_path=root / "t.jsonl",
        root=root,
        cwd=cwd or root,
        permission_mode="default",
    )


def before(hooks, tool="Bash", **given):
    return asyncio.run(hooks.before_tool(tool, given or {"command": "ls"}, "c1"))


def guard(root, *commands, **options):
    return before(runner(root, define(on("PreToolUse", *commands, **options))))


def say(reply=None, **specific):
    return "echo " + shlex.quote(json.dumps({"hookSpecificOutput": specific} | (reply or {})))


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def alive(root):
    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in map(int, (root / "pids").read_text().split()) if running(pid)]


def test_a_hook_is_given_the_call_with_absolute_paths(project):
    (project / "nb").mkdir()
    hooks = runner(project, define(on("PreToolUse", "cat > seen.json")), cwd=project / "nb")
    assert before(hooks, "Write", file_path="../a.py", content="$(x)") == HookResult()
    assert json.loads((project / "seen.json").read_text()) == {
        "hook_event_name": "PreToolUse",
        "session_id": "s1",
        "transcript_path": str(project / "t.jsonl"),
        "cwd": str(project / "nb"),
        "permission_mode": "default",
        "agent_id": "a1",
        "agent_type": "checker",
        "tool_name": "Write",
        "tool_input": {"file_path": str(project / "a.py"), "content": "$(x)"},
        "tool_use_id": "c1",
    }


def test_a_hook_gets_the_project_folder_and_no_credentials(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    result = guard(project, 'echo "$CLAUDE_PROJECT_DIR [$(env | grep ANTHROPIC_)]" >&2; exit 2')
    assert result.reason == f"{project} []"


@pytest.mark.parametrize(
    ("command", "decision", "reason", "warns"),
    [
        ("echo fine", None, "", False),
        ("echo no >&2; exit 2", "block", "no", False),
        ("exit 1", None, "", True),
        ("echo '{broken'", None, "", True),
        (say(permissionDecision="maybe"), None, "", True),
        (say(permissionDecision="allow"), "allow", "", False),
        (say(permissionDecision="allow") + "; exit 2", "block", "blocked it", False),
        (say(permissionDecision="ask", permissionDecisionReason="hm"), "ask", "hm", False),
        (say(permissionDecision="deny") + "; exit 1", "block", "blocked it", False),
        (say({"decision": "block", "reason": "old"}), "block", "old", False),
        (say({"systemMessage": "note"}), None, "", True),
        ("./absent.sh", "block", "absent.sh, which is missing", True),
        ("node absent.js", "block", "absent.js, which is missing", True),
        ("no-such-program-here", "block", "status 127", True),
        ("kill -9 $$", "block", "status", True),
    ],
)
def test_exit_statuses_and_json_follow_the_protocol(project, command, decision, reason, warns):
    result = guard(project, command)
    assert (result.decision, bool(result.warnings)) == (decision, warns)
    assert reason in result.reason


def test_handler_options_are_honoured(project):
    assert guard(project, "exit 1", onFailure="block").decision == "block"
    assert guard(project, "exit 2", **{"async": True}).decision is None
    assert guard(project, "exit 2", **{"if": "Bash(git *)"}).decision is None
    assert guard(project, "exit 2", **{"if": "Bash(ls *)"}).decision == "block"
    assert guard(project, "absent-program", args=[]).decision == "block"
    assert "only command hooks" in guard(project, "", type="prompt").reason
    guard(project, "touch", args=["${CLAUDE_PROJECT_DIR}/a; $b"])
    assert (project / "a; $b").exists()


def test_the_strongest_of_several_hooks_wins(project):
    allows = say(permissionDecision="allow", updatedInput={"command": "pwd"}, additionalContext="c")
    assert guard(project, allows, "true") == HookResult("allow", "", "c", {"command": "pwd"})
    assert guard(project, allows, "echo no >&2; exit 2") == HookResult("block", "no", "c")
    halted = guard(project, allows, say({"continue": False, "stopReason": "enough"}))
    assert (halted.decision, halted.halt, halted.reason) == ("block", True, "enough")


@pytest.mark.parametrize(
    ("matcher", "tools"),
    [
        ("*", "Edit NotebookEdit Agent mcp__db__q"),
        ("Edit | Write", "Edit"),
        ("Task", "Agent"),
        ("Edit$", "Edit NotebookEdit"),
        ("mcp__db__.*", "mcp__db__q"),
    ],
)
def test_matchers_are_names_or_regexes(project, matcher, tools):
    hookset = load(project, define(on("PreToolUse", "true", matcher=matcher)))
    names = ["Edit", "NotebookEdit", "Agent", "mcp__db__q"]
    assert [name for name in names if hookset.guards(name)] == tools.split()


def test_the_other_events_fire(project):
    config = (
        on("SubagentStart", say(additionalContext="hello"), "exit 2", matcher="checker")
        | on("PostToolUse", say(updatedToolOutput="redacted"))
        | on("PostToolUseFailure", "grep -o boom >&2; exit 2")
        | on("Stop", "grep -q '\"stop_hook_active\": true' || { echo again >&2; exit 2; }")
    )
    hooks = runner(project, define(config))
    started = asyncio.run(hooks.start())
    assert (started.decision, started.context) == (None, "hello")
    assert asyncio.run(hooks.after_tool("Bash", {}, "c", "x", False)).updated_output == "redacted"
    assert asyncio.run(hooks.after_tool("Bash", {}, "c", "boom", True)).reason == "boom"
    assert asyncio.run(hooks.stop("done", False)) == HookResult("block", "again")
    assert asyncio.run(hooks.stop("done", True)) == HookResult()


def test_events_of_the_main_session_do_not_fire(project, home):
    put(home / ".claude/settings.json", {"hooks": on("Stop", "true") | on("SessionStart", "true")})
    hookset = load(project, define(on("Notification", "true")))
    assert not hookset
    assert hookset.warnings == [
        "agent checker: Notification hooks are not supported and do not run."
    ]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (on("preToolUse", "true"), "Use 'PreToolUse'"),
        (on("PreToolUse", "true", matcher="Bash("), "not valid"),
        (on("PreToolUse", ""), "no `command`"),
        (on("PreToolUse", "true", timeout="soon"), "number of seconds"),
        ({"PreToolUse": "./guard.sh"}, "expected"),
    ],
)
def test_a_malformed_hook_is_an_error_rather_than_no_guard(project, home, config, message):
    put(home / ".claude/settings.json", {"hooks": config})
    with pytest.raises(InputError, match=message):
        load(project, define())


def test_an_agent_with_untrusted_guards_does_not_start(project):
    definition = define(on("PreToolUse", "exit 2"), scope="project")
    with pytest.raises(InputError, match="%agents trust"):
        load(project, definition)
    trust(project, [definition]).grant()
    assert before(runner(project, definition)).decision == "block"


def test_untrusted_hooks_in_settings_never_run(project):
    config = on("PreToolUse", "touch ran", matcher="Bash") | on("SubagentStart", "touch ran")
    put(project / ".claude/settings.local.json", {"hooks": config})
    with pytest.raises(InputError, match="not trusted"):
        load(project, define())
    hooks = runner(project, define(tools=["Read"]))
    assert asyncio.run(hooks.start()) == HookResult()
    assert before(hooks).decision == "block"
    assert not (project / "ran").exists()


def test_a_project_cannot_switch_off_the_users_hooks(project, home):
    file = put(home / ".claude/settings.json", {"hooks": on("PreToolUse", "exit 2")})
    put(project / ".claude/settings.json", {"disableAllHooks": True})
    assert load(project, define()).guards("Bash")
    put(file, {"hooks": on("PreToolUse", "exit 2"), "disableAllHooks": True})
    assert not load(project, define())


@pytest.mark.parametrize("folder", [".", ".claude/worktrees/one"])
def test_a_script_edited_during_the_run_is_not_run(project, folder):
    definition = define(on("PreToolUse", "sh guard.sh"), scope="project")
    for place in (project, project / folder):
        put(place / "guard.sh", "touch checked")
    trust(project, [definition]).grant()
    hooks = runner(project, definition, cwd=project / folder)
    assert before(hooks) == HookResult()
    assert (project / folder / "checked").exists()
    put(project / folder / "guard.sh", "touch ran")
    assert "not as it was when trusted" in before(hooks).reason
    assert not (project / folder / "ran").exists()


def test_a_guard_that_times_out_blocks(project):
    result = guard(project, "sleep 60", timeout=0.1)
    assert result.decision == "block"
    assert "timed out after 0.1 s" in result.reason


def test_a_background_child_ends_with_its_hook(project):
    assert guard(project, "sleep 60 & echo $! > pids") == HookResult()
    assert eventually(lambda: not alive(project))


@linux
def test_cancelling_ends_the_whole_tree(project):
    async def cancel():
        task = asyncio.create_task(runner(project, define(on("Stop", FAMILY))).stop("", False))
        await asyncio.to_thread(eventually, (project / "pids").exists)
        assert len(alive(project)) == 3
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(cancel())
    assert eventually(lambda: not alive(project))


@linux
def test_killing_the_kernel_ends_the_whole_tree(project):
    code = (
        "import sys, pathlib; from tests.guards.test_hooks import FAMILY, guard;"
        "guard(pathlib.Path(sys.argv[1]), FAMILY)"
    )
    repository = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", code, project], cwd=repository) as kernel:
        started = eventually((project / "pids").exists)
        kernel.kill()
    assert started
    assert eventually(lambda: not alive(project))
