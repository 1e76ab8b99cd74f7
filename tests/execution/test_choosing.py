"""A sandbox is used only once it has shown that it confines code."""

import json
import os
import subprocess
import sys

import pytest

from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.execution.sandbox.base import Folders, Plan, Sandbox
from nbsubagents.execution.sandbox.choice import choose
from nbsubagents.execution.sandbox.hiding import Hidden
from nbsubagents.execution.sandbox.seatbelt import Seatbelt
from nbsubagents.execution.sandbox.self_test import self_test
from nbsubagents.execution.sandbox.view import View

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

# As Docker's default profile does, refuse new namespaces; then what else the arguments name.
IN_A_CONTAINER = """
import errno, pathlib, sys, asyncio, json, seccompy
calls = seccompy.Filter()
for flag in (0x10000000, 0x20000):
    calls.errno("clone", errno.EPERM, args=[(0, seccompy.CmpOp.MASKED_EQ, flag, flag)])
for name in "unshare setns mount pivot_root pidfd_getfd process_vm_readv ptrace".split():
    calls.errno(name, errno.EPERM)
for name in ("clone3", *sys.argv[1:]):
    calls.errno(name, errno.ENOSYS)
calls.load()
from nbsubagents.files import scope
from nbsubagents.execution import sandbox, shell
status, here = sandbox.sandbox_status(), pathlib.Path.cwd()
if status.available:
    place = sandbox.Place(scope.Scope(here, here), True)
    asyncio.run(shell.run_shell("touch made", place, timeout=60, sandboxed=True))
print(json.dumps([status.available, status.detail]))
"""


class DoesNothing(Sandbox):
    name, platform = "nothing", sys.platform

    def locate(self):
        return ""

    def wrap(self, command, plan):
        return command


def status_in_a_container(*missing_calls):
    command = [sys.executable, "-c", IN_A_CONTAINER, *missing_calls]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_a_sandbox_that_does_nothing_is_rejected():
    status = choose([DoesNothing()])
    assert not status.available
    for fault in ("write to the project", "read a hidden file", "connect to a listener"):
        assert f"could {fault}" in status.detail


@pytest.mark.parametrize(
    ("mistake", "fault"),
    [
        (lambda view: View(view.shown), "could read a hidden file"),
        (
            lambda view: View(
                view.shown, frozenset({Hidden(min(view.hidden).path.parent, True, 0)})
            ),
            "could not read the project",
        ),
    ],
)
def test_one_mistake_fails_the_self_test(each_sandbox, mistake, fault):
    class Mistaken(type(sandbox_status().sandbox)):
        def wrap(self, command, plan):
            return super().wrap(command, Plan(**{**vars(plan), "view": mistake(plan.view)}))

    assert fault in self_test(Mistaken())


def test_the_next_sandbox_is_tried_and_the_status_says_why(sandbox):
    status = choose([DoesNothing(), sandbox_status().sandbox])
    assert status.sandbox.name == sandbox
    assert status.detail.startswith(f"{sandbox} passed")
    assert "nothing is not used" in status.detail


def test_the_setting_turns_the_sandbox_off_or_names_one(sandbox, monkeypatch):
    foreign = "seatbelt" if sys.platform == "linux" else "landlock"
    for setting, available, said in (
        ("off", False, "NBSUBAGENTS_SANDBOX turns it off"),
        (f" {sandbox.upper()} ", True, f"{sandbox} passed"),
        (foreign, False, "it runs only on"),
        ("landlok", True, "'landlok' is none of"),
    ):
        monkeypatch.setenv("NBSUBAGENTS_SANDBOX", setting)
        assert sandbox_status().available is available
        assert said in sandbox_status().detail


@on_linux
def test_a_bubblewrap_that_cannot_start_is_no_sandbox(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no namespaces >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("NBSUBAGENTS_SANDBOX", "bubblewrap")
    assert not sandbox_status().available
    assert "no namespaces" in sandbox_status().detail


@on_linux
@pytest.mark.parametrize("each_sandbox", ["landlock"], indirect=True)
def test_landlock_takes_over_where_a_container_refuses_namespaces(each_sandbox, project):
    del os.environ["NBSUBAGENTS_SANDBOX"]
    available, detail = status_in_a_container()
    assert available
    assert detail.startswith("landlock passed")
    assert "bubblewrap is not used" in detail
    assert not (project / "made").exists()

    available, detail = status_in_a_container("landlock_create_ruleset")
    assert not available
    assert "bubblewrap is not used" in detail
    assert "this Linux kernel has no Landlock" in detail


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
def test_no_path_becomes_part_of_the_seatbelt_profile(tmp_path):
    odd = 'it\'s "x") (allow default) ;\\\n é=-D'
    project, library = tmp_path / odd, tmp_path / f"library {odd}"
    for folder in (project / "vault/open", library / "module"):
        folder.mkdir(parents=True)
    view = View(
        frozenset({project, project / "vault/open", library / "module"}),
        frozenset({Hidden(project / "vault", True, 0)}),
        frozenset({library}),
    )
    folders = Folders(*(tmp_path / f"{name} {odd}" for name in Folders._fields))
    plan = Plan(view, (project,), project, folders, {project / ".git/config": tmp_path / "copy"})

    _, flag, profile, *definitions, end, command = Seatbelt().wrap(["-command"], plan)

    assert (flag, end, command) == ("-p", "--", "-command")
    assert "allow default" not in profile
    assert str(tmp_path) not in profile
    code = "".join(line.partition(";")[0] for line in profile.splitlines())
    assert code.startswith("(version 1)(deny default)")
    assert code.count("(") == code.count(")")
    names = {path: name for name, path in (each[2:].split("=", 1) for each in definitions[1:])}
    assert definitions[0] == f"-DSCRATCH={folders.scratch}"

    def position(action, path, extent="subpath"):
        return profile.index(f'({action} file-read* ({extent} (param "{names[str(path)]}")))')

    # The last rule that matches decides.
    assert position("allow", project) < position("deny", project / "vault")
    assert position("deny", project / "vault") < position("allow", project / "vault/open")
    assert position("allow", project) < position("deny", project / ".git/config")
    assert position("allow", library, "literal")
    assert str(folders.setup) not in names
