"""The Grep and Glob tools."""

from functools import partial
from threading import Event

from nbsubagents.files.documents import MissingError
from nbsubagents.files.queries import GlobQuery, GrepQuery
from nbsubagents.files.scope import Scope
from nbsubagents.files.search import Found, glob, grep
from nbsubagents.schema.access import Access
from nbsubagents.schema.effects import Effects
from nbsubagents.tools.base import InputT, Outcome, Tool
from nbsubagents.tools.files import in_thread, missing


class _SearchTool(Tool[InputT]):
    def __init__(self, scope: Scope) -> None:
        self.scope = scope


class Grep(_SearchTool[GrepQuery]):
    name = "Grep"
    input_type = GrepQuery

    def access(self, args: GrepQuery) -> Access:
        return Access(self.name, "read", path=self.scope.resolve(args.path or "."))

    async def run(self, args: GrepQuery) -> Outcome:
        return await in_thread(partial(self._search, args))

    def _search(self, args: GrepQuery, stop: Event) -> Outcome:
        try:
            return _outcome(grep(self.scope, args.model_dump(), stop))
        except MissingError:
            return missing(self.scope, self.scope.resolve(args.path or "."))


class Glob(_SearchTool[GlobQuery]):
    name = "Glob"
    input_type = GlobQuery

    def access(self, args: GlobQuery) -> Access:
        return Access(self.name, "read", path=args.split(self.scope)[0])

    async def run(self, args: GlobQuery) -> Outcome:
        return await in_thread(lambda stop: _outcome(glob(self.scope, args.model_dump(), stop)))


def _outcome(found: Found) -> Outcome:
    return Outcome(found.text, effects=Effects(searches=[found.record]))
