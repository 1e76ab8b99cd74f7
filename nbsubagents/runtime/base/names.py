"""Which stored run a name means. A name belongs to the notebook or script that gave it."""

from collections.abc import Iterable
from pathlib import Path

from nbsubagents.journal.listing import Listed
from nbsubagents.journal.store import Store
from nbsubagents.runtime.base.user import frontend
from nbsubagents.schema.events import Started
from nbsubagents.schema.text import encodable


def current_notebook(root: Path) -> str | None:
    """The notebook or script that is running, as the journal names it."""
    found = frontend.current().document()
    if isinstance(found, Path):
        path = found.resolve()
        found = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
    return found and encodable(found)


def name_key(name: str, notebook: str | None) -> list[object]:
    """The index key of a name. Format 1 knew no notebooks, and filed every name under none."""
    return ["name", name, notebook] if notebook else ["name", name]


def holders(store: Store, name: str, stored: Iterable[Started | Listed]) -> dict[str | None, str]:
    """The id of the run that has this name, for each notebook in which one has."""
    notebooks = dict.fromkeys([None, *(run.notebook for run in stored if run.name == name)])
    found = {notebook: store.lookup(name_key(name, notebook)) for notebook in notebooks}
    return {notebook: run_id for notebook, run_id in found.items() if run_id}


def unclaimed(held: dict[str | None, str], root: Path, notebook: str | None) -> str | None:
    """The run that a name means in a notebook that has not given it, if just one can be meant.

    That is a run whose notebook is not known, or is gone and so may be this one under a new name.
    A script is often written to read a notebook's runs, so it may mean any of them.
    """
    is_notebook = bool(notebook) and not str(notebook).endswith(".py")
    possible = {
        run_id
        for owner, run_id in held.items()
        if not is_notebook or owner is None or _is_gone(owner, root)
    }
    return possible.pop() if len(possible) == 1 else None


def _is_gone(notebook: str, root: Path) -> bool:
    return notebook.endswith(".ipynb") and not (root / notebook).exists()
