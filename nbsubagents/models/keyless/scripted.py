"""A model whose turns are written in advance, for lessons and for users' own tests."""

import asyncio
import os
from typing import Any

from nbsubagents.models.base import Listener, Model, ModelError, Reply, Request
from nbsubagents.models.keyless.offline import offline_reply
from nbsubagents.models.keyless.script import Turn, read_script
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import digest, encodable, one_line, plural

_SHOWN_CHARS = 1000
_GO_LIVE = 'To ask a real model, set `%config Subagents.model = "sonnet"` or pass --model sonnet.'


class ScriptedModel(Model):
    """A model that plays turns from a script, for lessons and tests. It needs no key.

    Tools and checks run for real, and every card says "scripted".

    Parameters
    ----------
    script : path, str, list or dict
        A YAML file, YAML text, or the same as lists and dicts. It is a list of turns, each of
        which is text or has `say` and `calls`. Or it is a list of scenes, each of which has
        `turns`, and may name the `agent`, words of the `brief` and the batch `item` that it is for.

    Examples
    --------
    >>> model = nbs.ScriptedModel([{"calls": [{"Glob": {"pattern": "*.csv"}}]}, "There are none."])
    >>> report = agents.spawn("Are there any CSV files?", model=model).wait()
    """

    name = "scripted"
    driver = "scripted"

    def __init__(self, script: str | os.PathLike[str] | list[Any] | dict[str, Any]) -> None:
        self._script = read_script(script)

    def __repr__(self) -> str:
        return f"<ScriptedModel with {plural(len(self._script.scenes), 'scene')}>"

    @property
    def identity(self) -> str:
        """A hash of the script. A stored run is replayed only for the same script."""
        return f"scripted {digest(self._script.model_dump())}"

    def check(self, agent: str, brief: str) -> None:
        """Raise `InputError` if the script has no scene for this type of agent and this brief."""
        scenes = self._script.scenes
        if any(scene.fits(agent, brief) for scene in scenes):
            return
        if own := [scene for scene in scenes if scene.is_for(agent)]:
            nearest = max(own, key=lambda scene: scene.likeness(brief))
            kind = "the brief" if nearest.exact else "briefs that contain"
            written_for = f"It was written for {kind} “{one_line(nearest.brief, _SHOWN_CHARS)}”."
        else:
            types = ", ".join(dict.fromkeys(repr(scene.agent) for scene in scenes))
            written_for = f"It has turns for {types}, and none for {agent!r}."
        raise InputError(
            f"The model is scripted, so it cannot answer a new brief. {written_for} "
            f"{_GO_LIVE} To play the agent yourself, pass --model human."
        )

    async def reply(self, request: Request, listener: Listener) -> Reply:
        """Play the next turn of the scene that fits the run. The agent's loop calls this."""
        turn = self._next_turn(request)
        listener.began("writing")
        words = turn.say.split(" ") if turn.seconds else []
        for word in words:
            listener.wrote(f"{word} ")
            await asyncio.sleep(turn.seconds / len(words))
        calls = [(tool, given) for call in turn.calls for tool, given in call.items()]
        return offline_reply(request, encodable(turn.say), calls)

    def _next_turn(self, request: Request) -> Turn:
        for scene in self._script.scenes:
            if scene.fits(request.agent, request.brief) and scene.item in (None, request.item):
                break
        else:
            raise ModelError(f"The script has no turns for the item {request.item!r}. {_GO_LIVE}")
        if request.turn < len(scene.turns):
            return scene.turns[request.turn]
        # When the program sends a report back, a script with nothing to add stands by it.
        if request.prompted_by in ("checker", "child", "hook") and not scene.turns[-1].calls:
            return scene.turns[-1]
        raise ModelError(f"The script ran out after turn {len(scene.turns)}. {_GO_LIVE}")
