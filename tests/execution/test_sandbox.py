import os
import re
import socket
import subprocess

import pytest

from nbsubagents.schema.errors import ToolError
from tests.execution.rig import Rig, needs_sandbox

REFUSED = "Read-only file system|Permission denied|Operation not permitted"


def write(path, text="secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def test_a_command_gives_its_output_and_status(project, sandboxed):
    (project / "notebooks").mkdir()
    with Rig(project, sandboxed, cwd=project / "notebooks") as rig:
        result = rig.bash("cd ..; echo out; echo err >&2; yes | head -1; cat; exit 3")
        assert (result.output, result.exit_status, result.timed_out) == ("out\nerr\ny\n", 3, False)
        assert rig.bash("basename $PWD").output == "notebooks\n"
        late = rig.bash("sleep 600", timeout=0.2)
        assert (late.exit_status, late.timed_out) == (None, True)
        for unusable in ("echo \0", "x" * 200_000):
            with pytest.raises(ToolError):
                rig.bash(unusable)


def test_the_environment_holds_no_credentials(project, sandboxed, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "DATABASE_URL", "LC_TOKEN", "INNOCENT"):
        monkeypatch.setenv(name, "made-up-secret")
    with Rig(project, sandboxed) as rig:
        for output in (rig.bash("env").output, rig.python("import os; os.environ").output):
            assert "PATH" in output
            assert "made-up-secret" not in output


@needs_sandbox
def test_only_the_project_is_there_and_only_scratch_is_writable(project, tmp_path, home):
    outside = [write(home / ".aws/credentials"), write(tmp_path / "beside.txt")]
    write(project / "data.txt", "project")
    write(tmp_path / "extra/data.txt", "extra")
    (project / "link").symlink_to(outside[0])
    with (
        Rig(project, True, additional_dirs=(tmp_path / "extra",)) as rig,
        Rig(project, True) as other,
    ):
        other.share(theirs="secret")
        outside += [other.variables["theirs"], write(other.place.scratch / "note"), "link"]
        assert rig.bash("cat data.txt ../extra/data.txt").output == "projectextra"
        paths = " ".join(map(str, outside))
        assert rig.bash(f"cat {paths} 2>/dev/null").output == ""
        assert rig.bash("head -c0 /etc/shadow").exit_status == 1
        listed = rig.bash(f"ls -A {home} {home}/.aws {tmp_path} 2>/dev/null").output
        assert not {".aws", "credentials", "beside.txt"} & set(listed.split())
        for change in (
            "touch new",
            "chmod 0 data.txt",
            "rm ../extra/data.txt",
            "touch ../x",
            ">/x",
        ):
            assert re.search(REFUSED, rig.bash(change).output)
        assert rig.bash("echo mine > $TMPDIR/note; mkdir -m 0 $TMPDIR/shut").exit_status == 0
        scratch = rig.place.scratch
        assert (scratch / "note").read_text() == "mine\n"
    assert not scratch.exists()


@needs_sandbox
def test_private_files_and_sockets_in_the_project_are_hidden(project):
    private = [".env", "deep/er/.env", ".nbsubagents/runs/1", "vault/key", "odd -- name\n/.env"]
    for name in private:
        write(project / name)
    for number in range(2000):
        write(project / f"keys/{number}.pem")
    (project / "alias").symlink_to(".env")

    def may_read(path):
        return path.name not in (".env", "vault") and path.suffix != ".pem"

    with (
        socket.socket(socket.AF_UNIX) as unix,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        Rig(project, True, may_read=may_read) as rig,
    ):
        unix.bind("db.sock")
        unix.listen()
        assert "secret" not in rig.bash("grep -rs secret .; cat alias .env keys/1.pem").output
        rig.python("from socket import *")
        assert "Error" in rig.python("socket(AF_UNIX).connect('db.sock')").output
        assert re.search(
            "Refused|Permission", rig.python(f"create_connection({tcp.getsockname()})").output
        )


@needs_sandbox
def test_a_private_file_saved_later_is_hidden_from_a_live_worker(project):
    write(project / ".env")
    with Rig(project, True) as rig:
        rig.python("made = 1")
        write(project / "data.txt", "new")
        assert rig.python("made, open('data.txt').read()").output == "(1, 'new')"
        os.replace(write(project / "saved"), project / ".env")
        result = rig.python("open('.env').read()")
        assert result.state_lost
        assert re.search(f"({REFUSED}): '.env'$", result.output)


@needs_sandbox
def test_a_project_that_is_the_home_folder_hides_its_dot_files(home, monkeypatch):
    for name in (".netrc", ".ssh/id"):
        write(home / name)
    write(home / "work/.gitignore", "shown")
    packages = write(home / ".local/lib/site-packages/mine.py", "print('imported')").parent
    write(home / ".local/share/token")
    monkeypatch.syspath_prepend(packages)
    with Rig(home.resolve(), True) as rig:
        rig.share(value="secret")
        assert rig.bash("grep -rs -e secret -e shown .").output == "./work/.gitignore:shown\n"
        assert rig.python("import mine").output == "imported"


@needs_sandbox
def test_git_reads_a_linked_worktree_without_its_tokens(project, tmp_path):
    write(project / "a.txt", "one\n")
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "-m", "first")
    git(project, "remote", "add", "origin", "https://me:secret@example.com/x.git")
    git(project, "worktree", "add", tree := project / ".claude/worktrees/w")
    write(tree / "a.txt", "two\n")
    with Rig(tree, True) as rig:
        result = rig.bash("git log --format=%s && git remote get-url origin && git diff a.txt")
        assert result.output.startswith("first\nhttps://example.com/x.git\n")
        assert result.output.endswith("-one\n+two\n")
        assert rig.bash("git status --short").output == " M a.txt\n"
        assert rig.bash("git diff --name-only && git diff").exit_status == 0
        assert rig.bash("git commit -am second").exit_status != 0
        assert rig.bash(f"cat {project}/a.txt").exit_status == 1
    write(tmp_path / "stranger/.git", f"gitdir: {project}/.git/worktrees/w")
    with Rig(tmp_path / "stranger", True) as rig:
        assert rig.bash(f"cat {project}/.git/HEAD").exit_status == 1
