"""Calls tools as the loop does."""

import asyncio

from nbsubagents.files.scope import Scope
from nbsubagents.tools.edit import Edit, NotebookEdit, Write
from nbsubagents.tools.read import Read


def call(tool, **given):
    return asyncio.run(tool.run(tool.parse(given)))


class Hands:
    """One agent's file tools, which share a ledger."""

    def __init__(self, project):
        self.scope, self.ledger = Scope(project, project), {}

    def read(self, path, **given):
        return call(Read(self.scope, self.ledger), file_path=path, **given)

    def write(self, path, content):
        return call(Write(self.scope, self.ledger), file_path=path, content=content)

    def edit(self, path, old, new, **given):
        tool = Edit(self.scope, self.ledger)
        return call(tool, file_path=path, old_string=old, new_string=new, **given)

    def edit_cell(self, path, **given):
        return call(NotebookEdit(self.scope, self.ledger), notebook_path=path, **given)
