"""What an agent's code displayed, and the files that it left for the user."""

import re
from typing import Annotated, Literal, Self

from pydantic import StringConstraints, model_validator

from nbsubagents.schema.base import Json, Record

PLOTLY = "application/vnd.plotly.v1+json"
MAX_FILES = 200
MAX_FILE_BYTES = 100_000_000  # of a run's files together

_MAX_DEPTH = 50
_MAX_NAME_BYTES = 200
# What some system would read as more than a name, or would show as another name.
_ODD = re.compile(
    r'[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\\:*?"<>|]'
    r"|^$|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|^\.git$",
    re.IGNORECASE,
)


class Shown(Record):
    """One thing that was displayed. It is as the worker sent it, so views must sanitise it."""

    # Its forms by MIME type. A picture that the model saw is not stored here a second time:
    # `picture` is its place among the images of the call's result.
    data: Json = {}
    picture: int | None = None
    kind: Literal["chart", "other"] = "other"
    title: Annotated[str, StringConstraints(max_length=200)] = ""
    # For a chart or an image: a few words that change whenever its numbers or labels do.
    signature: Annotated[str, StringConstraints(max_length=200)] = ""

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        level: list[object] = [self.data]
        for _ in range(_MAX_DEPTH):
            nested = (item for item in level if isinstance(item, dict | list))
            level = [
                x for item in nested for x in (item.values() if isinstance(item, dict) else item)
            ]
        if level:
            raise ValueError("it is nested too deeply for a journal")
        return self


class OutputFile(Record):
    """A change in the output folder. With neither a blob nor a refusal, the file was deleted."""

    name: str  # inside the folder, with forward slashes
    blob: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")] | None = None
    size: int = 0
    refusal: str | None = None  # why it was not stored

    @model_validator(mode="after")
    def _stays_in_its_folder(self) -> Self:
        if self.blob and not is_plain_name(self.name):
            raise ValueError("the name of a stored file is not a plain relative path")
        return self


def is_plain_name(name: str) -> bool:
    """Whether this path names a file below its folder, on Linux, macOS and Windows alike."""
    return not any(map(_ODD.search, name.split("/"))) and len(name.encode()) <= _MAX_NAME_BYTES


def size_in_words(size: int) -> str:
    if size < 1000:
        return f"{size} B"
    return f"{size / 1e3:.3g} kB" if size < 999_500 else f"{size / 1e6:.3g} MB"
