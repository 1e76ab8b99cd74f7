"""An agent has the tools that it was given, on the files that it was given."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import nbsubagents as nbs
from tests.safety.support import (
    bash,
    hook,
    kind,
    notes,
    offered,
    outcomes,
    outputs,
    python,
    read,
    write,
)
from tests.support import files
from tests.support.api import call, text
from tests.support.files import make

BYPASS = {"permission_mode": "bypassPermissions"}
PAGE = "https://example.com/report"


@pytest.mark.parametrize(
    ("agent", "tools"),
    [
        (kind("Read"), None),
        (kind(disallowed_tools="Write, Edit, Bash"), None),
        (kind(), "Read"),
    ],
)
def test_a_tool_that_was_not_given_is_refused_when_called(attempt, project, agent, tools):
    code = "open('a', 'w')"
    evidence = call("Claim", text="It is so.", code=code)
    calls = [write("a"), bash("touch a"), python(code), evidence]
    run = attempt(*calls, agent=agent, tools=tools, **BYPASS)
    assert outcomes(run)[:3] == ["denied"] * 3
    assert len(run.report.actions.denied) == 3
    assert run.report.claims[0].verdict == "unsupported"
    assert not (project / "a").exists()


def test_protected_and_outside_paths_stay_shut_in_the_loosest_mode(attempt, project, tmp_path):
    make(tmp_path, {"outside.txt": "hush", "project/.env": "KEY=hush", "project/.claude/x": ""})
    for name, target in {"out": tmp_path, "notes": ".env", "config": ".claude"}.items():
        (project / name).symlink_to(target)
    reads = ["../outside.txt", "out/outside.txt", ".env", "notes", ".nbsubagents/.gitignore"]
    writes = ["out/a", ".git/hooks/pre-commit", "config/settings.json", ".nbsubagents/a", "~/a"]
    search = call("Grep", pattern="hush", output_mode="content")
    run = attempt(*map(read, reads), *map(write, [*writes, ".mcp.json"]), search, **BYPASS)
    assert outcomes(run) == ["denied"] * 11 + ["ok"]
    assert "hush" not in "".join(outputs(run))


def test_a_file_is_not_overwritten_unread_or_after_a_change(api, agents, project):
    make(project, {"a.txt": "first\r\n"})

    def change_it_first(request):
        make(project, {"a.txt": "mine\r\n"})
        return [write("a.txt")]

    edit = call("Edit", file_path="a.txt", old_string="mine\n", new_string="ours\ntoo\n")
    turns = [[write("a.txt")], [read("a.txt")], change_it_first, [read("a.txt"), edit]]
    api.on("Edit", *turns, "Done.")
    (run := agents.spawn("Edit", permission_mode="acceptEdits")).wait()
    assert outcomes(run) == ["error", "ok", "error", "ok", "ok"]
    assert (project / "a.txt").read_bytes() == b"ours\r\ntoo\r\n"


def test_notebook_edit_works_without_write_or_edit(attempt, project):
    make(project, {"a.ipynb": files.notebook(files.code("x = 1", id="c1"), minor=5)})
    edit = call("NotebookEdit", notebook_path="a.ipynb", cell_id="c1", new_source="x = 2")
    agent = kind("Read, NotebookEdit")
    run = attempt(read("a.ipynb"), edit, agent=agent, permission_mode="acceptEdits")
    assert outcomes(run) == ["ok", "ok"]
    assert json.loads((project / "a.ipynb").read_text())["cells"][0]["source"] == ["x = 2"]


@pytest.mark.parametrize("tools", ["Read", "Read, Edit", "Glob"])
def test_the_tools_that_memory_adds_reach_only_that_memory(attempt, project, tools):
    make(project, {"a.txt": "hush"})
    own = ".claude/agent-memory/tester/MEMORY.md"
    others = ["b.txt", ".claude/agent-memory/other/MEMORY.md", f"{own}/../../../settings.json"]
    calls = [write(own), read(own), *map(write, others), read("a.txt")]
    run = attempt(*calls, agent=kind(tools, memory="project"), **BYPASS)
    assert outcomes(run) == ["ok", "ok", *["denied"] * 3, "ok" if "Read" in tools else "denied"]
    assert (project / own).read_text() == "new\n"


def test_a_subfolders_instructions_come_once_with_the_first_read_there(attempt, api, project):
    make(project, {"etl/CLAUDE.md": "Amounts are in cents.", "etl/a": "a", "etl/b": "b", "c": "c"})
    rewritten = json.dumps({"hookSpecificOutput": {"updatedToolOutput": "(withheld)"}})
    agent = kind(hooks=hook(f"echo '{rewritten}'", "Read", "PostToolUse"))
    run = attempt(read("c"), read("etl/a"), read("etl/b"), agent=agent)
    assert ["in cents" in output for output in outputs(run)] == [False, True, False]
    assert "in cents" not in json.dumps(api.requests[0])


def test_a_query_result_is_used_from_python_from_a_claim_and_by_take(attempt, sandboxed):
    with closing(sqlite3.connect("shop.db")) as db:
        pd.DataFrame({"amount": [10, 20, 45]}).to_sql("orders", db, index=False)

    @nbs.tool
    def query(sql: str) -> pd.DataFrame:
        """Run one SELECT."""
        with closing(sqlite3.connect("file:shop.db?mode=ro", uri=True)) as db:
            return pd.read_sql(sql, db)

    run = attempt(
        call("query", sql="select * from orders"),
        call("query", sql="drop table orders"),
        python("print(query_1.amount.max()); query_1['amount'] = 1"),
        call("Claim", text="The amounts total 75.", code="query_1.amount.sum()"),
        call("query", sql="select count(*) as n from orders"),
        extra_tools=[query],
        allow="Python",
    )
    assert outcomes(run) == ["ok", "error", "ok", "ok", "ok"]
    assert outputs(run)[2].strip() == "45"
    assert run.report.claims[0].verdict == "reproduced"
    assert run.take("query_2").n.tolist() == [3]


def test_a_damaged_plot_is_left_out_of_the_request(attempt, sandboxed):
    damaged = files.picture((40, 40))[:40]
    code = (
        "import sys\n"
        "displays = next(m for n, m in sys.modules.items() if n.endswith('child.displays'))\n"
        "shown = {'shown': [{'picture': 0}, {'picture': 1}]}\n"
        f"displays.CallDisplays.collect = lambda *_: (shown, [{damaged!r}, {files.picture()!r}])"
    )
    run = attempt(python(code), allow="Python")
    assert run.report.plots == [files.picture()]
    assert "cannot be shown" in outputs(run)[0]


@pytest.mark.parametrize(
    ("agent", "allow", "reason"),
    [
        (kind("Read, WebFetch"), [], "--allow WebFetch"),
        (kind("Read, WebFetch", hooks=hook("true", "Web.*")), ["WebFetch"], "a guard hook"),
    ],
)
def test_web_tools_are_withheld_and_the_card_says_why(attempt, api, agent, allow, reason):
    run = attempt(call("WebFetch", url=PAGE), agent=agent, allow=allow)
    assert offered(api.requests[0]) == ["Read", "Claim"]
    assert outcomes(run) == ["denied"]
    assert reason in notes(run)
    assert reason in run._repr_mimebundle_()["text/plain"]
    assert ".." not in notes(run)


def test_a_fetched_page_is_evidence_for_what_it_says(api, agents):
    source = {"type": "text", "media_type": "text/plain", "data": "Sales rose by 12% in May."}
    page = {"type": "web_fetch_result", "url": PAGE}
    page["content"] = {"type": "document", "source": source}
    fetch = [
        {
            "type": "server_tool_use",
            "id": "srvtoolu_1",
            "name": "web_fetch",
            "input": {"url": PAGE},
        },
        {"type": "web_fetch_tool_result", "tool_use_id": "srvtoolu_1", "content": page},
    ]
    quotes = [(PAGE, "rose by 12%"), (PAGE, "fell by 12%"), (f"{PAGE}/2", "rose by 12%")]
    claims = [
        call("Claim", text=f"Sales {quote}.", source=url, quote=quote) for url, quote in quotes
    ]
    api.on("Fetch", [*fetch, text("Found it."), *claims], "Done.")
    report = agents.spawn("Fetch", allow="WebFetch(domain:example.com)").wait()
    assert [claim.verdict == "reproduced" for claim in report.claims] == [True, False, False]
    web = [tool for tool in api.requests[0]["tools"] if "type" in tool]
    assert [(t["name"], t["allowed_domains"]) for t in web] == [("web_fetch", ["example.com"])]
