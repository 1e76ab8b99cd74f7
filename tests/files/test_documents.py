import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbsubagents.files import notebooks
from nbsubagents.files.documents import file_digest, is_private, notebook_cells, read_text
from nbsubagents.files.scope import Scope
from tests.support.files import code, make, notebook, picture, plot, printed, shown

OWN_CELLS = [
    "%%agent analyst\nWhy?",
    "job = %spawn @Explore where?",
    "import x\nif x:\n    %agents",
    "%verify audit",
    "%%define_agent\n---",
    "# Evidence from nbsubagents\nassert True",
]
CARDS = [
    shown({"text/plain": "report"}, nbsubagents={}),
    shown({"text/html": '<div class="card nbsubagents">report</div>', "text/plain": "report"}),
]


def digest_of(project, *cells, **options):
    make(project, {"n.ipynb": notebook(*cells, **options)})
    return file_digest(project / "n.ipynb")


def test_our_cells_and_cards_are_left_out_and_cells_keep_their_place(project):
    cells = [*map(code, OWN_CELLS), code("n = m %agents_total", *CARDS, id="kept")]
    make(project, {"n.ipynb": notebook(*cells)})
    assert read_text(project / "n.ipynb") == "<cell 7 id=kept code>\nn = m %agents_total\n"
    assert [(cell.number, cell.id) for cell in notebook_cells(project / "n.ipynb")] == [(7, "kept")]


def test_outputs_read_as_they_did_on_screen(project):
    error = {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m", "'a'"]}
    html = shown({"text/plain": "<IPython.core.display.HTML object>", "text/html": "<b>7</b>"})
    make(project, {"n.ipynb": notebook(code("f()", printed("1%\r100%\r\n"), html, error))})
    assert read_text(project / "n.ipynb").split("\n")[2:-1] == [
        *("<output>", "100%", "<output>", "<b>7</b>", "<output>", "KeyError", "'a'")
    ]


def test_running_and_saving_a_notebook_again_keeps_its_digest(project):
    first = digest_of(project, code("f()", printed("a\n<F at 0x7f01>\n")))
    rerun = code("f()", printed("a\n"), printed("<F at 0x7e99>\n"), *CARDS, count=9, id="new")
    cells = *map(code, OWN_CELLS), rerun, code("")
    assert digest_of(project, *cells, minor=5, widgets={"state": 1}) == first


def test_other_source_output_or_image_is_another_digest(project):
    cells = [code("f()"), code("g()"), code("f()", printed("1")), code("f()", printed("2"))]
    cells += [code("f()", plot()), code("f()", plot(picture((5, 5))))]
    assert len({digest_of(project, cell) for cell in cells}) == 6


def test_anything_at_a_path_has_a_digest_and_nothing_has_none(project):
    os.mkfifo(project / "pipe")
    before = file_digest(project)
    make(project, {".nbsubagents/run": ""})
    assert file_digest(project) == before
    make(project, {"a": ""})
    assert file_digest(project) != before
    assert file_digest(project / "pipe") not in (None, file_digest(project / "a"))
    assert (file_digest(project / "b"), file_digest(project / "a/b")) == (None, None)


@pytest.mark.parametrize(
    ("name", "private"),
    [(".git/config", True), ("a/.ipynb_checkpoints/n", True), (".github/ci", False)],
)
def test_privacy_is_judged_below_the_root(project, name, private):
    root = project / ".nbsubagents"
    assert is_private(root / name, Scope(root, root)) is private


KEYS = ["source", "outputs", "data", "text", "id", "metadata", "image/png", "attachments"]
JUNK = st.recursive(
    st.sampled_from([None, 1, "", "a\r\nb", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(KEYS), JUNK))
def test_a_malformed_cell_does_not_hide_its_neighbour(cell):
    data = json.dumps({"cells": [cell, code("ok", id="z")]}).encode()
    text = "\n".join(cell.text for cell in notebooks.render(notebooks.parse(data)))
    assert text.encode().endswith(b"<cell 2 id=z code>\nok")
