"""What `--with-notebook` sends of Markdown, plots and errors, and how a replay compares it."""

import base64
import json

import IPython
import pytest

from nbsubagents.jupyter.saved_notebook import SavedNotebook
from nbsubagents.schema.text import digest
from tests.support import files
from tests.support.kernel import Kernel

EARLY = "from IPython.display import Image, Markdown, clear_output\ndisplay(Image('1.png'))"
SHOWS = "display(Markdown('cleared'))\nclear_output()\ndisplay([2, 4], Image('2.png'))"
FAILS = "def inner():\n    return 1 / 0\ninner()"
ASKS = "%%agent --with-notebook --name asked\nWhat do you see?"


def markdown(text):
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def picture(number):
    return base64.b64encode(files.picture((number, number))).decode()


@pytest.mark.kernel
@pytest.mark.slow
@pytest.mark.skipif(IPython.version_info < (9, 1), reason="IPython does not keep errors")
def test_it_sends_what_a_reader_sees_and_replays_until_that_changes(api, project):
    def save(heading):
        early = files.code(EARLY, files.plot(files.picture((1, 1))))
        cells = [early, markdown(heading), *map(files.code, (SHOWS, FAILS, ASKS))]
        files.make(project, {"a.ipynb": files.notebook(*cells, markdown("Further down"))})

    def sent():
        blocks = api.requests[-1]["messages"][0]["content"]
        text = next(block["text"] for block in blocks if "<notebook>" in block.get("text", ""))
        return text, [block["source"]["data"] for block in blocks if block["type"] == "image"]

    files.make(project, {f"{n}.png": files.picture((n, n)) for n in range(1, 13)})
    save("# Prices are in pence")
    setup = f"%load_ext nbsubagents\n%config Subagents.base_url = {api.url!r}\n"
    setup += f"__session__ = {str(project / 'a.ipynb')!r}"
    kernel = Kernel(project)
    try:
        for cell in (EARLY, setup, SHOWS, FAILS):
            kernel.run(cell)
        [preview] = kernel.ok("%%agent --with-notebook --preview\nWhat do you see?").shown
        assert "with 2 plots" in preview["text/plain"]
        assert picture(2) in preview["text/html"]

        kernel.ok(ASKS)
        text, plots = sent()
        order = ["[Plot 1]", "Prices are in pence", "[2, 4]\n[Plot 2]", "----> 2", "by zero"]
        assert sorted(order, key=text.index) == order
        assert ("Further down" in text, text.count("cleared"), "\x1b" in text) == (False, 1, False)
        assert plots == [picture(1), picture(2)]
        # Runs in format 1 are found by the hash of exactly this text.
        [journal] = (project / ".nbsubagents/runs").glob("*.jsonl")
        identity = json.loads(journal.read_text().splitlines()[0])["identity"]
        cells = [EARLY, setup, SHOWS, f"{FAILS}\nOutput:\nZeroDivisionError: division by zero"]
        assert identity["option with_notebook"] == digest("\n\n".join(f"Cell:\n{c}" for c in cells))

        assert "REPLAYED" in kernel.ok(ASKS).text
        save("# Prices are in pounds")
        assert "the Markdown of the notebook changed" in kernel.ok(ASKS).text

        kernel.ok("for n in range(3, 13):\n    display(Image(f'{n}.png'))")
        assert "2 older plots" in kernel.ok(ASKS).text
        assert sent()[1] == [picture(n) for n in range(3, 13)]
    finally:
        kernel.close()


@pytest.mark.parametrize("is_saved", [True, False])
def test_the_same_markdown_is_above_a_cell_before_and_after_it_is_saved(is_saved):
    first, second, below = map(markdown, ("first", "second", "below"))
    cells = [first, files.code("a = 1"), second, *[files.code(ASKS)] * is_saved]
    saved = SavedNotebook([*cells, files.code("b = 2"), below])
    assert saved.markdown_above(ASKS, ["a = 1"]) == {"a = 1": [first], None: [second]}
