"""Handing a job to the background. The code that does the work is imported there, on first use,
so that neither `%load_ext` nor a launch nor a replay waits for it.
"""

import asyncio
import sys
import threading
from importlib import import_module

from nbsubagents.runtime.base import background
from nbsubagents.runtime.base.control import Job
from nbsubagents.runtime.spec.agent_spec import Assignment
from nbsubagents.schema import events as ev

_STINT = "nbsubagents.runtime.agent.agent"
# Importing holds the GIL, so the launching cell gets this long to return first.
_HEAD_START_SECONDS = 0.05
_importing = asyncio.Lock()
_resuming = threading.Lock()


def start(job: Job, assignment: Assignment, messages: list[ev.Told]) -> None:
    """Set a job to work. `messages` are for one that is being resumed."""
    job.open()
    for message in messages:
        job.post(message)
    assignment.launch.services.working.add(job)
    background.submit(_work(job, assignment))


def resume(job: Job, assignment: Assignment, message: ev.Told) -> bool:
    """False if it is at work: the user and its parent may resume it at the same moment."""
    with _resuming:
        if not job.done.done():
            return False
        job.journal.resume()
        for note in assignment.notes:
            job.note(note.text)
        start(job, assignment, [message])
        return True


async def _work(job: Job, assignment: Assignment) -> None:
    async with _importing:
        if _STINT not in sys.modules:
            await asyncio.sleep(_HEAD_START_SECONDS)
            await asyncio.to_thread(import_module, _STINT)
    from nbsubagents.runtime.agent.agent import Stint

    await Stint(job, assignment).live()
