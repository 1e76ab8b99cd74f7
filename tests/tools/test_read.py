import base64
import io
import json
import os
import random
import tracemalloc

import pytest
from PIL import Image

from nbsubagents.files.documents import file_digest, read_text
from nbsubagents.files.scope import Scope
from nbsubagents.schema.effects import FileRead
from nbsubagents.schema.errors import ToolError
from nbsubagents.tools.base import Offer
from nbsubagents.tools.read import Read
from nbsubagents.tools.search import Glob, Grep
from tests.support.files import code, make, notebook, picture, plot, printed, shown
from tests.tools.calls import Hands, call


@pytest.fixture
def hands(project):
    return Hands(project)


def decoded(block):
    return Image.open(io.BytesIO(base64.b64decode(block["source"]["data"])))


def test_the_three_reading_tools_cost_under_3000_characters(hands):
    tools = [Read(hands.scope, {}), Grep(hands.scope), Glob(hands.scope)]
    assert len(json.dumps([tool.describe(Offer()) for tool in tools])) < 3000
    assert {"-i", "-A", "head_limit"} <= set(
        tools[1].describe(Offer())["input_schema"]["properties"]
    )


@pytest.mark.parametrize("saved", ["é\nb\n", "é\r\nb\r\n", "é\rb", "\ufeffé\r\nb"])
def test_text_reads_the_same_however_it_was_saved(project, hands, saved):
    make(project, {"a.txt": saved})
    outcome = hands.read("a.txt")
    assert outcome.text == "1\té\n2\tb"
    assert outcome.effects.reads == [FileRead(path="a.txt", digest=file_digest(project / "a.txt"))]


def test_a_long_file_says_how_to_continue(project, hands):
    make(project, {"a.log": "".join(f"row {n}\n" for n in range(1, 2501))})
    first, rest = hands.read("a.log"), hands.read("a.log", offset=2001)
    assert first.text.endswith(
        "row 2000\n[Lines 1-2000; there are more. Continue with offset=2001.]"
    )
    assert rest.text.endswith("2500\trow 2500")
    assert [o.effects.reads[0].lines for o in (first, rest)] == [(1, 2000), (2001, 2500)]
    with pytest.raises(ToolError, match="has 2,500 lines"):
        hands.read("a.log", offset=10**30)


def test_wide_rows_are_bounded_in_total(project, hands):
    make(project, {"a.csv": ("x" * 1000 + "\n") * 200})
    assert hands.read("a.csv").text.endswith("Continue with offset=50.]")


def test_a_huge_line_is_cut_without_being_loaded(project, hands):
    make(project, {"a.json": "x" * 30_000_000 + "\nend"})
    tracemalloc.start()
    text = hands.read("a.json").text
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000
    assert text.startswith(f"1\t{'x' * 2000}… [cut]\n2\tend\n[Lines were cut")
    assert hands.read("a.json", limit=1).text.startswith(f"1\t{'x' * 50_000}… [cut]")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", b"PAR1\0\0", "binary.*Python"),
        ("a.csv", "a,b".encode("utf-16"), "UTF-16"),
        ("a.pdf", b"%PDF-1.7\n", "PDF.*pypdf"),
        ("a.png", b"not an image", "damaged"),
        ("a.png", picture((900, 900))[:-200], "truncated"),
    ],
    ids=["binary", "utf-16", "pdf", "false image", "half an image"],
)
def test_what_cannot_be_shown_is_named(project, hands, name, content, message):
    make(project, {name: content})
    with pytest.raises(ToolError, match=message):
        hands.read(name)
    assert hands.ledger == {}


def test_folders_and_pipes_are_refused_without_blocking(project, hands):
    os.mkfifo(project / "pipe")
    with pytest.raises(ToolError, match="a pipe"):
        hands.read("pipe")
    with pytest.raises(ToolError, match=r"folder.*Glob"):
        hands.read(".")


def test_empty_files_and_foreign_bytes_are_explained(project, hands):
    make(project, {"empty": "", "old.csv": "café".encode("cp1252")})
    assert hands.read("empty").text == "[The file is empty.]"
    assert hands.read("old.csv").text.startswith("1\tcaf�\n[� stands for bytes that are not UTF-8")


def test_a_missing_file_is_an_error_that_replay_can_check(project, hands):
    for outcome in (
        hands.read(str(project / "no.txt")),
        call(Grep(hands.scope), pattern="x", path="no.txt"),
    ):
        assert (outcome.is_error, outcome.text) == (
            True,
            "no.txt does not exist. Look for it with Glob.",
        )
        assert outcome.effects.reads == [FileRead(path="no.txt", digest=None)]


def test_a_notebook_in_a_subfolder_reaches_the_data(project):
    make(project, {"data/a.csv": "a", "notebooks/n.txt": ""})
    outcome = call(Read(Scope(project, project / "notebooks"), {}), file_path="../data/a.csv")
    assert (outcome.text, outcome.effects.reads[0].path) == ("1\ta", "data/a.csv")


def test_permission_is_asked_for_the_file_behind_a_link(project, hands):
    make(project.parent, {"outside.txt": "x"})
    (project / "link").symlink_to("../outside.txt")
    tool = Read(hands.scope, {})
    assert tool.access(tool.parse({"file_path": "link"})).path == project.parent / "outside.txt"


def test_an_image_gets_the_type_of_its_content(project, hands):
    make(project, {"photo.png": picture(kind="jpeg")})
    assert hands.read("photo.png").images[0]["source"]["media_type"] == "image/jpeg"


def test_large_images_are_brought_within_the_limits(project, hands):
    noise = random.Random(0).randbytes(1200 * 1200 * 3)
    Image.frombytes("RGB", (1200, 1200), noise).save(project / "noise.bmp")
    make(project, {"wide.png": picture((9408, 60))})
    assert decoded(hands.read("wide.png").images[0]).size == (1568, 10)
    assert len(hands.read("noise.bmp").images[0]["source"]["data"]) <= 1_000_000


def test_a_16_bit_image_keeps_its_contrast(project, hands):
    image = Image.new("I;16", (2, 1), 1000)
    image.putpixel((1, 0), 5080)
    image.save(project / "scan.tif")
    assert decoded(hands.read("scan.tif").images[0]).convert("L").getextrema() == (0, 255)


def test_a_notebook_comes_with_its_outputs_and_images(project, hands):
    cells = code("print(1)", printed("1\n"), id="a"), code("plot()", plot(), plot(b"bad"), id="b")
    make(project, {"n.ipynb": notebook(*cells, minor=5)})
    outcome = hands.read("n.ipynb")
    assert outcome.text.split("\n") == [
        *("1\t<cell 1 id=a code>", "2\tprint(1)", "3\t<output>", "4\t1"),
        *("5\t<cell 2 id=b code>", "6\tplot()", "7\t<image>", "8\t<image>"),
        "[Line 8: The image cannot be shown: it is damaged, or not an image.]",
    ]
    assert [decoded(image).size for image in outcome.images] == [(4, 4)]
    assert hands.read("n.ipynb", limit=4).images == []


def test_a_notebook_says_which_cells_are_left_out(project, hands):
    cells = (
        code("%%agent analyst\nWhich region sold most?"),
        code("print(audit.report.text)", printed("The north.")),
        code("audit", shown({"text/plain": "The north."}, nbsubagents={})),
        code("1 + 1", printed("2")),
        code("%verify audit"),
    )
    make(project, {"n.ipynb": notebook(*cells), "only.ipynb": notebook(cells[0])})
    text = hands.read("n.ipynb").text
    assert "Which region" not in text
    assert "The north" not in text
    assert (
        "[Left out: the source and output of cells 1, 5; the output of cell 2; "
        "the report card of cell 3." in text
    )
    only = hands.read("only.ipynb").text
    assert "Left out: the source and output of cell 1." in only
    assert "empty" not in only


def test_images_past_the_limit_can_be_had_with_an_offset(project, hands):
    make(project, {"n.ipynb": notebook(code("plots()", *[plot()] * 10))})
    assert hands.read("n.ipynb").text.endswith("[2 more images: Read with offset=11.]")
    assert len(hands.read("n.ipynb", offset=11).images) == 2


def test_a_broken_notebook_is_shown_as_text(project, hands):
    make(project, {"n.ipynb": "<<<<<<< HEAD\n{"})
    assert hands.read("n.ipynb").text.startswith("1\t<<<<<<< HEAD\n2\t{\n[Shown as plain text")


def test_read_grep_and_evidence_agree_on_the_lines_of_real_notebooks(shared_data):
    folder = (shared_data / "notebooks").resolve()
    hands, images = Hands(folder), {}
    for path in sorted(folder.glob("*.ipynb")):
        outcome, lines = hands.read(path.name), read_text(path).split("\n")[:-1]
        assert outcome.text == "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, 1))
        assert lines[0].startswith("<cell 1 ")
        assert outcome.effects.reads[0].digest == file_digest(path)
        found = call(Grep(hands.scope), pattern=r"\(", path=path.name, output_mode="content")
        expected = [n for n, line in enumerate(lines, 1) if "(" in line]
        assert found.effects.searches[0].shown.get(path.name, []) == expected
        images[path.stem] = len(outcome.images)
    assert [images[name] for name in ("test2", "test3", "test4", "test4plus")] == [1, 1, 1, 1]
