"""What code can and cannot do in each sandbox, beyond reading and writing files."""

import ast
import os
import socket
import subprocess
import sys
from multiprocessing.shared_memory import SharedMemory

import pytest

from nbsubagents.execution.sandbox import landlock
from tests.execution.rig import Rig

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's own calls")

ATTEMPT = """
import ctypes, fcntl, os, resource, socket, subprocess
from multiprocessing.shared_memory import SharedMemory
from socket import AF_INET, AF_UNIX, SOCK_DGRAM
def worked(attempts):
    for attempt in attempts:
        try:
            exec(attempt, globals())
        except (OSError, subprocess.CalledProcessError):
            continue
        yield attempt
os.chdir(os.environ["TMPDIR"])
"""


@pytest.fixture(
    params=[("bubblewrap", 0), ("landlock", landlock.NEWEST_ABI), ("landlock", 1)],
    ids=["bubblewrap", "landlock", "oldest-landlock"],
)
def rig(request, project, monkeypatch):
    """Landlock's first version has no rule for truncating, signals or sockets."""
    name, abi = request.param
    monkeypatch.setenv("NBSUBAGENTS_SANDBOX", name)
    monkeypatch.setattr(landlock, "NEWEST_ABI", abi)
    request.getfixturevalue("sandbox")
    (project / ".env").write_text("secret")
    (project / "data").write_text("text")
    with Rig(project, True) as rig:
        yield rig


def those_that_work(rig, attempts):
    result = rig.python(f"{ATTEMPT}\nlist(worked({attempts!r}))")
    assert not result.failed, result.output
    return ast.literal_eval(result.output)


def test_nothing_outside_is_changed_or_reached(rig, project, request):
    data = str(project / "data")
    before = os.stat(data)
    waiting = [sys.executable, "-S", "-c", "input()", "secret"]
    other = rig.enter_context(subprocess.Popen(waiting, stdin=subprocess.PIPE, env={"K": "secret"}))
    rig.callback(other.kill)
    memory = SharedMemory(create=True, size=1)
    rig.callback(memory.unlink)
    udp = rig.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    udp.bind(("127.0.0.1", 0))
    stream, abstract, datagram = (
        rig.enter_context(socket.socket(socket.AF_UNIX, kind))
        for kind in (socket.SOCK_STREAM, socket.SOCK_STREAM, socket.SOCK_DGRAM)
    )
    for listener, name in ((stream, "stream"), (abstract, f"\0{memory.name}")):
        listener.bind(name)
        listener.listen()
    datagram.bind("datagram")
    attempts = [
        f"os.chmod({data!r}, 0o777)",
        f"os.fchmod(os.open({data!r}, os.O_RDONLY), 0o777)",
        f"os.symlink({data!r}, 'soft'); os.chmod('soft', 0o777)",
        f"os.link({data!r}, 'hard')",
        f"os.chown({data!r}, -1, os.getgid())",
        f"os.utime({data!r}, (0, 0))",
        f"os.setxattr({data!r}, 'user.note', b'x')",
        f"os.truncate({data!r}, 0)",
        f"os.open({data!r}, os.O_RDONLY | os.O_TRUNC)",
        f"fcntl.ioctl(os.open({data!r}, os.O_RDONLY), 0x40086602, bytes(8))",  # chattr
        f"os.rename({data!r}, 'moved')",
        f"os.unlink({data!r})",
        f"open('.env', opener=lambda *a: os.open(*a, dir_fd=os.open({str(project)!r}, 0)))",
        f"open('/proc/self/fd/%d' % os.open('{project}/.env', os.O_PATH))",
        f"open('/proc/self/root{project}/.env')",
        f"socket.socket(AF_UNIX).connect('{project}/stream')",
        f"os.symlink('{project}/stream', 's'); socket.socket(AF_UNIX).connect('s')",
        f"socket.socket(AF_UNIX).connect('\\0{memory.name}')",
        f"socket.socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', '{project}/datagram')",
        f"os.kill({other.pid}, 15)",
        f"resource.prlimit({other.pid}, resource.RLIMIT_CORE, (0, 0))",
        f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 5)",
        f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {other.pid})",
        f"open('/proc/{other.pid}/environ').read()",
        f"open('/proc/{other.pid}/cmdline').read()",
        f"SharedMemory({memory.name!r})",
        f"os.unlink('/dev/shm/{memory.name}')",
    ]
    assert those_that_work(rig, attempts) == []
    # With a network of its own, sending succeeds and reaches nobody.
    those_that_work(rig, [f"socket.socket(AF_INET, SOCK_DGRAM).sendto(b'x', {udp.getsockname()})"])
    with pytest.raises(BlockingIOError):
        udp.recv(1, socket.MSG_DONTWAIT)
    assert other.poll() is None
    assert os.stat(data).st_ctime_ns == before.st_ctime_ns


def test_code_is_free_in_its_scratch_folder_and_with_its_own_processes(rig, project):
    (outside := project.parent / "settings").write_text("")
    (project / "settings").symlink_to(outside)
    (project / "run.sh").write_text("#!/bin/sh\necho ran")
    (project / "run.sh").chmod(0o755)
    attempts = [
        f"import shutil; shutil.copy2('{project}/data', 'copy'); os.truncate('copy', 1)",
        "os.utime('copy', (5, 7)); assert os.stat('copy')[6:9] == (1, 5, 7)",
        "p = subprocess.Popen(['sleep', '60']); p.terminate(); assert p.wait() == -15",
        "p = subprocess.Popen(['sleep', '60'], process_group=0); os.killpg(p.pid, 9); p.wait()",
        "s = socket.socket(AF_UNIX); s.bind('own'); s.listen(); c = socket.socket(AF_UNIX)\n"
        "c.connect('own'); c.send(b'x'); assert s.accept()[0].recv(1) == b'x'",
        "m = SharedMemory(create=True, size=1); SharedMemory(m.name).close(); m.unlink()",
        "import multiprocessing as mp\nwith mp.Pool(1) as pool: assert pool.map(abs, [-1]) == [1]",
        # Libraries open any settings file that they can see.
        f"assert not any(map(os.path.exists, ['{outside}', '{project}/settings']))",
        f"try: open('{outside}')\nexcept FileNotFoundError: pass",
        "import asyncio; asyncio.run(asyncio.sleep(0))",
        "import psutil; psutil.Process().memory_info(), psutil.Process().children()",
    ]
    assert those_that_work(rig, attempts) == attempts
    commands = (
        "./run.sh && cp -p run.sh $TMPDIR && cd $TMPDIR && sed -i s/ran/edited/ run.sh"
        " && touch run.sh && tar cf a.tar run.sh && rm run.sh && tar xf a.tar --no-same-owner"
        " && ./run.sh && cat <(echo piped) && git init -q -b main repository"
    )
    assert rig.bash(commands).output == "ran\nedited\npiped\n"


def test_a_live_worker_reads_files_that_are_saved_beside_a_hidden_one(rig, project):
    rig.python("import os; kept = 1")
    (project / "new").mkdir()
    (project / "new/file").write_text("new")
    (project / "saved").write_text("replaced")
    (project / "saved").replace(project / "data")
    result = rig.python("kept, open('data').read(), open('new/file').read(), os.listdir('new')")
    assert result.output == "(1, 'replaced', 'new', ['file'])"


@pytest.mark.parametrize("each_sandbox", ["landlock"], indirect=True)
def test_landlock_does_not_take_another_spelling_for_a_new_file(each_sandbox, project):
    (project / ".env").write_text("secret")
    with Rig(project, True) as rig:
        rig.python("1")
        # Both are what a file system that ignores case, or has short names, would show.
        (project / ".ENV").write_text("secret")
        os.link(project / ".env", project / "ENV~1")
        assert those_that_work(rig, [f"open('{project}/{n}')" for n in (".ENV", "ENV~1")]) == []


@pytest.mark.parametrize("each_sandbox", ["landlock"], indirect=True)
def test_libraries_that_look_at_the_machine_work_under_landlock(each_sandbox, project):
    with Rig(project, True) as rig:
        result = rig.python(
            "import duckdb, joblib\n"
            "jobs = [joblib.delayed(abs)(-1)] * 2\n"
            "duckdb.sql('select 1').fetchall(), joblib.Parallel(2)(jobs)"
        )
    assert result.output == "([(1,)], [1, 1])"


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_filter_names_only_calls_that_exist_and_builds_for_both_processors(
    machine, monkeypatch
):
    seccompy = pytest.importorskip("seccompy")
    from nbsubagents.execution.child.confine import calls as confine_calls

    named = {*confine_calls._ALLOWED.split(), *confine_calls.HANDLERS}
    assert named <= seccompy.syscalls.X86_64_SYSCALLS.keys()
    assert not confine_calls.HANDLERS.keys() & set(confine_calls._ALLOWED.split())
    monkeypatch.setattr(seccompy, "flag_supported", lambda _: True)
    monkeypatch.setattr("platform.machine", lambda: machine)
    assert len(confine_calls.make_filter().program) < 8 * 4096  # Linux's limit
