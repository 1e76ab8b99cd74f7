"""Find the bash that runs an agent's commands and the user's hooks."""

import os
import shutil
import sys
from pathlib import Path

from nbsubagents.processes.process import find_program
from nbsubagents.schema.errors import ToolError

_SETTING = "CLAUDE_CODE_GIT_BASH_PATH"


def find_bash(*, for_hook: bool = False) -> str:
    """The path of bash. If there is none, the ToolError says how to get it."""
    if sys.platform == "win32":
        return _find_git_bash()
    if for_hook:  # the user's own bash; many hooks also run under sh, where that is all there is
        return find_program("bash") or find_program("sh") or "/bin/sh"
    # The system's comes first, because a sandbox may not show the folders on the PATH.
    if bash := shutil.which("bash", path="/bin:/usr/bin") or find_program("bash"):
        return bash
    raise ToolError("bash is not installed on this machine.")


def _find_git_bash() -> str:
    """Find the bash of Git for Windows.

    The bash on the PATH is never used. It is usually WSL's launcher, which runs in another system.
    """
    if given := os.environ.get(_SETTING, "").strip().strip('"'):
        bash = Path(given)
        if not bash.is_file():
            raise ToolError(f"{_SETTING} names {given}, which is not a file.")
        if bash.parent.name.lower() in ("system32", "sysnative", "windowsapps"):
            raise ToolError(f"{_SETTING} names WSL's launcher. Set it to Git's bin\\bash.exe.")
        return str(bash.absolute())
    # Not `shutil.which`, which on Windows tries the working folder first, and so the project.
    for folder in map(Path, filter(os.path.isabs, os.get_exec_path())):
        if (git := folder / "git.exe").is_file():
            # git.exe lies in Git's cmd, bin or mingw64\bin folder.
            for top in git.resolve().parents[1:3]:
                if (bash := top / "bin" / "bash.exe").is_file():
                    return str(bash)
    raise ToolError(
        f"Git's bash was not found. Install Git for Windows, or set {_SETTING} to its bash.exe."
    )
