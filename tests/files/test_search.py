import io
import os
import shutil
from dataclasses import replace
from threading import Event

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from nbsubagents.files.matching import Matcher
from nbsubagents.files.scope import Scope
from nbsubagents.files.search import glob, grep, repeat
from nbsubagents.schema.errors import ToolError
from tests.support.files import code, make, notebook


@pytest.fixture
def scope(project):
    return Scope(project, project)


def results(found):
    return [line for line in found.text.split("\n") if not line.startswith(("[", "No "))]


def skipped(found):
    return [entry.partition(" (")[0] for entry in found.skipped]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, ["a.py", "src/b.sql"]),
        ({"output_mode": "count", "-i": True}, ["a.py:3", "src/b.sql:1"]),
        ({"glob": "*.{sql,md}"}, ["src/b.sql"]),
        ({"glob": "*.md, *.py"}, ["a.py"]),
        ({"glob": "!src"}, ["a.py"]),
        ({"glob": "src/*.sql", "path": "src"}, ["src/b.sql"]),
        ({"type": "python"}, ["a.py"]),
        ({"output_mode": "content", "type": "sql", "-n": False}, ["src/b.sql:churn churns"]),
        (
            {"output_mode": "content", "path": "src", "-o": True, "pattern": r"ch\w+"},
            ["src/b.sql:1:churn", "src/b.sql:1:churns"],
        ),
        (
            {"output_mode": "content", "path": "a.py", "-C": 1},
            ["a.py:1:churn", "a.py-2-2", "--", "a.py-4-4", "a.py:5:churn"],
        ),
        (
            {"output_mode": "content", "pattern": "2.CHURN", "multiline": True},
            ["a.py:2:2", "a.py:3:CHURN"],
        ),
    ],
)
def test_grep_takes_claude_codes_options(project, scope, query, expected):
    make(project, {"a.py": "churn\r\n2\r\nCHURN\r\n4\r\nchurn\r\n", "src/b.sql": "churn churns"})
    assert results(grep(scope, {"pattern": "churn"} | query)) == expected


PIECES = ["a", "b*", r"\s", "[^a]+", "^", "$", r"\b", r"(?!\s)", r"(?<!\s)", r"\A", r"\Z", "|"]
PIECES += [r"(?=\s)", r"(?<=\s)", r"\B", "(a|b)"]


@given(st.lists(st.sampled_from(PIECES), max_size=4), st.lists(st.text("ab ", max_size=3)))
def test_skipping_ahead_finds_what_a_search_of_each_line_finds(pieces, lines):
    pattern = "".join(pieces)
    matcher = Matcher(pattern, ignore_case=False, multiline=False, every=False)
    hits = matcher.hits(io.StringIO("".join(f"{line}\n" for line in lines)), lambda: False)
    expected = [n for n, line in enumerate(lines, 1) if regex.search(pattern, line)]
    assert [hit.number for hit in hits] == expected


def test_pages_of_a_large_file_follow_on_and_all_matches_are_counted(project, scope):
    make(project, {"log": ("." * 99 + "\n") * 99 + "hit\n"})
    make(project, {"log": (project / "log").read_text() * 300})
    query = {"pattern": "hit", "output_mode": "content"}
    first, rest = grep(scope, query), grep(scope, query | {"offset": 250})
    assert first.text.endswith("1-250 of 300. Continue with offset=250, or narrow the search.]")
    assert (first.matches, rest.record.shown) == (300, {"log": list(range(25100, 30001, 100))})


def test_long_lines_are_shown_around_the_match_and_output_is_bounded(project, scope):
    make(project, {"a": ("x" * 3000 + "needle" + "x" * 3000 + "\n") * 100})
    found = grep(scope, {"pattern": "needle", "output_mode": "content", "head_limit": 0})
    assert len(found.text) < 31_000
    assert f"offset={found.text.count('needle')}," in found.text


def test_nested_gitignores_apply_unless_a_path_is_named(project, scope):
    rules = {".gitignore": "\ufeff*.log\r\n!\r\ndata/\r\n", "src/.gitignore": "!keep.log\n/gen.py"}
    names = ["a.log", "gen.py", "src/keep.log", "src/gen.py", "src/x/gen.py", "data/b.log"]
    make(project, rules | dict.fromkeys(names, "hit"))
    found = grep(scope, {"pattern": "hit"})
    assert results(found) == ["gen.py", "src/keep.log", "src/x/gen.py"]
    assert skipped(found) == ["a.log", "data", "src/gen.py"]
    assert results(grep(scope, {"pattern": "hit", "path": "data"})) == ["data/b.log"]
    assert results(grep(scope, {"pattern": "hit", "path": "a.log"})) == ["a.log"]
    assert results(grep(replace(scope, cwd=project / "data"), {"pattern": "hit"})) == ["b.log"]
    assert glob(scope, {"pattern": "**/*.log"}).matches == 3


def test_whatever_is_passed_over_is_listed(project, scope):
    names = ["ok", "env/pyvenv.cfg", "node_modules/a", "secret", ".git/a", ".nbsubagents/a"]
    make(project, dict.fromkeys(names, "hit") | {"blob": b"hit\0", "../outside/a": "hit"})
    os.mkfifo(project / "pipe")
    links = {"out": "../outside", "loop": ".", "alias": "secret", "git": ".git/a", "self": "self"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    found = grep(replace(scope, may_read=lambda path: path.name != "secret"), {"pattern": "hit"})
    assert (results(found), found.files_searched) == (["ok"], 1)
    assert set(skipped(found)) == {"env", "node_modules", "secret", "blob", "pipe", *links}
    assert "2 paths (denied" in found.text and "secret" not in found.text


def test_a_link_into_an_additional_folder_is_followed(project, scope):
    make(project.parent, {"store/a.csv": "hit"})
    (project / "data").symlink_to("../store")
    wider = replace(scope, additional_dirs=(project.parent / "store",))
    assert results(grep(wider, {"pattern": "hit"})) == ["data/a.csv"]


def test_a_file_in_another_encoding_is_not_taken_to_lack_an_accented_word(project, scope):
    make(project, {"old.csv": "café".encode("cp1252")})
    assert grep(scope, {"pattern": "caf"}).matches == 1
    assert "old.csv (not UTF-8" in grep(scope, {"pattern": "café"}).text


def test_an_accent_saved_as_two_characters_is_found(project, scope):
    make(project, {"cafe\u0301.txt": "cafe\u0301"})
    assert grep(scope, {"pattern": "caf\xe9$"}).matches == 1
    assert glob(scope, {"pattern": "caf\xe9.*"}).matches == 1


def test_a_file_name_that_is_not_utf8_does_no_harm(project, scope):
    make(project, {"caf\udce9": "hit"})
    found = grep(scope, {"pattern": "hit", "output_mode": "content"})
    assert found.text == "caf?:1:hit"
    assert '"caf?":[1]' in found.record.model_dump_json()


def test_a_runaway_pattern_gives_up_on_that_file_alone(project, scope):
    make(project, {"a": "a" * 60 + "!", "b": "aa"})
    found = grep(scope, {"pattern": "^(a|aa)+$"})
    assert (results(found), found.skipped) == (
        ["b"],
        ["a (the pattern is too slow here; simplify it)"],
    )


def test_a_stopped_search_ends_and_says_that_it_is_incomplete(project, scope):
    make(project, dict.fromkeys("abc", "hit"))
    stop = Event()
    stopping = replace(scope, may_read=lambda path: path.name != "b" or stop.set() or True)
    found = grep(stopping, {"pattern": "hit"}, stop)
    assert (results(found), skipped(found)) == (["a"], ["."])


@pytest.mark.parametrize(
    ("search", "query", "message"),
    [
        (grep, {"pattern": "f("}, "Invalid regular expression"),
        (grep, {"pattern": "((a{999}){999}){999}"}, "too large"),
        (grep, {"pattern": r"a\nb"}, "needs multiline"),
        (grep, {"pattern": "a", "path": ".."}, "outside the project"),
        (grep, {"pattern": "a", "path": ".git"}, "never searched"),
        (grep, {"pattern": "a", "glob": "../*"}, "cannot leave"),
        (glob, {"pattern": "../*"}, "outside the project"),
        (glob, {"pattern": "*/../../*"}, "cannot leave"),
        (glob, {"pattern": "{..,a}/*"}, "cannot leave"),
        (glob, {"pattern": "~/*"}, "outside the project"),
        (glob, {"pattern": "{1..99999999}"}, "Invalid glob"),
        (glob, {"pattern": "*a" * 20}, "too many wildcards"),
    ],
)
def test_a_bad_search_is_refused_with_its_cause(scope, search, query, message):
    with pytest.raises(ToolError, match=message):
        search(scope, query)


def test_glob_reaches_the_project_from_a_subfolder(project):
    make(project, dict.fromkeys(["data [1]/a.csv", "data [1]/x/b.csv", "nb/.c.csv"], ""))
    scope = Scope(project, project / "nb")
    for pattern in ("../data [1]/*.csv", f"{project}/data*/a.{{csv,tsv}}", "../data [1]/"):
        assert glob(scope, {"pattern": pattern}).text == "../data [1]/a.csv"
    assert glob(scope, {"pattern": "*.csv"}).text == (
        '.c.csv\n[Searched the working directory. For the whole project use path="..".]'
    )
    with pytest.raises(ToolError, match="outside"):
        glob(scope, {"pattern": f"{project.parent}/*"})


def test_glob_shows_a_hundred_files_and_counts_the_rest(project, scope):
    make(project, {f"{n:03}": "" for n in range(120)})
    assert glob(scope, {"pattern": "*"}).text.endswith(
        "099\n[100 of 120 files. Narrow the pattern or path.]"
    )


def test_a_search_repeats_in_a_moved_project_until_it_would_find_something_else(project, scope):
    make(project, {"src/a.py": "churn", "src/n.ipynb": notebook(code("churn"))})
    query = {"pattern": "churn|cell", "path": str(project / "src"), "output_mode": "content"}
    records = [grep(scope, query).record, glob(scope, {"pattern": f"{project}/src/*.py"}).record]
    moved = shutil.move(project, project.with_name("moved"))
    saved = notebook(code("%%agent\nchurn?"), code("churn", count=5), code("other"))
    make(moved, {"src/n.ipynb": saved, "src/plot.png": b"\0", "src/a.py": "churn\nmore"})

    def unchanged():
        return [repeat(Scope(moved, moved), record) == record.digest for record in records]

    assert unchanged() == [True, True]
    make(moved, {"src/b.py": "churn"})
    assert unchanged() == [False, False]
    assert repeat(scope, records[0].model_copy(update={"query": {"path": 1}})) == ""
