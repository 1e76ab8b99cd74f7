"""A model played by the user, who sees what a subagent would see and nothing more."""

import json

import yaml

from nbsubagents.models.base import Listener, Model, Reply, Request
from nbsubagents.models.keyless.offline import offline_reply
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import unknown
from nbsubagents.schema.question import Question

_HOW = "Type a tool's name, alone or followed by its input, or type “report” to finish."
_HOW_TO_BIND = (
    "To have a figure checked, bind it: report The total is [42]`=total`. Type \\n for a new line."
)


class HumanModel(Model):
    """A model played by you, to learn what a subagent sees and what it does not.

    At each turn you are shown what a model would be sent, and you type a tool call or the report.
    The flag `--model human` does the same.

    Parameters
    ----------
    stand_in : model, optional
        Plays the turns where nobody can be asked, as under nbclient. The card says who played.
        For `--model human`, the `model` setting stands in if it is a `ScriptedModel`.

    Examples
    --------
    >>> me = nbs.HumanModel(stand_in=nbs.ScriptedModel(["The north sold most."]))
    >>> report = agents.spawn("Which region sold most?", model=me).wait()
    """

    name = "human"
    driver = "human"

    def __init__(self, stand_in: Model | None = None) -> None:
        self.stand_in = stand_in

    def __repr__(self) -> str:
        return "<HumanModel>"

    async def reply(self, request: Request, listener: Listener) -> Reply:
        """Ask the user for one turn: a tool call or the report. The agent's loop calls this."""

        async def ask(title: str, shown: str = "") -> str:
            return await listener.ask(Question("Your turn, as the subagent.", title, preview=shown))

        tools = {tool["name"]: tool for tool in request.body["tools"] if "input_schema" in tool}
        by_folded = {name.casefold(): name for name in tools}
        title, shown = f"{_HOW} Tools: {', '.join(tools)}.", _news(request)
        if "Python" in tools:
            title += f" {_HOW_TO_BIND}"
        while True:
            word, _, rest = (await ask(title, shown)).strip().partition(" ")
            if word.casefold() == "report":
                report = rest.strip() or await ask("Type your report.")
                return offline_reply(request, report.replace("\\n", "\n"), [])
            if name := by_folded.get(word.casefold()):
                break
            title, shown = f"{unknown('tool', word, [*tools, 'report'])} {_HOW}", ""

        schema = tools[name]["input_schema"]
        fields = list(schema.get("properties", {}))
        required = schema.get("required") or fields[:1]
        typed = {required[0]: rest.strip()} if required and rest.strip() else {}
        # Claim's evidence is optional in its schema, but a claim is pointless without any.
        for field in fields if name == "Claim" or not typed else required:
            if field not in typed and not (name == "Claim" and _is_moot(field, typed, request)):
                hint = "" if field in required else ", or press Enter to skip it"
                typed[field] = (await ask(f"Type the {field} for {name}{hint}.")).strip()
        given = {
            field: _value(text, schema["properties"][field])
            for field, text in typed.items()
            if text
        }
        return offline_reply(request, "", [(name, given)])


def _is_moot(field: str, typed: dict[str, str], request: Request) -> bool:
    """A claim takes one kind of evidence, and the first has none before it to replace."""
    if field == "replaces":
        blocks = [block for message in request.body["messages"] for block in message["content"]]
        return not any(block.get("name") == "Claim" for block in blocks)
    return any(typed.get(kind) for kind in ("code", "quote", "command"))


def _value(text: str, schema: Json) -> object:
    if schema.get("type") == "string":
        return text
    try:
        return json.loads(json.dumps(yaml.safe_load(text), default=str, allow_nan=False))
    except (yaml.YAMLError, ValueError):
        return text


def _news(request: Request) -> str:
    """Everything on the first turn; after that, what has arrived since the last one."""
    body = request.body
    if request.turn:
        return _render(body["messages"][-1]["content"])
    tools = "\n\n".join(f"{t['name']}: {t.get('description', '')}" for t in body["tools"])
    messages = "\n\n".join(_render(message["content"]) for message in body["messages"])
    return f"SYSTEM PROMPT\n{_render(body['system'])}\n\nTOOLS\n{tools}\n\nMESSAGE\n{messages}"


def _render(blocks: list[Json]) -> str:
    def render(block: Json) -> str:
        if block["type"] == "tool_result":
            return _render(block["content"])
        return str(block["text"]) if block["type"] == "text" else f"[{block['type']}]"

    return "\n\n".join(map(render, blocks))
