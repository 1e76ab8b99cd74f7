"""Messages between the kernel and a child: a JSON object, then any number of byte strings."""

import json
import os
import struct
import sys
from collections.abc import Iterator, Sequence
from typing import Any

Message = dict[str, Any]
HEADER = struct.Struct("<II")  # the length of the JSON, and the number of byte strings
LENGTH = struct.Struct("<Q")


def frames(message: Message, blobs: Sequence[bytes] = ()) -> Iterator[bytes]:
    text = json.dumps(message).encode()
    yield HEADER.pack(len(text), len(blobs)) + text
    for blob in blobs:
        yield LENGTH.pack(len(blob))
        yield blob


class Channel:
    """The child's end. It takes over stdin and stdout; what is printed goes to stderr."""

    def __init__(self) -> None:
        self._requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def __iter__(self) -> Iterator[tuple[Message, list[bytes]]]:
        read = self._requests.read
        while header := read(HEADER.size):
            length, count = HEADER.unpack(header)
            message = json.loads(read(length))
            yield message, [read(*LENGTH.unpack(read(LENGTH.size))) for _ in range(count)]

    def send(self, message: Message, blobs: Sequence[bytes] = ()) -> None:
        self._replies.writelines(frames(message, blobs))
        self._replies.flush()

    def close(self) -> None:
        self._requests.close()
        self._replies.close()
