"""Where Claude Code keeps its configuration."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Literal

Source = Literal["managed", "project", "user"]

_MANAGED_DIRS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}


def user_dir() -> Path:
    return Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def managed_dir() -> Path:
    default = _MANAGED_DIRS.get(sys.platform, "/etc/claude-code")
    return Path(os.environ.get("NBSUBAGENTS_MANAGED_DIR") or default)


@cache
def manual_dir() -> Path:
    """Our own manual: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "manual" if (package / "manual").is_dir() else package.parent / "docs"
