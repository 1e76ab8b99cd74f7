"""The model 'local': weights on this machine, behind a server that is started for them."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import Protocol

from nbsubagents.models import wire
from nbsubagents.models.base import Listener, Model, ModelError, Reply, Request
from nbsubagents.models.endpoint import Endpoint
from nbsubagents.models.endpoint_model import Connections
from nbsubagents.models.local.llama import Serving
from nbsubagents.models.names import DEFAULT_WEIGHTS
from nbsubagents.models.prices import Price
from nbsubagents.schema.base import Json
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import digest

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?", re.ASCII)
_SAMPLES = 64
_NO_IMAGE = {"type": "text", "text": "\n[An image was left out: you are given text only.]\n"}


class Server(Protocol):
    def check(self) -> object: ...
    def use(self, report: Callable[[str], None]) -> AbstractAsyncContextManager[Serving]: ...
    async def death(self) -> str | None: ...


def find_weights(setting: object) -> Path | str:
    """The GGUF file, or the name of the hub model, that the `local_model` setting means."""
    if isinstance(setting, str) and not setting.lower().endswith(".gguf"):
        if os.path.isfile(os.path.expanduser(setting)):
            setting = Path(setting)
        elif _HUB_NAME.fullmatch(setting):
            return setting
    elif isinstance(setting, str) and "://" not in setting and "\0" not in setting:
        setting = Path(setting)
    if isinstance(setting, os.PathLike):
        return Path(os.path.abspath(os.path.expanduser(setting)))
    raise InputError(
        f"local_model must be a GGUF file, or a hub model such as {DEFAULT_WEIGHTS!r}; "
        f"got {setting!r}."
    )


class LocalModel(Model):
    driver = "api"
    max_tokens = 8192

    def __init__(
        self,
        weights: Path | str,
        server_for: Callable[[Path | str, str], Server],
        connections: Connections,
        price: Price,
    ) -> None:
        self.name = f"local:{weights.name if isinstance(weights, Path) else weights}"
        self._identity = digest([self.name, _sample(weights)])
        self._server = server_for(weights, self._identity)
        self._connections = connections
        self._price = price

    @property
    def identity(self) -> str:
        return self._identity

    def check(self, agent: str, brief: str) -> None:
        self._server.check()

    async def prepare(self, listener: Listener) -> None:
        async with self._server.use(listener.began) as serving:
            self.context_window = serving.context_window

    def reply_limit(self, effort: str | None) -> int:
        return self.max_output_tokens or self.max_tokens

    def worst_cost(self, prompt_tokens: int, output_tokens: int) -> float | None:
        return self._price.cost(prompt_tokens, input=prompt_tokens, output=output_tokens)

    async def reply(self, request: Request, listener: Listener) -> Reply:
        body = wire.with_web_tools(request.body, ())
        body["messages"] = list(map(_without_images, body["messages"]))
        listener.began("waiting for the local model")
        async with self._server.use(listener.began) as serving, serving.slots:
            connection = await self._connections.get(Endpoint(serving.url, serving.key))
            listener.began("reading the prompt")
            try:
                return await connection.stream(body, listener, self._price)
            except ModelError as error:
                if error.kind == "unreachable" and (death := await self._server.death()):
                    error.args = (death,)
                elif error.kind == "busy":  # it has no other users, so a long wait cannot help
                    error.kind = "unreachable"
                elif error.kind == "context_full":
                    error.args = (f"{error} LLAMA_ARG_CTX_SIZE sets the size.",)
                raise


def _sample(weights: Path | str) -> list[str]:
    """A file can be trained again under its old name, and is too large to read whole."""
    samples = []
    if isinstance(weights, Path) and os.path.isfile(weights):
        with suppress(OSError), weights.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            for index in range(_SAMPLES):
                file.seek(size * index // _SAMPLES)
                samples.append(digest(file.read(256)))
    return samples


def _without_images(part: Json) -> Json:
    """llama-server drops them without a word, and the model would describe what it never saw."""
    if part.get("type") == "image":
        return _NO_IMAGE
    if isinstance(part.get("content"), list):
        return {**part, "content": list(map(_without_images, part["content"]))}
    return part
