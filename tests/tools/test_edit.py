import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest

from nbsubagents.files.documents import file_digest, notebook_cells
from nbsubagents.schema.errors import ToolError
from nbsubagents.tools.edit import Edit, NotebookEdit, Write
from tests.support.files import code, make, notebook, printed
from tests.tools.calls import Hands


def having_read(project, name, content):
    make(project, {name: content})
    hands = Hands(project)
    hands.read(name)
    return hands


def valid_cells(path):
    content = json.loads(path.read_bytes())
    assert list(nbformat.validator.iter_validate(content)) == []
    return [(cell["cell_type"], "".join(cell.get("source", ""))) for cell in content["cells"]]


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\rb\r", "a\n", "x\n", b"x\rb\r"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", b"A\r\nB\nC\r\n"),
        (b"\xef\xbb\xbfa\n", "a", "é", b"\xef\xbb\xbf\xc3\xa9\n"),
        (b"caf\xe9 = 1", "1", "2", b"caf\xe9 = 2"),
        (b"f(.*)", "(.*)", r"\1\g<0>", rb"f\1\g<0>"),
    ],
)
def test_an_edit_keeps_every_byte_that_it_does_not_name(project, before, old, new, after):
    outcome = having_read(project, "a", before).edit("a", old, new)
    assert (project / "a").read_bytes() == after
    assert outcome.effects.changes[0].digest == file_digest(project / "a")


@pytest.mark.parametrize(
    ("before", "old", "new", "message"),
    [
        (b"x x", "x", "y", "occurs 2 times"),
        (b"aaa", "aa", "b", "occurs 2 times"),
        (b"a\r\nb", "a\n\nb", "c", "not found"),
        (b"x", "", "y", "is empty"),
        (b"x", "x", "x", "the same"),
        (b"x", "x", "\ud800", "surrogate"),
        (b"caf\xe9 x", "x", "é", "not UTF-8"),
    ],
)
def test_a_doubtful_edit_changes_nothing(project, before, old, new, message):
    with pytest.raises(ToolError, match=message):
        having_read(project, "a", before).edit("a", old, new)
    assert (project / "a").read_bytes() == before


def test_edits_follow_one_another_without_a_new_read(project):
    hands = Hands(project)
    assert hands.write("new/a.py", "x x\n").text == "Created new/a.py."
    hands.edit("new/a.py", "x", "y", replace_all=True)
    hands.edit("new/a.py", "y y", "z")
    assert (project / "new/a.py").read_text() == "z\n"


def test_write_keeps_line_ends_mark_permissions_and_links(project):
    hands = having_read(project, "run.bat", b"\xef\xbb\xbfa\r\n")
    (project / "run.bat").chmod(0o750)
    (project / "link").symlink_to("run.bat")
    hands.write("link", "b\nc\n")
    assert (project / "run.bat").read_bytes() == b"\xef\xbb\xbfb\r\nc\r\n"
    assert (project / "run.bat").stat().st_mode & 0o777 == 0o750
    assert (project / "link").is_symlink()
    assert sorted(os.listdir(project)) == ["link", "run.bat"]


def test_a_file_unread_changed_deleted_or_read_only_is_refused(project):
    hands = having_read(project, "a", "one")
    with pytest.raises(ToolError, match="have not read it"):
        Hands(project).write("a", "mine")
    (project / "a").chmod(0o444)
    with pytest.raises(ToolError, match="read-only"):
        hands.write("a", "mine")
    (project / "a").unlink()
    with pytest.raises(ToolError, match="was deleted"):
        hands.write("a", "mine")
    make(project, {"a": "two"})
    with pytest.raises(ToolError, match="changed since"):
        hands.edit("a", "two", "mine")
    assert (project / "a").read_text() == "two"


def test_of_agents_that_race_exactly_one_wins(project):
    agents = [having_read(project, "a", "start" + "." * 100_000) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(a.edit, "a", "start", f"start {n}") for n, a in enumerate(agents)]
    [winner] = [n for n, attempt in enumerate(tries) if not attempt.exception()]
    assert (project / "a").read_text().rstrip(".") == f"start {winner}"


def test_a_failed_write_leaves_the_old_file_and_no_litter(project):
    resource = pytest.importorskip("resource")
    hands = having_read(project, "a", "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(ToolError, match="Cannot write a: File too large"):
            hands.write("a", "x" * 2_000_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (os.listdir(project), (project / "a").read_text()) == (["a"], "old")


def test_a_path_that_became_a_link_after_approval_is_refused(project):
    tool = Write(Hands(project).scope, {})
    args = tool.parse({"file_path": "out/a", "content": "x"})
    (project / "out").symlink_to(project.parent)
    with pytest.raises(ToolError, match="became a link"):
        asyncio.run(tool.run(args))
    assert not (project.parent / "a").exists()


def test_the_preview_is_a_diff_and_writes_nothing(project):
    hands = having_read(project, "a.py", "x = 1\r\ny = 2\r\n")
    tool = Edit(hands.scope, hands.ledger)
    args = tool.parse({"file_path": "a.py", "old_string": "2", "new_string": "3"})
    diff = "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n x = 1\n-y = 2\n+y = 3"
    assert tool.preview(args) == (diff, "diff")
    assert (tool.access(args).kind, tool.parallel) == ("write", False)
    assert (project / "a.py").read_bytes() == b"x = 1\r\ny = 2\r\n"


def test_the_preview_of_a_notebook_shows_even_cells_that_read_hides(project):
    hands = having_read(project, "n.ipynb", notebook(code("x")))
    tool = NotebookEdit(hands.scope, hands.ledger)
    given = {"new_source": "%agents\nrun()", "edit_mode": "insert", "cell_type": "code"}
    assert "+run()" in tool.preview(tool.parse({"notebook_path": "n.ipynb"} | given))[0]


@pytest.mark.parametrize("minor", [4, 5])
def test_cells_are_replaced_inserted_and_deleted_and_the_notebook_stays_valid(project, minor):
    cells = [code(s, printed("1"), **({"id": s} if minor == 5 else {})) for s in ("a", "b", "c")]
    hands = having_read(project, "n.ipynb", notebook(*cells, minor=minor))
    a, b, c = (cell.id for cell in notebook_cells(project / "n.ipynb"))
    hands.edit_cell("n.ipynb", edit_mode="insert", cell_type="markdown", new_source="# Top")
    hands.edit_cell("n.ipynb", edit_mode="insert", cell_id=a, cell_type="code", new_source="x\ny")
    hands.edit_cell("n.ipynb", edit_mode="delete", cell_id=b)
    hands.edit_cell("n.ipynb", cell_id=c, cell_type="markdown", new_source="end")
    assert valid_cells(project / "n.ipynb") == [
        *(("markdown", "# Top"), ("code", "a"), ("code", "x\ny"), ("markdown", "end"))
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text), indent=2),
    ],
    ids=["jupyter", "windows", "escaped"],
)
def test_edit_changes_a_cells_source_and_nothing_else_in_the_file(project, save):
    def saved(cell):
        return save(notebook(code("é", printed("a")), cell, code('%%agent\nsay "a"'))).encode()

    hands = having_read(project, "n.ipynb", saved(code('f("a")', printed("old"))))
    hands.edit("n.ipynb", '"a"', '"b",\n  2')
    assert (project / "n.ipynb").read_bytes() == saved(code('f("b",\n  2)', count=None))


def test_an_autosave_between_read_and_edit_is_kept(project):
    hands = having_read(project, "n.ipynb", notebook(code("a")))
    [cell] = notebook_cells(project / "n.ipynb")
    make(project, {"n.ipynb": notebook(code("%agents"), code("a", count=7))})
    hands.edit_cell("n.ipynb", cell_id=cell.id, new_source="b")
    assert valid_cells(project / "n.ipynb") == [("code", "%agents"), ("code", "b")]
    with pytest.raises(ToolError, match="would erase cells"):
        hands.write("n.ipynb", notebook(code("b")))


@pytest.mark.parametrize(
    "content",
    [
        "print(1)",
        "[]",
        '{"nbformat": 4}',
        '{"nbformat": 4, "nbformat_minor": "x", "cells": 1}',
        notebook({"cell_type": "code", "source": ""}),
        notebook(code("a", id="x"), code("b", id="x"), minor=5),
        notebook(code("a"), size=float("nan")),
    ],
    ids=range(7),
)
def test_write_makes_only_valid_notebooks(project, content):
    with pytest.raises(ToolError, match="not a valid notebook"):
        Hands(project).write("n.ipynb", content)
    Hands(project).write("n.ipynb", notebook(code("a")))
    assert valid_cells(project / "n.ipynb") == [("code", "a")]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"new_source": "x"}, "Give the cell_id"),
        ({"new_source": "x", "cell_id": "loads"}, "Did you mean 'load'"),
        ({"cell_id": "load"}, "give new_source"),
        ({"new_source": "x", "edit_mode": "insert"}, "give cell_type"),
    ],
)
def test_an_incomplete_cell_edit_says_what_is_missing(project, given, message):
    hands = having_read(project, "n.ipynb", notebook(code("a", id="load"), minor=5))
    with pytest.raises(ToolError, match=message):
        hands.edit_cell("n.ipynb", **given)


def test_real_notebooks_are_unchanged_by_an_insert_and_its_deletion(project, shared_data):
    for path in sorted((shared_data / "notebooks").glob("*.ipynb")):
        hands, original = having_read(project, "n.ipynb", path.read_bytes()), path.read_bytes()
        insert = {"edit_mode": "insert", "cell_type": "code", "new_source": "added"}
        if json.loads(original)["nbformat"] < 4:
            with pytest.raises(ToolError, match="old format"):
                hands.edit_cell("n.ipynb", **insert)
            continue
        hands.edit_cell("n.ipynb", **insert)
        assert valid_cells(project / "n.ipynb")[0] == ("code", "added")
        added = notebook_cells(project / "n.ipynb")[0].id
        hands.edit_cell("n.ipynb", edit_mode="delete", cell_id=added)
        assert json.loads((project / "n.ipynb").read_bytes()) == json.loads(original)
