"""A run as a notebook that can be read, and executed again."""

import json
import re
from typing import Any

import nbformat
from nbformat import v4

from nbsubagents.journal.answers import each_answer, what_is_new
from nbsubagents.journal.outputs import shown_by
from nbsubagents.journal.state import Call, RunState, text_of
from nbsubagents.schema import events as ev
from nbsubagents.schema.text import digest
from nbsubagents.verify.cell import evidence_cell
from nbsubagents.verify.recipe_cell import display_line, output_folder_for
from nbsubagents.views.card import card_bundle
from nbsubagents.views.outputs import Outputs
from nbsubagents.views.text.inert import code_block, escape_markdown
from nbsubagents.views.text.sanitiser import safe_bundle

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_COPYING = """import sys
from copy import deepcopy


def _copies(values):  # modules cannot be copied, so each stands for itself
    return deepcopy(values, {id(module): module for module in list(sys.modules.values())})

"""
_ENDED_THE_WORKER = re.compile(r"^\[(Python |The code ran past).*\]\Z", re.MULTILINE)


def notebook_text(state: RunState) -> str:
    shared = state.copied_variables
    cells = [v4.new_markdown_cell(_introduction(state))]
    if setup := _setup(state, shared):
        cells.append(v4.new_code_cell(setup))
    answers, done = each_answer(state) or [state], 0
    for number, answer in enumerate(answers, 1):
        if number > 1:
            cells.append(v4.new_markdown_cell(f"## Question {number}"))
        for event in answer.events[done:]:
            cells += _cells_for(event, state)
        done = len(answer.events)
        cells += _report_cells(answer, f"Answer {number}" if len(answers) > 1 else "Report")
    if (mended := state.findings.mended) and mended.source:
        cells.append(v4.new_markdown_cell("## The mended cell, on the data as it was shared"))
        if shared:
            cells.append(v4.new_code_cell("globals().update(_copies(_as_shared))"))
        tags = {} if mended.ran else {"tags": ["raises-exception"]}
        cells.append(v4.new_code_cell(mended.to_insert(), metadata=tags))
    for number, answer in enumerate(answers, 1):
        # A claim that was replaced later is not asserted.
        new = what_is_new(answer)
        claims = [claim for claim in new.made_claims if claim in state.made_claims]
        if claims := [*claims, *new.findings.claims]:
            which = f" of answer {number}" if len(answers) > 1 else ""
            title = f"## Claims{which}, checked on the data as it was shared"
            cells.append(v4.new_markdown_cell(title))
            if shared:
                cells.append(v4.new_code_cell("globals().update(_copies(_as_shared))"))
            cells.append(v4.new_code_cell(evidence_cell(claims, state)))
    for cell in cells:
        cell.metadata["nbsubagents"] = {}  # searches pass over these, and they are no evidence
    metadata = {"kernelspec": _KERNEL, "nbsubagents": {"run": state.id, "cells": _sources(cells)}}
    notebook = v4.new_notebook(cells=cells, metadata=metadata)
    nbformat.validate(notebook)
    return str(nbformat.writes(notebook)) + "\n"


def _report_cells(answer: RunState, title: str) -> list[Any]:
    cells = [v4.new_markdown_cell(f"## {title}\n\n{card_bundle(answer)['text/markdown']}")]
    for figure, chart in Outputs(answer).charts:
        drawn = v4.new_output("display_data", chart.bundle)
        cells.append(v4.new_code_cell(display_line(figure), outputs=[drawn]))
    return cells


def is_untouched_export(data: bytes, new_text: str) -> bool:
    """Whether a file is an exported run whose cells nobody has edited, so it can be replaced."""
    try:
        old, new = (nbformat.reads(text, as_version=4) for text in (data.decode(), new_text))
        # The first release did not record what it wrote.
        written = old.metadata["nbsubagents"].get("cells", new.metadata["nbsubagents"]["cells"])
        return bool(written == _sources(old.cells))
    except (ValueError, KeyError, AttributeError, TypeError, nbformat.ValidationError):
        return False


def _sources(cells: list[Any]) -> str:
    return digest([cell.source for cell in cells if cell.source.strip()])


def _introduction(state: RunState) -> str:
    started = state.started
    parts = [
        f"# {escape_markdown(state.label)}",
        f"{escape_markdown(started.agent)}, on {escape_markdown(started.model)}, was asked:",
        code_block(started.brief),
        "The code below was written by the agent, and here it runs with no sandbox. Read it first.",
    ]
    if shared := [variable.name for variable in state.shared if variable.name.isidentifier()]:
        parts.append(f"Before you run it, define: {', '.join(f'`{name}`' for name in shared)}.")
    return "\n\n".join(parts)


def _setup(state: RunState, shared: list[str]) -> str:
    lines = []
    if shared:
        kept = ", ".join(f"{name!r}: {name}" for name in shared)
        lines += [_COPYING, f"_as_shared = _copies({{{kept}}})"]
    lines += output_folder_for(str([call.input.get("code") for call in state.calls.values()]))
    results = [call.result for call in state.tree_calls() if call.result]
    results = [result for result in results if not (result.effects and result.effects.query)]
    if recorded := [name for result in results for name in result.recorded if name.isidentifier()]:
        lines += ["import nbsubagents", "", f"_run = nbsubagents.Subagents().runs[{state.id!r}]"]
        lines += [f"{name} = _run.take({name!r})" for name in recorded]
    return "\n".join(lines)


def _cells_for(event: ev.Event, state: RunState) -> list[Any]:
    if isinstance(event, ev.Told) and event.origin != "brief":
        said = code_block(event.text or text_of(event.content))
        return [v4.new_markdown_cell(f"**Message from the {event.origin}**\n\n{said}")]
    if isinstance(event, ev.Compacted):
        hand_over = f"\n\n{code_block(event.hand_over)}" if event.hand_over else ""
        return [v4.new_markdown_cell(f"**Compacted:** {event.summary}{hand_over}")]
    if not isinstance(event, ev.Replied):
        return []
    calls = [state.calls[block["id"]] for block in event.content if block["type"] == "tool_use"]
    words = text_of(event.content).strip()
    cells = [v4.new_markdown_cell(str(escape_markdown(words)))] if words and calls else []
    return cells + [_call_cell(call) for call in calls if call.tool not in ("Claim", "Result")]


def _call_cell(call: Call) -> Any:
    """Only Python and SQL that ran become code: the notebook edits and launches nothing."""
    result, code = call.result, call.input.get("code")
    if result and result.effects and (query := result.effects.query):
        return v4.new_code_cell(f"import pandas as pd\n\n{query.code}\n{query.into}")
    ran = call.tool == "Python" and result is not None and result.effects is not None
    if result and ran and not _ENDED_THE_WORKER.search(call.output):
        outputs = [v4.new_output("stream", name="stdout", text=call.output)]
        outputs += [v4.new_output("display_data", safe_bundle(each)) for each in shown_by(call)]
        tags = {"tags": ["raises-exception"]} if result.outcome == "error" else {}
        return v4.new_code_cell(code, outputs=outputs, metadata=tags)
    given = code_block(json.dumps(call.input, indent=1, ensure_ascii=False), "json")
    return v4.new_markdown_cell(
        f"**{escape_markdown(call.tool)}**\n\n{given}\n\n{code_block(call.output)}"
    )
