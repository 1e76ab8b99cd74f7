"""The manual's examples run, its links lead somewhere, and its reference matches the code."""

import re
from typing import get_args

import pytest

import nbsubagents as nbs
from nbsubagents.jupyter.magics.commands import COMMANDS
from nbsubagents.jupyter.magics.flags import FLAGS
from nbsubagents.jupyter.magics.magics import SubagentMagics
from nbsubagents.schema.brief import Options
from nbsubagents.schema.events import Event
from nbsubagents.schema.report import Status
from tests.support.kernel import Kernel
from tests.support.manual import CHECKOUT, PAGES, examples, text

# The README and the guides stand alone, and test_guides.py runs them.
REFERENCE = [page for page in PAGES if page != "README.md" and not page.startswith("guides/")]


def rows(page, heading):
    """The code spans in each cell of each table row under a heading."""
    section = re.split(r"^#+ ", re.split(rf"(?m)^#+ {heading}$", text(page))[1], flags=re.M)[0]
    lines = [line for line in section.splitlines() if line.startswith("| `")]
    return [
        [re.findall("`(.+?)`", cell) for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in lines
    ]


def named(page, heading, column=0):
    return {re.match(r"[\w-]+", span)[0] for row in rows(page, heading) for span in row[column]}


@pytest.mark.lessons
@pytest.mark.parametrize("page", sorted(filter(examples, REFERENCE)))
def test_the_examples_run(page, project, api, orders, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    kernel = Kernel(project)
    try:
        kernel.ok("%load_ext nbsubagents\nimport nbsubagents as nbs, pandas")
        kernel.ok(f"orders = pandas.DataFrame({orders.to_dict('list')})")
        for example in examples(page):
            kernel.ok(example)
        assert set(kernel.value("[run.status for run in nbs.Subagents().runs.values()]")) <= {
            "done"
        }
    finally:
        kernel.close()


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_paths_given_to_contributors_exist(page):
    paths = re.findall(r"`(\w+/[a-z_/.-]*)`", (CHECKOUT / page).read_text(encoding="utf-8"))
    homes = (CHECKOUT, CHECKOUT / "nbsubagents")
    assert paths
    assert [path for path in paths if not any((home / path).exists() for home in homes)] == []


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            slugs = [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
            assert anchor in slugs, f"{target}#{anchor}"


def test_the_readme_lists_every_page_and_the_command_that_ci_runs():
    assert set(re.findall(r"docs/([\w/-]+\.md)", text("README.md"))) == PAGES.keys() - {"README.md"}
    [command] = re.findall(r"(?m)^python3 .*pytest.*", text("README.md"))
    assert command in (CHECKOUT / ".ci/run").read_text().splitlines()


def test_flags_keywords_and_subcommands():
    assert named("magics.md", "Flags") == set(FLAGS)
    assert named("magics.md", "Flags", 1) == {
        *Options.__annotations__,
        "spawn_each",
        "chunk",
        "preview",
    }
    assert [row[0][0].split()[1] for row in rows("magics.md", "Subcommands")] == list(COMMANDS)
    assert set(re.findall(r"--[a-z][a-z-]*", SubagentMagics.agent.__doc__)) == set(FLAGS)


def test_settings_and_their_defaults():
    documented = {name: default for [name], default, _ in rows("settings.md", "Settings")}
    with nbs.Subagents() as agents:
        defaults = {name: [repr(getattr(agents, name))] for name in agents.trait_names(config=True)}
    assert documented == defaults | {"root": []}


def test_public_names_and_members():
    def members(kind):
        return {name for name in vars(kind) if not name.startswith("_")}

    classes = {"Subagents", "Run", "Report", "Batch"}
    assert named("python.md", "Subagents") == members(nbs.Subagents)
    assert named("python.md", "Run") == members(nbs.Run) | set(Status)
    assert named("python.md", "Report") == members(nbs.Report)
    assert named("python.md", "Batch") == members(nbs.Batch)
    functions = {"spawn", "spawn_each", "preview"}
    assert named("python.md", "Other names") == set(nbs.__all__) - classes - functions


def test_the_stored_format():
    documented = {row[0][0]: set(row[1]) for row in rows("stored-format.md", "Journals")}
    assert documented == {
        kind.model_fields["type"].default: kind.model_fields.keys() - {"type", "at"}
        for kind in get_args(get_args(Event)[0])
    }
