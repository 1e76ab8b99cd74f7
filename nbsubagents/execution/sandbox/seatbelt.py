"""macOS: `sandbox-exec` applies a Seatbelt profile. Its fixed part is in `seatbelt.sb`."""

import os
from pathlib import Path

from nbsubagents.execution.sandbox.base import Plan, Sandbox, Unavailable

PROGRAM = "/usr/bin/sandbox-exec"


class Seatbelt(Sandbox):
    name = "seatbelt"
    platform = "darwin"
    advice = "It cannot start inside another macOS sandbox."

    def locate(self) -> str:
        if not os.path.exists(PROGRAM):
            raise Unavailable(f"{PROGRAM} is missing.")
        return PROGRAM

    def wrap(self, command: list[str], plan: Plan) -> list[str]:
        # Paths are passed as parameters, so that no file's name is ever read as part of a profile.
        profile = [Path(__file__).with_suffix(".sb").read_text(encoding="utf-8")]
        parameters = [f"-DSCRATCH={plan.folders.scratch}"]
        # The last rule that matches decides, and a folder comes before what lies in it.
        rules = [
            ("allow" if allowed else "deny", "subpath", path)
            for path, allowed in plan.readable().items()
        ]
        rules += [("allow", "literal", folder) for folder in plan.view.module_folders()]
        for number, (action, extent, path) in enumerate(rules):
            profile.append(f'({action} file-read* ({extent} (param "PATH_{number}")))')
            parameters.append(f"-DPATH_{number}={path}")
        # Programs look up each folder on the way to a file, hidden ones too.
        profile.append("(allow file-read-metadata)")
        return [PROGRAM, "-p", "\n".join(profile), *parameters, "--", *command]
