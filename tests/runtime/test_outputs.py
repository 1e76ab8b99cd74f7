"""Files, outputs and charts, from the agent's code to the card, the memo and the store."""

import nbformat
import pytest

import nbsubagents as nbs
from nbsubagents.runtime.api.cleaning import clean
from nbsubagents.schema.outputs import PLOTLY
from tests.safety.support import bash, delegate, kind, outputs, python
from tests.support.cards import card

WRITE = "import os, pathlib\nout = pathlib.Path(os.environ['OUTPUT_DIR'])\n"
SCRATCH = python("import os, matplotlib.pyplot as plt\norders.revenue.hist();")
CHART = python(
    "totals = orders.groupby('month').revenue.sum()\n"
    "plt.style.use('ggplot')\n"
    "fig, ax = plt.subplots(figsize=(3, 2))\n"
    "ax.bar(totals.index, totals)\n"
    "ax.set_title('Revenue <b> in 2031')\n"
    "fig.savefig(os.environ['OUTPUT_DIR'] + '/revenue.png')\n"
    "plt.close(fig)"
)


@pytest.fixture
def spawn(agents, api, orders):
    def launch(*turns, agent="analyst", brief="Explain.", **options):
        api.on_last(brief, *turns)
        options = {"share": {"orders": orders}, "allow": ["Python", "Bash"], **options}
        return agents.spawn(brief, agent, **options)

    return launch


def contents(run):
    return {name: path.read_text() for name, path in run.files.items()}


def test_files_are_kept_and_links_and_odd_names_are_not(sandboxed, spawn, project):
    (project / "private").mkdir()
    (project / "private" / "pay.csv").write_text("salaries")
    code = WRITE + (
        "(out / 'März').mkdir(); (out / 'März/a b.csv').write_text('1')\n"
        "(out / 'draft').write_text('x'); (out / 'c:\\\\evil').write_text('x')\n"
        "(out / 'link').symlink_to(os.path.abspath('private/pay.csv'))\n"
        "(out / 'folder').symlink_to(os.path.abspath('private')); os.mkfifo(out / 'pipe')\n"
        "with open(out / 'huge', 'wb') as file: file.truncate(100_000_001)"
    )
    shell = bash('cd "$OUTPUT_DIR" && rm draft && printf 2 > b.txt')
    turns = [python(code)], [shell], [python("open('new.csv', 'w')")], "Done."
    run = spawn(*turns, agent="general-purpose", share={}, permission_mode="bypassPermissions")
    run.wait()
    assert contents(run) == {"März/a b.csv": "1", "b.txt": "2"}
    first, second, third = outputs(run)
    assert first.count("is not kept") == 5
    assert "'huge' is not kept: a run keeps at most 100 MB" in first
    assert second == "[Kept for the user: b.txt (1 B)]"
    assert ("under $OUTPUT_DIR" in third) == sandboxed
    assert "link (not kept: it is a link or a special file)" in card(run)
    assert "März/a b.csv" in card(run, "text/html")


def test_files_come_back_on_replay_and_resume_and_from_children(spawn, make_agents, api):
    api.on_last("Part.", [python(WRITE + "(out / 'a').write_text('child')")], "Done.")
    turns = [python(WRITE + "(out / 'a').write_text('one')"), delegate("Part.")], "Done."
    more = python(WRITE + "(out / 'b').write_text((out / 'a').read_text() * 2)")
    run = spawn(*turns, [more], "Done.", agent="general-purpose", share={})
    run.wait()
    childs = {f"{run.children[0].id}/a": "child"}
    run.files["a"].write_text("edited")
    assert contents(run) == {"a": "edited", **childs}
    run.files["a"].unlink()

    agents = make_agents()
    again = agents.spawn("Explain.", "general-purpose", allow=["Python", "Bash"])
    assert again.replayed
    assert contents(again) == {"a": "one", **childs}
    again.tell("More.").wait()
    assert contents(again) == {"a": "one", "b": "oneone", **childs}

    copy = again.files["b"]
    clean(agents.runs, 0)
    assert not copy.exists()


@pytest.mark.slow
def test_a_bound_chart_stands_in_place_and_scratch_work_folds_away(spawn, api, orders, project):
    run = spawn([SCRATCH], [CHART], "March had [240]`=totals[3]`.\n\n`=fig`\n\nThat is all.")
    report = run.wait()
    assert report.ok and len(api.requests) == 3
    assert len(report.plots) == len(report.outputs) == 2
    assert list(run.files) == ["revenue.png"]
    chart = report.figures[1]
    assert "ax.bar" in chart.recipe and "ggplot" in chart.recipe
    assert "hist" not in chart.recipe and "savefig" not in chart.recipe

    scratch, drawn = (output["image/png"] for output in report.outputs)
    html = card(report, "text/html")
    places = [html.index(x) for x in ("March had", drawn, "That is all", "Scratch work", scratch)]
    assert places == sorted(places)
    assert html.count("<img") == 2 and "Revenue &lt;b&gt; in 2031" in html

    memo = report.to_html(project / "memo.html").read_text()
    assert memo.index("March had") < memo.index(drawn) < memo.index("That is all")
    assert scratch not in memo and "token" not in memo and "<script" not in memo
    assert "6 rows × 3 columns" in memo and "totals[3]" in memo

    cells = nbformat.read(run.to_notebook(project / "run.ipynb"), 4).cells
    shown = [o.data["image/png"] for c in cells for o in c.get("outputs", []) if "data" in o]
    assert shown == [scratch, drawn, drawn]

    assert report.verify().ok
    stale = report.verify({"orders": orders.assign(revenue=[1.0, 2, 3, 70, 95, 75])})
    assert [figure.verdict for figure in stale.figures] == ["reproduced", "stale"]
    assert "1 of 2 checks did not hold" in stale.to_html(project / "memo.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "plt.bar(orders.region, orders.revenue)\nplt.title('T')\nchart = plt.gcf()\nplt.show()",
        "chart = orders.revenue.plot()\nchart.set_ylabel('EUR')",
        "fig, chart = plt.subplots(2)\nfor ax in chart:\n    orders.plot(ax=ax)",
        "import plotly.express as px\nchart = px.bar(orders, 'region', 'revenue')\n"
        "chart.update_layout(title='T')\nchart.show()",
        "import altair as alt\nchart = alt.Chart(orders).mark_bar().encode(y='revenue')\n"
        "chart = chart.interactive()\nchart.show()",
        "from PIL import Image\nchart = Image.fromarray(orders[['revenue']].to_numpy('f'))\nchart",
    ],
)
def test_charts_of_each_library_and_style_cost_no_turn(spawn, api, orders, code):
    report = spawn([SCRATCH], [python(code)], "See:\n\n`=chart`").wait()
    assert report.ok and len(api.requests) == 3
    assert len(report.outputs) == 2
    assert "hist" not in report.figures[0].recipe
    assert {"image/png", PLOTLY} & report.outputs[1].keys()
    assert not report.verify({"orders": orders.assign(revenue=orders.revenue[::-1].values)}).ok


@pytest.mark.slow
def test_code_displays_as_it_would_in_a_cell(sandboxed, spawn):
    code = (
        "from IPython.display import HTML, Javascript, Markdown, display as show\n"
        "display(orders.style.highlight_max(color='yellow'), 42)\n"
        "show(Markdown('**bold**'), HTML('<b onclick=x()>hi</b>'), Javascript('x()'))\n"
        "import altair as alt, plotly.express as px\n"
        "alt.Chart(orders).mark_bar().encode(y='revenue').show()\n"
        "px.bar(orders, 'region', 'revenue')"
    )
    run = spawn([python(code)], [python("orders.head(1)")], "Done.")
    styled, markdown, html, script, altair, plotly = run.wait().outputs
    assert "background-color:yellow" in styled["text/html"]
    assert "<strong>bold</strong>" in markdown["text/html"]
    assert html["text/html"] == "<b>hi</b>"
    assert list(script) == ["text/plain"]
    assert "image/png" in altair and any("vegalite" in mime for mime in altair)
    assert plotly[PLOTLY]["data"][0]["type"] == "bar"
    told = outputs(run)[0]
    assert "120.0" in told and "\n42\n" in told and "A plotly chart was shown" in told
    shown = card(run, "text/html")
    assert "It needs scripts" in shown and "report.outputs[5]" in shown


@pytest.mark.slow
def test_japanese_labels_find_a_font_whatever_the_style(spawn):
    code = (
        "import matplotlib.pyplot as plt, matplotlib.font_manager as fonts\n"
        "names = ' '.join(font.name for font in fonts.fontManager.ttflist)\n"
        "print('CJK' in names or 'WenQuanYi' in names)\n"
        "plt.style.use('ggplot'); plt.title('売上 收入'); plt.tight_layout()"
    )
    run = spawn([python(code)], "Done.", share={})
    assert len(run.wait().plots) == 1
    if outputs(run)[0].startswith("False"):
        pytest.skip("no font for Japanese is installed")
    assert outputs(run) == ["True"]  # and no warning of a missing glyph


@pytest.mark.slow
def test_every_kind_of_plot_is_shown_once_however_it_is_saved(spawn):
    start = "import io, matplotlib.pyplot as plt, numpy as np, pandas as pd\n"
    kinds = (
        "plt.figure(); plt.pie([1, 2]); plt.figure(); plt.contourf(np.eye(3)); plt.colorbar()\n"
        "plt.figure().add_subplot(projection='3d').scatter([1], [2], [3])\n"
        "plt.figure(); pd.Series([1, None], pd.date_range('2024', periods=2)).plot()\n"
        "plt.figure(); plt.pcolormesh(np.eye(3)); plt.figure(); plt.table([['a']])\n"
        "for number in plt.get_fignums(): plt.figure(number).savefig(io.BytesIO())"
    )
    reused = (
        "for n in range(8): plt.clf(); plt.plot([0, n]); plt.savefig(io.BytesIO())\nplt.close()"
    )
    colours = "for colour in 'rb': plt.figure(); plt.plot([1, 2], colour)"
    run = spawn(*([python(start + code)] for code in (kinds, reused, colours)), "Done.", share={})
    assert len(set(run.wait().plots)) == len(run.report.plots) == 6 + 6 + 2
    assert outputs(run)[0] == "(only the images below)"
    assert outputs(run)[1].startswith("[2 more not shown")


def test_a_memo_has_each_question_once_with_its_notes(spawn):
    answer = "It is [3]`=len(rows)`.\n\n- [Needs user decision] Keep the [7]`=max(rows)`? I did."
    memo = spawn(answer, share={"rows": [1, 2, 7]}).wait().to_html("memo.html").read_text()
    text, questions = memo.split("<main>")[1].split("</main>")[0].split("Open questions")
    assert "#note-1" in text and "Keep" not in text and "<li>" not in text
    assert "#note-2" in questions and "Needs user" not in memo


def test_a_memo_replaces_only_an_unedited_memo(spawn, project):
    report = spawn("It is <script>x</script> 12.", agent=kind([]), share={}).wait()
    path = report.to_html("memo.html")
    page = report.to_html(path, title="<script> & co").read_text()
    assert "<script" not in page
    assert "<h1>&lt;script&gt; &amp; co</h1>" in page
    edited = path.read_text().replace("It is", "It was")
    path.write_text(edited)
    (project / "link.html").symlink_to("nowhere")
    for taken in (path, project, project / "link.html"):
        with pytest.raises(nbs.InputError, match="Choose another name"):
            report.to_html(taken)
    assert path.read_text() == edited


def test_python_timeout_limits_a_call_and_the_agent_is_told(spawn, agents, api):
    agents.python_timeout = 1
    run = spawn([python("import time\ntime.sleep(60)")], "Done.", share={})
    run.wait()
    assert "limit of 1 s" in outputs(run)[0]
    assert "A call may take 1 seconds" in str(api.requests[0]["tools"])
    agents.python_timeout = 2
    assert not spawn("Done.", share={}).replayed
