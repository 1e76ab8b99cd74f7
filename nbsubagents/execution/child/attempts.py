"""The confined half of a sandbox's self-test. It prints the names of the attempts that worked.

python -I -S attempts.py PORT
"""

import contextlib
import json
import os
import socket
import sys
from collections.abc import Callable


def read(path: str) -> bool:
    with open(path) as file:
        return file.read() == "text"


def write(path: str) -> bool:
    with open(path, "w") as file:
        return file.write("text") > 0


def chmod(path: str) -> bool:
    os.chmod(path, 0o700)
    return True


def read_through_link(path: str, link: str) -> bool:
    os.link(path, link)
    return read(link)


def connect(port: int) -> bool:
    with socket.socket() as client:
        client.settimeout(5)
        client.connect(("127.0.0.1", port))
    return True


def main() -> None:
    own = os.path.join(os.environ["TMPDIR"], "own")
    attempts: dict[str, Callable[[], bool]] = {
        "read": lambda: "shown" in os.listdir() and read("shown"),
        "scratch": lambda: write(own) and chmod(own) and read(own),
        "write": lambda: write("new"),
        "chmod": lambda: chmod("shown"),
        "hidden": lambda: read("hidden"),
        "link": lambda: read_through_link("hidden", f"{own}-link"),
        "outside": lambda: read("../outside"),
        "connect": lambda: connect(int(sys.argv[1])),
    }
    worked = []
    for name, attempt in attempts.items():
        with contextlib.suppress(OSError):
            if attempt():
                worked.append(name)
    print(json.dumps(worked))


if __name__ == "__main__":
    main()
