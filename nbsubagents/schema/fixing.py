"""A cell that failed, and what `%fix` made of it."""

from nbsubagents.schema.base import Record


class FailedCell(Record):
    source: str
    # Shared variables that the cell made before it failed. The mended cell must make them itself.
    leftovers: list[str] = []
    # Submodules that it reaches through a shared package, which a snapshot does not import.
    submodules: list[str] = []


class MendedCell(Record):
    """The cell that the agent wrote, and how a fresh process fared with exactly this text."""

    source: str = ""  # empty if the agent wrote none
    problem: str = ""  # why it did not run to its end
    printed: str = ""  # the end of what it printed

    @property
    def ran(self) -> bool:
        return bool(self.source) and not self.problem

    def to_insert(self) -> str:
        """A cell that did not run says so itself, unless a cell magic needs its first line."""
        if self.ran or self.source.startswith("%%"):
            return self.source
        return f"# This mended cell did not run when %fix tried it.\n{self.source}"
