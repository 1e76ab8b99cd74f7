"""A model whose turns are written in advance, for lessons and for users' own tests."""

import asyncio
import os
from collections.abc import Sequence
from typing import Any

from nbsubagents.models.base import Listener, Model, ModelError, Reply, Request
from nbsubagents.models.keyless.offline import offline_reply
from nbsubagents.models.keyless.script import Exchange, Turn, read_script
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import encodable, one_line, plural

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
        A scene's `follow_ups` each have a `message`, and the `turns` that answer it.
    allow : str or list of str, optional
        Allow rules, such as "Python", that hold only while this script plays. A real model that
        takes its place does not get them.

    Examples
    --------
    >>> model = nbs.ScriptedModel([{"calls": [{"Glob": {"pattern": "*.csv"}}]}, "There are none."])
    >>> report = agents.spawn("Are there any CSV files?", model=model).wait()
    """

    name = "scripted"
    driver = "scripted"

    def __init__(
        self,
        script: str | os.PathLike[str] | list[Any] | dict[str, Any],
        *,
        allow: Sequence[str] | str = (),
    ) -> None:
        self._script = read_script(script)
        rules = [allow] if isinstance(allow, str) else allow
        if not isinstance(rules, list | tuple) or not all(isinstance(rule, str) for rule in rules):
            raise InputError(f"`allow` must be a rule or a list of rules; got {allow!r}.")
        self.allow = tuple(rules)

    def __repr__(self) -> str:
        return f"<ScriptedModel with {plural(len(self._script.scenes), 'scene')}>"

    @property
    def identity(self) -> str:
        """A hash of the script. A stored run is replayed only for the same script."""
        return f"scripted {self._script.digest()}"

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

    def check_message(self, agent: str, brief: str, item: str | None, text: str) -> None:
        """Raise `InputError` if the run's scene lists its follow-ups, and this is none of them."""
        scene = self._script.scene_for(agent, brief, item)
        if scene and scene.follow_ups is not None:
            _answer_to(text, scene.follow_ups)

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
        scene = self._script.scene_for(request.agent, request.brief, request.item)
        if scene is None:
            raise ModelError(f"The script has no turns for the item {request.item!r}. {_GO_LIVE}")
        turns, played = scene.turns, request.turn
        if request.message is not None and scene.follow_ups is not None:
            try:
                turns = _answer_to(request.message, scene.follow_ups)
            except InputError as refusal:  # a parent's message, which nothing has checked
                raise ModelError(str(refusal)) from None
            played = request.turns_since_message
        if played < len(turns):
            return turns[played]
        # When the program sends a report back, a script with nothing to add stands by it.
        if request.prompted_by in ("checker", "child", "hook") and not turns[-1].calls:
            return turns[-1]
        raise ModelError(f"The script ran out after turn {len(turns)}. {_GO_LIVE}")


def _answer_to(message: str, follow_ups: list[Exchange]) -> list[Turn]:
    for follow_up in follow_ups:
        if follow_up.fits(message):
            return follow_up.turns
    known = " or ".join(f"“{one_line(each.message, _SHOWN_CHARS)}”" for each in follow_ups[:5])
    written_for = f"It was written for {known}." if known else "This run has no follow-ups."
    raise InputError(
        f"The model is scripted, so it cannot answer a new message. {written_for} "
        "A run keeps its model. To ask a real one, launch the run again with --model sonnet."
    )
