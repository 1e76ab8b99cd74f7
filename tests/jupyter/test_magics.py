"""The magics in a real kernel, on the SDK over HTTP."""

import json
import re
import subprocess
import sys
import threading

import IPython
import pytest

from nbsubagents.jupyter.magics.flags import FLAGS
from tests.conftest import CLOSED_ENDPOINT
from tests.support.api import Api, Turn, brief_of, call, last_message
from tests.support.chunks import answering
from tests.support.files import make
from tests.support.kernel import Kernel

pytestmark = pytest.mark.kernel

SETUP = """
%load_ext nbsubagents
%config Subagents.base_url = {url!r}
import pandas as pd
orders = pd.DataFrame(dict(month=[2, 2, 3, 3], revenue=[180.0, 120.0, 140.0, 100.0]))
private_note = "not for the model"
"""
TOTAL = "orders.groupby('month').revenue.sum()[3]"
AUDIT = [
    [call("Python", code="by_month = orders.groupby('month').sum(); orders['revenue'] = 0")],
    [call("Claim", text="March revenue was 240.", code=TOTAL)],
    "March revenue was 240.",
]


@pytest.fixture(scope="module")
def server():
    server = Api()
    yield server
    server.close()
    assert server.refused == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def kernel(folder, server):
    kernel = Kernel(folder)
    kernel.ok(SETUP.format(url=server.url))
    yield kernel
    kernel.close()


def test_the_main_job_then_replay_and_verify(kernel, server):
    server.on("March", *AUDIT)
    source = "%%agent analyst --share orders --name audit --allow Python\nWhy did March fall?"
    [card] = kernel.ok(source).shown
    assert "March revenue was 240." in card["text/markdown"]
    assert kernel.value("[audit.report.ok, orders.revenue.sum()]") == [True, 540]
    assert kernel.value("audit.take('by_month').revenue.tolist()") == [300, 240]
    assert "not for the model" not in json.dumps(server.requests)

    assert "Replayed" in kernel.ok(source).text
    assert len(server.asked("March")) == 3

    assert "1 reproduced" in kernel.ok("%verify audit --allow Python").text
    kernel.ok("kept = orders; orders = orders.assign(revenue=1.0)")
    assert "1 stale" in kernel.ok("%verify audit --allow Python").text
    kernel.ok("orders = kept")

    [inserted] = kernel.ok("audit.report.to_cell();").payload
    assert "assert" in inserted["text"]
    kernel.ok(inserted["text"])


def test_a_column_is_labelled_in_chunks(kernel, server):
    server.on("season", answering(lambda month: "winter" if month < 3 else "spring"))
    kernel.ok("from typing import Literal")
    line = (
        '%%agent --each orders.month --chunk 50 --returns Literal["winter", "spring"] --name kinds'
    )
    assert "The batch is 1 run" in kernel.ok(f"{line} --preview\nGive the season of orders.").text
    assert len(kernel.ok(f"{line}\nGive the season of orders.").shown) == 1
    assert kernel.value("kinds.to_frame().value.tolist()") == ["winter"] * 2 + ["spring"] * 2


@pytest.mark.parametrize("form", ["%agent {}", "job = %spawn @Explore {}", "%%agent\n{}\n"])
@pytest.mark.parametrize(
    "brief",
    [
        "where is churn defined?",
        "what's $orders, {private_note} and ${x} # not a comment",
        'почему "выручка" упала 三月 \\n ??',
    ],
)
def test_a_brief_reaches_the_model_as_typed(kernel, server, form, brief):
    kernel.ok("%config Subagents.replay = 'off'")
    cell = kernel.ok(form.replace("{}", brief))
    kernel.ok("%config Subagents.replay = 'auto'")
    assert brief_of(server.requests[-1])[0] == brief
    assert len(cell.shown) == 1 + ("orders" in brief)  # the card, and the offer to share


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("%%agent analist\nGo.", "analyst"),
        ("%%agent --shar orders\nGo.", "--share"),
        ("%%agent --chunk 5\nGo.", "--chunk needs --each"),
        ("%%agent --share order\nGo.", "orders"),
        ("%%agent --model sonet\nGo.", "sonnet"),
        ("%%agent analyst\n", "The brief is empty"),
        ("%spawn", "The brief is empty"),
        ("%agent --name orders Go.", "would overwrite your DataFrame"),
        ("%agent --max-turns many Go.", "whole number"),
        ("%agent --returns Missing Go.", "Missing"),
        ("%agent --each orders Go.", "groupby"),
        ("import threading; lock = threading.Lock()\n%agent --share lock Go.", "lock"),
        ("%agents typs", "types"),
        ("%agents show nobody", "nobody"),
        ("%agents login a-made-up-key", "saved with the notebook"),
        ("%%define_agent\nNo front matter.", "starts with `---`"),
    ],
)
def test_bad_input_gets_one_line_and_spends_nothing(kernel, server, source, message):
    sent = len(server.requests)
    cell = kernel.run(source)
    assert cell.status == "error"
    assert message in cell.error
    assert len(cell.error.strip().splitlines()) == 1
    assert len(server.requests) == sent


def test_an_interrupt_stops_a_foreground_run_and_keeps_its_work(kernel, server):
    held = Turn([call("Glob", pattern="*")], hold=threading.Event())
    server.on("slowly", [call("Claim", text="No such word.", absent="xyzzy")], held)

    def interrupt():
        server.wait_for(2, "slowly")
        kernel.manager.interrupt_kernel()

    cell = kernel.run("%%agent --name slow\nGo slowly.", meanwhile=interrupt)
    assert "Interrupted" in cell.error
    assert kernel.value("[slow.status, len(slow.report.claims)]") == ["stopped", 1]
    server.on("slowly", lambda request: f"Heard: {last_message(request)}")
    assert "what's left?" in kernel.ok("%agents tell slow what's left?").text


def test_a_batch_with_typed_results_and_a_check(kernel, server):
    server.on("each month", [call("Result", value="fine")], "Looked.")
    kernel.ok("def is_fine(report):\n    return report.value == 'fine'")
    flags = "--each orders.groupby('month') --returns str --check is_fine --name months"
    kernel.ok(f"%%spawn analyst {flags}\nLook at each month.")
    table = kernel.value("months.to_frame()[['key', 'status', 'value']].values.tolist()")
    assert table == [[2, "done", "fine"], [3, "done", "fine"]]
    assert "months" in kernel.ok("%agents usage").text
    assert "months" in kernel.ok("%agents").text


def test_the_preview_is_the_request_that_is_then_sent(kernel, server):
    sent = len(server.requests)
    shown = kernel.ok("seen = %agent @analyst --share orders --preview Sum it up.\nseen").text
    assert "Sum it up." in shown
    assert len(server.requests) == sent
    kernel.ok("%agent @analyst --share orders Sum it up.")
    assert {**kernel.value("seen.request"), "stream": True} == server.requests[sent]


def test_with_notebook_sends_earlier_cells_and_says_what_it_left_out(kernel, server):
    kernel.ok("print('the answer is', 6 * 7)\n1234 * 2")
    kernel.run("1 / 0")
    said = " ".join(kernel.ok("%agent --with-notebook Carry on.").text.split())
    sent = json.dumps(server.requests[-1])
    assert "2468" in sent
    assert "Markdown cells" in said
    kept = IPython.version_info >= (9, 1)
    assert ["the answer is 42" in sent, "division by zero" in sent] == [kept] * 2
    assert ["printed text and errors" in text for text in (said, sent)] == [not kept] * 2


def test_with_notebook_stays_within_its_size(kernel, server):
    kernel.ok("'a' + 'ab' * 5000")
    kernel.ok("#" + "long " * 50_000)
    cell = kernel.ok("%agent --with-notebook Carry on again.")
    sent = json.dumps(server.requests[-1])
    assert ("ab" * 999 in sent, "ab" * 1001 in sent, "long long" in sent) == (True, False, False)
    assert "1 older cell, to stay within 200,000 characters" in " ".join(cell.text.split())


def test_a_type_defined_in_a_cell_runs_and_is_listed(kernel, server, folder):
    body = "---\nname: poet\ndescription: Use for: verse\ntools: Read, Teleport\n---\nRhyme."
    assert "Teleport" in kernel.ok(f"%%define_agent --save\n{body}").text
    assert (folder / ".claude/agents/poet.md").read_text().strip() == body
    kernel.ok("%agent @poet Write.")
    assert [tool["name"] for tool in server.requests[-1]["tools"]] == ["Read", "Claim"]
    listing = kernel.ok("%agents types").shown[0]["text/markdown"]
    [row] = [line for line in listing.splitlines() if line.startswith("| poet")]
    assert row.endswith("| Read, Claim | 1 |")


def test_a_projects_hooks_wait_for_trust(kernel, folder):
    hooks = {"SubagentStart": [{"hooks": [{"type": "command", "command": "touch greeted"}]}]}
    make(folder, {".claude/settings.json": json.dumps({"hooks": hooks})})
    assert "touch greeted" in kernel.ok("%agents trust", answers=["n"]).text
    kernel.ok("%agent --fresh Hello.")
    assert not (folder / "greeted").exists()
    kernel.ok("%agents trust", answers=["y"])
    kernel.ok("%agent --fresh Hello.")
    (folder / ".claude/settings.json").unlink()
    assert (folder / "greeted").exists()


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("%%agent ana", "%%agent analyst"),
        ("%spawn @Exp", "%spawn @Explore"),
        ("%%agent analyst --sha", "%%agent analyst --share"),
        ("%%agent analyst --max-w", "%%agent analyst --max-words"),
        ("%%agent analyst --share a,ord", "%%agent analyst --share a,orders"),
        ("%%spawn general-p", "%%spawn general-purpose"),
        ("%agents doc", "%agents doctor"),
        ("%verify earl", "%verify earlier"),
    ],
)
def test_tab_completes_types_flags_variables_and_runs(kernel, typed, completed):
    kernel.ok("%agent --name earlier Hello again.")
    assert kernel.complete(typed) == [completed]


def test_without_credentials_login_takes_a_key_that_is_never_shown(project, api, monkeypatch):
    key = "a-made-up-key-for-this-test"
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.setenv("https_proxy", CLOSED_ENDPOINT)  # so that nothing could leave regardless
    kernel = Kernel(project)
    try:
        assert "%agents login" in kernel.run("%load_ext nbsubagents\n%agent Hello.").error
        kernel.ok(f"%config Subagents.base_url = {api.url!r}")
        login = kernel.ok("%agents login", answers=[key])
        shown = [login, *map(kernel.ok, ["%agent Hello.", "%agents doctor", "%env"])]
    finally:
        kernel.close()
    assert login.prompts[0]["password"]
    assert api.headers[0]["authorization"] == f"Bearer {key}"
    assert "Present" in shown[2].text
    assert not any(key in cell.text for cell in shown)
    assert not any(key.encode() in p.read_bytes() for p in project.rglob("*") if p.is_file())


def test_unloading_takes_the_completions_away(kernel):
    kernel.ok("%unload_ext nbsubagents")
    unloaded = kernel.complete("%agents doct")
    kernel.ok("%load_ext nbsubagents")
    assert "%agents doctor" not in unloaded
    assert kernel.complete("%agents doct") == ["%agents doctor"]


def test_a_refused_setting_does_not_break_reloading(kernel):
    kernel.run("%config Subagents.replay = 'on'")
    assert "replay is ignored" in kernel.ok("%reload_ext nbsubagents").printed
    kernel.ok("%config Subagents.replay = 'auto'\n%agents doctor")


def test_loading_imports_nothing_heavy():
    script = (
        "import sys, IPython, nbsubagents\n"
        "nbsubagents.load_ipython_extension(IPython.InteractiveShell.instance())\n"
        "print({'anthropic', 'pydantic', 'ipywidgets'} & sys.modules.keys())"
    )
    no_timer = "import threading; threading.Timer.start = lambda _: None\n"
    assert subprocess.check_output([sys.executable, "-c", no_timer + script]).strip() == b"set()"


def test_an_edited_cell_owns_up_to_what_it_launched_before(kernel, server):
    server.on("dawdle", Turn([call("Glob", pattern="*")], hold=threading.Event()))
    cell = {"answers": [], "cell_id": "edited"}
    whole = "%%spawn --each list('abcde') --name letters\nDo dawdle."
    for _ in range(2):
        assert "still running" not in kernel.ok(whole, **cell).text
    assert "still running" not in kernel.ok("1", answers=[], cell_id="other").text
    edited = kernel.ok(whole.replace("abcde", "ab"), **cell)
    [warning, command] = edited.shown[2]["text/plain"].splitlines()
    assert "“letters”, with 3 items to go, is still running" in warning
    assert "and with it 2 items of the new batch" in warning
    assert len(edited.shown) == 5  # a live batch is a widget and a still
    assert kernel.ok(command.strip(), answers=[]).text == "Stopped 5 runs."

    kernel.ok("%%spawn\nDo dawdle alone.", **cell)
    assert "“Do dawdle alone.” is still running" in kernel.ok("'no magic'", **cell).text
    assert kernel.ok("%agents stop", answers=[]).text == "Stopped 1 run."
    assert "letters[1]" in kernel.ok("%agents show letters['b']").text


def test_the_item_that_an_error_offers_is_found(kernel):
    kernel.ok("%%agent --each dict(s07=1,s08=2) --name shops\nRate the shop.")
    assert "shops[s08]" in kernel.ok("%agents show shops[-1]").text
    for missing in ("shops['0']", "shops[2]"):
        assert "Unknown item" in kernel.run(f"%agents show {missing}").error
    for source in ("%verify", "%%ask shops\nWhy?"):
        offered = re.search(r"its items: (.*\])", kernel.run(source).error)[1]
        assert "shops[s07]" in kernel.ok("\n".join([offered, *source.splitlines()[1:]])).text


@pytest.mark.parametrize("wait", ["%agents wait", "%agents wait held", "held.wait()"])
def test_an_interrupted_wait_says_in_one_line_that_the_runs_go_on(kernel, server, wait):
    server.on("tarry", Turn([call("Glob", pattern="*")], hold=threading.Event()))
    kernel.ok("%spawn --name held Do tarry.", answers=[])
    # A waiting cell ticks the front end, so this interrupts it in mid-wait.
    interrupting = (
        "from unittest import mock\nfrom nbsubagents.runtime.base.user import waiting\n"
        "with mock.patch.object(waiting, '_serve_user', side_effect=KeyboardInterrupt):\n"
    )
    cell = kernel.run(f"{interrupting}    {wait}", answers=[])
    assert cell.error.startswith("KeyboardInterrupt: Only the wait has ended. The runs go on")
    assert "\n" not in cell.error
    assert kernel.ok("%agents stop", answers=[]).text == "Stopped 1 run."


@pytest.mark.parametrize(
    ("source", "corrected"),
    [
        ("%%agent analyst\nSum `orders`.", "%%agent analyst --share orders"),
        ("%%agent\nWhich month in orders was best?", "%%agent --share orders"),
        ("%spawn @analyst Sum `orders`.", "%spawn @analyst --share orders Sum `orders`."),
        ("%agent -- Sum `orders` --fresh", "%agent --share orders -- Sum `orders` --fresh"),
    ],
)
def test_a_brief_that_names_an_unshared_table_gets_a_line_that_works(kernel, source, corrected):
    offered = kernel.ok(source).shown[0]["text/plain"].splitlines()[1].strip()
    assert offered == corrected
    again = kernel.ok("\n".join([offered, *source.splitlines()[1:]]))
    assert "cannot see" not in again.text


def test_help_explains_every_flag_and_its_examples_run(kernel, server):
    sent = len(server.requests)
    for source in ("%agent --help", "%%spawn analyst --share orders -h"):
        shown = kernel.ok(source).printed
        assert set(re.findall(r"(?m)^(--[a-z-]+).*  \w", shown)) == set(FLAGS)
    assert "stop [NAME]" in kernel.ok("%agents stop --help").printed
    assert "--allow" in kernel.ok("%verify --help").printed
    assert len(server.requests) == sent
    kernel.ok("orders['region'] = 'north'")
    examples = re.findall(r"(?m)^ +(%%spawn analyst.*\n) +(.*)", shown)
    assert len(examples) == 2
    for line, brief in examples:
        kernel.ok(line.replace("\n", " --preview\n") + brief)


def test_types_and_doctor_say_what_holds_here(kernel):
    types = kernel.ok("%agents types").text
    assert "general-purpose (default)" in types
    assert "and comparisons between groups." in types
    doctor = kernel.ok("%agents doctor").text
    assert "If this endpoint needs a key" in doctor
    assert "base_url" not in doctor


def test_stop_wait_show_and_clean(kernel, server, folder):
    server.on("linger", Turn([call("Glob", pattern="*")], hold=threading.Event()))
    assert "Stopped 1 run." in kernel.ok("%spawn --name idle Do linger.\n%agents stop idle").text
    kernel.ok("%spawn --name brisk Be brisk.\n%agents wait brisk\nassert brisk.status == 'done'")
    assert "Nothing to add." in kernel.ok("%agents show brisk").text
    assert "Removed 0 runs" in kernel.ok("%agents clean").text
    kernel.ok("%agents clean --all")
    assert not list(folder.glob(".nbsubagents/runs/*"))
