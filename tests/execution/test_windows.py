"""Windows, simulated: its name in `sys.platform`, and its folders made of empty files."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from nbsubagents.execution import bash, shell
from nbsubagents.execution.sandbox import Place, choice
from nbsubagents.files.scope import Scope
from nbsubagents.guards.hooks import process as hook_process
from nbsubagents.schema.errors import ToolError
from tests.support.files import make

GIT = "Program Files/Git"
WITHOUT_UNIX = """
import asyncio, importlib, os, pkgutil, signal, socket, sys
import nbsubagents.execution as top
for module, names in (
    (os, "fork setsid waitid pipe2 getpgid O_PATH O_NOFOLLOW O_CLOEXEC O_ACCMODE WNOHANG"),
    (signal, "SIGKILL SIGHUP SIGCHLD SIGPIPE"),
    (socket, "AF_UNIX SCM_RIGHTS"),
):
    for name in names.split():
        vars(module).pop(name, None)
for name in [name for name in sys.modules if name.startswith("nbsubagents.execution.")]:
    del sys.modules[name]
sys.modules.update(fcntl=None, resource=None, pwd=None, landlockpy=None, seccompy=None)
for module in pkgutil.walk_packages(top.__path__, "nbsubagents.execution."):
    if ".confine." not in module.name:  # only Landlock's own process imports those
        importlib.import_module(module.name)
"""


@pytest.fixture
def drive(tmp_path, project, monkeypatch):
    """WSL's launcher comes first on the PATH, and the project holds a git of its own."""
    programs = ["cmd/git.exe", "mingw64/bin/git.exe", "bin/git.exe", "bin/bash.exe"]
    make(tmp_path, {f"{GIT}/{name}": "" for name in programs})
    make(tmp_path, {"Windows/System32/bash.exe": "", "Other/bash.exe": ""})
    make(project, {"cmd/git.exe": "", "bin/bash.exe": ""})
    for module in (bash, choice):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("PATH", os.pathsep.join(["cmd", str(tmp_path / "Windows/System32")]))
    return tmp_path.resolve()


@pytest.mark.parametrize("folder", ["cmd", "bin", "mingw64/bin"])
def test_commands_and_hooks_get_the_bash_beside_git(drive, project, monkeypatch, folder):
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], str(drive / GIT / folder)]))
    launch = shell._launch("true", Place(Scope(project, project), False), False)
    assert launch.command[0] == hook_process.shell() == str(drive / GIT / "bin/bash.exe")


def test_the_setting_comes_first_also_in_quotes(drive, monkeypatch):
    monkeypatch.setenv("PATH", str(drive / GIT / "cmd"))
    monkeypatch.setenv("CLAUDE_CODE_GIT_BASH_PATH", f'"{drive / "Other/bash.exe"}"')
    assert bash.find_bash() == str(drive / "Other/bash.exe")


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        (None, "Install Git for Windows"),
        ("Windows/System32/bash.exe", "WSL's launcher"),
        ("missing.exe", "not a file"),
    ],
)
def test_wsls_launcher_is_never_taken(drive, monkeypatch, setting, said):
    if setting:
        monkeypatch.setenv("CLAUDE_CODE_GIT_BASH_PATH", str(drive / setting))
    with pytest.raises(ToolError, match=said):
        hook_process.shell()


def test_windows_has_no_sandbox_and_is_told_what_to_do(drive):
    status = choice.sandbox_status()
    assert not status.available
    assert "WSL 2" in status.detail


def test_every_module_imports_without_what_only_unix_has():
    subprocess.run([sys.executable, "-c", WITHOUT_UNIX], check=True)
